"""What the guard knows of each group and each queue of a task."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from redrive.store.redrives.guard.window import CANARY, ErrorCount, Window
from redrive.store.values import Micros

# The fingerprint of the entry that stands for all of a queue's small groups that have none.
OTHER_CAUSES = ""
_UNTRIED = Window()


class Tally(NamedTuple):
    """What one transaction did to one group's letters."""

    round: int | None = None
    """Set when they were awaiting their first attempt, which `passed` and `failed` count."""
    passed: int = 0
    failed: int = 0
    recalled: int = 0
    errors: Sequence[ErrorCount] = ()
    heard_at: Micros = 0
    recovered: int = 0
    forwarded: int = 0
    failed_again: int = 0
    held: int = 0
    taken_back: int = 0
    returned_late: int = 0
    to_move_again: int = 0
    """Of `held`, those that were held in a worker's hands, and have attempts left."""


@dataclass(slots=True, kw_only=True, eq=False)
class Counts:
    """How the moved letters of a task, or of one of its groups, stand."""

    moved: int = 0
    recovered: int = 0
    forwarded: int = 0
    failed_again: int = 0
    held: int = 0
    """Of those in flight, the ones that are dead and reserved."""
    returned_late: int = 0

    @property
    def in_flight(self) -> int:
        return self.moved - self.recovered - self.forwarded - self.failed_again

    @property
    def alive(self) -> int:
        """Pending, processing or watched."""
        return self.in_flight - self.held

    def add(self, tally: Tally) -> None:
        self.moved -= tally.taken_back
        self.recovered += tally.recovered
        self.forwarded += tally.forwarded
        self.failed_again += tally.failed_again
        self.held += tally.held
        self.returned_late += tally.returned_late


@dataclass(slots=True, eq=False)
class Group(Counts):
    number: int
    queue: str
    fingerprint: str
    size: int
    own: Window | None
    """None for a small group, which shares its queue's."""
    sample: int | None = None
    """The number of a failure to show."""
    cursor: int = 0
    # What is left to move, in the order that it moves. Letters taken by hand make these too high,
    # until a search finds no more.
    untried: int = 0
    """Held letters that have not failed in this task."""
    unmoved: int = 0
    to_retry: int = 0
    """Held letters that have. They go last, so that poison cannot fail every canary."""
    dealt: int = 0
    """Letters moved since the start or resume."""
    tried: int = 0
    """First attempts heard of in all."""
    awaiting: int = 0
    """Letters of any round that await their first attempt."""
    stopped: bool = False

    @property
    def to_move(self) -> int:
        return self.untried + self.unmoved + self.to_retry

    @property
    def is_unfinished(self) -> bool:
        return bool(self.to_move or self.alive)

    @property
    def open(self) -> bool:
        """Whether every step in its queue reads it. Others are read when a tally names them."""
        return self.own is None or (self.to_move > 0 and not self.stopped)


@dataclass(slots=True, eq=False)
class QueueGuard:
    queue: str
    heard_at: Micros
    served_at: Micros = 0
    overall: Window = _UNTRIED
    """Hears all its first attempts, and counts what moves until one passes."""
    shared: Window = _UNTRIED
    """Judges its small groups."""
    stopped: bool = False
    has_room: bool = True
    # Sums over all its groups, so that a step need not read them. See `count_in`.
    stopped_groups: int = 0
    active_groups: int = 0
    awaiting: int = 0
    alive: int = 0

    @property
    def has_passed(self) -> bool:
        return self.overall.passed > 0

    @property
    def is_active(self) -> bool:
        return self.active_groups > 0 and not self.stopped

    @property
    def has_stopped_any(self) -> bool:
        return self.stopped or self.stopped_groups > 0

    def window_of(self, group: Group) -> Window:
        return group.own or self.shared

    def is_flowing(self, group: Group) -> bool:
        return self.window_of(group).canary_survived

    def count_in(self, group: Group, sign: int = 1) -> None:
        """Adds a group to the sums. Every change to one takes it out first, with a sign of -1."""
        if group.stopped:
            self.stopped_groups += sign
        else:
            self.active_groups += sign * group.is_unfinished
            self.awaiting += sign * group.awaiting
            self.alive += sign * group.alive

    def record_move(
        self, group: Group, source: str, count: int, now: Micros, *, exhausted: bool = False
    ) -> None:
        """`source` is `untried`, `unmoved` or `to_retry`."""
        if count and not self.awaiting:
            self.heard_at = max(self.heard_at, now)  # Until now there was nothing to hear.
        self.count_in(group, -1)
        setattr(group, source, 0 if exhausted else max(getattr(group, source) - count, 0))
        if source == "unmoved":
            group.moved += count
        else:
            group.held -= count
        group.dealt += count
        group.awaiting += count
        self.count_in(group)
        if count:
            self._set_window(group, self.window_of(group).after_moving(count))
            if not self.has_passed:
                self.overall = self.overall.after_moving(count)

    def hear(self, group: Group, tally: Tally, round: int) -> None:
        self.heard_at, self.has_room = max(self.heard_at, tally.heard_at), True
        self.count_in(group, -1)
        group.add(tally)
        group.tried += tally.passed + tally.failed
        group.awaiting -= tally.passed + tally.failed + tally.recalled
        if not group.stopped:
            # A worker had them at the last resume. A search will show which sort they are.
            group.untried += tally.to_move_again
            group.to_retry += tally.to_move_again
        self.count_in(group)
        attempts = (
            (tally.passed, tally.failed, tally.errors) if tally.round == round else (0, 0, ())
        )
        self.overall = self.overall.after_hearing(*attempts, 0)
        window = self.window_of(group).after_hearing(
            *attempts, tally.returned_late, forwarded=tally.forwarded > 0
        )
        self._set_window(group, window)

    def stop(self, groups: Iterable[Group]) -> None:
        for group in groups:
            self.count_in(group, -1)
            group.stopped = True
            self.count_in(group)

    def resume(
        self, groups: Iterable[Group], held: Mapping[tuple[int, bool], int], now: Micros
    ) -> None:
        """`held` counts letters by their group's number, and whether they failed in this task."""
        self.overall = self.shared = Window()
        self.heard_at, self.stopped, self.has_room = max(self.heard_at, now), False, True
        for group in groups:
            self.count_in(group, -1)
            group.untried = held.get((group.number, False), 0)
            group.to_retry = held.get((group.number, True), 0)
            group.stopped = False
            if group.is_unfinished:
                group.own, group.dealt = group.own and Window(), 0
            self.count_in(group)

    def _set_window(self, group: Group, window: Window) -> None:
        if group.own is None:
            self.shared = window
        else:
            group.own = window


def new_group(number: int, queue: str, fingerprint: str, size: int) -> Group:
    is_large = size > CANARY and fingerprint != OTHER_CAUSES
    return Group(number, queue, fingerprint, size, Window() if is_large else None, unmoved=size)
