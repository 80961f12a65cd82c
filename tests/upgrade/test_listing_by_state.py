import pytest

from redrive.client import Client, FailedPreconditionError
from tests.upgrade import release


def test_a_released_servers_dead_letters_are_not_passed_off_as_pending(tmp_path):
    url = f"sqlite:///{tmp_path}/redrive.db"
    with release.serving(release.unpack(tmp_path), tmp_path, url) as api:
        api.bury()
        token = (tmp_path / "admin.token").read_text()
        with Client(api.address, token=token) as client, pytest.raises(FailedPreconditionError):
            list(client.dead_letters.list(state="pending"))
