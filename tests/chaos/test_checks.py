"""Each check catches its fault, planted in the journals or rows of a small run that was sound."""

from dataclasses import replace

import pytest

from chaos import checks
from chaos.checks import (
    audit,
    counts,
    flow,
    guard,
    liveness,
    losses,
    moves,
    order,
    previews,
    timeouts,
    tries,
)
from chaos.plan import FaultKind
from chaos.records import (
    Acknowledged,
    Asked,
    Beat,
    Claimed,
    Failed,
    Handled,
    QueueRead,
    RunFailure,
    Sent,
    Serving,
    Settled,
    TimedOut,
    Tried,
)
from chaos.stored import Outcome
from tests.chaos.sound_run import FIRST, REPORT, SECOND, WORKER, Run, death, group, guarded_reading

FROZEN, KILLED = (FaultKind.FREEZE_SERVER, "server-0", 50), (FaultKind.KILL_SERVER, "server-0")


def put(target, **values):
    for name, value in values.items():
        setattr(target, name, value)


PLANTED = {
    tries: {
        "rules tried L 4 times": lambda run: [run.add(Tried("L")) for _ in range(4)],
        "rules tried E 4 times": lambda run: [run.add(Tried("E", True)) for _ in range(5)],
    },
    losses: {
        "a was acknowledged and is not stored": lambda run: run.stored.items.remove(run.a),
        "e2 was acknowledged and is not stored": lambda run: run.stored.events.pop(),
        "stored in part": lambda run: (run.journal.pop("ack events"), run.stored.events.pop()),
        "a is stored 2 times": lambda run: run.stored.items.append(replace(run.a, id="A2")),
        "a is not stored as it was sent": lambda run: put(run.a, digest="#x"),
        "b is not stored as it was sent": lambda run: put(run.b, queue="other"),
        "a is stored and was never sent": lambda run: run.journal.pop("send a"),
        "a was not delivered as it was sent": lambda run: run.edit("a dies", digest="#x"),
        "a was acknowledged as X": lambda run: run.add(Acknowledged("p/1", 1, ["X"])),
        "a was delivered as X": lambda run: run.edit("a is done", id="X"),
        "A was acknowledged as done 2 times": lambda run: run.again("a is done"),
        "acknowledged as done and is dead": lambda run: put(run.a, state="dead"),
        "failure of B is not in its history": lambda run: run.b.history.pop(),
        "no handler finished it": lambda run: put(run.b, state="done"),
        "B is discarded and never died": lambda run: run.b.history.clear(),
        "no handler raised": lambda run: run.a.history.append(death("r9", at=11)),
    },
    moves: {
        "handlers saw A live 2 times": lambda run: run.again("a dies"),
        "handlers saw B live 1 times": lambda run: run.edit("retried", retried=[]),
        "handlers saw C live 2 times": lambda run: run.edit("resume", at=124.5),
        "handlers saw C live 3 times": lambda run: run.again("c is done"),
        "A came back 2 times": lambda run: run.a.history.append(death("r9", at=21)),
        "B came back 0 times": lambda run: run.b.history.pop(),
        "poison-0 came back 3 times": lambda run: run.fail_in_g(1, 106, 123, 124),
        "moved A, which died after the task started": lambda run: put(run.task, started_at=6),
        "moved C, which another task had": lambda run: run.stored.outcomes.append(
            Outcome("T", "C", "failed_again", 124)
        ),
    },
    guard: {
        "let 21 letters of a failing group (g, poison)": lambda run: run.fail_in_g(21, 106),
        "let 41 letters of a failing group (g, poison)": lambda run: run.fail_in_g(
            14, 106, 123, 124
        ),
        "moved 21 letters of a group in g before one passed": lambda run: run.add(
            guarded_reading("running", at=106, moved=21, in_flight=21)
        ),
        "C was claimed while task G was paused": lambda run: run.add(
            Claimed(112, {"C": 2}, at=113)
        ),
        "was claimed while": lambda run: (  # By a long poll, after it failed during the pause.
            run.edit("c fails", at=112),
            run.add(Claimed(107, {"C": 2}, at=113)),
        ),
        "5001 letters of task G awaited": lambda run: run.add(
            guarded_reading("running", at=123, moved=5_002, in_flight=5_002)
        ),
    },
    previews: {
        "o/5 took 1 letters, and its preview showed 0": lambda run: run.edit("preview", count=0),
        "o/8 took 1 letters, and its preview showed 0": lambda run: run.edit("preview d", count=0),
        "took C, which was sent after": lambda run: run.edit("send c", at=102.5),
        "took C, which died after": lambda run: put(run.c.history[0], failed_at=102.5),
        "took D, which died after": lambda run: run.add(
            Handled("r9", "D", "d", "#d", 1, "fatal", at=202), Settled(["r9"])
        ),
        f"1 letters of {REPORT}, and was shown 0": lambda run: run.edit("preview", causes={"x": 1}),
    },
    order: {
        "have a gap": lambda run: put(run.stored.events[1], position=3),
        "not stored in order": lambda run: run.edit("ack events", last_position=3),
        "got event 2 before the one ahead": lambda run: run.edit("2 is done", at=17),
        "got e1 as event 2": lambda run: run.edit("2 is done", key="e1"),
        "s is past event 2": lambda run: run.journal.pop("2 is done"),
        "went back to event 1": lambda run: run.again("1 is done"),
        "was unblocked 0 times": lambda run: run.drop_row("stream.unblock"),
    },
    counts: {
        "does not add up": lambda run: run.edit("first reading", in_flight=0),
        "in_flight=-1": lambda run: run.edit("last reading", in_flight=-1, recovered=2),
        "held=2": lambda run: run.edit("held", held=2),
        "a group does not add up": lambda run: run.edit("held", groups=[group(moved=1)]),
        "groups do not add up to their task": lambda run: run.edit("held", groups=[group()]),
        "was completed and held 1": lambda run: run.edit("held", state="completed"),
        "task G went down": lambda run: run.add(guarded_reading("paused", at=113)),
        "task T went down": lambda run: run.edit("first reading", in_flight=0, failed_again=1),
        "changed after it was cancelled": lambda run: run.edit("first reading", state="cancelled"),
        "task G changed after it was completed": lambda run: run.add(
            guarded_reading("completed", at=300, moved=2, recovered=2)
        ),
        "moved 2 and has 1 outcomes": lambda run: put(run.task, moved=2),
        "with a limit of 0": lambda run: put(run.task, limit=0),
        "A is dead and recovered": lambda run: put(run.a, state="dead"),
        "A failed again in task T": lambda run: put(run.stored.outcomes[0], result="failed_again"),
        "C has two outcomes": lambda run: run.stored.outcomes.append(
            Outcome("G", "C", "in_flight")
        ),
        "C is dead and reserved by completed task G": lambda run: (
            put(run.c, state="dead"),
            put(run.c_outcome, result="in_flight"),
        ),
        "counted 0 items when it held from 1 to 2": lambda run: run.add(
            QueueRead("q", 1.5, {"pending": 0}, at=2.5)
        ),
        "counted 2 items when it held from 0 to 1": lambda run: run.add(
            QueueRead("q", 0.2, {"pending": 2}, at=0.5)
        ),
        "last counts of q": lambda run: run.edit("queue reading", counts={"done": 2}),
        "last counts of task T": lambda run: run.edit("last reading", recovered=0, in_flight=1),
    },
    audit: {
        "(dead_letter.retry) has 0 rows": lambda run: run.drop_row("dead_letter.retry"),
        "(redrive.start) has 2 rows": lambda run: run.stored.audit.append(run.row("redrive.start")),
        "has 1 rows, not [0]": lambda run: run.unanswer("unblocked", "NOT_FOUND"),
        "the rows of o/1": lambda run: put(run.row("redrive.start"), identity="supervisor"),
        "the rows of o/2": lambda run: run.edit("retried", retried=[]),
        "the rows of o/3": lambda run: run.edit("discarded", count=2),
        "nobody asked": lambda run: run.journal.pop("unblock"),
        "task T is completed, and its rows": lambda run: run.drop_row("redrive.finish"),
        "task X, which does not exist": lambda run: run.edit("started", task="X"),
        "2 letters are discarded, and the rows come to 1": lambda run: (
            run.unanswer("discarded", "UNAVAILABLE"),
            run.drop_row("dead_letter.discard"),
        ),
    },
    timeouts: {
        "the handler of A hung": lambda run: run.edit("a dies", verdict="hang"),
        "A has 0 timeouts": lambda run: run.add(TimedOut(["r1"])),
        "A has 1 timeouts": lambda run: put(run.a.history[0], type="HandlerTimeout"),
    },
    flow: {
        "server-1 stalled for 30 s": lambda run: run.stall(SECOND, 30, FROZEN),
        "server-0 stalled for 18.5 s": lambda run: run.stall(FIRST, 70, FROZEN),
        "server-0 stalled for 19.5 s": lambda run: run.stall(
            FIRST, 51, (FaultKind.SILENCE_DATABASE, "server-0", 50)
        ),
        "server-0 stalled for 13.5 s": lambda run: (
            run.stall(FIRST, 20, KILLED),
            run.add(Serving("server-0", at=1_005)),
        ),
        "server-1 stalled for 40 s": lambda run: run.stall(
            SECOND, 40, (FaultKind.FREEZE_BACKEND, "postgres", 50)
        ),
        "worker of w stalled for 30 s": lambda run: run.stall(WORKER, 30, FROZEN),
        "health check of server-0 stalled": lambda run: run.stall(("health check", "server-0"), 16),
        "a transaction was silent for 41 s": lambda run: run.add(Beat(41)),
    },
    liveness: {
        "worker-0 exited": lambda run: run.add(RunFailure("worker-0 exited with 1")),
        "failed with INTERNAL": lambda run: run.unanswer("retried", "INTERNAL"),
        "A is still processing": lambda run: put(run.a, state="processing"),
        "T is still running": lambda run: put(run.task, state="running"),
        "s stopped at 1 of 2": lambda run: put(run.stored.streams[0], watermark=1),
    },
}

