"""The schedule, the journal and the link."""

import signal
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from chaos.journal import Journals, journal_path
from chaos.plan import SHORT, FaultKind, Plan
from chaos.records import RunFailure
from chaos.rig.link import Link


def test_the_seed_decides_the_faults():
    assert Plan(seed=7).schedule() == Plan(seed=7).schedule() != Plan(seed=8).schedule()
    assert len(Plan(faults=3).schedule()) == 3


def test_the_short_form_meets_every_kind_of_fault():
    assert {fault.kind for fault in SHORT.schedule()} == set(FaultKind)


def test_a_journal_survives_sigkill_and_a_torn_last_line(tmp_path):
    script = """if True:
        import os, pathlib, sys
        from chaos import journal, records
        journal.Journal(pathlib.Path(sys.argv[1]), "target").write(records.RunFailure("last words"))
        os.kill(os.getpid(), 9)
    """
    ended = subprocess.run([sys.executable, "-c", script, tmp_path], cwd=Path(__file__).parents[2])
    assert ended.returncode == -signal.SIGKILL
    with journal_path(tmp_path, "target").open("a") as file:
        file.write('["RunFailure", {"wh')
    assert [each.what for each in Journals.read(tmp_path)[RunFailure]] == ["last words"]


@pytest.fixture
def linked():
    with socket.create_server(("127.0.0.1", 0)) as listener, closing(Link()) as link:
        link.target_port = listener.getsockname()[1]
        caller = socket.create_connection(("127.0.0.1", link.port))
        with caller, listener.accept()[0] as target:
            yield link, caller, target


def test_a_cut_link_drops_old_and_new_connections(linked):
    link, caller, target = linked
    link.cut(3600)
    assert caller.recv(9) == target.recv(9) == b""
    with socket.create_connection(("127.0.0.1", link.port)) as newcomer:
        assert newcomer.recv(9) == b""


def test_a_link_that_loses_replies_still_delivers_requests(linked):
    link, caller, target = linked
    link.lose_replies(3600, starting_at=b"COMMIT")
    target.sendall(b"BEGIN")
    assert caller.recv(9) == b"BEGIN"
    caller.sendall(b"commit")
    assert target.recv(9) == b"commit"
    target.sendall(b"COMMIT")
    target.shutdown(socket.SHUT_WR)
    assert caller.recv(9) == b""
