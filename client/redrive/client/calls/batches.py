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
    entries: Iterable[Sendable], send: Callable[[list[Sendable]], Plan[Iterable[Result]]]
) -> Plan[list[Result]]:
    """Sends the batches in order and joins their results. No entries means no call."""
    results: list[Result] = []
    completed = 0
    try:
        for batch in _split(entries):
            results.extend((yield from send(batch)))
            completed += len(batch)
    except Exception as error:
        if isinstance(error, RedriveError):
            error.completed = completed
        if completed:
            error.add_note(f"The first {completed} entries were taken by earlier calls.")
        raise
    return results


def _split(entries: Iterable[Sendable]) -> Iterator[list[Sendable]]:
    batch: list[Sendable] = []
    batch_bytes = 0
    for entry in entries:
        size = entry.ByteSize() if isinstance(entry, Message) else len(entry)
        if batch and (len(batch) == MAX_ENTRIES or batch_bytes + size > MAX_BYTES):
            yield batch
            batch, batch_bytes = [], 0
        batch.append(entry)
        batch_bytes += size
    if batch:
        yield batch
