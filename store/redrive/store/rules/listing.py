"""Shows rules as operators see them: when each last probed, what it found, and what comes next."""

from dataclasses import dataclass

from sqlalchemy import select

from redrive.store import ids, tokens
from redrive.store.callers import Caller
from redrive.store.db.database import Transaction, reads
from redrive.store.db.schema import queues, redrives, rules
from redrive.store.errors import quoted
from redrive.store.limits import check_name
from redrive.store.paging import Page, Pager, PageRequest
from redrive.store.redrives.queue_status import STATUS_COLUMNS, QueueStatus
from redrive.store.rules import rows
from redrive.store.rules.state import Cause, ProbeResult, Rule, Step
from redrive.store.values import Micros, RedriveState

_MOST_RULES_IN_A_PAGE = 100
_CAUSES_SHOWN = 20
# In a response, beside the filter.
_RULE_BYTES, _CAUSE_BYTES = 4_000, 3_500


@dataclass(frozen=True, slots=True)
class CauseStatus:
    cause: Cause
    detail: str
    next_try_at: Micros | None


@dataclass(frozen=True, slots=True)
class RuleStatus:
    rule: Rule
    stopped: bool
    detail: str
    next_try_at: Micros | None
    causes: list[Cause]
    shown: list[CauseStatus]


@reads
def list_rules(
    tx: Transaction, caller: Caller, name: str | None, page: PageRequest
) -> Page[RuleStatus]:
    pager = Pager("rules", page, start="", most=_MOST_RULES_IN_A_PAGE)
    query = select(rules).where(rules.c.name > pager.after).order_by(rules.c.name)
    if name is not None:
        check_name("name", name)
        query = query.where(rules.c.name == name)
    visible = caller.visible(map(rows.rule_from, tx.execute(query).all()), lambda rule: rule.scope)
    return pager.fill(((rule.name, status_of(tx, rule)) for rule in visible), _size)


def _size(status: RuleStatus) -> int:
    return _RULE_BYTES + len(f"{status.rule.filter}".encode()) + _CAUSE_BYTES * len(status.shown)


def status_of(tx: Transaction, rule: Rule) -> RuleStatus:
    # The token is read here too, so that a revocation shows before the next run.
    if why := rule.why_maker_is_gone(tokens.grant_of(tx, rule.maker_digest)) or rule.stopped:
        return RuleStatus(rule, True, why, None, [], [])
    causes = sorted(rows.causes_of(tx, rule), key=lambda c: (c.step == Step.WAITING, -c.to_try))
    first = causes[:_CAUSES_SHOWN]
    of_queues = select(*STATUS_COLUMNS).where(queues.c.name.in_({each.queue for each in first}))
    by_name = {row.name: QueueStatus(*row) for row in tx.execute(of_queues, {"now": tx.now})}
    paused = rows.paused_queues(tx)

    def next_try_at(cause: Cause) -> Micros | None:
        at = None if cause.queue in paused else cause.next_try_at
        return None if at is None else max(at, rule.due_at, tx.now)

    shown = [
        CauseStatus(c, _in_words(tx, rule, c, by_name[c.queue]), next_try_at(c)) for c in first
    ]
    soonest = min(filter(None, map(next_try_at, causes)), default=None)
    idle = "Nothing matches." if rule.look_at else "It is about to look for the first time."
    return RuleStatus(rule, False, shown[0].detail if shown else idle, soonest, causes, shown)


def _in_words(tx: Transaction, rule: Rule, cause: Cause, queue: QueueStatus) -> str:
    if cause.step == Step.PROBING:
        return f"A probe is under way. {queue.hold_up}".strip()
    if cause.step == Step.PASSED:
        return "A probe passed, and the rest follow."
    if cause.step == Step.RECOVERING:
        its_task = redrives.c.number == ids.number_in(cause.task_id or "")
        if tx.execute(select(redrives.c.state).where(its_task)).scalar() == RedriveState.PAUSED:
            return f"A person paused redrive {cause.task_id}, so the rule waits for them."
        return f"A probe passed, and redrive {cause.task_id} brings back the rest."
    if not cause.to_try:
        why = "a person paused or cancelled their redrive"
        why = "their handler may still be running" if rule.of_streams else why
        parts = [f"It gave up on {cause.given_up:,}."] if cause.given_up else []
        if cause.left_alone:
            parts.append(f"It leaves {cause.left_alone:,} alone: {why}.")
        return " ".join(parts)
    if queue.paused:
        return f"Queue {quoted(cause.queue)} is paused, so nothing is probed."
    if cause.ready_at is None:
        return "Nothing was free to probe, as when a redrive is running. It will look again."
    said = _LAST_PROBE[cause.result]
    if cause.ready_at > max(cause.not_before, tx.now + rule.every):
        return f"{said} Each has one try left, which is saved for a day."
    return said


_LAST_PROBE: dict[int | None, str] = {
    None: "Nothing has been probed yet.",
    ProbeResult.PASSED: "The last probe passed.",
    ProbeResult.FAILED: "The last probe failed.",
    ProbeResult.UNKNOWN: "The last probe ended with no result.",
}