HARMLESS = {
    "an event blocks, and uses every try": lambda run: [
        run.add(Tried("E", True)) for _ in range(4)
    ],
    "nothing": lambda run: None,
    "an unanswered batch that was stored": lambda run: run.unanswer("ack a", "UNAVAILABLE"),
    "an unanswered batch that was not": lambda run: run.add(Sent("p/9", "report", "q", {"z": ""})),
    "an unanswered retry that was made": lambda run: run.unanswer("retried", "UNAVAILABLE"),
    "an unanswered retry that was not": lambda run: run.add(
        Asked("o/9", "dead_letter.retry", ["A"]), Failed("o/9", "DEADLINE_EXCEEDED", "", "")
    ),
    "verdicts that were never acknowledged": lambda run: run.journal.pop("settled"),
    "a canary for the start and one for the resume": lambda run: run.fail_in_g(20, 106, 123),
    "a canary for each cause": lambda run: (
        run.fail_in_g(20, 106),
        run.fail_in_g(20, 106, name="x"),
    ),
    "failures in a group that has passed": lambda run: (
        run.fail_in_g(50, 130, name="x"),
        put(run.c.history[0], cause="x"),
        run.edit("preview", causes={"x": 51}),
    ),
    "a claim that may have come before the pause": lambda run: run.add(
        Claimed(110, {"C": 2}, at=113)
    ),
    "a retry of a held letter": lambda run: (
        run.retry_c(at=112),
        run.add(Claimed(112, {"C": 1}, at=114)),
    ),
    "a letter that was taken back": lambda run: (
        run.add(guarded_reading("paused", at=113, moved=2, in_flight=2, held=2)),
        run.edit("g is over", taken_back=1),
    ),
    "a hang that timed out": lambda run: (run.edit("a dies", verdict="hang"), run.time_out_a()),
    "a timeout that a worker sent without calling its handler again": lambda run: (
        run.add(TimedOut(["A.2"])),
        put(run.a.history[0], type="HandlerTimeout"),
    ),
    "a timeout of a handler that was only frozen": lambda run: (
        run.edit("a dies", verdict="done"),
        run.time_out_a(),
    ),
    "a stall on a frozen server": lambda run: run.stall(FIRST, 55, FROZEN),
    "a stall while a server starts": lambda run: (
        run.stall(FIRST, 40, KILLED),
        run.add(Serving("server-0", at=1_035)),
    ),
    "a stall that the beats shared": lambda run: run.stall(FIRST, 60, beats_apart=5),
    "a worker with no sound server": lambda run: run.stall(
        WORKER, 50, FROZEN, (FaultKind.SILENCE_CLIENTS, "server-1", 50)
    ),
    "an answer to a claim that a freeze held up": lambda run: (
        run.edit("c fails", at=112),
        run.add(Claimed(100, {"C": 2}, lease=5, at=113)),
    ),
    "an event that comes again after a kill": lambda run: run.add(
        replace(run.journal["1 is done"], receipt="r9", at=18.5)
    ),
}


@pytest.mark.parametrize(
    ("module", "finding"),
    [
        pytest.param(module, finding, id=finding)
        for module, faults in PLANTED.items()
        for finding in faults
    ],
)
def test_a_planted_fault_is_found(module, finding):
    run = Run()
    PLANTED[module][finding](run)
    assert finding in "\n".join(module.check(run.evidence()))


@pytest.mark.parametrize("case", HARMLESS)
def test_what_at_least_once_delivery_allows_is_clean(case):
    run = Run()
    HARMLESS[case](run)
    assert checks.check_all(run.evidence()) == {promise: [] for promise in checks.CHECKS}


def test_every_check_is_tried_here_and_run_by_the_checker():
    assert {module.check for module in PLANTED} == set(checks.CHECKS.values())
