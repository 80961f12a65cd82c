import itertools
from contextlib import ExitStack

import pytest

from tests.support.api import Api


@pytest.fixture
def holder_of(server):
    """Connects with a new token, named after its role: viewer-1, operator-2, ..."""
    numbers = itertools.count(1)
    with ExitStack() as connections:

        def connect(role, **limits):
            token = server.create_token(f"{role}-{next(numbers)}", role, **limits)
            return connections.enter_context(Api(server.address, token))

        yield connect
