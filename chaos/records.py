"""What goes in a journal. `at` is the monotonic clock, which a machine's processes share."""

import hashlib
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Verb: TypeAlias = Literal["enqueue", "report", "append"]
Role: TypeAlias = Literal["probe", "health check", "worker"]
Verdict: TypeAlias = Literal["done", "retry", "fatal", "hang", "timeout"]
"""No handler says "timeout": its worker does, in the place of whatever it says."""

REPORTED = "Reported"
"""The error type of letters that arrive dead."""
TIMEOUT = "HandlerTimeout"
DATABASE = "postgres"
"""The target of faults that hit the database."""
BYSTANDER = "bystander-"
"""Begins the names of queues that only show whether work flows."""
RULED = f"{BYSTANDER}ruled"
"""The queue that rules look after. It also begins the names of its streams and their sources."""

RESULTS = ("in_flight", "recovered", "forwarded", "failed_again")
COUNTS = ("moved", "remaining", *RESULTS, "held")
"""What a task and each of its groups count."""

# Only these say that nothing was changed. After any other failure the outcome is unknown.
_REFUSALS = ("ALREADY_EXISTS", "FAILED_PRECONDITION", "INVALID_ARGUMENT", "NOT_FOUND")


def digest(kind: str, name: str, headers: Mapping[str, str], payload: bytes) -> str:
    content = repr((kind, name, sorted(headers.items()), payload))
    return hashlib.blake2b(content.encode(), digest_size=8).hexdigest()


def error_message(name: str, receipt: str = "") -> str:
    """Each name is a cause of its own. After "0x", a fingerprint always ignores the receipt."""
    return f"{name} 0x{receipt}"


def cause_and_receipt(type: str, message: str) -> tuple[str, str]:
    """Takes `error_message` apart. The server's own errors have only their type as a cause."""
    name, ours, receipt = message.partition(" 0x")
    return (f"{type}: {name}", receipt) if ours else (type, "")


@dataclass(slots=True)
class Record:
    at: float = field(default_factory=time.monotonic, kw_only=True)


@dataclass(slots=True)
class Sent(Record):
    """A producer is about to send a batch for the first time."""

    call: str
    verb: Verb
    target: str
    digests: dict[str, str]
    """By idempotency key, in the order sent."""


@dataclass(slots=True)
class Acknowledged(Record):
    """One answer to a batch. A batch that is repeated can have several."""

    call: str
    count: int
    ids: list[str] = field(default_factory=list)
    last_position: int = 0
    duplicates: int = 0


@dataclass(slots=True)
class Previewed(Record):
    """The answer to a preview, whose token the change named `call` is about to use."""

    call: str
    count: int
    causes: dict[str, int]


@dataclass(slots=True)
class Discarded(Record):
    """The letters that were listed as discarded after this call, and not before it."""

    call: str
    ids: list[str]


@dataclass(slots=True)
class Asked(Record):
    """An operator is about to make a change. `call` is also the reason that it gives."""

    call: str
    action: str
    subjects: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Answered(Record):
    call: str
    count: int | None = None
    retried: list[str] = field(default_factory=list)
    task: str = ""
    took_effect: bool = True
    """False when the answer leaves room for the call having found nothing to change."""


@dataclass(slots=True)
class Failed(Record):
    call: str
    code: str
    reason: str
    message: str

    @property
    def ambiguous(self) -> bool:
        return self.code not in _REFUSALS


@dataclass(slots=True)
class Claimed(Record):
    """A worker was given items, at some moment between `asked_at` and `at`."""

    asked_at: float
    attempts: dict[str, int]
    """By the item's id."""
    lease: float = math.inf


@dataclass(slots=True)
class Handled(Record):
    """A handler was called at `at`, and is about to return, raise or hang."""

    receipt: str
    id: str
    key: str
    digest: str
    attempt: int
    verdict: Verdict
    stream: str = ""
    position: int = 0


@dataclass(slots=True)
class Settled(Record):
    """The server accepted the verdicts on these receipts."""

    receipts: list[str]


@dataclass(slots=True)
class TimedOut(Record):
    """A worker is about to settle these receipts as timeouts."""

    receipts: list[str]


@dataclass(slots=True)
class TaskRead(Record):
    reader: str
    task: str
    state: str
    moved: int
    remaining: int
    in_flight: int
    recovered: int
    forwarded: int
    failed_again: int
    held: int = 0
    taken_back: int = 0
    groups: list[tuple[str, dict[str, int]]] = field(default_factory=list)
    """The queue and the `COUNTS` of each group."""
    group_count: int = 0


@dataclass(slots=True)
class QueueRead(Record):
    queue: str
    asked_at: float
    counts: dict[str, int]


@dataclass(slots=True)
class Tried(Record):
    """In the queue that rules look after, a final verdict was accepted."""

    id: str
    is_event: bool = False
    done: bool = False


@dataclass(slots=True)
class Injected(Record):
    kind: str
    target: str
    seconds: float = 0


@dataclass(slots=True)
class Serving(Record):
    """A server has started."""

    server: str


@dataclass(slots=True)
class Flowed(Record):
    """A bystander has started, got an item through, or been told that its server is healthy."""

    role: Role
    name: str
    """Of its server or, for a worker, of its queue."""


@dataclass(slots=True)
class Beat(Record):
    """The rig got its turn on the machine, and the database took a commit from it."""

    longest_silence: float
    """The longest that a transaction with locked rows had waited for its server."""
    statement: str = ""


@dataclass(slots=True)
class Recounted(Record):
    """The stored counts were compared with the items, in one snapshot."""

    differences: list[str]


@dataclass(slots=True)
class RunFailure(Record):
    """A process ended by itself, or the run ran out of time."""

    what: str
