"""A redrive's story as Markdown. Stored text appears only in code spans, where nothing is live."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from redrive.text import counted, safe, span_text
from redrive.text.flags import scope_text
from redrive.text.hidden import HOW_TO_SEE, headline, holds_hidden
from redrive.text.records import choice, moment
from redrive.text.task_parts import parts_of
from redrive.text.tasks import counts_of, ending, pace_text

if TYPE_CHECKING:
    from google.protobuf.timestamp_pb2 import Timestamp

    from redrive.v1.audit_pb2 import AuditEvent
    from redrive.v1.redrives_pb2 import RedriveTask

_LABELS = {
    "forwarded": "Forwarded to a broker",
    "returned late": "Forwarded, but returned late",
    "held": "Held until a resume",
    "taken back": "Taken back untried",
}
_VERBS = {
    "redrive.start": "Started",
    "redrive.pause": "Paused",
    "redrive.resume": "Resumed",
    "redrive.update": "Pace changed",
    "redrive.cancel": "Cancelled",
    "redrive.finish": "Finished",
}


def markdown(task: "RedriveTask", timeline: "Sequence[AuditEvent] | None") -> Iterator[str]:
    """`timeline` is oldest first, or None if the caller may not read the audit trail."""
    state = choice(task, "state")
    yield f"## Redrive {code(task.id)}: {state}"
    yield ""
    if state != "running":
        yield f"- **Outcome:** {ending(task)}"
    yield f"- **Who:** {code(task.started_by)}"
    yield f"- **Why:** {code(task.reason) if task.reason else 'no reason was given'}"
    yield f"- **Filter:** {code(scope_text(task))}"
    if task.filter_hidden:
        yield "- **Searched values:** hidden after the end, and from tokens without the right"
    yield f"- **Guard:** {'off' if task.unguarded else 'on'}"
    yield f"- **Pace:** {pace_text(task)}"
    yield f"- **Started:** {_utc(task.started_at)}"
    if task.HasField("finished_at"):
        took = span_text(moment(task.finished_at) - moment(task.started_at))
        yield f"- **Ended:** {_utc(task.finished_at)}, after {took}"
    if task.detail:
        yield f"- **Note:** {code(task.detail)}"
    yield from ("", "### Results", "", "| Result | Letters |", "|---|--:|")
    for name, count in counts_of(task).items():
        yield f"| {_LABELS.get(name, name.capitalize())} | {count:,} |"
    if task.HasField("leading_error"):
        yield ""
        letters = counted(task.leading_error_count, "letter")
        yield f"{letters} failed again with {code(headline(task.leading_error))}"
    if task.group_count:
        yield from ("", "### By group", "", *_by_group(task))
    if holds_hidden(task):
        yield from ("", HOW_TO_SEE)
    yield from ("", "### Timeline", "")
    if timeline is None:
        yield "This token may not read the audit trail."
    for event in timeline or ():
        what = _VERBS.get(event.action) or code(event.action)
        why = f": {code(event.reason)}" if event.reason else ""
        yield f"- {_utc(event.occurred_at)}: {what} by {code(event.identity)}{why}"


def _by_group(task: "RedriveTask") -> Iterator[str]:
    # A list, because a table's cell would end at a | even inside a code span.
    for part in parts_of(task):
        name = f"{code(part.likeness.queue)} ({part.extent})"
        counts = ", ".join(f"{n:,} {place}" for place, n in counts_of(*part.groups).items() if n)
        yield f"- {name}, **{part.likeness.state}**: {counts or 'nothing moved'}"
        yield from (f"  - {code(each)}" for each in (*part.causes, part.reason) if each)
    if more := task.group_count - len(task.groups):
        yield f"- and {counted(more, 'more group')}"


def code(text: str) -> str:
    text = safe(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if "`" in text or not text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def _utc(at: "Timestamp") -> str:
    return moment(at).strftime("%Y-%m-%d %H:%M:%S UTC")
