"""Failures and deaths. This is the only place where an item enters DEAD."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any

from sqlalchemy import Update, bindparam, select, update

from redrive.store import topics
from redrive.store.counts import changes, finished
from redrive.store.db.database import Transaction
from redrive.store.db.schema import failures, items
from redrive.store.db.sql import among
from redrive.store.items.fingerprint import fingerprint
from redrive.store.items.intake import Draft, insert_items
from redrive.store.items.locking import Item, sort_of
from redrive.store.items.results import Results
from redrive.store.limits import MAX_NAME_BYTES, clip_error, error_size
from redrive.store.queues import settings as queue_settings
from redrive.store.queues.retry_policy import Failed
from redrive.store.values import Failure, ItemState, Micros

_UPDATE_ONE = update(items).where(items.c.number == bindparam("item"))
_LAST_ATTEMPT = select(failures.c.attempt).where(failures.c.number == items.c.failure)
_RECALL = _UPDATE_ONE.values(
    held=True, lease=None, round=None, attempts=_LAST_ATTEMPT.scalar_subquery()
)
_UNRESERVE = _UPDATE_ONE.values(held=False, redrive=None)
_LAST_FAILURES = select(items.c.failure, items.c.number).where(among(items.c.number))


@dataclass(slots=True)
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
    """Each locked item failed at the given time: it backs off, dies, or is held."""
    policies = queue_settings.policies(tx, {item.queue for item, _, _ in attempts})
    dying: list[tuple[Item, Death]] = []
    stopped: list[tuple[Item, Death]] = []
    retrying: list[tuple[Item, Death, Micros]] = []
    for item, failed, at in attempts:
        cause = Death.of(Failure(item.attempts, failed.error, at))
        policy = policies[item.queue]
        if policy.gives_up(item.attempts, failed):
            dying.append((item, cause))
        elif item.held:
            stopped.append((item, cause))
        else:
            retrying.append((item, cause, at + policy.delay(item.attempts, failed)))
    kill(tx, dying, results)
    kill(tx, stopped, results, held=True)
    recorded = _record(tx, [(item.number, cause) for item, cause, _ in retrying])
    rows = []
    for (item, cause, due_at), number in zip(retrying, recorded, strict=True):
        results.attempt_failed(item, cause.failure.error, cause.fingerprint)
        state = {"state": ItemState.PENDING, "due_at": due_at, "lease": None, "round": None}
        rows.append({"item": item.number, **state, **_last_failure(cause, number)})
        tx.wake(topics.queue(item.queue))
    if rows:
        tx.execute(_UPDATE_ONE, rows)


def kill(
    tx: Transaction, dying: Sequence[tuple[Item, Death]], results: Results, *, held: bool = False
) -> None:
    """The locked items die. `held` ones had attempts left, which their task will let them use."""
    if not dying:
        return
    dead = _dead_now(tx) | dict.fromkeys(("lease", "round", "handover", "counted_by"))
    recorded = _record(tx, [(item.number, death) for item, death in dying])
    rows = []
    for (item, death), number in zip(dying, recorded, strict=True):
        stays = results.died(item, death.failure.error, death.fingerprint, number, held=held)
        task = {"redrive": item.redrive if stays else None, "held": held}
        # The failure's number is new, so it serves as the death's too.
        died = {"attempts": death.failure.attempt, "death": number, **_last_failure(death, number)}
        rows.append({"item": item.number, **dead, **task, **died})
    tx.execute(_UPDATE_ONE, rows)
    _note(tx, dying, recorded)
    finished.change(tx, (sort_of(item) for item, _ in dying), ItemState.DEAD)


def insert_dead(tx: Transaction, new: Sequence[tuple[Draft, Death]]) -> None:
    """Stores items that were dead on arrival."""
    if not new:
        return
    dead = _dead_now(tx)
    recorded = _record(tx, [(draft.number, death) for draft, death in new])
    first_state = {
        **{name: [value] * len(new) for name, value in dead.items()},
        "attempts": [death.failure.attempt for _, death in new],
        "death": recorded,
        "failure": recorded,
        "failed_at": [death.failure.failed_at for _, death in new],
        "fingerprint": [death.fingerprint for _, death in new],
    }
    insert_items(tx, [draft for draft, _ in new], first_state)
    _note(tx, new, recorded)


def reinstate(tx: Transaction, numbers: Sequence[int]) -> None:
    """The locked, discarded items are dead again."""
    _renumber(tx, numbers, _UPDATE_ONE)


def recall(tx: Transaction, unfinished: Sequence[Item], results: Results) -> None:
    """The locked items are dead again with no new failure, and their task holds them."""
    results.recalled(unfinished)
    _renumber(tx, _oldest_failure_first(tx, unfinished), _RECALL)


def give_up(tx: Transaction, reserved: Sequence[Item], results: Results) -> None:
    """The locked, dead items leave their task, and any later one may take them."""
    results.given_up(reserved)
    _renumber(tx, _oldest_failure_first(tx, reserved), _UNRESERVE)


def _oldest_failure_first(tx: Transaction, chosen: Sequence[Item]) -> list[int]:
    if not chosen:
        return []
    found = tx.execute(_LAST_FAILURES, {"numbers": [item.number for item in chosen]})
    return [number for _, number in sorted(map(tuple, found))]


def _renumber(tx: Transaction, numbers: Sequence[int], change: Update) -> None:
    """New death numbers keep the items out of every preview and task that did not see them."""
    if numbers:
        changes.note(tx, numbers)
        dead = _dead_now(tx)
        pairs = zip(numbers, tx.take_numbers(len(numbers)), strict=True)
        tx.execute(change, [{"item": item, "death": death, **dead} for item, death in pairs])
        changes.note(tx, numbers)


def _note(tx: Transaction, died: Sequence[tuple[Item | Draft, Death]], numbers: list[int]) -> None:
    pairs = zip(numbers, died, strict=True)
    changes.note_deaths(tx, ((n, death.fingerprint, item.queue) for n, (item, death) in pairs))


def _dead_now(tx: Transaction) -> dict[str, Any]:
    """Call it before taking death numbers: a cutoff knows only of writers that have their id."""
    return {"state": ItemState.DEAD, "due_at": tx.now, "writer": tx.writer_id()}


def _last_failure(death: Death, number: int) -> dict[str, Any]:
    failed_at = death.failure.failed_at
    return {"failure": number, "failed_at": failed_at, "fingerprint": death.fingerprint}


def _record(tx: Transaction, causes: Sequence[tuple[int, Death]]) -> list[int]:
    """Adds to each item's history, and returns the number of its last entry."""
    histories = [(*death.earlier, death.failure) for _, death in causes]
    entries = list(chain.from_iterable(histories))
    numbers = tx.take_numbers(len(entries))
    errors = [each.error for each in entries]
    sizes = list(map(error_size, errors))
    for index, size in enumerate(sizes):
        if size > MAX_NAME_BYTES:  # Less is within every limit.
            errors[index] = clip_error(errors[index])
            sizes[index] = error_size(errors[index])
    replaced = [each.replaced_payload for each in entries]
    tx.insert_columns(
        failures,
        {
            "number": numbers,
            "item": [item for (item, _), own in zip(causes, histories, strict=True) for _ in own],
            "failed_at": [each.failed_at for each in entries],
            "attempt": [each.attempt for each in entries],
            "size": [size + len(old or b"") for size, old in zip(sizes, replaced, strict=True)],
            "error_type": [each.type for each in errors],
            "error_message": [each.message for each in errors],
            "error_trace": [each.trace for each in errors],
            "replaced_payload": replaced,
        },
    )
    return [numbers[end - 1] for end in accumulate(map(len, histories))]
