"""Failures and deaths. This is the only place where an item enters DEAD."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import bindparam, update

from redrive.store import topics
from redrive.store.db.database import Transaction
from redrive.store.db.schema import failures, items
from redrive.store.items.fingerprint import fingerprint
from redrive.store.items.intake import Draft, insert_items
from redrive.store.items.locking import Item
from redrive.store.items.results import Results
from redrive.store.limits import clip_error, error_size
from redrive.store.queues import settings as queue_settings
from redrive.store.queues.retry_policy import Failed
from redrive.store.values import Failure, ItemState, Micros

_UPDATE_ONE = update(items).where(items.c.number == bindparam("item"))


@dataclass(frozen=True, slots=True)
class Death:
    failure: Failure
    fingerprint: str
    earlier: Sequence[Failure] = ()

    @classmethod
    def of(cls, failure: Failure, group: str = "", earlier: Sequence[Failure] = ()) -> "Death":
        return cls(failure, group or fingerprint(failure.error), earlier)


def fail_attempts(
    tx: Transaction, attempts: Sequence[tuple[Item, Failed, Micros]], results: Results
) -> None:
    """Each locked item failed at the given time: it backs off, or dies."""
    policies = queue_settings.policies(tx, {item.queue for item, _, _ in attempts})
    dying: list[tuple[Item, Death]] = []
    retrying: list[tuple[Item, Death, Micros]] = []
    for item, failed, at in attempts:
        cause = Death.of(Failure(item.attempts, failed.error, at))
        policy = policies[item.queue]
        if policy.gives_up(item.attempts, failed):
            dying.append((item, cause))
        else:
            retrying.append((item, cause, at + policy.delay(item.attempts, failed)))
    kill(tx, dying, results)
    recorded = _record(tx, [(item.number, cause) for item, cause, _ in retrying])
    rows = []
    for (item, cause, due_at), last_failure in zip(retrying, recorded, strict=True):
        results.attempt_failed(item, cause.failure.error, cause.fingerprint)
        state = {"state": ItemState.PENDING, "due_at": due_at, "lease": None, "round": None}
        rows.append({"item": item.number, **state, **last_failure})
        tx.wake(topics.queue(item.queue))
    if rows:
        tx.execute(_UPDATE_ONE, rows)


def kill(tx: Transaction, dying: Sequence[tuple[Item, Death]], results: Results) -> None:
    """The locked items die."""
    recorded = _record(tx, [(item.number, death) for item, death in dying])
    rows = []
    for (item, death), last_failure in zip(dying, recorded, strict=True):
        results.died(item, death.failure.error, death.fingerprint)
        released = {"lease": None, "redrive": None, "round": None}
        rows.append({"item": item.number, **released, **_dead(tx, death, last_failure)})
    if rows:
        tx.execute(_UPDATE_ONE, rows)


def insert_dead(tx: Transaction, new: Sequence[tuple[Draft, Death]]) -> None:
    """Stores items that were dead on arrival."""
    recorded = _record(tx, [(draft.number, death) for draft, death in new])
    insert_items(
        tx,
        [
            (draft, _dead(tx, death, last_failure))
            for (draft, death), last_failure in zip(new, recorded, strict=True)
        ],
    )


def reinstate(tx: Transaction, numbers: Sequence[int]) -> None:
    """The locked, discarded items are dead again, too late for any task that is under way."""
    rows = [
        {"item": number, "state": ItemState.DEAD, "due_at": tx.now, "death": death}
        for number, death in zip(numbers, tx.take_numbers(len(numbers)), strict=True)
    ]
    if rows:
        tx.execute(_UPDATE_ONE, rows)


def _dead(tx: Transaction, death: Death, last_failure: dict[str, Any]) -> dict[str, Any]:
    # The failure's number is new, so it serves as the death's too.
    return {
        "state": ItemState.DEAD,
        "due_at": tx.now,
        "attempts": death.failure.attempt,
        "death": last_failure["failure"],
        **last_failure,
    }


def _record(tx: Transaction, causes: Sequence[tuple[int, Death]]) -> list[dict[str, Any]]:
    """Adds to each item's history, and returns the item columns that point at its last entry."""
    numbers = iter(tx.take_numbers(sum(len(death.earlier) + 1 for _, death in causes)))
    rows = []
    pointers = []
    for item, death in causes:
        for failure in (*death.earlier, death.failure):
            error = clip_error(failure.error)
            rows.append(
                {
                    "number": next(numbers),
                    "item": item,
                    "failed_at": failure.failed_at,
                    "attempt": failure.attempt,
                    "size": error_size(error) + len(failure.replaced_payload or b""),
                    "error_type": error.type,
                    "error_message": error.message,
                    "error_trace": error.trace,
                    "replaced_payload": failure.replaced_payload,
                }
            )
        pointers.append(
            {
                "failure": rows[-1]["number"],
                "failed_at": death.failure.failed_at,
                "fingerprint": death.fingerprint,
            }
        )
    tx.insert(failures, rows)
    return pointers
