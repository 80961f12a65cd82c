"""A redrive's progress where nothing can be redrawn, as in a pipe or a file."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import RenderableType

from redrive.client.cli.views.counts import tally
from redrive.client.cli.views.groups import part_news
from redrive.client.cli.views.tasks import remarks
from redrive.text import without_numbers
from redrive.text.task_parts import Likeness, parts_of
from redrive.text.tasks import counts_of

if TYPE_CHECKING:
    from redrive.client import Task

_SECONDS_BETWEEN_COUNTS = 5


class ProgressLog:
    """Tells of each change of state or reason, and gives the counts now and then."""

    def __init__(self) -> None:
        self._parts: dict[Likeness, int] = {}
        self._remarks = ""
        self._counts = ""
        self._counts_due = 0.0

    def news(self, task: "Task") -> Iterator[RenderableType]:
        # Before the first move, every group would only say that it waits for its turn.
        parts = parts_of(task.to_message()) if task.moved or task.detail else []
        for part in parts:
            # A part is told of again only while that would name another broken cause.
            if self._parts.get(part.likeness) != len(part.causes):
                yield part_news(part)
        self._parts = {part.likeness: len(part.causes) for part in parts}

        said = remarks(task)
        if (gist := without_numbers(said)) != self._remarks and said:
            yield said
        self._remarks = gist

        counts = tally(counts_of(task.to_message()))
        if counts.plain != self._counts and time.monotonic() >= self._counts_due:
            self._counts = counts.plain
            self._counts_due = time.monotonic() + _SECONDS_BETWEEN_COUNTS
            yield counts
