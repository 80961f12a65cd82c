"""The schedule, the journal and the link."""

import os
import select
import signal
import socket
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from chaos.journal import Journals, journal_path
from chaos.plan import SHORT, FaultKind, Plan
from chaos.records import RunFailure
from chaos.rig.freezer import Freezer
from chaos.rig.link import Link
from tests.support.waiting import eventually


def test_the_seed_decides_the_faults():
    assert Plan(seed=7).schedule() == Plan(seed=7).schedule() != Plan(seed=8).schedule()
    assert len(Plan(faults=3).schedule()) == 3


def test_the_short_form_meets_every_kind_of_fault():
    assert {fault.kind for fault in SHORT.schedule()} == set(FaultKind)


def test_the_full_form_has_a_long_fault_of_each_quiet_kind():
    kinds = sorted(fault.kind.name for fault in Plan().schedule() if fault.long)
    assert kinds == [
        kind for kind in sorted(FaultKind.__members__) if kind.startswith(("FREEZE", "SILENCE"))
    ]


def test_a_frozen_process_is_thawed_on_time_or_at_the_end():
    def next_change():
        return os.waitpid(process.pid, os.WUNTRACED | os.WCONTINUED)[1]

    freezer = Freezer()
    with subprocess.Popen(["sleep", "100"]) as process:
        try:
            freezer.freeze(lambda number: os.kill(process.pid, number), 3600)
            assert os.WIFSTOPPED(next_change())
            freezer.thaw_all()
            assert os.WIFCONTINUED(next_change())
            freezer.freeze(lambda number: os.kill(process.pid, number), 0.01).join()
            assert os.WIFCONTINUED(next_change())
        finally:
            process.kill()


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
            yield link, caller, target, listener


def test_a_cut_link_drops_old_and_new_connections(linked):
    link, caller, target, _ = linked
    link.cut(3600)
    assert caller.recv(9) == target.recv(9) == b""
    with socket.create_connection(("127.0.0.1", link.port)) as newcomer:
        assert newcomer.recv(9) == b""


def test_a_silent_link_holds_back_old_connections_and_passes_new_ones(linked):
    link, caller, target, listener = linked
    link.silence(3600)
    caller.sendall(b"old")
    caller.close()
    with (
        socket.create_connection(("127.0.0.1", link.port)) as newcomer,
        listener.accept()[0] as end,
    ):
        newcomer.sendall(b"new")
        assert end.recv(9) == b"new"
    assert select.select([target], [], [], 0.2)[0] == []
    link.silence(0)
    assert target.recv(9) == b"old"


def test_a_link_acts_at_the_request_that_it_waits_for(linked):
    link, caller, target, _ = linked
    acts = []
    waiting = threading.Thread(target=link.at_request, args=(b"COPY", lambda: acts.append(1), 60))
    waiting.start()
    eventually(lambda: link.traps)
    for request, acts_by_then in ((b"BEGIN", []), (b"COPY", [1]), (b"COPY", [1])):
        caller.sendall(request)
        assert (target.recv(9), acts) == (request, acts_by_then)
    waiting.join()
    link.at_request(b"COPY", lambda: acts.append(2), or_after=0)
    assert acts == [1, 2]


def test_a_link_that_loses_replies_still_delivers_requests(linked):
    link, caller, target, _ = linked
    link.lose_replies(3600, starting_at=b"COMMIT")
    target.sendall(b"BEGIN")
    assert caller.recv(9) == b"BEGIN"
    caller.sendall(b"commit")
    assert target.recv(9) == b"commit"
    target.sendall(b"COMMIT")
    target.shutdown(socket.SHUT_WR)
    assert caller.recv(9) == b""
