"""Runs `redrive repair`: shows progress and samples, asks, and says what became of each letter."""

from collections.abc import Sequence
from functools import partial

import typer
from rich.console import RenderableType

from redrive.client.api.repairs import Repair
from redrive.client.cli.exits import ExitCode
from redrive.client.cli.flags.filters import LetterFilter
from redrive.client.cli.output.advice import may
from redrive.client.cli.output.piping import pipe_through
from redrive.client.cli.output.progress_bar import progress_bar
from redrive.client.cli.output.searching import searching
from redrive.client.cli.session import Session
from redrive.client.cli.views.diffs import diff
from redrive.client.values.filters import DeadLetterFilter
from redrive.text import counted, safe

_PROBLEMS_SHOWN = 10
_COUNTS = ("matched", "changed", "unchanged", "failed", "edited", "skipped")


class RepairRun:
    def __init__(self, session: Session, filter: LetterFilter, *, yes: bool, dry_run: bool) -> None:
        self._session, self._filter, self._yes, self._dry_run = session, filter, yes, dry_run
        self._repair = Repair()
        self._problems = 0
        self._agreed = False
        self._bar = progress_bar(session.stderr)
        self._task = self._bar.add_task("searching", total=None)

    def run(
        self, chosen: DeadLetterFilter, program: Sequence[str], timeout: float, reason: str
    ) -> None:
        letters = self._session.client.dead_letters
        try:
            with self._bar:
                # Counting first would double the time of a search.
                if not (self._bar.disable or self._filter.searches):
                    self._bar.update(self._task, total=letters.summary(top=1, **chosen).count)
                repair = letters.repair(
                    partial(pipe_through, program, timeout),
                    confirm=self._confirm,
                    on_problem=self._show_problem,
                    on_progress=self._show_progress,
                    reason=reason,
                    **chosen,
                )
        except BaseException:
            if self._agreed:
                self._emit(finished=False)
                done = f"{self._repair.edited:,} of {counted(self._repair.changed, 'edit')}"
                self._session.stderr.print(f"Stopped early, with {done} known to be stored.")
            raise
        self._conclude(chosen)
        if not repair.matched:
            raise typer.Exit(ExitCode.NOTHING_MATCHED)
        if repair.failed or repair.skipped:
            raise typer.Exit(ExitCode.ERROR)

    def _confirm(self, repair: Repair) -> bool:
        self._bar.stop()
        shown: list[RenderableType] = [
            part for sample in repair.samples for part in (diff(*sample), "")
        ]
        shown.append(_outlook(repair))
        if self._dry_run:
            self._session.say(*shown)
            return False
        self._session.confirm(f"Edit {counted(repair.changed, 'letter')}?", *shown, yes=self._yes)
        self._agreed = True
        self._bar.reset(self._task, total=repair.changed, description="editing")
        self._bar.start()
        return True

    def _show_progress(self, repair: Repair) -> None:
        self._repair = repair
        done = repair.edited + repair.skipped if self._agreed else repair.matched
        verb = "edited" if self._agreed else "read"
        self._bar.update(self._task, completed=done, description=f"{done:,} {verb}")

    def _show_problem(self, id: str, why: str) -> None:
        session = self._session
        self._problems += 1
        if session.json:
            session.emit({"event": "left_alone", "id": id, "reason": why})
        elif self._problems <= _PROBLEMS_SHOWN:
            session.stderr.print(f"{safe(id)} is left alone: {safe(why)}", soft_wrap=True)
        elif self._problems == _PROBLEMS_SHOWN + 1:
            session.stderr.print("Further ones are only counted; --json lists them all.")

    def _emit(self, *, finished: bool) -> None:
        counts = {name: getattr(self._repair, name) for name in _COUNTS}
        self._session.emit(
            {"event": "summary", **counts, "dry_run": self._dry_run, "finished": finished}
        )

    def _conclude(self, chosen: DeadLetterFilter) -> None:
        session, repair = self._session, self._repair
        self._emit(finished=True)
        if not repair.changed:
            session.say(_outlook(repair) if repair.matched else "No dead letters match.")
        if not self._agreed:
            return
        session.say(f"Edited {counted(repair.edited, 'letter')}. They are still dead.")
        if left := repair.failed + repair.skipped:
            session.say(f"Left alone, as listed above: {counted(left, 'letter')}.")
        if repair.edited and not session.json:
            self._suggest(chosen)

    def _suggest(self, chosen: DeadLetterFilter) -> None:
        session, filter = self._session, self._filter
        if filter.searches:
            with searching(session):
                still = session.client.dead_letters.summary(top=1, **chosen).count
            if still < self._repair.matched:
                session.say(
                    f"Your search now matches {still:,} of the {self._repair.matched:,}."
                    " To redrive or undo the rest, search for their new value."
                )
                return
        words = filter.words() or ["--all"]
        if may(session, "redrive", filter.queue):
            session.suggest("Redrive, which tests the repair on a canary", "start", *words)
        session.suggest("To undo", "repair", *words, "--undo")


def _outlook(repair: Repair) -> str:
    return (
        f"Of {counted(repair.matched, 'letter')}, the command changes {repair.changed:,},"
        f" keeps {repair.unchanged:,} the same, and fails on {repair.failed:,}."
    )
