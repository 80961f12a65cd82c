"""The two sides that the checks compare, with the look-ups that several of them need."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from chaos.journal import Told
from chaos.plan import MAX_ATTEMPTS
from chaos.records import REPORTED, Acknowledged, Answered, Failed, Handled, Settled
from chaos.stored import Failure, Item, Outcome, Stored

K = TypeVar("K")
V = TypeVar("V")


def grouped(values: Iterable[V], key: Callable[[V], K]) -> defaultdict[K, list[V]]:
    groups = defaultdict(list)
    for value in values:
        groups[key(value)].append(value)
    return groups


def deaths_of(item: Item) -> list[Failure]:
    fatal = (REPORTED, "NonRetryableError")
    return [each for each in item.history if each.type in fatal or each.attempt >= MAX_ATTEMPTS]


def is_last_attempt(call: Handled) -> bool:
    """Whether this verdict, once accepted, kills the item or blocks the stream."""
    return call.verdict == "fatal" or (call.verdict == "retry" and call.attempt >= MAX_ATTEMPTS)


@dataclass
class Evidence:
    told: Told
    stored: Stored

    @cached_property
    def items(self) -> dict[str, Item]:
        return {item.id: item for item in self.stored.items}

    @cached_property
    def acknowledgements(self) -> defaultdict[str, list[Acknowledged]]:
        return grouped(self.told[Acknowledged], lambda each: each.call)

    @cached_property
    def answers(self) -> dict[str, Answered]:
        return {answer.call: answer for answer in self.told[Answered]}

    @cached_property
    def refused_calls(self) -> set[str]:
        """Calls that are known to have changed nothing."""
        failures = grouped(self.told[Failed], lambda failure: failure.call)
        return {call for call, each in failures.items() if not any(f.ambiguous for f in each)}

    @cached_property
    def accepted(self) -> list[Handled]:
        """Handler calls whose verdict the server acknowledged. Any other may or may not count."""
        receipts = {receipt for each in self.told[Settled] for receipt in each.receipts}
        return [call for call in self.told[Handled] if call.receipt in receipts]

    @cached_property
    def outcomes_by_item(self) -> defaultdict[str, list[Outcome]]:
        return grouped(self.stored.outcomes, lambda outcome: outcome.item)
