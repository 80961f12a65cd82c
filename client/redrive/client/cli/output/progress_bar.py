"""The progress bar of both commands."""

import sys

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn


class QuietProgress(Progress):
    def stop(self) -> None:
        if not self.disable:  # Before 14.3, rich would print an empty line.
            super().stop()


def progress_bar(console: Console, *, shown: bool = True) -> Progress:
    """Drawn only on a terminal, and gone when the command ends."""
    return QuietProgress(
        BarColumn(bar_width=20),
        TaskProgressColumn(),
        TimeRemainingColumn(compact=True),
        TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        refresh_per_second=4,
        # Redirected output goes above the bar, which is right only if it was bound for the screen.
        redirect_stdout=sys.stdout.isatty(),
        disable=not (shown and console.is_terminal),
    )
