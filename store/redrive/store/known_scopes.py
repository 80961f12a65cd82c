"""Every queue and source that exists, to find out whether a policy allows an action anywhere."""

from collections.abc import Iterator

from sqlalchemy import select

from redrive.store.callers import Scope
from redrive.store.db.database import Transaction
from redrive.store.db.schema import queues, sources, streams
from redrive.store.values import Kind


def known_scopes(tx: Transaction, *, with_sources: bool) -> Iterator[Scope]:
    for queue in (None, *tx.execute(select(queues.c.name)).scalars()):
        yield from (Scope(queue, kind) for kind in (None, *Kind))
    if with_sources:
        for source in tx.execute(select(sources.c.name)).scalars().all():
            yield Scope(None, Kind.MESSAGE, source)
        for queue, source in tx.execute(select(streams.c.queue, streams.c.source).distinct()).all():
            yield Scope(queue, Kind.MESSAGE, source)
