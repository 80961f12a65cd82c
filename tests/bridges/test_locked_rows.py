import psycopg
import pytest

from redrive.server.testing import ThrowawayServer
from tests.bridges.watching import count, reaches, redrive_all
from tests.support.databases import empty_database


@pytest.fixture
def server():
    with empty_database("postgres") as url, ThrowawayServer(url) as server:
        yield server


def test_a_locked_row_holds_up_only_its_letter(rabbit, server, client, bridging, meddled, stored):
    def lock_one():
        one = "SELECT FROM redrive_items ORDER BY number LIMIT 1 FOR UPDATE"
        assert operator.execute(one).rowcount

    stored(rabbit, 30)
    redrive_all(client).wait()
    with (
        psycopg.connect(server.settings.database_url) as operator,
        bridging(rabbit.broker(), meddled("after", "claim", lock_one)),
    ):
        reaches(client, forwarded=29)
        assert count(client, "processing") == 1
        operator.rollback()
        reaches(client, forwarded=30)
    assert rabbit.depth() == 30
