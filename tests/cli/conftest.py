import json
from dataclasses import dataclass

import pytest

from redrive.client import Client, Letter
from redrive.client.cli.app import run
from redrive.server.testing import ThrowawayServer


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture(scope="session")
def sqlite_server():
    with ThrowawayServer() as server:
        yield server


@pytest.fixture
def server(sqlite_server, monkeypatch):
    """The command line sees only the API, so one database is enough."""
    sqlite_server.reset()
    monkeypatch.setenv("REDRIVE_ADDRESS", sqlite_server.address)
    monkeypatch.setenv("REDRIVE_TOKEN", sqlite_server.token)
    return sqlite_server


@pytest.fixture
def client(server):
    with Client() as client:
        yield client


@pytest.fixture
def redrive(server, capsys, monkeypatch):
    """Runs a command line in this process, 80 columns wide and with no terminal."""
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("FORCE_COLOR", raising=False)

    def redrive(*arguments):
        capsys.readouterr()
        code = run([str(each) for each in arguments])
        return Result(code, *capsys.readouterr())

    return redrive


@pytest.fixture
def bury(client):
    """Makes dead letters and returns their ids."""

    def bury(count=1, *, queue="jobs", error="boom", **fields):
        letters = [Letter(str(number), error, **fields) for number in range(count)]
        return [result.id for result in client.report(queue, letters)]

    return bury
