"""Runs a write in the caller's transaction, and stops a commit that a missing `await` would spoil.

SQLAlchemy's asyncio module is not imported, because it needs greenlet.
"""

from collections.abc import Callable, Coroutine
from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, event
from sqlalchemy.orm import Session, SessionTransaction
from sqlalchemy.util import ScopedRegistry

Write = Callable[[Session | Connection], None]

_NOT_AWAITED = "an Outbox call in this transaction was not awaited, so the commit was refused"
_unfinished: WeakKeyDictionary[Session | Connection, set[Write]] = WeakKeyDictionary()


def run(given: Any, write: Write) -> Coroutine[Any, Any, None] | None:
    if isinstance(getattr(given, "registry", None), ScopedRegistry):
        given = given.registry()
    if isinstance(given, Session | Connection):
        write(given)
        return None
    inner = getattr(given, "sync_session", None) or getattr(given, "sync_connection", None)
    if not isinstance(inner, Session | Connection):
        raise TypeError(f"give an open Session or Connection, not {type(given).__name__}")
    if isinstance(inner, Connection) and not inner.in_transaction():
        # Its commit() would do nothing, and so could not notice a missing await.
        raise RuntimeError("begin a transaction first, as in `async with connection.begin():`")
    unfinished = _unfinished_in(inner)
    unfinished.add(write)

    async def outbox_write() -> None:
        try:
            await given.run_sync(write)
        finally:
            unfinished.discard(write)

    return outbox_write()


def _unfinished_in(inner: Session | Connection) -> set[Write]:
    if inner not in _unfinished:
        _unfinished[inner] = set()
        if isinstance(inner, Session):
            event.listen(inner, "before_commit", _before_session_commits)
            event.listen(inner, "after_transaction_end", _after_session_transaction)
        else:
            event.listen(inner, "commit", _before_connection_commits)
            event.listen(inner, "rollback", lambda connection: _unfinished[connection].clear())
    return _unfinished[inner]


def _before_session_commits(session: Session) -> None:
    if _unfinished[session]:
        raise RuntimeError(_NOT_AWAITED)


def _after_session_transaction(session: Session, transaction: SessionTransaction) -> None:
    if transaction.parent is None:
        _unfinished[session].clear()


def _before_connection_commits(connection: Connection) -> None:
    if _unfinished[connection]:
        _unfinished[connection].clear()
        # After a failed commit, SQLAlchemy takes the database's transaction to have ended.
        connection.connection.rollback()
        raise RuntimeError(_NOT_AWAITED)
