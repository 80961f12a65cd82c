import asyncio
from types import SimpleNamespace

import pytest
import trustme
import urllib3

from redrive.client import (
    AsyncClient,
    Client,
    InvalidArgumentError,
    PermissionDeniedError,
    UnauthenticatedError,
    UnavailableError,
    Worker,
)
from redrive.server.access import Identity, Role
from redrive.server.settings import Settings
from redrive.server.testing import ThrowawayServer
from redrive.server.tls import Tls
from redrive.store import tokens
from redrive.store.callers import SUPERVISOR
from redrive.store.errors import InvalidArgument
from tests.support.processes import ServerProcess, run_server_command


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    ours, theirs = trustme.CA(), trustme.CA()
    blobs = {
        "ca": ours.cert_pem,
        "other_ca": theirs.cert_pem,
        "server": ours.issue_cert("127.0.0.1").private_key_and_cert_chain_pem,
        "billing": ours.issue_cert("billing.internal").private_key_and_cert_chain_pem,
        "admin": ours.issue_cert("x.internal", common_name="admin").private_key_and_cert_chain_pem,
        "forged": theirs.issue_cert("billing.internal").private_key_and_cert_chain_pem,
    }
    for name, blob in blobs.items():
        blob.write_to_path(folder / name)
    return SimpleNamespace(**{name: folder / name for name in blobs})


def queues(address, **options):
    with Client(address, retry_for=0, **options) as client:
        return [queue.name for queue in client.queues.list()]


def test_tls_serves_clients_that_trust_the_server_and_no_others(tmp_path, files):
    with ServerProcess(tmp_path, None, "--tls-cert", files.server) as server:
        options = {"token": server.token, "ca_file": files.ca}

        async def enqueue():
            async with AsyncClient(server.address, **options) as client:
                await client.enqueue("q", b"x")

        asyncio.run(enqueue())
        assert queues(server.address, **options) == ["q"]
        for distrust in ({"ca_file": files.other_ca}, {"tls": True}, {"tls": False}):
            with pytest.raises(UnavailableError):
                queues(server.address, token=server.token, **distrust)


def test_with_mutual_tls_the_certificate_names_the_identity(tmp_path, files, monkeypatch):
    mutual = ("--tls-cert", files.server, "--tls-client-ca", files.ca)
    grant = ("token", "create", "billing.internal", "--certificate", "--role", "admin")
    assert "rdv_" not in run_server_command(tmp_path, *grant, "--queue", "billing").stdout
    monkeypatch.setenv("REDRIVE_HOME", str(tmp_path))
    monkeypatch.setenv("REDRIVE_CA_FILE", str(files.ca))
    with ServerProcess(tmp_path, None, *mutual) as server:
        with Client(server.address, cert_file=files.billing) as client:
            client.queues.update("billing", max_attempts=2)
            assert [row.identity for row in client.audit.list()] == ["billing.internal"]
            id, seen = client.enqueue("billing", b"x"), []
            Worker(client, "billing", lambda each: seen.append(each.id)).run(until_idle=True)
            assert seen == [id]
            with pytest.raises(PermissionDeniedError):
                client.enqueue("other", b"x")
        # A certificate that bears a token's name does not get that token's rights.
        with pytest.raises(UnauthenticatedError, match="--certificate"):
            queues(server.address, cert_file=files.admin)
        assert queues(server.address, cert_file=files.admin, token=server.token) == ["billing"]
        for unsigned in ({"cert_file": files.forged}, {}):
            with pytest.raises(UnavailableError):
                queues(server.address, token=server.token, **unsigned)


@pytest.mark.parametrize("host", ["0.0.0.0", "[::]", "192.0.2.1", "localhost.example"])
def test_plain_text_beyond_loopback_is_refused_unless_a_proxy_is_declared(host):
    with pytest.raises(InvalidArgument, match="--behind-tls-proxy"):
        Settings(listen=f"{host}:1").check()
    Settings(listen=f"{host}:1", behind_tls_proxy=True).check()


@pytest.mark.parametrize("host", ["127.0.0.1", "[::1]", "localhost"])
def test_loopback_needs_no_tls_on_either_side(host):
    Settings(listen=f"{host}:1").check()
    with Client(f"{host}:1", token="") as client:
        assert client.settings.tls is None


def test_a_client_uses_tls_beyond_loopback_unless_told_not_to(monkeypatch):
    # A client connects on its first call, and none is made here.
    def uses_tls():
        with Client("127.0.0.1:1,redrive.invalid:1") as client:
            return client.settings.tls is not None

    assert uses_tls()
    monkeypatch.setenv("REDRIVE_TLS", "off")
    assert not uses_tls()
    monkeypatch.setenv("REDRIVE_TLS", "of")
    with pytest.raises(InvalidArgumentError, match="on or off"):
        uses_tls()


def test_an_unusable_certificate_file_is_named(tmp_path, files):
    for field, path in (("ca_file", tmp_path / "missing"), ("cert_file", files.ca)):
        with pytest.raises(InvalidArgumentError) as refusal:
            Client(**{field: path})
        assert refusal.value.field == field
    for setting, options in (
        ("tls-cert", ["--tls-cert", files.server, "--tls-key", files.billing]),
        ("tls-cert", ["--tls-client-ca", files.ca]),
        ("tls-client-ca", ["--tls-cert", files.server, "--tls-client-ca", tmp_path / "missing"]),
    ):
        assert f" {setting}: " in str(run_server_command(tmp_path, "doctor", *options))


def test_http_is_no_way_round_mutual_tls_and_knows_the_same_certificates(files):
    tls = Tls(files.server, files.server, files.ca)
    with ThrowawayServer(tls=tls, http_listen="127.0.0.1:0") as server:
        billing = Identity("billing.internal", Role.VIEWER)
        tokens.create(server.database, SUPERVISOR, billing, by_certificate=True)
        url = f"{server.settings.console_url}api/redrive.v1.RecoveryService/GetCaller"
        bearer = {"authorization": f"Bearer {server.token}"}

        def caller(certificate, headers=None, url=url):
            with urllib3.PoolManager(ca_certs=files.ca, cert_file=certificate) as pool:
                return pool.request("POST", url, headers=headers, retries=False).json()

        assert caller(files.billing)["name"] == "billing.internal"
        assert caller(files.billing, bearer)["name"] == "admin"
        assert caller(files.admin)["code"] == 16
        for refused in ((None, bearer), (files.forged,), (None, bearer, f"http{url[5:]}")):
            with pytest.raises(urllib3.exceptions.HTTPError):
                caller(*refused)
