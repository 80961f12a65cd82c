"""What a run will do. All of it follows from the seed and the sizes."""

import itertools
import json
import random
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Self

PRODUCERS = 2
MAX_ATTEMPTS = 3
MAX_TRIES = 3
MENDED = "mended"
"""A file in the run's folder. Work named "outage" fails until it exists."""
CALM = "calm"
"""A file in the run's folder, which exists once every fault is over."""
BEAT_SECONDS = 0.5
HANDLER_TIMEOUT = 1.0
HANG_SECONDS = 20.0
LONG_SECONDS = 60.0
"""Outlasts a lease, and the 30 s in which a server must be rid of what has gone silent."""


def hang_order(folder: Path, worker: str) -> Path:
    """The worker's next handler call deletes this file, and hangs."""
    return folder / f"{worker}.hang"


class FaultKind(StrEnum):
    KILL_SERVER = "server killed"
    KILL_WORKER = "worker killed"
    CUT_CLIENTS = "client connections cut"
    LOSE_REPLIES = "replies to clients lost"
    CUT_DATABASE = "database connections cut"
    LOSE_COMMITS = "replies to COMMIT lost"
    RESTART_DATABASE = "database restarted (fast)"
    CRASH_DATABASE = "database restarted (immediate)"
    FREEZE_SERVER = "server frozen"
    FREEZE_WORKER = "worker frozen"
    FREEZE_BACKEND = "database backend frozen"
    SILENCE_CLIENTS = "client connections silenced"
    SILENCE_DATABASE = "database connections silenced"
    HANG_HANDLER = "handler hung"
    FAIL_OVER = "database failed over"


_WEIGHTS_ON_SQLITE = {
    FaultKind.KILL_SERVER: 4,
    FaultKind.KILL_WORKER: 4,
    FaultKind.CUT_CLIENTS: 2,
    FaultKind.LOSE_REPLIES: 3,
    FaultKind.FREEZE_SERVER: 4,
    FaultKind.FREEZE_WORKER: 3,
    FaultKind.SILENCE_CLIENTS: 3,
    FaultKind.HANG_HANDLER: 3,
}
_WEIGHTS_ON_POSTGRES = _WEIGHTS_ON_SQLITE | {
    FaultKind.CUT_DATABASE: 2,
    FaultKind.LOSE_COMMITS: 2,
    FaultKind.RESTART_DATABASE: 1,
    FaultKind.CRASH_DATABASE: 2,
    FaultKind.FREEZE_BACKEND: 3,
    FaultKind.SILENCE_DATABASE: 3,
    FaultKind.FAIL_OVER: 1,
}
_CAN_BE_LONG = (
    *(FaultKind.FREEZE_SERVER, FaultKind.FREEZE_WORKER, FaultKind.FREEZE_BACKEND),
    *(FaultKind.SILENCE_CLIENTS, FaultKind.SILENCE_DATABASE),
)


@dataclass(frozen=True)
class Fault:
    kind: FaultKind
    target: int
    """Picks among whatever can be hit at that moment."""
    moment: int
    """Picks among the points of a transaction."""
    delay: float
    """Keeps faults out of step with the acknowledgements that trigger them."""
    seconds: float

    @property
    def long(self) -> bool:
        return self.seconds >= LONG_SECONDS


@dataclass(frozen=True)
class Plan:
    seed: int = 1
    database: str = "postgres"
    faults: int = 200
    long_faults: int = 5
    only: str = ""
    """The name of the one kind of fault to inject."""
    items: int = 200_000
    queue_count: int = 2
    source_count: int = 16
    rate: float = 1_000
    """The most items and events a second, over all producers."""
    spacing: float = 1
    """The work is slowed so that faults are about this many seconds apart, or more."""
    lease: float = 5
    time_limit: float = 1_800

    @property
    def servers(self) -> int:
        return 3 if self.database == "postgres" else 1

    @property
    def server_names(self) -> list[str]:
        return [f"server-{number}" for number in range(self.servers)]

    @property
    def seconds_per_entry(self) -> float:
        return max(1 / self.rate, self.faults * self.spacing / (self.items + self.events))

    @property
    def weights(self) -> dict[FaultKind, int]:
        weights = _WEIGHTS_ON_POSTGRES if self.database == "postgres" else _WEIGHTS_ON_SQLITE
        return {kind: weight for kind, weight in weights.items() if self.only in ("", kind.name)}

    @property
    def events(self) -> int:
        return self.items // 10

    @property
    def queues(self) -> list[str]:
        return [f"queue-{number}" for number in range(self.queue_count)]

    @property
    def sources(self) -> list[str]:
        return [f"source-{number}" for number in range(self.source_count)]

    def share_before(self, fault: int) -> float:
        """How much of the work is acknowledged before this fault, counted from 0, strikes."""
        return (fault + 1) / (self.faults + 2)

    def random_for(self, purpose: str) -> random.Random:
        return random.Random(f"{self.seed} {purpose}")

    def schedule(self) -> list[Fault]:
        """Starts with one of each kind, so that even a short run meets them all."""
        chance, weights = self.random_for("faults"), self.weights
        kinds = chance.sample(list(weights), len(weights))
        kinds += chance.choices(list(weights), list(weights.values()), k=self.faults)
        pick = partial(chance.randrange, 720)
        faults = [
            Fault(kind, pick(), pick(), chance.uniform(0, 0.1), chance.uniform(0.2, 0.8))
            for kind in kinds[: self.faults]
        ]
        # The long ones are spread evenly, and take their kinds in turn.
        quiet = [kind for kind in kinds[: len(weights)] if kind in _CAN_BE_LONG]
        count = min(self.long_faults, self.faults)
        for number, kind in zip(range(count), itertools.cycle(quiet)):
            index = (4 * number + 1) * self.faults // (4 * count)
            faults[index] = replace(faults[index], kind=kind, seconds=LONG_SECONDS)
        return faults

    def save(self, folder: Path) -> None:
        (folder / "plan.json").write_text(json.dumps(asdict(self)))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / "plan.json").read_text()))


SHORT = Plan(
    faults=15,
    long_faults=0,
    spacing=0,
    items=2_000,
    queue_count=1,
    source_count=4,
    lease=2,
    time_limit=100,
)
