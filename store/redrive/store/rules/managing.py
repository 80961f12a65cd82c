"""What operators do to rules: put and delete."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sqlalchemy import delete as delete_from
from sqlalchemy import func, select

from redrive.store import audit
from redrive.store.callers import RULE_PREFIX, Caller
from redrive.store.db.database import Transaction, writes
from redrive.store.db.schema import TASK_IS_RUNNING, redrives, rule_causes, rules
from redrive.store.errors import (
    AlreadyExists,
    Contention,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    quoted,
)
from redrive.store.letters.filter_text import describe_filter
from redrive.store.limits import (
    MAX_ENTRIES,
    MAX_NAME_BYTES,
    check_name,
    check_range,
    check_span,
    check_text,
    seconds_text,
)
from redrive.store.queues import settings as queue_settings
from redrive.store.redrives import holding, tasks
from redrive.store.redrives.tasks import Task
from redrive.store.rules import letters, rows
from redrive.store.rules.listing import RuleStatus, status_of
from redrive.store.rules.state import Rule, Step
from redrive.store.streams.filters import StreamFilter, check_filter
from redrive.store.tokens import Identity
from redrive.store.values import DAY, MINUTE, SECOND, ItemState

DEFAULT_EVERY = 5 * MINUTE
DEFAULT_MAX_TRIES = 3
_MOST_TRIES = 100
_TERMS = ("of_streams", "filter", "every", "max_tries")
_RENEWED = ("made_by", "maker_digest", "made_at", "reason", "turn", "due_at", "look_at", "stopped")

MayRun = Callable[[Identity, Rule], bool]
"""Whether the policy lets this identity do by hand all that the rule does."""


def check(rule: Rule) -> None:
    check_name("name", rule.name)
    check_text("name", rule.name, MAX_NAME_BYTES - len(RULE_PREFIX))
    check_span("every", rule.every, SECOND, DAY)
    check_range("max_tries", rule.max_tries, 1, _MOST_TRIES)
    if not isinstance(rule.filter, StreamFilter):
        rule.filter.check_for_change(ItemState.DEAD)
        return
    check_filter("stream_filter", rule.filter)
    if rule.filter.blocked is False:
        raise InvalidArgument("stream_filter.blocked", "must be left out: rules take blocked ones")
    if not rule.filter.given().keys() - {"blocked"}:
        raise InvalidArgument(
            "stream_filter", "is empty; narrow it, as with `queue`, or set `all` for every stream"
        )


@writes
def put(tx: Transaction, caller: Caller, wanted: Rule) -> RuleStatus:
    """Putting the same rule again changes only its maker, so its waits and its tasks go on."""
    caller.require(wanted.scope)
    if wanted.scope.queue is not None:
        queue_settings.require(tx, wanted.scope.queue)
    # Never a turn that a deleted rule of this name had.
    rule = replace(wanted, made_by=caller.identity, made_at=tx.now, turn=tx.take_numbers(1)[0])
    row = rows.rule_row(rule)
    if (old := rows.find(tx, rule.name, lock=True)) is None:
        if tx.execute(select(func.count()).select_from(rules)).scalar_one() >= MAX_ENTRIES:
            raise FailedPrecondition(
                "TOO_MANY_RULES", f"there are {MAX_ENTRIES:,} rules; delete one, or widen one"
            )
        if not tx.insert_if_absent(rules, [row]):
            raise Contention
    elif not caller.may_touch(old.scope):
        raise AlreadyExists(
            "RULE_EXISTS",
            f"a rule named {quoted(rule.name)} is beyond your rights; pick another name",
        )
    elif all(rows.rule_row(old)[name] == row[name] for name in _TERMS):
        rows.change(tx, rule, **{name: row[name] for name in _RENEWED})
    else:
        wind_down(tx, old, "Its rule was replaced.")
        rows.change(tx, rule, **row)
    terms = {"every": seconds_text(rule.every), "max_tries": rule.max_tries}
    audit.record(tx, audit_row(tx, caller, "rule.put", rule, rule.reason, terms))
    return status_of(tx, rows.find(tx, rule.name) or rule)


@writes
def delete(tx: Transaction, caller: Caller, name: str, reason: str) -> None:
    check_name("name", name)
    rule = rows.find(tx, name, lock=True)
    if rule is None or not caller.may_touch(rule.scope):
        raise NotFound("rule", name)
    wind_down(tx, rule, "Its rule was deleted.")
    tx.execute(delete_from(rules).where(rules.c.name == name))
    audit.record(tx, audit_row(tx, caller, "rule.delete", rule, reason))


def wind_down(tx: Transaction, rule: Rule, why: str) -> None:
    """Ends what the locked rule has under way. A task that a person paused stays theirs."""
    running = select(redrives).where(TASK_IS_RUNNING, redrives.c.rule == rule.name)
    for row in tx.execute(running.order_by(redrives.c.number).with_for_update()).all():
        task = Task.from_row(row)
        task.met_lock = True  # A locked letter must not keep it going, so none is waited for.
        holding.end_for_rule(tx, task, why)
        tasks.save(tx, task)
    if not rule.of_streams:
        letters.take_back(tx, rows.causes_of(tx, rule, rule_causes.c.step == Step.PROBING))
    tx.execute(delete_from(rule_causes).where(rule_causes.c.rule == rule.name))


def audit_row(
    tx: Transaction,
    caller: Caller,
    action: str,
    rule: Rule,
    reason: str = "",
    detail: dict[str, Any] | None = None,
) -> dict[str, Any]:
    filter = rule.filter
    described = filter.given() if isinstance(filter, StreamFilter) else describe_filter(filter)
    about: dict[str, Any] = {"subject": rule.name, "scope": rule.scope, "filter": described}
    return audit.row(tx, caller, action, reason, detail=detail, **about)
