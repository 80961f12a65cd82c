"""What operators do to tasks: start, cancel, pause, resume and change pace."""

from array import array
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from sqlalchemy import select

from redrive.store import ids
from redrive.store.callers import Caller
from redrive.store.db import waits
from redrive.store.db.database import Transaction, Transactions, reads, writes
from redrive.store.db.schema import items, redrive_requests, redrives
from redrive.store.errors import (
    AlreadyExists,
    Contention,
    FailedPrecondition,
    InvalidArgument,
    RowLocked,
)
from redrive.store.letters import counting
from redrive.store.letters.previews import LetterRequest, select_previewed, select_requested
from redrive.store.letters.selection import Selection
from redrive.store.limits import MAX_TEXT_BYTES, check_text, seconds_text
from redrive.store.redrives import found_letters, guard_rows, holding, off_limits, preparing, tasks
from redrive.store.redrives.guard_rows import GuardRows
from redrive.store.redrives.pace import Pace, Speed
from redrive.store.redrives.preparing import Plan
from redrive.store.redrives.tasks import PauseCause, Task
from redrive.store.values import RedriveState

_UNLISTED = {"listed_for": None}


@dataclass(frozen=True, slots=True)
class StartRequest:
    letters: LetterRequest | str
    """A filter with its limit, or a preview token."""
    unguarded: bool = False
    pace: Pace = field(default_factory=Pace)
    request_id: str = ""
    reason: str = ""
    rule: str | None = None


@dataclass(frozen=True, slots=True)
class Started:
    id: str
    joined: bool


class _Chosen(NamedTuple):
    selection: Selection
    plan: Plan | None
    """None where that is left until after the start."""
    found: Sequence[int] = ()
    """The death numbers that a search found."""
    held: int = 0


def start(database: Transactions, caller: Caller, request: StartRequest) -> Started:
    request.pace.check()
    check_text("request_id", request.request_id)
    check_text("reason", request.reason, MAX_TEXT_BYTES)
    chosen = _select(database, caller, request)
    if not chosen.selection.filter.is_search:
        return _start(database, caller, request, chosen)
    number = found_letters.store(database, chosen.found)
    listed = chosen._replace(selection=replace(chosen.selection, listed_for=number))
    try:
        started = _start(database, caller, request, listed)
    except AlreadyExists:
        found_letters.forget(database, number)
        raise
    if started.joined:
        found_letters.forget(database, number)
    return started


def cancel(database: Transactions, caller: Caller, id: str, reason: str) -> None:
    _despite_locks(partial(_cancel, database, caller, id, reason))


def pause(database: Transactions, caller: Caller, id: str, reason: str) -> None:
    _despite_locks(partial(_pause, database, caller, id, reason))


def _despite_locks(stop: Callable[[bool], None]) -> None:
    """A letter that stays locked must not keep a task going, so it is left to a later step."""
    try:
        stop(False)
    except RowLocked:
        if not waits.current().is_patient:
            raise
        stop(True)


@writes
def _cancel(tx: Transaction, caller: Caller, id: str, reason: str, met_lock: bool) -> None:
    task = tasks.find(tx, caller, id, lock=True)
    if not task.is_finished:
        task.met_lock |= met_lock
        task.keeps_rules_off = True
        holding.give_up_all(tx, task)
        tasks.finish(tx, task, caller, RedriveState.CANCELLED, reason)
    elif task.rule and task.state is RedriveState.CANCELLED and not task.keeps_rules_off:
        task.keeps_rules_off = True  # Its rule ended it first, and would take the letters again.
        off_limits.mark_taken_back(tx, task.selection)
        tasks.announce(tx, task, caller, "redrive.cancel", reason)
    tasks.save(tx, task)


