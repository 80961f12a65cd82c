"""Each check catches its fault, planted in the journals or rows of a small run that was sound."""

from dataclasses import replace

import pytest

from chaos import checks
from chaos.checks import audit, counts, liveness, losses, moves, order
from chaos.evidence import Evidence
from chaos.journal import Told
from chaos.records import (
    Acknowledged,
    Answered,
    Asked,
    Failed,
    Handled,
    Mishap,
    QueueRead,
    Sent,
    Settled,
    TaskRead,
)
from chaos.stored import AuditRow, Event, Failure, Item, Outcome, Stored, Stream, Task


class Run:
    """Item A dies, and task T recovers it. B is reported, retried, dies again and is discarded.
    Stream s blocks at its first event, and is unblocked."""

    def __init__(self):
        self.journal = {
            "send a": Sent("p/1", "enqueue", "q", {"a": "#a"}),
            "ack a": Acknowledged("p/1", 1, ["A"]),
            "send b": Sent("p/2", "report", "q", {"b": "#b"}),
            "ack b": Acknowledged("p/2", 1, ["B"]),
            "send events": Sent("p/3", "append", "log", {"e1": "#1", "e2": "#2"}),
            "ack events": Acknowledged("p/3", 2, last_position=2),
            "a dies": Handled("r1", "A", "a", "#a", 1, "fatal"),
            "start": Asked("o/1", "redrive.start"),
            "started": Answered("o/1", task="T"),
            "first reading": TaskRead("o", "T", "running", 1, 0, 1, 0, 0, 0),
            "a is done": Handled("r2", "A", "a", "#a", 1, "done"),
            "retry": Asked("o/2", "dead_letter.retry", ["B"]),
            "retried": Answered("o/2", retried=["B"]),
            "b dies": Handled("r3", "B", "b", "#b", 1, "fatal"),
            "discard": Asked("o/3", "dead_letter.discard", ["B"]),
            "discarded": Answered("o/3", 1),
            "1 blocks": Handled("r4", "s-1", "e1", "#1", 1, "fatal", "s", 1),
            "unblock": Asked("o/4", "stream.unblock", ["s"]),
            "unblocked": Answered("o/4", 1),
            "1 is done": Handled("r5", "s-1", "e1", "#1", 1, "done", "s", 1),
            "2 is done": Handled("r6", "s-2", "e2", "#2", 1, "done", "s", 2),
            "settled": Settled(["r1", "r2", "r3", "r4", "r5", "r6"]),
            "last reading": TaskRead("o", "T", "completed", 1, 0, 0, 1, 0, 0),
            "queue reading": QueueRead("q", 20, {"done": 1, "discarded": 1}),
        }
        for moment, record in enumerate(self.journal.values()):
            record.at = moment
        self.a = Item("A", "q", "a", "#a", "done", [death("r1", at=10)])
        reported = Failure(0, "Reported", "", 5)
        self.b = Item("B", "q", "b", "#b", "discarded", [reported, death("r3", at=30)])
        self.task = Task("T", "completed", 1, None, False, "o/1", started_at=20)
        self.stored = Stored(
            [self.a, self.b],
            [Event("log", 1, "e1", "#1"), Event("log", 2, "e2", "#2")],
            [Stream("s", "log", 2)],
            [self.task],
            [Outcome("T", "A", "recovered")],
            [
                AuditRow("redrive.start", "admin", "T", "o/1", {}),
                AuditRow("redrive.finish", "supervisor", "T", "", {}),
                AuditRow("dead_letter.retry", "admin", "B", "o/2", {"retried": True}),
                AuditRow("dead_letter.discard", "admin", "B", "o/3", {"count": 1}),
                AuditRow("stream.unblock", "admin", "s", "o/4", {"count": 1, "names": ["s"]}),
            ],
        )

    def evidence(self):
        return Evidence(Told(self.journal.values()), self.stored)

    def add(self, *records):
        self.journal |= {id(record): record for record in records}

    def edit(self, entry, **changes):
        self.journal[entry] = replace(self.journal[entry], **changes)

    def again(self, entry, **changes):
        """The same handler call under another lease, which the server accepts too."""
        self.add(replace(self.journal[entry], receipt="r9", at=99, **changes), Settled(["r9"]))

    def unanswer(self, entry, code):
        self.add(Failed(self.journal.pop(entry).call, code, "", ""))

    def row(self, action):
        return next(row for row in self.stored.audit if row.action == action)

    def drop_row(self, action):
        self.stored.audit.remove(self.row(action))


def death(receipt, at):
    return Failure(1, "NonRetryableError", receipt, at)


def put(target, **values):
    for name, value in values.items():
        setattr(target, name, value)


PLANTED = {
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
        "handlers saw A live 3 times": lambda run: run.again("a dies"),
        "handlers saw B live 1 times": lambda run: run.edit("retried", retried=[]),
        "A came back 2 times": lambda run: run.a.history.append(death("r9", at=21)),
        "B came back 0 times": lambda run: run.b.history.pop(),
        "died after the task started": lambda run: put(run.task, started_at=9),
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
        "went down": lambda run: run.edit("first reading", in_flight=0, failed_again=1),
        "changed after it was cancelled": lambda run: run.edit("first reading", state="cancelled"),
        "moved 2 and has 1 outcomes": lambda run: put(run.task, moved=2),
        "with a limit of 0": lambda run: put(run.task, limit=0),
        "A is dead and recovered": lambda run: put(run.a, state="dead"),
        "failed again more often": lambda run: put(run.stored.outcomes[0], result="failed_again"),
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
        "1 letters are discarded, and the rows come to 0": lambda run: (
            run.unanswer("discarded", "UNAVAILABLE"),
            run.drop_row("dead_letter.discard"),
        ),
    },
    liveness: {
        "worker-0 exited": lambda run: run.add(Mishap("worker-0 exited with 1")),
        "failed with INTERNAL": lambda run: run.unanswer("retried", "INTERNAL"),
        "A is still processing": lambda run: put(run.a, state="processing"),
        "T is still running": lambda run: put(run.task, state="running"),
        "s stopped at 1 of 2": lambda run: put(run.stored.streams[0], watermark=1),
    },
}

HARMLESS = {
    "nothing": lambda run: None,
    "an unanswered batch that was stored": lambda run: run.unanswer("ack a", "UNAVAILABLE"),
    "an unanswered batch that was not": lambda run: run.add(Sent("p/9", "report", "q", {"z": ""})),
    "an unanswered retry that was made": lambda run: run.unanswer("retried", "UNAVAILABLE"),
    "an unanswered retry that was not": lambda run: run.add(
        Asked("o/9", "dead_letter.retry", ["A"]), Failed("o/9", "DEADLINE_EXCEEDED", "", "")
    ),
    "verdicts that were never acknowledged": lambda run: run.journal.pop("settled"),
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


@pytest.mark.parametrize("mishap", HARMLESS)
def test_what_at_least_once_delivery_allows_is_clean(mishap):
    run = Run()
    HARMLESS[mishap](run)
    assert checks.check_all(run.evidence()) == {promise: [] for promise in checks.CHECKS}


def test_every_check_is_tried_here_and_run_by_the_checker():
    assert {module.check for module in PLANTED} == set(checks.CHECKS.values())
