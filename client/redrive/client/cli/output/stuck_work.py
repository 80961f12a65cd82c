"""The part of `status` about work that runs for long, or that nobody claims."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import islice, takewhile
from typing import TYPE_CHECKING, Any, TypeVar

from rich.console import RenderableType
from rich.text import Text

from redrive.client.cli.output.listing import SCREENFUL
from redrive.client.cli.session import Session
from redrive.client.cli.views.layout import Row, rows_with_notes, since
from redrive.client.cli.views.letters import queue_and_name, summary_record
from redrive.client.errors import PermissionDeniedError
from redrive.text import counted, safe, span_text
from redrive.text.records import moment, record

if TYPE_CHECKING:
    from redrive.v1.dead_letters_pb2 import DeadLetter
    from redrive.v1.queues_pb2 import Queue
    from redrive.v1.streams_pb2 import Stream

Work = TypeVar("Work", "DeadLetter", "Stream")

_NAMES_SHOWN = 5


class StuckWork:
    def __init__(self, session: Session, queues: Sequence["Queue"], over: timedelta) -> None:
        self._session = session
        self._over = over
        self._unclaimed = [each.name for each in queues if each.unclaimed]
        with_items = self._with_long_run(queues, "longest_item_run")
        with_streams = self._with_long_run(queues, "longest_stream_run")
        self._slow_queues = {*with_items, *with_streams}
        self._items = _longest(map(self._items_in, with_items))
        self._streams = _longest(map(self._streams_in, with_streams))

    def __bool__(self) -> bool:
        return bool(self._slow_queues or self._unclaimed)

    def record(self) -> dict[str, Any]:
        return {
            "long_running_items": list(map(summary_record, self._items)),
            "long_running_streams": list(map(record, self._streams)),
            "unclaimed_queues": self._unclaimed,
        }

    def verdict(self, over_text: str) -> Iterator[Text]:
        if names := self._unclaimed:
            shown = safe(", ".join(names[:_NAMES_SHOWN])) + ", ..." * (len(names) > _NAMES_SHOWN)
            queues = counted(len(names), "queue")
            yield Text(f"Nobody claims the due work of {queues}: {shown}.", "bold red")
        if self._slow_queues:
            queues = counted(len(self._slow_queues), "queue")
            yield Text(f"Running for over {safe(over_text)}: work in {queues}.", "bold yellow")

    def view(self) -> RenderableType | None:
        rows = [
            *(Row([_run(each), each.id, queue_and_name(each)]) for each in self._items),
            *(
                Row([_run(each), f"stream {each.name} at {each.watermark + 1}", each.queue])
                for each in self._streams
            ),
        ]
        return rows_with_notes(["RUNNING", "WORK", "QUEUE / NAME"], rows) if rows else None

    def suggest(self) -> None:
        session = self._session
        for item in self._items[:1]:
            words = ["list", "--state", "processing", "--queue", item.queue]
            session.suggest("See all that is running there", *words)
        for queue in self._unclaimed[:1]:
            with suppress(PermissionDeniedError):
                pending = session.client.dead_letters.list
                if next(pending(state="pending", queue=queue, page_size=1), None):
                    words = ["list", "--state", "pending", "--queue", queue]
                    session.suggest("Start a worker. To see what waits for it", *words)

    def _with_long_run(self, queues: Sequence["Queue"], field: str) -> list[str]:
        """Names, longest first."""
        runs = ((getattr(each, field).ToTimedelta(), each.name) for each in queues)
        return [name for run, name in sorted(runs, reverse=True) if run > self._over]

    def _items_in(self, queue: str) -> Iterator["DeadLetter"]:
        items = self._session.client.dead_letters.list(state="processing", queue=queue)
        # A lease from an older server has no known age, and comes first.
        return takewhile(self._runs_long, (each for each in items if each.HasField("claimed_at")))

    def _streams_in(self, queue: str) -> Iterator["Stream"]:
        return filter(self._runs_long, self._session.client.streams.list(queue=queue))

    def _runs_long(self, work: "DeadLetter | Stream") -> bool:
        return work.HasField("claimed_at") and since(work.claimed_at) > self._over


def _longest(by_queue: Iterable[Iterable[Work]]) -> list[Work]:
    found: list[Work] = []
    for entries in islice(by_queue, SCREENFUL):
        with suppress(PermissionDeniedError):
            found += islice(entries, SCREENFUL)
    return sorted(found, key=lambda work: moment(work.claimed_at))[:SCREENFUL]


def _run(work: "DeadLetter | Stream") -> str:
    return span_text(since(work.claimed_at))
