from contextlib import closing

import pytest

from redrive.store.db import migrate
from redrive.store.db.database import Database


@pytest.fixture
def database(database_url):
    """With no server, so nothing is counted until the test says so."""
    with closing(Database(database_url)) as database:
        migrate.upgrade(database)
        yield database
