"""How many letters of each group may move now."""

import heapq
from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence

from redrive.store.redrives.guard.state import OTHER_CAUSES, Group, QueueGuard
from redrive.store.redrives.guard.window import CANARY, MAX_WINDOW

MAX_AWAITING = 5_000
# A queue whose debt reaches this is held whole, however it is spread over its groups.
MAX_QUEUE_DEBT = 4_500


def queues_with_room(
    queues: Sequence[QueueGuard], unattended: Container[str]
) -> Iterator[tuple[QueueGuard, int]]:
    """The queues that may move letters, longest unserved first, and how many each may.

    Attended queues get equal parts of MAX_AWAITING, so a slow one cannot starve the rest. One that
    nobody attends takes no part, and gets only enough to notice a worker by. A queue's debt takes
    room in its part, or each of its groups could lose a whole window to the same fault.
    """
    active = [queue for queue in queues if queue.is_active]
    attended = [queue for queue in active if queue.queue not in unattended]
    part = min(MAX_AWAITING // max(len(attended), 1), MAX_WINDOW)
    free = MAX_AWAITING - sum(queue.awaiting for queue in attended)
    for queue in sorted(active, key=lambda queue: queue.served_at):
        before, is_attended = queue.awaiting, queue.queue not in unattended
        debt = max(queue.overall.debt, 0)
        most = min(max(part * is_attended - debt, CANARY), MAX_QUEUE_DEBT - debt)
        room = min(most - before, free) if is_attended else most - before
        if queue.has_room and room > 0:
            yield queue, room
            free -= (queue.awaiting - before) * is_attended


class Allowance:
    """One queue's room in one batch. Each letter that is taken uses it up."""

    def __init__(self, queue: QueueGuard, groups: Sequence[Group], most: int) -> None:
        movable = [
            group
            for group in groups
            if group.to_move and not group.stopped and queue.window_of(group).allowance
        ]
        self.left = most if queue.has_passed else min(most, CANARY - queue.overall.moved)
        self._shared = queue.shared.allowance
        self._room = {group: queue.window_of(group).allowance for group in movable}
        if not queue.has_passed:
            self._deal(movable, self.left)
        elif not queue.shared.canary_survived:
            self._deal([group for group in movable if group.own is None], self._shared)

    def room(self, group: Group) -> int:
        return min(self.left, self._room.get(group, 0), self.left if group.own else self._shared)

    def take(self, group: Group, count: int = 1) -> None:
        self.left -= count
        self._room[group] -= count
        if group.own is None:
            self._shared -= count

    def take_all(self, counts: Mapping[Group, int]) -> bool:
        """Takes them only if all of them fit."""
        small = sum(count for group, count in counts.items() if group.own is None)
        fits = all(count <= self.room(group) for group, count in counts.items())
        if fits := fits and small <= self._shared and sum(counts.values()) <= self.left:
            for group, count in counts.items():
                self.take(group, count)
        return fits

    def _deal(self, groups: Sequence[Group], letters: int) -> None:
        """One to each group in turn: the least tried first, and then the largest."""
        dealt: Counter[Group] = Counter()

        def turn(group: Group) -> tuple[int, ...]:
            if group.fingerprint == OTHER_CAUSES and group.unmoved > dealt[group]:
                return (0, 0, 0, group.number)  # Its next letter is most likely of a new cause.
            return (group.dealt + dealt[group], group.tried, -group.size, group.number)

        line = [(turn(group), group) for group in groups]
        heapq.heapify(line)
        while line and dealt.total() < letters:
            _, group = heapq.heappop(line)
            dealt[group] += 1
            if dealt[group] < group.to_move:
                heapq.heappush(line, (turn(group), group))
        self._room |= {group: dealt[group] for group in groups}


def has_room(queue: QueueGuard, groups: Sequence[Group]) -> bool:
    return any(map(Allowance(queue, groups, most=CANARY).room, groups))
