"""The work finishes, nothing crashes, and calls fail only in the ways that a fault explains."""

from collections import Counter
from collections.abc import Iterator

from chaos.evidence import Evidence
from chaos.records import Failed, RunFailure

_OUTAGES = ("UNAVAILABLE", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED")
_LOST_RACES = ("REDRIVE_EXISTS", "REDRIVE_FINISHED")


def check(evidence: Evidence) -> Iterator[str]:
    yield from (each.what for each in evidence.journals[RunFailure])
    for failure in evidence.journals[Failed]:
        if failure.code not in _OUTAGES and failure.reason not in _LOST_RACES:
            yield f"{failure.call} failed with {failure.code}: {failure.message}"
    stored = evidence.stored
    for item in stored.items:
        if item.state in ("pending", "processing"):
            yield f"{item.id} is still {item.state}"
    for task in stored.tasks:
        if task.state in ("running", "paused"):
            yield f"task {task.id} is still {task.state}"
    heads = Counter(event.source for event in stored.events)
    for stream in stored.streams:
        if stream.watermark != heads[stream.source]:
            yield f"{stream.name} stopped at {stream.watermark} of {heads[stream.source]}"
