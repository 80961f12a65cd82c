"""Servers and connections that go quiet. The full-size cases keep the default bounds."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import grpc
import psycopg
import pytest
from sqlalchemy import func, make_url, select

from redrive.server.testing import ThrowawayServer
from redrive.store.db import postgres_link
from redrive.store.db.database import Database
from redrive.store.errors import DatabaseUnavailable
from tests.support.api import Api
from tests.support.processes import ServerProcess
from tests.support.proxy import Proxy
from tests.support.waiting import eventually

short_and_default = pytest.mark.parametrize(
    "short", [True, pytest.param(False, marks=pytest.mark.full_size)], ids=["short", "default"]
)

FREEZE_INSIDE_COPY = """
    import signal, psycopg
    psycopg.Copy.write_row = lambda *_: signal.raise_signal(signal.SIGSTOP)
"""
SHORT_BOUNDS = """
    from redrive.server import app
    from redrive.server.cli import serve
    from redrive.store.db import postgres
    postgres.FROZEN_AFTER_SECONDS, app.GRACE_SECONDS, serve._EXIT_SECONDS = 1, 0.5, {exit}
"""


@contextmanager
def relayed(direct):
    url = make_url(direct)
    with Proxy(url.host, url.port or 5432) as proxy:
        yield url.set(host="127.0.0.1", port=proxy.port).render_as_string(False), proxy


def succeeds(call):
    with suppress(grpc.RpcError):
        return call()


def inside_copy(url):
    with psycopg.connect(url) as connection:
        query = "SELECT FROM pg_stat_progress_copy WHERE datname = current_database()"
        return connection.execute(query).rowcount


@short_and_default
def test_the_locks_of_a_server_that_froze_inside_copy_end(
    postgres_url, server, api, tmp_path, short
):
    api.append()
    first = FREEZE_INSIDE_COPY + (SHORT_BOUNDS.format(exit=20) if short else "")
    with (
        ThreadPoolExecutor(1) as pool,
        ServerProcess(tmp_path, postgres_url, first=first) as frozen,
        Api(frozen.address, server.token) as doomed,
    ):
        pool.submit(doomed.append, 2)  # A single row needs no COPY.
        eventually(lambda: inside_copy(postgres_url))
        assert api.append(source="other") == 1
        eventually(lambda: not inside_copy(postgres_url), timeout=30)
        assert api.append() == 2


def test_a_slow_copy_that_is_not_redrives_is_left_alone(postgres_url, server):
    with psycopg.connect(postgres_url, application_name="redrive") as theirs:
        theirs.execute("CREATE TABLE theirs (a int); SELECT pg_advisory_xact_lock_shared(1, 0)")
        with theirs.cursor().copy("COPY theirs FROM STDIN"):
            assert server.database.run(lambda tx: tx.end_frozen_transactions(), write=False) == 0


@short_and_default
def test_a_server_recovers_from_connections_that_go_silent(postgres_url, monkeypatch, short):
    if short:
        monkeypatch.setattr(postgres_link, "SILENCE_SECONDS", 1)
    with (
        relayed(postgres_url) as (url, proxy),
        ThrowawayServer(url) as server,
        Api(server.address, server.token) as api,
        ThreadPoolExecutor(12) as pool,
    ):
        list(pool.map(lambda _: api.enqueue(), range(12)))
        proxy.silence()
        assert len(list(pool.map(lambda _: api.enqueue(), range(12), timeout=30))) == 12
        eventually(lambda: api.health() == "SERVING")
        assert api.counts().pending == 24


def test_a_slow_statement_is_waited_for_and_a_lost_answer_is_not(postgres_url, monkeypatch):
    monkeypatch.setattr(postgres_link, "SILENCE_SECONDS", 0.3)
    with relayed(postgres_url) as (url, proxy), closing(Database(url)) as database:

        def sleep(tx):
            return tx.execute(select(func.pg_sleep(1), 7)).one()[1]

        assert database.run(sleep, write=False) == 7
        with pytest.raises(DatabaseUnavailable, match="has not answered"):
            database.run(lambda tx: (proxy.silence(), sleep(tx)), write=True)
        assert database.run(lambda tx: 7, write=True) == 7


@short_and_default
def test_sigterm_ends_a_server_whose_database_is_silent(postgres_url, tmp_path, short):
    first = SHORT_BOUNDS.format(exit=8) if short else None
    with (
        relayed(postgres_url) as (url, proxy),
        ServerProcess(tmp_path, url, first=first) as server,
        Api(server.address, server.token) as api,
    ):
        api.enqueue()
        # Again and again, or the health check may open a new connection and rightly pass.
        eventually(lambda: proxy.silence() or api.health() == "NOT_SERVING")
        server.process.terminate()
        assert server.process.wait(30) == 0


@short_and_default
def test_sigterm_ends_a_server_whose_policy_blocks(tmp_path, short):
    first = f"""
    import pathlib, sys, time, types
    def policy(request):
        pathlib.Path({str(tmp_path / "blocked")!r}).touch()
        time.sleep(600)
    sys.modules["theirs"] = types.SimpleNamespace(policy=policy)
    """ + (SHORT_BOUNDS.format(exit=0.5) if short else "")
    with (
        ServerProcess(tmp_path, None, "--policy", "theirs:policy", first=first) as server,
        Api(server.address, server.token) as api,
    ):
        threading.Thread(target=api.is_up, daemon=True).start()
        eventually((tmp_path / "blocked").exists)
        os.kill(server.process.pid, signal.SIGTERM)
        assert server.process.wait(30) == 1
        assert "stuck" in server.log_path.read_text()


def test_a_slow_statement_goes_on_when_no_other_connection_can_be_had(postgres_url, monkeypatch):
    monkeypatch.setattr(postgres_link, "SILENCE_SECONDS", 0.2)
    with relayed(postgres_url) as (url, proxy), closing(Database(url)) as database:

        def sleep(tx):
            proxy.accepting = False
            return tx.execute(select(func.pg_sleep(1), 7)).one()[1]

        assert database.run(sleep, write=False) == 7


def test_a_log_that_nobody_reads_stops_neither_calls_nor_sigterm(tmp_path):
    first = """
    import fcntl, os
    unread, pipe = os.pipe()
    fcntl.fcntl(pipe, getattr(fcntl, "F_SETPIPE_SZ", fcntl.F_GETFD), 4096)
    os.dup2(pipe, 2)
    """
    with ServerProcess(tmp_path, first=first) as server, Api(server.address, "wrong") as stranger:
        for _ in range(100):
            with pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
                stranger.send("ListQueues", b"", timeout=10)
        server.process.terminate()
        assert server.process.wait(30) == 0