@writes
def _pause(tx: Transaction, caller: Caller, id: str, reason: str, met_lock: bool) -> None:
    task = _lock_unfinished(tx, caller, id, "paused")
    before = copy(task)
    task.met_lock, task.keeps_rules_off = met_lock, True
    # A pause by the guard can leave a canary pending.
    held_more = holding.hold(tx, task, queues=GuardRows(tx, task.number).queues) or met_lock
    by_operator = task.pause_cause is PauseCause.OPERATOR
    if task.state is RedriveState.RUNNING or (held_more and not by_operator):
        detail = f"Paused by {caller.identity}."
        tasks.pause(tx, task, caller, PauseCause.OPERATOR, detail, reason)
    else:
        task.met_lock = before.met_lock
    tasks.save(tx, task, before)


@writes
def resume(tx: Transaction, caller: Caller, id: str, reason: str) -> None:
    task = _lock_unfinished(tx, caller, id, "resumed")
    caller.require(*task.selection.scopes)
    if task.state is RedriveState.PAUSED:
        task.state, task.pause_cause, task.pause_detail = RedriveState.RUNNING, None, ""
        task.met_lock = task.keeps_rules_off = False
        if task.round:
            _begin_round(tx, task)
        task.speed = Speed(tx.now, task.progress)
        tasks.announce(tx, task, caller, "redrive.resume", reason)
        tasks.save(tx, task)


@writes
def change_pace(
    tx: Transaction, caller: Caller, id: str, pace: Pace, *, clear_max_rate: bool, reason: str
) -> None:
    pace.check()
    if clear_max_rate and pace.max_rate is not None:
        raise InvalidArgument("clear_max_rate", "cannot be given along with pace.max_rate")
    if not clear_max_rate and not pace.given():
        raise InvalidArgument("pace", "is empty; give batch_size, batch_pause or max_rate")
    task = _lock_unfinished(tx, caller, id, "changed")
    task.pace = pace.over(replace(task.pace, max_rate=None) if clear_max_rate else task.pace)
    # A long rest that the old pace began is cut to what the new one would ask.
    rested_at = task.pace.next_batch_at(task.pace.letters_per_batch, tx.now, tx.now)
    task.next_batch_at = min(task.next_batch_at, rested_at)
    tasks.announce(tx, task, caller, "redrive.update", reason, pace=_describe(task.pace))
    tasks.save(tx, task)


def _begin_round(tx: Transaction, task: Task) -> None:
    rows = GuardRows(tx, task.number)
    # A pause by the guard leaves a last canary pending, which would come on top of the new one.
    holding.hold(tx, task, queues=rows.queues)
    held = holding.take_up(tx, task)
    rows.read_all_groups()
    for name, queue in rows.queues.items():
        queue.resume(rows.groups_in(name), held, tx.now)
    rows.save()
    task.round += 1


def _lock_unfinished(tx: Transaction, caller: Caller, id: str, verb: str) -> Task:
    task = tasks.find(tx, caller, id, lock=True)
    if task.is_finished:
        state = task.state.name.lower()
        raise FailedPrecondition(
            "REDRIVE_FINISHED",
            f"redrive {id} is {state}; only a running or paused one can be {verb}",
            task_id=id,
            state=state,
        )
    return task


@reads
def _select(tx: Transaction, caller: Caller, request: StartRequest) -> _Chosen:
    if isinstance(request.letters, str):
        selection = replace(select_previewed(tx, caller, request.letters), include_held=False)
    else:
        selection = select_requested(tx, caller, request.letters)
    must_scan = selection.filter.is_search or not request.unguarded
    previewed = isinstance(request.letters, str)
    # The oldest letters at the start cannot be told later, when some may have gone.
    must_cut = selection.limit is not None and not (previewed or request.unguarded)
    if must_scan and not (must_cut or request.rule) and counting.is_slow(tx, selection):
        return _Chosen(selection, None, held=preparing.count_held(tx, selection))
    selection = selection.searched(tx, as_previewed=previewed)
    plan = preparing.plan(tx, selection, unguarded=request.unguarded)
    selection, found = plan.selection, array("q")
    if selection.filter.is_search:
        found.extend(tx.execute(select(items.c.death).where(*selection.conditions())).scalars())
    return _Chosen(selection, plan, found)


