"""The journals and rows of a small run in which nothing went wrong, for tests to doctor."""

from dataclasses import replace

from chaos.evidence import Evidence
from chaos.journal import Journals
from chaos.plan import BEAT_SECONDS
from chaos.records import (
    COUNTS,
    Acknowledged,
    Answered,
    Asked,
    Beat,
    Claimed,
    Discarded,
    Failed,
    Flowed,
    Handled,
    Injected,
    Previewed,
    QueueRead,
    Sent,
    Settled,
    TaskRead,
    TimedOut,
)
from chaos.stored import AuditRow, Event, Failure, Item, Outcome, Stored, Stream, Task

REPORT = "Reported: sound"
FIRST, SECOND, WORKER = ("probe", "server-0"), ("probe", "server-1"), ("worker", "w")


class Run:
    """Item A dies, and task T recovers it. B is reported, retried, dies again and is discarded.
    Stream s blocks at its first event, and is unblocked. Each entry takes one second.

    From time 100, the guarded task G moves the previewed letter C, which fails once, is held by a
    pause, and recovers after a resume. D is previewed and discarded."""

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
        self.a = Item("A", "q", "a", "#a", "done", [death("r1", at=6.5)])
        reported = report(at=2.5)
        self.b = Item("B", "q", "b", "#b", "discarded", [reported, death("r3", at=13.5)])
        self.task = Task("T", "completed", 1, None, True, "o/1", started_at=7.5)
        self.stored = Stored(
            [self.a, self.b],
            [Event("log", 1, "e1", "#1"), Event("log", 2, "e2", "#2")],
            [Stream("s", "log", 2)],
            [self.task],
            [Outcome("T", "A", "recovered", 10.5)],
            [
                AuditRow("redrive.start", "admin", "T", "o/1", {}),
                AuditRow("redrive.finish", "supervisor", "T", "", {}),
                AuditRow("dead_letter.retry", "admin", "B", "o/2", {"retried": True}),
                AuditRow("dead_letter.discard", "admin", "B", "o/3", {"count": 1}),
                AuditRow("stream.unblock", "admin", "s", "o/4", {"count": 1, "names": ["s"]}),
            ],
        )
        self._add_held_letter()

    def _add_held_letter(self):
        later = {
            "send c": Sent("p/4", "report", "g", {"c": "#c", "d": "#d"}, at=100),
            "ack c": Acknowledged("p/4", 2, ["C", "D"], at=101),
            "preview": Previewed("o/5", 1, {REPORT: 1}, at=102),
            "start g": Asked("o/5", "redrive.start", at=103),
            "started g": Answered("o/5", task="G", at=105),
            "claim c": Claimed(100, {"C": 1}, at=106),
            "c fails": Handled("r7", "C", "c", "#c", 1, "retry", at=107),
            "pause": Asked("o/6", "redrive.pause", ["G"], at=109),
            "paused": Answered("o/6", task="G", at=111),
            "held": guarded_reading("paused", at=112, moved=1, in_flight=1, held=1),
            "resume": Asked("o/7", "redrive.resume", ["G"], at=120),
            "resumed": Answered("o/7", task="G", at=122),
            "claim c again": Claimed(108, {"C": 1}, at=123),
            "c is done": Handled("r8", "C", "c", "#c", 1, "done", at=124),
            "settled c": Settled(["r7", "r8"], at=126),
            "g is over": guarded_reading("completed", at=200, moved=1, recovered=1),
            "preview d": Previewed("o/8", 1, {REPORT: 1}, at=201),
            "discard d": Asked("o/8", "dead_letter.discard", at=203),
            "discarded d": Answered("o/8", 1, at=204),
            "listed d": Discarded("o/8", ["D"], at=205),
        }
        self.journal |= later
        failure = Failure(1, "RetryableError", "RetryableError: sound", "r7", 108)
        self.c = Item("C", "g", "c", "#c", "done", [report(at=100.5), failure])
        self.d = Item("D", "g", "d", "#d", "discarded", [report(at=100.5)])
        self.guarded = Task("G", "completed", 1, None, False, "o/5", started_at=104)
        self.c_outcome = Outcome("G", "C", "recovered", 125)
        self.stored.items += [self.c, self.d]
        self.stored.tasks.append(self.guarded)
        self.stored.outcomes.append(self.c_outcome)
        self.stored.audit += [
            AuditRow("redrive.start", "admin", "G", "o/5", {}, 104),
            AuditRow("redrive.pause", "admin", "G", "o/6", {}, 110),
            AuditRow("redrive.resume", "admin", "G", "o/7", {}, 121),
            AuditRow("redrive.finish", "supervisor", "G", "", {}, 199),
            AuditRow("dead_letter.discard", "admin", "D", "o/8", {"count": 1}, 203.5),
        ]

    def fail_in_g(self, count, *times, name="poison"):
        """G also takes this many letters of one cause, and each dies at each of these times."""
        for key in (f"{name}-{number}" for number in range(count)):
            receipts = {f"{key}/{at}": at for at in times}
            history = [Failure(0, "Reported", name, "", 100.5)]
            history += [death(receipt, at) for receipt, at in receipts.items()]
            self.stored.items.append(Item(key, "g", key, "", "dead", history))
            self.stored.outcomes.append(Outcome("G", key, "failed_again", 198))
            self.add(Sent(key, "report", "g", {key: ""}, at=100), Settled(list(receipts)))
            self.add(*(Handled(r, key, key, "", 1, "fatal", at=at) for r, at in receipts.items()))
        self.guarded.moved += count
        shown = self.journal["preview"]
        self.edit("preview", count=shown.count + count, causes=shown.causes | {name: count})
        moved = self.guarded.moved
        totals = {"moved": moved, "recovered": 1, "failed_again": moved - 1}
        self.journal["g is over"] = guarded_reading("completed", at=200, **totals)

    def retry_c(self, at):
        self.add(
            Asked("o/9", "dead_letter.retry", ["C"], at=at),
            Answered("o/9", retried=["C"], at=at + 1),
        )
        self.stored.audit.append(
            AuditRow("dead_letter.retry", "admin", "C", "o/9", {"retried": True}, at)
        )

    def time_out_a(self):
        """Its first call ends as a timeout, whatever the handler went on to do."""
        self.add(TimedOut(["r1"], at=6.2))
        self.a.history = [Failure(1, "HandlerTimeout", "HandlerTimeout", "", 6.5)]

    def stall(self, who, seconds, *faults, beats_apart=BEAT_SECONDS):
        """From time 1,000, all bystanders flow but this one. A fault is a kind, target and span."""
        self.add(*(Injected(*fault, at=1_000) for fault in faults), Flowed(*who, at=1_000))
        self.add(*(Beat(0, at=1_000 + n * beats_apart) for n in range(int(seconds / beats_apart))))
        for other in {FIRST, SECOND, WORKER} - {who}:
            self.add(*(Flowed(*other, at=1_000 + second) for second in range(seconds)))

    def evidence(self):
        return Evidence(Journals(self.journal.values()), self.stored)

    def add(self, *records):
        self.journal |= {id(record): record for record in records}

    def edit(self, entry, **changes):
        self.journal[entry] = replace(self.journal[entry], **changes)

    def again(self, entry, **changes):
        """The same handler call under another lease, which the server accepts too."""
        self.add(
            replace(self.journal[entry], receipt="r9", at=self.journal[entry].at + 0.7, **changes),
            Settled(["r9"]),
        )

    def unanswer(self, entry, code):
        self.add(Failed(self.journal.pop(entry).call, code, "", ""))

    def row(self, action):
        return next(row for row in self.stored.audit if row.action == action)

    def drop_row(self, action):
        self.stored.audit.remove(self.row(action))


def death(receipt, at):
    return Failure(1, "NonRetryableError", "NonRetryableError: sound", receipt, at)


def report(at):
    return Failure(0, "Reported", REPORT, "", at)


def group(**counts):
    return "g", dict.fromkeys(COUNTS, 0) | counts


def guarded_reading(state, at, taken_back=0, **counts):
    only = group(**counts)
    return TaskRead(
        "o", "G", state, **only[1], taken_back=taken_back, groups=[only], group_count=1, at=at
    )
