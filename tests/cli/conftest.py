import json
import re
import shlex
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from redrive.client import NonRetryableError, Worker
from redrive.client.cli.app import run
from redrive.server.testing import ThrowawayServer
from tests.support.processes import BIN, clean_environment


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def suggestions(self):
        """The arguments of each command that it offers to paste."""
        lines = re.findall(r"(?m)^  redrive (.*)$", self.out.replace("\\\n", ""))
        return [shlex.split(line) for line in lines]


@pytest.fixture(scope="session")
def sqlite_server():
    with ThrowawayServer(http_listen="127.0.0.1:0") as server:
        yield server


@pytest.fixture
def server(sqlite_server, monkeypatch):
    """The command line sees only the API, so one database is enough."""
    sqlite_server.reset()
    monkeypatch.setenv("REDRIVE_ADDRESS", sqlite_server.address)
    monkeypatch.setenv("REDRIVE_TOKEN", sqlite_server.token)
    return sqlite_server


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
def working(client):
    """Runs a handler on a queue until the test ends."""
    with ThreadPoolExecutor() as threads, ExitStack() as stops:

        def working(handler=lambda delivery: None, queue="jobs"):
            worker = Worker(client, queue, handler)
            stops.callback(threads.submit(worker.run).result)
            stops.callback(worker.stop)

        yield working


@pytest.fixture
def block(client):
    """Makes a stream that has handled one event, and is blocked on the second of three."""

    def refuse_the_second(delivery):
        if delivery.position == 2:
            raise NonRetryableError("bad event")

    def block(name, queue="ledger"):
        client.streams.subscribe(name, source=name, queue=queue)
        client.append(name, ["one", "two", "three"])
        Worker(client, queue, refuse_the_second).run(until_idle=True)

    return block


@pytest.fixture
def answering(monkeypatch):
    """Puts a person at the terminal, who takes `meanwhile` to think before answering."""

    def answering(answer, meanwhile=lambda: None):
        def readline():
            meanwhile()
            return answer

        monkeypatch.setattr("sys.stdin", SimpleNamespace(isatty=lambda: True, readline=readline))

    return answering


@pytest.fixture
def spawn(server):
    """Starts the installed command in a process of its own."""
    with ExitStack() as processes:
        # A shell's background job ignores SIGINT, and its children would too. A preexec_fn would
        # fork this process, which gRPC's threads do not always survive.
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        processes.callback(signal.signal, signal.SIGINT, previous)

        def spawn(*arguments):
            environment = clean_environment(
                REDRIVE_ADDRESS=server.address, REDRIVE_TOKEN=server.token, PYTHONUNBUFFERED=""
            )
            process = subprocess.Popen(
                [BIN / "redrive", *arguments],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
            processes.enter_context(process)
            processes.callback(process.kill)
            return process

        yield spawn
