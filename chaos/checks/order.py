"""Streams keep their order, from the producer through the source to the handler."""

from collections import Counter
from collections.abc import Iterator

from chaos.evidence import Evidence, grouped, is_last_attempt
from chaos.records import Handled, Sent


def check(evidence: Evidence) -> Iterator[str]:
    yield from _sources(evidence)
    yield from _deliveries(evidence)
    yield from _blocks(evidence)


def _sources(evidence: Evidence) -> Iterator[str]:
    for source, events in grouped(evidence.stored.events, lambda event: event.source).items():
        if sorted(event.position for event in events) != list(range(1, len(events) + 1)):
            yield f"the positions of {source} have a gap"
    positions = {event.key: event.position for event in evidence.stored.events}
    for batch in evidence.journals[Sent]:
        if batch.verb == "append":
            found = [positions.get(key) for key in batch.digests]
            for answer in evidence.acknowledgements[batch.call]:
                last = answer.last_position
                if found != list(range(last - len(found) + 1, last + 1)):
                    yield f"{batch.call} is not stored in order, ending at {last} as acknowledged"


def _deliveries(evidence: Evidence) -> Iterator[str]:
    """An event may come again after a crash, but never before the one ahead of it is done."""
    keys = {(event.source, event.position): event.key for event in evidence.stored.events}
    calls = grouped(evidence.journals[Handled], lambda call: call.stream)
    for stream in evidence.stored.streams:
        done = {0}
        for call in calls[stream.name]:
            if call.position - 1 not in done:
                yield f"{stream.name} got event {call.position} before the one ahead was done"
            if call.key != keys.get((stream.source, call.position)):
                yield f"{stream.name} got {call.key} as event {call.position}, which it is not"
            if call.verdict == "done":
                done.add(call.position)
        if stream.watermark not in done:
            yield f"{stream.name} is past event {stream.watermark}, which no handler finished"
    settled: dict[str, int] = {}
    for call in evidence.accepted:
        if call.stream:
            if call.position <= settled.get(call.stream, 0):
                yield f"{call.stream} went back to event {call.position} after it was settled"
            if call.verdict == "done":
                settled[call.stream] = max(call.position, settled.get(call.stream, 0))


def _blocks(evidence: Evidence) -> Iterator[str]:
    unblocks = Counter(
        name
        for row in evidence.stored.audit
        if row.action == "stream.unblock"
        for name in row.detail["names"]
    )
    watermarks = {stream.name: stream.watermark for stream in evidence.stored.streams}
    blocks_passed = Counter(
        call.stream
        for call in evidence.accepted
        if is_last_attempt(call) and 0 < call.position <= watermarks.get(call.stream, 0)
    )
    for name, blocks in blocks_passed.items():
        if blocks > unblocks[name]:
            yield f"{name} went on from {blocks} blocks and was unblocked {unblocks[name]} times"
