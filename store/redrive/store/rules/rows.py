"""Loads and saves rules and their causes. Every write happens under the lock of the rule's row."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, bindparam, delete, select, update

from redrive.store.db.database import Transaction, Transactions
from redrive.store.db.schema import queues, rule_causes, rules
from redrive.store.db.waits import BRIEF_LOCK_WAIT, Waits
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.rules.state import Cause, Rule
from redrive.store.streams.filters import StreamFilter

T = TypeVar("T")

_DELETE_CAUSE = delete(rule_causes).where(
    *(column == bindparam(column.name) for column in rule_causes.primary_key)
)


class TurnEnded(Exception):
    """The rule was replaced, deleted, or taken by another server."""


@dataclass(frozen=True, slots=True)
class Turn:
    """The database for one run of a rule. It writes only while the rule is still this run's."""

    database: Transactions
    rule: Rule

    def run(self, operation: Callable[[Transaction], T], *, write: bool) -> T:
        def checked(tx: Transaction) -> T:
            turn = select(rules.c.turn).where(rules.c.name == self.rule.name).with_for_update()
            if tx.execute(turn).scalar() != self.rule.turn:
                raise TurnEnded
            return operation(tx)

        with Waits(BRIEF_LOCK_WAIT).in_force():
            return self.database.run(checked if write else operation, write=write)


def rule_from(row: Any) -> Rule:
    stored = row._asdict()
    of_streams, filter = stored.pop("of_streams"), stored.pop("filter")
    read = StreamFilter(**filter) if of_streams else DeadLetterFilter.from_json(filter)
    return Rule(filter=read, **stored)


def rule_row(rule: Rule) -> dict[str, Any]:
    filter = rule.filter.given() if isinstance(rule.filter, StreamFilter) else rule.filter.to_json()
    return asdict(rule) | {"filter": filter, "of_streams": rule.of_streams}


def find(tx: Transaction, name: str, *, lock: bool = False) -> Rule | None:
    query = select(rules).where(rules.c.name == name)
    row = tx.execute(query.with_for_update() if lock else query).first()
    return None if row is None else rule_from(row)


def change(tx: Transaction, rule: Rule, **values: Any) -> None:
    tx.execute(update(rules).where(rules.c.name == rule.name).values(values))


def causes_of(tx: Transaction, rule: Rule, *which: ColumnElement[bool]) -> list[Cause]:
    query = select(rule_causes).where(rule_causes.c.rule == rule.name, *which)
    return [Cause(*row) for row in tx.execute(query.order_by(*rule_causes.primary_key))]


def save_causes(tx: Transaction, changed: Sequence[Cause], gone: Sequence[Cause] = ()) -> None:
    if changed or gone:
        keys = [
            {"rule": each.rule, "queue": each.queue, "fingerprint": each.fingerprint}
            for each in (*changed, *gone)
        ]
        tx.execute(_DELETE_CAUSE, keys)
        tx.insert(rule_causes, list(map(asdict, changed)))


def paused_queues(tx: Transaction) -> set[str]:
    return set(tx.execute(select(queues.c.name).where(queues.c.paused)).scalars())