@writes
def _start(tx: Transaction, caller: Caller, request: StartRequest, chosen: _Chosen) -> Started:
    selection = chosen.selection
    digest = selection.digest
    if request.request_id and (earlier := _requested_before(tx, request.request_id, selection)):
        return Started(earlier, joined=True)
    number = selection.listed_for or tx.take_numbers(1)[0]
    task = Task(
        number=number,
        id=ids.new_id(number),
        selection_digest=digest,
        active_digest=digest,
        selection=selection,
        previewed=isinstance(request.letters, str),
        unguarded=request.unguarded,
        started_by=caller.identity,
        reason=request.reason,
        started_at=tx.now,
        pace=request.pace,
        speed=Speed(tx.now),
        rule=request.rule,
        searched_through=0,
        held_left_out=chosen.held,
    )
    if chosen.plan:
        preparing.adopt(task, chosen.plan._replace(selection=selection))
    # The unique index on active_digest decides between two callers at the same instant.
    if tx.insert_if_absent(redrives, [task.to_row()]):
        guard_rows.insert(tx, number, chosen.plan.groups if chosen.plan else ())
        facts: dict[str, object] = {
            "limit": selection.most,
            "unguarded": task.unguarded,
            "pace": _describe(task.pace),
        }
        facts |= {"to_queue": selection.to_queue} if selection.to_queue else {}
        tasks.announce(tx, task, caller, "redrive.start", request.reason, **facts)
    else:
        task = _join(tx, task)
    if request.request_id:
        claim = {"request_id": request.request_id, "redrive": task.number}
        if not tx.insert_if_absent(redrive_requests, [claim]):
            raise Contention  # The same request got there first, and the next try finds it.
    return Started(task.id, joined=task.number != number)


def _requested_before(tx: Transaction, request_id: str, selection: Selection) -> str | None:
    earlier = tx.execute(
        select(redrives.c.id, redrives.c.selection_digest.label("digest"))
        .join(redrive_requests, redrive_requests.c.redrive == redrives.c.number)
        .where(redrive_requests.c.request_id == request_id)
    ).first()
    if earlier is not None and earlier.digest not in (
        selection.digest,
        selection.with_searches_hidden().digest,
    ):
        raise AlreadyExists(
            "REQUEST_ID_REUSED", "request_id was used for another filter or limit; give a new one"
        )
    return None if earlier is None else str(earlier.id)


def _join(tx: Transaction, wanted: Task) -> Task:
    row = tx.execute(
        select(redrives).where(redrives.c.active_digest == wanted.selection_digest)
    ).first()
    if row is None:
        raise Contention  # It ended just now, so a new task can start.
    active = Task.from_row(row)
    differences = {
        "guard": active.unguarded != wanted.unguarded,
        # A caller who leaves the pace out accepts the task's.
        "pace": wanted.pace.over(active.pace) != active.pace,
        "preview": (active.previewed or wanted.previewed)
        and active.selection.to_json() | _UNLISTED != wanted.selection.to_json() | _UNLISTED,
        "to_queue": active.selection.to_queue != wanted.selection.to_queue,
    }
    if differing := [name for name, differs in differences.items() if differs]:
        raise AlreadyExists(
            "REDRIVE_EXISTS",
            f"redrive {active.id} is {active.state.name.lower()} on this filter with another"
            f" {' and '.join(differing)}; watch, resume, update or cancel that one",
            task_id=active.id,
        )
    return active


def _describe(pace: Pace) -> dict[str, object]:
    described: dict[str, object] = {**pace.given()}
    if pace.batch_pause is not None:
        described["batch_pause"] = seconds_text(pace.batch_pause)
    return described
