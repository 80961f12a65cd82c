"""One run of a rule: hear results, start recoveries, count causes, and send the probes now due."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sqlalchemy import select

from redrive.store import audit, ids, tokens
from redrive.store.db.database import Transaction, Transactions, reads, writes
from redrive.store.db.schema import redrives, rule_causes, rules
from redrive.store.errors import RowLocked, quoted
from redrive.store.letters.filter_text import IDS_AUDITED
from redrive.store.notices import facts
from redrive.store.notices.facts import Fact, NoticeType
from redrive.store.rules import managing, rows
from redrive.store.rules.letters import Letters
from redrive.store.rules.managing import MayRun
from redrive.store.rules.rows import Turn, TurnEnded
from redrive.store.rules.state import (
    MOST_AT_ONCE,
    Cause,
    Count,
    ProbeResult,
    Rule,
    Step,
    due_for_probe,
    next_change_at,
)
from redrive.store.rules.streams import Streams
from redrive.store.streams.filters import StreamFilter
from redrive.store.tokens import Grant
from redrive.store.values import DAY, HOUR, MINUTE, SECOND, Micros, RedriveState

_SOON = 10 * SECOND
_TIME_FOR_A_SEARCH = 10 * MINUTE
_BETWEEN_NOTICES = HOUR

_IS_BUSY = rule_causes.c.step != Step.WAITING


def run_next(database: Transactions, may_run: MayRun) -> bool:
    """Runs the rule that has been due longest. Returns whether there was one."""
    if not _any_due(database) or (taken := _take(database)) is None:
        return False
    rule, grant = taken
    turn = Turn(database, rule)
    with suppress(TurnEnded):
        try:
            why = rule.why_maker_is_gone(grant)
            if grant and not why and not may_run(grant.identity, rule):
                why = f"The access policy no longer lets {quoted(rule.made_by)} do this by hand."
            if why or rule.stopped:
                _stop_or_go_on(turn, rule, why)
            if not why:
                _run(turn, rule)
        except RowLocked:
            _put_off(turn, rule)
    return True


def _run(turn: Turn, rule: Rule) -> None:
    filter = rule.filter
    work = Streams(rule, filter) if isinstance(filter, StreamFilter) else Letters(rule, filter)
    passed, is_time_to_look = _hear(turn, rule, work)
    for cause in passed:
        _note_recovery(turn, rule, cause, work.recover(turn, cause))
    if is_time_to_look:
        _save_look(turn, rule, *_look(turn, rule, work))
    for cause, chosen in _choose(turn, rule, work):
        _probe(turn, rule, work, cause, chosen)
    _rest(turn, rule)


@reads
def _any_due(tx: Transaction) -> bool:
    due = select(rules.c.name).where(rules.c.due_at <= tx.now)
    return tx.execute(due.limit(1)).first() is not None


@writes
def _take(tx: Transaction) -> tuple[Rule, Grant | None] | None:
    due = select(rules).where(rules.c.due_at <= tx.now).order_by(rules.c.due_at).limit(1)
    if (row := tx.execute(due.with_for_update(skip_locked=True)).first()) is None:
        return None
    rule = replace(rows.rule_from(row), turn=tx.take_numbers(1)[0])
    # If this server dies, another takes the rule once this time is up.
    searches = not isinstance(rule.filter, StreamFilter) and rule.filter.is_search
    allowed = max(rule.every, _TIME_FOR_A_SEARCH if searches else _SOON)
    rows.change(tx, rule, turn=rule.turn, due_at=tx.now + allowed)
    return rule, tokens.grant_of(tx, rule.maker_digest)


@writes
def _stop_or_go_on(tx: Transaction, rule: Rule, why: str) -> None:
    if why and not rule.stopped:
        managing.wind_down(tx, rule, "Its rule has stopped.")
        stopped = Fact(rule.scope, {"rules": 1}, {"rules": [rule.name]})
        facts.tell(tx, NoticeType.RULE_STOPPED, stopped)
    if bool(why) != bool(rule.stopped):
        action = "rule.stop" if why else "rule.resume"
        audit.record(tx, managing.audit_row(tx, rule.caller, action, rule, why))
    rows.change(tx, rule, stopped=why, look_at=0, due_at=tx.now + max(rule.every, _SOON))


@writes
def _put_off(tx: Transaction, rule: Rule) -> None:
    rows.change(tx, rule, due_at=tx.now + SECOND)


@writes
def _hear(tx: Transaction, rule: Rule, work: Letters | Streams) -> tuple[list[Cause], bool]:
    """Returns the causes to recover, and whether it is time to count them all."""
    busy, paused, changed = rows.causes_of(tx, rule, _IS_BUSY), rows.paused_queues(tx), []
    for cause in busy:
        step = cause.step
        if step == Step.PROBING:
            _hear_probe(tx, rule, work, cause)
        elif step == Step.RECOVERING:
            its_task = redrives.c.number == ids.number_in(cause.task_id or "")
            state = tx.execute(select(redrives.c.state).where(its_task)).scalar()
            if state not in (RedriveState.RUNNING, RedriveState.PAUSED):
                cause.end_recovery(rule, tx.now, early=state == RedriveState.CANCELLED)
        if cause.step == Step.PASSED and cause.queue in paused:
            cause.end_recovery(rule, tx.now)
        if cause.step != step:
            changed.append(cause)
    rows.save_causes(tx, changed)
    if changed and rule.look_at > tx.now + _SOON:
        rows.change(tx, rule, look_at=tx.now + _SOON)
    return [cause for cause in busy if cause.step == Step.PASSED], rule.look_at <= tx.now


def _hear_probe(tx: Transaction, rule: Rule, work: Letters | Streams, cause: Cause) -> None:
    if (verdict := work.verdict(tx, cause)).result is ProbeResult.UNDER_WAY:
        return
    cause.hear(rule, verdict, tx.now)
    if cause.probed_at == rule.probed_at:
        rows.change(tx, rule, result=cause.result)
    if verdict.result is ProbeResult.PASSED and cause.became:
        is_related = rule_causes.c.fingerprint.in_(cause.became)
        related = rows.causes_of(
            tx, rule, rule_causes.c.queue == cause.queue, is_related, ~_IS_BUSY
        )
        rows.save_causes(tx, [replace(each, passed_at=tx.now, not_before=0) for each in related])
        cause.became = []


@writes
def _note_recovery(tx: Transaction, rule: Rule, passed: Cause, task_id: str | None) -> None:
    cause = replace(passed, step=Step.RECOVERING, task_id=task_id or passed.task_id)
    if task_id is None:
        cause.end_recovery(rule, tx.now)
    rows.save_causes(tx, [cause])


@reads
def _look(
    tx: Transaction, rule: Rule, work: Letters | Streams
) -> tuple[list[Count], Sequence[Any]]:
    """Also returns what to tell of. Tries run out one by one, so it waits for a whole cause."""
    found = work.count(tx)
    is_ripe = any(
        rule.of_streams or not each.to_try or each.untold_since <= tx.now - DAY
        for each in found
        if each.untold_since is not None
    )
    return found, work.untold(tx) if is_ripe and rule.told_at <= tx.now - _BETWEEN_NOTICES else ()


@writes
def _save_look(tx: Transaction, rule: Rule, found: list[Count], untold: Sequence[Any]) -> None:
    known = {cause.key: cause for cause in rows.causes_of(tx, rule)}
    changed = []
    for count in found:
        before = known.pop((count.queue, count.fingerprint), None)
        cause = replace(before) if before else Cause(rule.name, count.queue, count.fingerprint)
        cause.count(count)
        if cause != before:
            changed.append(cause)
    gone = [cause for cause in known.values() if cause.step == Step.WAITING]
    for cause in known.values():
        cause.count(Count(*cause.key))
    rows.save_causes(tx, changed + [c for c in known.values() if c.step != Step.WAITING], gone)
    rows.change(tx, rule, look_at=tx.now + rule.every)
    if untold:
        _tell(tx, rule, untold)


def _tell(tx: Transaction, rule: Rule, untold: Sequence[Any]) -> None:
    by_queue = defaultdict(list)
    for each in untold:
        by_queue[each.queue].append(each)
    for queue, some in by_queue.items():
        names = {"streams" if rule.of_streams else "letter_ids": [each.name for each in some]}
        causes = sorted({each.fingerprint for each in some})
        scope = rule.scope._replace(queue=queue)
        facts.rule_gave_up(tx, rule.name, scope, fingerprints=causes, **names)
    rows.change(tx, rule, told_at=tx.now, told_through=max(each.due_at for each in untold))


@reads
def _choose(tx: Transaction, rule: Rule, work: Letters | Streams) -> list[tuple[Cause, Any]]:
    due = due_for_probe(rule, rows.causes_of(tx, rule), rows.paused_queues(tx), tx.now)
    return [(cause, work.choose(tx, cause)) for cause in due[:MOST_AT_ONCE]]


@writes
def _probe(tx: Transaction, rule: Rule, work: Letters | Streams, cause: Cause, chosen: Any) -> None:
    if (sent := chosen and work.send(tx, cause, chosen)) is None:
        rows.save_causes(tx, [replace(cause, ready_at=None, probe={})])  # Until the next look.
        return
    under_way: dict[str, Any] = {"probed_at": tx.now, "result": ProbeResult.UNDER_WAY}
    probing = replace(cause, step=Step.PROBING, probe=cause.probe | sent, **under_way)
    rows.save_causes(tx, [probing])
    rows.change(tx, rule, probe_log=_audit_probe(tx, rule, sent["name"]), **under_way)


def _audit_probe(tx: Transaction, rule: Rule, name: str) -> dict[str, Any]:
    """A day's probes share one row, so that they do not bury the trail."""
    log = tx.execute(select(rules.c.probe_log).where(rules.c.name == rule.name)).scalar_one()
    if not log or log["since"] <= tx.now - DAY:
        log = {"row": None, "since": tx.now, "count": 0, "latest": []}
    detail = {"count": log["count"] + 1, "latest": [*log["latest"], name][-IDS_AUDITED:]}
    entry = managing.audit_row(tx, rule.caller, "rule.probe", rule, detail=detail)
    return {**detail, "since": log["since"], "row": audit.record_progress(tx, log["row"], entry)}


@writes
def _rest(tx: Transaction, before: Rule) -> None:
    rule, causes = rows.find(tx, before.name) or before, rows.causes_of(tx, before)
    due_at: Micros = next_change_at(rule, causes, tx.now)
    if due_for_probe(rule, causes, rows.paused_queues(tx), tx.now):
        due_at = tx.now
    elif busy := [cause.probed_at or 0 for cause in causes if cause.step != Step.WAITING]:
        due_at = min(due_at, tx.now + (SECOND if max(busy) > tx.now - MINUTE else _SOON))
    rows.change(tx, rule, due_at=due_at)
