import pytest
import trustme

from tests.cli.test_errors import assert_one_line
from tests.support.processes import ServerProcess


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    ours = trustme.CA()
    caller = ours.issue_cert("caller.internal")
    blobs = {
        "ca": ours.cert_pem,
        "other_ca": trustme.CA().cert_pem,
        "server": ours.issue_cert("127.0.0.1").private_key_and_cert_chain_pem,
        "cert": caller.cert_chain_pems[0],
        "key": caller.private_key_pem,
    }
    for name, blob in blobs.items():
        blob.write_to_path(folder / name)
    return folder


@pytest.fixture(scope="module")
def secure(files):
    flags = ("--tls-cert", files / "server", "--tls-client-ca", files / "ca")
    with ServerProcess(files, None, *flags) as server:
        yield server


@pytest.mark.parametrize(
    ("host", "environment", "advice"),
    [
        ("localhost", {}, "may expect TLS; give --ca-file"),
        ("127.0.0.1", {}, "may expect TLS; give --ca-file"),
        ("127.0.0.1", {"REDRIVE_TLS": "on"}, "is not trusted; give --ca-file"),
        ("127.0.0.1", {"REDRIVE_CA_FILE": "other_ca"}, "is not trusted; give --ca-file"),
        ("127.0.0.1", {"REDRIVE_CA_FILE": "ca"}, "--cert-file"),
        (
            "localhost",
            {"REDRIVE_CA_FILE": "ca", "REDRIVE_CERT_FILE": "server"},
            "is for another name",
        ),
    ],
)
def test_a_tls_mistake_is_named(host, environment, advice, redrive, secure, files, monkeypatch):
    monkeypatch.chdir(files)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    address = secure.address.replace("127.0.0.1", host)
    result = redrive("status", "--address", address)
    assert_one_line(result, 1, advice)


def test_tls_to_a_plain_server_is_one_line_without_grpc_logs(spawn, files):
    process = spawn("status", "--ca-file", files / "ca")
    [line] = process.communicate()[1].splitlines()
    assert "does not speak TLS" in line
    assert "REDRIVE_TLS=off" in line


def test_certificate_flags_connect(redrive, secure, files, monkeypatch):
    monkeypatch.setenv("REDRIVE_TOKEN", secure.token)
    flags = [word for name in ("ca", "cert", "key") for word in (f"--{name}-file", files / name)]
    assert redrive("status", "--address", secure.address, *flags).code == 0


def test_a_missing_token_says_where_it_was_looked_for(redrive, tmp_path, monkeypatch):
    monkeypatch.delenv("REDRIVE_TOKEN")
    monkeypatch.setenv("REDRIVE_HOME", str(tmp_path))
    assert_one_line(redrive("status"), 1, str(tmp_path / "admin.token"))
