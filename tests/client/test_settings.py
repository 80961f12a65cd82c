import subprocess
import sys

import pytest

import redrive.client
from redrive.client import Client, InvalidArgumentError


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.delenv("REDRIVE_ADDRESS", raising=False)
    monkeypatch.delenv("REDRIVE_TOKEN", raising=False)
    monkeypatch.setenv("REDRIVE_HOME", str(tmp_path))
    (tmp_path / "admin.token").write_text("local-admin\n")
    return tmp_path


def settings(*args, **kwargs):
    # A client connects on its first call, and none is made here.
    with Client(*args, **kwargs) as client:
        return client.settings


def test_arguments_outrank_the_environment_which_outranks_the_defaults(monkeypatch):
    assert (settings().address, settings().token) == ("127.0.0.1:50051", "local-admin")
    monkeypatch.setenv("REDRIVE_ADDRESS", "127.0.0.1:1")
    monkeypatch.setenv("REDRIVE_TOKEN", "from-env")
    assert (settings().address, settings().token) == ("127.0.0.1:1", "from-env")
    given = settings("127.0.0.1:2", token="given")
    assert (given.address, given.token) == ("127.0.0.1:2", "given")


@pytest.mark.parametrize("address", ["localhost:1", "127.0.0.9:1", "[::1]:1"])
def test_loopback_addresses_get_the_local_admin_token(address):
    assert settings(address).token == "local-admin"


@pytest.mark.parametrize(
    "address",
    ["redrive.invalid:1", "localhost.invalid:1", "127.0.0.1.invalid:1", "a.invalid:1,127.0.0.1:1"],
)
def test_no_other_address_does(address):
    assert settings(address).token is None


def test_an_empty_token_is_not_promoted_to_admin(monkeypatch):
    assert settings(token="").token is None
    monkeypatch.setenv("REDRIVE_TOKEN", "")
    assert settings().token is None


def test_a_missing_token_file_means_no_token(home):
    (home / "admin.token").unlink()
    assert settings().token is None


def test_tokens_stay_out_of_reprs_and_errors():
    with Client(token="s3cret") as client:
        assert "s3cret" not in f"{client!r} {client.settings!r}"
    with pytest.raises(InvalidArgumentError) as refusal:
        Client(token="s3cret\nmore")
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize("wrong", [{"address": ""}, {"timeout": 0}, {"retry_for": -1}])
def test_bad_settings_are_refused(wrong):
    with pytest.raises(InvalidArgumentError) as refusal:
        Client(**wrong)
    assert [refusal.value.field] == list(wrong)


def test_the_package_and_its_errors_load_without_grpc():
    code = "import sys; from redrive.client import RedriveError; sys.exit('grpc' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_exported_name_loads():
    assert all(getattr(redrive.client, name) for name in dir(redrive.client))
    assert not hasattr(redrive.client, "Clinet")
