"""What a run will do. All of it follows from the seed and the sizes."""

import json
import random
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path
from typing import Self

PRODUCERS = 2
MAX_ATTEMPTS = 3
MENDED = "mended"
"""A file in the run's folder. Work named "outage" fails until it exists."""


class FaultKind(StrEnum):
    KILL_SERVER = "server killed"
    KILL_WORKER = "worker killed"
    CUT_CLIENTS = "client connections cut"
    LOSE_REPLIES = "replies to clients lost"
    CUT_DATABASE = "database connections cut"
    LOSE_COMMITS = "replies to COMMIT lost"
    RESTART_DATABASE = "database restarted (fast)"
    CRASH_DATABASE = "database restarted (immediate)"


_WEIGHTS_ON_SQLITE = {
    FaultKind.KILL_SERVER: 4,
    FaultKind.KILL_WORKER: 4,
    FaultKind.CUT_CLIENTS: 2,
    FaultKind.LOSE_REPLIES: 3,
}
_WEIGHTS_ON_POSTGRES = _WEIGHTS_ON_SQLITE | {
    FaultKind.CUT_DATABASE: 2,
    FaultKind.LOSE_COMMITS: 2,
    FaultKind.RESTART_DATABASE: 1,
    FaultKind.CRASH_DATABASE: 2,
}


@dataclass(frozen=True)
class Fault:
    kind: FaultKind
    target: int
    """Picks among whatever can be hit at that moment."""
    delay: float
    """Keeps faults out of step with the acknowledgements that trigger them."""
    seconds: float


@dataclass(frozen=True)
class Plan:
    seed: int = 1
    database: str = "postgres"
    faults: int = 200
    items: int = 200_000
    queue_count: int = 2
    source_count: int = 16
    rate: float = 1_000
    """The most items and events a second, over all producers."""
    lease: float = 5
    time_limit: float = 1_800

    @property
    def servers(self) -> int:
        return 3 if self.database == "postgres" else 1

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
        chance = self.random_for("faults")
        weights = _WEIGHTS_ON_POSTGRES if self.database == "postgres" else _WEIGHTS_ON_SQLITE
        kinds = chance.sample(list(weights), len(weights))
        kinds += chance.choices(list(weights), list(weights.values()), k=self.faults)
        return [
            Fault(kind, chance.randrange(720), chance.uniform(0, 0.1), chance.uniform(0.2, 0.8))
            for kind in kinds[: self.faults]
        ]

    def save(self, folder: Path) -> None:
        (folder / "plan.json").write_text(json.dumps(asdict(self)))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / "plan.json").read_text()))


SHORT = Plan(faults=8, items=2_000, queue_count=1, source_count=4, lease=2, time_limit=100)
