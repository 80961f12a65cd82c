"""What notices are made of. A fact holds only what a viewer of its scope may see."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import chain
from typing import Any

from redrive.store.callers import Scope
from redrive.store.db.database import Transaction
from redrive.store.db.schema import notice_facts
from redrive.store.values import Kind

MOST_IDS = 20


class NoticeType(StrEnum):
    CAUSE_NEW = "cause.new"
    CAUSE_RETURNED = "cause.returned"
    STREAM_BLOCKED = "stream.blocked"
    QUEUE_UNATTENDED = "queue.unattended"
    REDRIVE_HELD = "redrive.held"
    REDRIVE_FINISHED = "redrive.finished"
    RULE_GAVE_UP = "rule.gave_up"
    RULE_STOPPED = "rule.stopped"


@dataclass(frozen=True, slots=True)
class Fact:
    scope: Scope
    counts: Mapping[str, int]
    ids: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By their field in a notice, such as `streams`."""
    error: str = ""
    """The public name of one of its errors, never the text."""

    def to_json(self) -> dict[str, Any]:
        ids = {name: list(some[:MOST_IDS]) for name, some in self.ids.items()}
        return {"scope": self.scope, "counts": self.counts, "ids": ids, "error": self.error}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Fact":
        queue, kind, source = stored["scope"]
        return cls(**{**stored, "scope": Scope(queue, kind and Kind(kind), source)})


def tell(tx: Transaction, type: NoticeType, *facts: Fact) -> None:
    """Leaves the facts for a later notice. It only inserts, so it waits for nobody."""
    rows = [
        {"type": type.value, "queue": fact.scope.queue or "", "at": tx.now, "fact": fact.to_json()}
        for fact in facts
    ]
    tx.insert(notice_facts, rows)


def rule_gave_up(
    tx: Transaction,
    rule: str,
    scope: Scope,
    *,
    letter_ids: Sequence[str] = (),
    streams: Sequence[str] = (),
    fingerprints: Sequence[str] = (),
) -> None:
    """Call it once for each letter or blocked event, with any number of them at a time.

    Whoever may read `scope` sees their ids, so give one queue at a time.
    """
    if letter_ids or streams:
        ids = {"letter_ids": letter_ids, "streams": streams, "fingerprints": fingerprints}
        counts = {"letters": len(letter_ids), "streams": len(streams)}
        tell(tx, NoticeType.RULE_GAVE_UP, Fact(scope, counts, {"rules": [rule], **ids}))


def added_up(facts: Sequence[Fact], scope: Scope) -> Fact:
    counts: Counter[str] = Counter()
    for fact in facts:
        counts.update(fact.counts)
    ids = {
        name: first_few(chain.from_iterable(fact.ids.get(name, ()) for fact in facts))
        for name in sorted({name for fact in facts for name in fact.ids})
    }
    return Fact(scope, counts, ids, next((fact.error for fact in facts if fact.error), ""))


def by_scope(facts: Iterable[Fact]) -> list[Fact]:
    """One fact for each scope, so that a reader can still be given only their own."""
    alike: dict[Scope, list[Fact]] = defaultdict(list)
    for fact in facts:
        alike[fact.scope].append(fact)
    return [added_up(same, scope) for scope, same in alike.items()]


def first_few(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))[:MOST_IDS]
