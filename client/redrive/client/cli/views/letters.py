"""Groups, letters and payloads."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from rich.console import Group, RenderableType
from rich.text import Text

from redrive.client.cli.times import ago, local_time
from redrive.client.cli.views.layout import Cell, Indented, Row, facts, rows_with_notes, since
from redrive.text import counted, safe, safe_lines, span_text
from redrive.text.hidden import HIDDEN, headline
from redrive.text.records import choice, moment, record

if TYPE_CHECKING:
    from redrive.v1.dead_letters_pb2 import DeadLetter, DeadLetterGroup
    from redrive.v1.redrives_pb2 import PreviewRedriveResponse
    from redrive.v1.streams_pb2 import Event

_BARS = "·▁▂▃▄▅▆▇█"
_NO_ERROR = "(no error text)"
_GROUPS_PREVIEWED = 5
_FAILURES_SHOWN = 10
_PAYLOAD_SHOWN = 4_000
_BINARY_SHOWN = 64
# The API leaves these out of lists, so their zeros would mislead.
_NOT_IN_LISTS = {
    *("payload", "payload_text", "payload_hidden", "headers", "envelope"),
    *("failures", "failure_count", "idempotency_key", "headers_hidden", "payload_version"),
}


def sparkline(counts: Sequence[int]) -> Text:
    """Rounds up, so that one failure looks different from none."""
    peak = max([*counts, 1])
    bars = (_BARS[math.ceil(count / peak * (len(_BARS) - 1))] for count in counts)
    return Text.assemble(*((bar, "dim" if bar == _BARS[0] else "red") for bar in bars))


def group_rows(groups: Sequence["DeadLetterGroup"], trend_title: str = "") -> RenderableType:
    def row(group: "DeadLetterGroup") -> Row:
        cells: list[Cell] = [
            Text(safe(group.fingerprint), "bold"),
            group.count,
            ago(moment(group.first_failed_at)),
            ago(moment(group.last_failed_at)),
            *([sparkline(group.histogram)] if trend_title else []),
            ", ".join(group.queues),
        ]
        return Row(cells, headline(group.sample_error).strip() or _NO_ERROR, [*_note(group)])

    titles = ["GROUP", "LETTERS", "BEGAN", "LATEST", *filter(None, [trend_title]), "QUEUES"]
    return rows_with_notes(titles, [row(group) for group in groups])


def _note(group: "DeadLetterGroup") -> Iterator[RenderableType]:
    if group.HasField("note"):
        note = group.note
        about = f" on {note.queue}" if note.queue else ""
        said = f"Note{about} by {note.identity}, {ago(moment(note.noted_at))}: {note.text}"
        # Further in than a suggested command, which a wrapped line could otherwise pass for.
        yield Indented(Indented(Text(safe(said), "yellow")))


def preview(shown: "PreviewRedriveResponse") -> Iterator[RenderableType]:
    if not shown.count:
        return
    groups = shown.groups[:_GROUPS_PREVIEWED]
    yield group_rows(groups)
    if others := shown.count - sum(group.count for group in groups):
        yield f"and {counted(others, 'letter')} in smaller groups"
    yield ""


def letter_rows(letters: Sequence["DeadLetter"]) -> RenderableType:
    def row(letter: "DeadLetter") -> Row:
        cells: list[Cell] = [
            Text(safe(letter.id), "bold"),
            ago(moment(letter.failed_at)),
            letter.attempts,
            choice(letter, "kind"),
            queue_and_name(letter),
        ]
        return Row(cells, headline(letter.error).strip() or _NO_ERROR)

    titles = ["ID", "FAILED", "TRIES", "KIND", "QUEUE / NAME"]
    return rows_with_notes(titles, [row(letter) for letter in letters])


def item_rows(items: Sequence["DeadLetter"]) -> RenderableType:
    """For items that are all pending, or all processing."""

    def row(item: "DeadLetter") -> Row:
        cells: list[Cell] = [
            Text(safe(item.id), "bold"),
            _running_for(item) or _due(item) or "unknown",
            item.attempts,
            choice(item, "kind"),
            queue_and_name(item),
        ]
        return Row(cells, headline(item.error).strip())

    when = "DUE" if choice(items[0], "state") == "pending" else "RUNNING"
    return rows_with_notes(["ID", when, "TRIES", "KIND", "QUEUE / NAME"], list(map(row, items)))


def queue_and_name(letter: "DeadLetter") -> str:
    return f"{letter.queue} / {letter.name}" if letter.name else letter.queue


def summary_record(letter: "DeadLetter") -> dict[str, Any]:
    return record(letter, without=_NOT_IN_LISTS)


def _running_for(item: "DeadLetter") -> str:
    return span_text(since(item.claimed_at)) if item.HasField("claimed_at") else ""


def _due(item: "DeadLetter") -> str:
    if not item.HasField("due_at"):
        return ""
    left = -since(item.due_at)
    return f"in {span_text(left)}" if left.total_seconds() > 0 else ago(moment(item.due_at))


def whole_letter(letter: "DeadLetter") -> Iterator[RenderableType]:
    yield facts(
        [
            ("Id", Text(safe(letter.id), "bold")),
            ("State", choice(letter, "state")),
            ("Due", _due(letter)),
            ("Running", _running_for(letter)),
            ("Queue", letter.queue),
            ("Kind", choice(letter, "kind")),
            ("Name", letter.name),
            ("Group", letter.fingerprint),
            ("Key", letter.idempotency_key),
            ("Parked", letter.stream and f"position {letter.position} of {letter.stream}"),
            *(
                ("Header", f"{name}: {HIDDEN if letter.headers_hidden else value}")
                for name, value in sorted(letter.headers.items())
            ),
        ]
    )
    if choice(letter, "state") == "erased":
        yield "\nIts payload, headers, errors and history were erased."
        return
    yield from payload(letter)
    if failures := letter.failures[-_FAILURES_SHOWN:]:
        of_all = f"The last {len(failures)} of " if letter.failure_count > len(failures) else ""
        yield section(f"{of_all}{counted(letter.failure_count, 'failure')}")
        yield facts((local_time(moment(each.failed_at)), headline(each.error)) for each in failures)
        if any(each.HasField("replaced_payload") for each in letter.failures):
            yield Text("The payload has been replaced; --json has the earlier ones.", "dim")
        yield from trace(failures[-1].error.trace)


def payload(holder: "DeadLetter | Event") -> Iterator[RenderableType]:
    if holder.payload_hidden:
        yield section("Payload")
        yield "This token may not see payloads."
        return
    yield section(f"Payload, {counted(len(holder.payload), 'byte')}")
    if holder.HasField("payload_text"):
        yield _block(holder.payload_text[:_PAYLOAD_SHOWN])
        is_cut = len(holder.payload_text) > _PAYLOAD_SHOWN
    else:
        yield holder.payload[:_BINARY_SHOWN].hex(" ")
        is_cut = len(holder.payload) > _BINARY_SHOWN
    if is_cut:
        yield Text("Cut here; --json has all of it.", "dim")


def trace(text: str) -> Iterator[RenderableType]:
    if text:
        yield section("Trace")
        yield _block(text)


def section(title: str) -> Text:
    return Text(f"\n{title}", "bold")


def _block(text: str) -> RenderableType:
    # Behind a bar, so that stored lines cannot pass for the command's own, or for its advice.
    return Group(*(Text.assemble(("│ ", "dim"), line) for line in safe_lines(text)))
