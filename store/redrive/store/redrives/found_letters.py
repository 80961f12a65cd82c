"""The letters that a task's search found. They are written in parts, so that no worker waits."""

from collections.abc import Sequence

from sqlalchemy import delete, select

from redrive.store.db.database import Transaction, Transactions, writes
from redrive.store.db.schema import task_letters

_AT_ONCE = 5_000


def store(database: Transactions, deaths: Sequence[int]) -> int:
    """Returns the number that their task must take."""
    task = None
    for start in range(0, len(deaths) or 1, _AT_ONCE):
        task = _store_some(database, task, deaths[start : start + _AT_ONCE])
    assert task is not None
    return task


@writes
def _store_some(tx: Transaction, task: int | None, deaths: Sequence[int]) -> int:
    task = task or tx.take_numbers(1)[0]
    tx.insert(task_letters, [{"redrive": task, "death": death} for death in deaths])
    return task


def forget_some(tx: Transaction, task: int) -> bool:
    """True if more may be left."""
    its_own = task_letters.c.redrive == task
    some = (
        select(task_letters.c.death).where(its_own).order_by(task_letters.c.death).limit(_AT_ONCE)
    )
    gone = tx.execute(delete(task_letters).where(its_own, task_letters.c.death.in_(some)))
    return gone.rowcount == _AT_ONCE


def forget(database: Transactions, task: int) -> None:
    while writes(forget_some)(database, task):
        pass
