"""Every queue and source that exists, to find out whether a policy allows an action anywhere."""

from sqlalchemy import select

from redrive.store.callers import Scope
from redrive.store.db.database import Transaction, reads
from redrive.store.db.schema import queues, sources, streams
from redrive.store.values import Kind


@reads
def known_scopes(tx: Transaction, *, with_sources: bool) -> list[Scope]:
    names = tx.execute(select(queues.c.name)).scalars()
    scopes = [Scope(queue, kind) for queue in names for kind in (None, *Kind)]
    if with_sources:
        alone = [(None, source) for source in tx.execute(select(sources.c.name)).scalars()]
        pairs = tx.execute(select(streams.c.queue, streams.c.source).distinct())
        scopes += [Scope(queue, Kind.MESSAGE, source) for queue, source in (*alone, *pairs)]
    return scopes
