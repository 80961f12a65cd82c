"""Deletes old notices, and what was remembered in order not to repeat one."""

from collections.abc import Sequence

from sqlalchemy import delete, exists, func, select

from redrive.store.db.database import Transaction, Transactions, reads, writes
from redrive.store.db.schema import known_blocks, known_causes, notices, sources, streams
from redrive.store.db.sql import among
from redrive.store.limits import MAX_ENTRIES
from redrive.store.notices import blocks, causes
from redrive.store.streams import sources as source_log
from redrive.store.streams import trimming
from redrive.store.values import NOTICES_SOURCE, Micros


def trim_some(database: Transactions, keep: Micros) -> bool:
    """Returns whether it found anything to delete."""
    through, marks, has_old_causes = _overdue(database, keep)
    if found := bool(through or marks or has_old_causes):
        _delete(database, through, marks)
    return found


@reads
def _overdue(tx: Transaction, keep: Micros) -> tuple[int, Sequence[int], bool]:
    slowest = select(func.min(streams.c.watermark)).where(streams.c.source == NOTICES_SOURCE)
    trimmed = select(sources.c.trimmed_through).where(sources.c.name == NOTICES_SOURCE)
    first = select(notices.c.position, notices.c.made_at).order_by(notices.c.position)
    oldest = first.limit(MAX_ENTRIES).subquery()
    last_old = select(func.max(oldest.c.position)).where(
        (oldest.c.made_at < tx.now - keep) | (oldest.c.position <= trimmed.scalar_subquery()),
        oldest.c.position <= func.coalesce(slowest.scalar_subquery(), oldest.c.position),
    )
    outdated = select(known_blocks.c.stream).where(blocks.IS_OUTDATED)
    old_cause = exists().where(known_causes.c.seen_at < tx.now - causes.FORGET_AFTER)
    return (
        tx.execute(last_old).scalar() or 0,
        tx.execute(outdated.limit(MAX_ENTRIES)).scalars().all(),
        tx.execute(select(old_cause)).scalar_one(),
    )


@writes
def _delete(tx: Transaction, through: int, marks: Sequence[int]) -> None:
    causes.forget_some(tx)
    tx.execute(delete(known_blocks).where(among(known_blocks.c.stream, marks), blocks.IS_OUTDATED))
    if through:
        source = source_log.lock(tx, [NOTICES_SOURCE])[NOTICES_SOURCE]
        last = trimming.delete_events(tx, source, through)
        tx.execute(delete(notices).where(notices.c.position <= last))
