"""One run, from an empty database to its evidence."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from chaos.evidence import Evidence
from chaos.journal import Journal, Journals, Tail, journal_path
from chaos.plan import BEAT_SECONDS, CALM, MENDED, Fault, Plan
from chaos.records import Acknowledged, Beat, Injected, RunFailure, Serving
from chaos.rig.child import Child
from chaos.rig.deployment import Code, Deployment
from chaos.rig.faults import Injector
from chaos.rig.recounter import recount
from chaos.rig.sampler import Sampler
from chaos.stored import read_database

_TICK_SECONDS = 0.02
_RECOUNT_SECONDS = 2
_PATIENCE_SECONDS = 1.5
_LATE_CALLS_SECONDS = 3
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class CannotStartError(Exception):
    """The servers never came up, so there is nothing to check."""


class _CutShortError(Exception):
    pass


def run(plan: Plan, folder: Path, code: Code, say: Callable[[str], None]) -> Evidence:
    plan.save(folder)
    with _uninterrupted_cleanup() as cleanup:
        journal = cleanup.enter_context(closing(Journal(folder, "faults")))
        deployment = Deployment(plan, folder, cleanup, code)
        injector = Injector(deployment, folder, cleanup)
        with (
            closing(Sampler(journal, BEAT_SECONDS, lambda: _beat(deployment))),
            closing(Sampler(journal, _RECOUNT_SECONDS, lambda: recount(deployment.database_url))),
        ):
            _Runner(plan, folder, deployment, injector, journal, say).run()
        # From here on the journals stand still, so the database is at least as new as they are.
        deployment.end_clients()
        stored = read_database(deployment.database_url)
    return Evidence(Journals.read(folder), stored)


def _beat(deployment: Deployment) -> Beat:
    """Shows that the machine and the database are working, with no server in between."""
    return Beat(*deployment.cluster.longest_silence()) if deployment.cluster else Beat(0)


@contextmanager
def _uninterrupted_cleanup() -> Iterator[ExitStack]:
    """The first signal stops the run. No signal stops the cleaning up."""

    def ignore_signals() -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)

    def interrupt(*_: object) -> None:
        ignore_signals()
        raise KeyboardInterrupt

    with ExitStack() as cleanup:
        for number in _STOP_SIGNALS:
            cleanup.callback(signal.signal, number, signal.signal(number, interrupt))
        try:
            yield cleanup
        finally:
            ignore_signals()


class _Runner:
    def __init__(
        self,
        plan: Plan,
        folder: Path,
        deployment: Deployment,
        injector: Injector,
        journal: Journal,
        say: Callable[[str], None],
    ) -> None:
        self._plan = plan
        self._folder = folder
        self._deployment = deployment
        self._injector = injector
        self._journal = journal
        self._serving: set[str] = set()
        self._say = say
        self._deadline = time.monotonic() + plan.time_limit
        self._traffic: Child | None = None
        self._producers = Tail(journal_path(folder, "producers"))
        self._acknowledged: dict[str, int] = {}

    def run(self) -> None:
        try:
            self._wait_until(lambda: all(server.ready for server in self._deployment.servers))
        except _CutShortError as error:
            raise CannotStartError(f"the servers did not start: {error}") from None
        traffic = self._traffic = self._deployment.start_clients()
        try:
            faults = self._plan.schedule()
            for number in range(len(faults)):
                self._wait_for_work(number)
                self._inject_next(number, faults)
                if number == self._plan.faults // 2:
                    (self._folder / MENDED).touch()
            self._say("Letting the work finish.")
            # What a long fault held up must land before the last readings are taken.
            calm_at = self._injector.long_until + _LATE_CALLS_SECONDS
            self._wait_until(lambda: time.monotonic() > calm_at)
            (self._folder / CALM).touch()
            self._wait_until(lambda: traffic.exit_code == 0)
        except _CutShortError as error:
            self._journal.write(RunFailure(str(error)))

    def _wait_for_work(self, number: int) -> None:
        """Faults follow the work, not the clock, so a slow machine meets them just as often."""
        due = self._plan.share_before(number) * (self._plan.items + self._plan.events)
        # A long fault can lock a producer's keys. The other faults do not wait for that.
        impatient_at = time.monotonic() + _PATIENCE_SECONDS
        self._wait_until(
            lambda: (
                self._entries_acknowledged() >= due
                or impatient_at < time.monotonic() < self._injector.long_until
            )
        )

    def _inject_next(self, number: int, faults: list[Fault]) -> None:
        """Takes the first fault that can strike out of the list."""
        time.sleep(faults[0].delay)
        while True:
            self._tick()
            may_overtake = time.monotonic() < self._injector.long_until
            for fault in faults if may_overtake else faults[:1]:
                if target := self._injector.inject(fault):
                    faults.remove(fault)
                    self._journal.write(Injected(fault.kind, target, fault.seconds))
                    length = f" for {fault.seconds:g} s" if fault.long else ""
                    self._say(f"{number + 1}/{self._plan.faults} {target}: {fault.kind}{length}")
                    return

    def _entries_acknowledged(self) -> int:
        for record in self._producers.read_new():
            if isinstance(record, Acknowledged):
                self._acknowledged[record.call] = record.count
        return sum(self._acknowledged.values())

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._tick()

    def _tick(self) -> None:
        for complaint in self._deployment.supervise():
            if self._traffic is None:
                raise _CutShortError(complaint)
            self._journal.write(RunFailure(complaint))
        for server in self._deployment.servers:
            if server.ready and server.life not in self._serving:
                self._serving.add(server.life)
                self._journal.write(Serving(server.name))
        if self._traffic and self._traffic.exit_code:
            raise _CutShortError(f"the producers and operators died: {self._traffic.output_tail()}")
        if time.monotonic() > self._deadline:
            raise _CutShortError(f"the run was not over after {self._plan.time_limit:g} s")
        time.sleep(_TICK_SECONDS)
