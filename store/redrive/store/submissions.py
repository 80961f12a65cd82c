"""The console's sent forms, so that a repeat on any server gets the first one's result."""

from typing import Any

from sqlalchemy import delete, select, update

from redrive.store.db.database import Transaction, reads, writes
from redrive.store.db.schema import submissions
from redrive.store.values import DAY


@writes
def begin(tx: Transaction, digest: str) -> bool:
    """Whether this is the first time."""
    tx.execute(delete(submissions).where(submissions.c.submitted_at < tx.now - DAY))
    return bool(tx.insert_if_absent(submissions, [{"digest": digest, "submitted_at": tx.now}]))


@writes
def finish(tx: Transaction, digest: str, result: dict[str, Any]) -> None:
    tx.execute(update(submissions).where(submissions.c.digest == digest).values(result=result))


@writes
def forget(tx: Transaction, digest: str) -> None:
    tx.execute(delete(submissions).where(submissions.c.digest == digest))


@reads
def result_of(tx: Transaction, digest: str) -> dict[str, Any] | None:
    return tx.execute(select(submissions.c.result).where(submissions.c.digest == digest)).scalar()
