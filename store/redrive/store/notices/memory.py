"""What the servers remember between two looks for news. Its version lets only one of them act."""

from dataclasses import asdict, dataclass, field

from sqlalchemy import select, update

from redrive.store import ids
from redrive.store.db.database import Transaction, writes
from redrive.store.db.schema import notice_memory
from redrive.store.values import Micros


@dataclass(slots=True)
class Memory:
    version: int | None = None
    """None until it is first stored."""
    last_death: int = 0
    """Deaths up to this number have been looked at, apart from those of `late_writers`."""
    late_writers: dict[str, int] = field(default_factory=dict)
    """Transactions that had not committed, each with a number below all of its deaths."""
    unattended: dict[str, tuple[Micros, Micros | None]] = field(default_factory=dict)
    """By queue: its last claim, and since when it has looked unattended, or None once told."""
    rests: dict[str, dict[str, tuple[int, Micros]]] = field(default_factory=dict)
    """By type and queue: how many notices came in a row, and when the next may."""


def read(tx: Transaction) -> Memory:
    row = tx.execute(select(notice_memory)).first()
    return Memory(row.version, row.last_death, **row.rest) if row else Memory()


@writes
def create(tx: Transaction) -> None:
    empty = {"number": 1, "version": ids.new_nonce(), "last_death": 0, "rest": {}}
    tx.insert_if_absent(notice_memory, [empty])


def replace(tx: Transaction, memory: Memory) -> bool:
    """Returns false, and stores nothing, if another server has stored one since it was read."""
    rest = asdict(memory)
    unchanged = notice_memory.c.version == rest.pop("version")
    values = {"version": ids.new_nonce(), "last_death": rest.pop("last_death"), "rest": rest}
    return bool(tx.execute(update(notice_memory).where(unchanged).values(values)).rowcount)
