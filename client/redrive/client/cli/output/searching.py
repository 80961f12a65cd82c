"""Shows that a search is under way, on a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import SpinnerColumn, TextColumn, TimeElapsedColumn

from redrive.client.cli.output.progress_bar import QuietProgress
from redrive.client.cli.session import Session


@contextmanager
def searching(session: Session, shown: bool = True, doing: str = "Searching") -> Iterator[None]:
    """Print nothing for people inside it: the spinner would tear the lines."""
    json_on_screen = session.json and sys.stdout.isatty()
    with QuietProgress(
        SpinnerColumn("line"),
        TimeElapsedColumn(),
        TextColumn(f"{doing}. Ctrl-C stops."),
        console=session.stderr,
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
        disable=not (shown and session.stderr.is_terminal) or json_on_screen,
    ) as spinner:
        spinner.add_task("", total=None)
        yield
