"""Splits a long run of entries into calls that the server accepts."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from google.protobuf.message import Message

from redrive.client.calls.plans import Plan, Result
from redrive.client.errors import RedriveError

MAX_ENTRIES = 1_000
MAX_BYTES = 3_500 * 1024

Sendable = TypeVar("Sendable", bound=Message | str)


def in_batches(
    entries: Iterable[Sendable],
    send: Callable[[list[Sendable]], Plan[Iterable[Result]]],
    weigh: Callable[[Sendable], int] = lambda _: 0,
    most_weight: int = 0,
) -> Plan[list[Result]]:
    """Sends the batches in order and joins their results. No entries means no call.

    `weigh` and `most_weight` are for a call that has a limit beside those on count and size.
    """
    results: list[Result] = []
    completed = 0
    try:
        for batch in _split(entries, weigh, most_weight):
            results.extend((yield from send(batch)))
            completed += len(batch)
    except Exception as error:
        if isinstance(error, RedriveError):
            error.completed = completed
        if completed:
            error.add_note(f"The first {completed} entries were taken by earlier calls.")
        raise
    return results


def _split(
    entries: Iterable[Sendable], weigh: Callable[[Sendable], int], most_weight: int
) -> Iterator[list[Sendable]]:
    batch: list[Sendable] = []
    batch_bytes = batch_weight = 0
    for entry in entries:
        size = entry.ByteSize() if isinstance(entry, Message) else len(entry)
        weight = weigh(entry)
        too_much = batch_bytes + size > MAX_BYTES or batch_weight + weight > most_weight
        if batch and (len(batch) == MAX_ENTRIES or too_much):
            yield batch
            batch, batch_bytes, batch_weight = [], 0, 0
        batch.append(entry)
        batch_bytes += size
        batch_weight += weight
    if batch:
        yield batch
