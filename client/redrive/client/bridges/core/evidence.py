"""Works out from a destination's readings how far its consumers have got. It does no I/O."""

from datetime import datetime, timedelta

from redrive.client.bridges.broker import Depth, Position
from redrive.client.bridges.core.marks import Marks

# No messages and no consumers is also what a broker says when it does not know, as a quorum queue
# does without a leader.
_DOUBT_ZEROS_FOR = timedelta(minutes=1)
# A busy queue always has messages in hand, and a count does not say whose they are.
_WAIT_FOR_MESSAGES_IN_HAND = timedelta(hours=1)


class Evidence:
    def __init__(self, watch: timedelta) -> None:
        """`watch` is how long consumers that come back get before any watch may end."""
        self.unattended = False
        self._watch = watch
        self._marks = Marks()
        self._reached = 0
        self._counted: tuple[datetime, Depth] | None = None
        # Since when each reading has shown no consumer, with messages (True) or without (False).
        self._idle_since: dict[bool, datetime] = {}
        self._interrupted = False
        self._resumed_at: datetime | None = None
        # The same accounting over messages that wait or are in hand, where the broker counts both.
        self._finished: Evidence | None = None

    @property
    def consumed_through(self) -> datetime | None:
        return self._marks.passed

    @property
    def backlog(self) -> int:
        return self._marks.backlog or (self._finished.backlog if self._finished else 0)

    def watches_may_end_by(self, moment: datetime) -> datetime | None:
        """Given that every return before the moment is known: watches that ran out by this end."""
        if self.consumed_through is None or True in self._idle_since:
            return None
        # A consumer that stops gives back what it had taken, and those letters are untried.
        if self._resumed_at and moment < self._resumed_at + self._watch:
            return None
        if self._finished is None:
            return moment
        given_up = moment - _WAIT_FOR_MESSAGES_IN_HAND
        return min(moment, max(self._finished.consumed_through or given_up, given_up))

    def add(self, now: datetime, reading: Depth | Position) -> None:
        """Takes a reading that was made after `now`."""
        if isinstance(reading, Position):
            self._add_position(now, reading)
        else:
            self._add_depth(now, reading)

    def _add_position(self, now: datetime, position: Position) -> None:
        if position.reached < self._reached:
            self._marks = Marks()  # The consumers were sent back, or the log was made again.
        self._marks.take(position.reached - self._reached)
        self._reached = position.reached
        self._marks.add(now, position.end - position.reached)
        self.unattended = position.consumers == 0 and position.reached < position.end

    def _add_depth(self, now: datetime, depth: Depth) -> None:
        if depth.in_hand is not None:
            self._finished = self._finished or Evidence(self._watch)
            self._finished.add(now, Depth(depth.messages + depth.in_hand, None, depth.lag))
        waiting = depth.messages > 0
        idle = depth.consumers == 0
        self._idle_since = {waiting: self._idle_since.get(waiting, now)} if idle else {}
        idle_for = now - self._idle_since.get(waiting, now)
        self.unattended = idle and waiting and idle_for >= depth.lag
        if self.unattended:
            self._marks, self._counted, self._interrupted = Marks(), None, True
            self._marks.add(now - depth.lag, depth.messages)
        elif not idle:
            self._count(now, depth, depth.lag)
        elif not waiting and idle_for >= (doubt := max(depth.lag, _DOUBT_ZEROS_FOR)):
            self._count(now, depth, doubt)
        if self._interrupted and self.consumed_through:
            self._interrupted, self._resumed_at = False, now

    def _count(self, now: datetime, depth: Depth, lag: timedelta) -> None:
        if self._counted:
            then, before = self._counted
            # Lagging counts can come out of order, and their ups and downs would add up to falls.
            if depth.messages and now - then < lag:
                return
            fall = before.messages - depth.messages
            # New messages join the back, but a consumer that left has put its own at the front.
            left = (depth.consumers or 0) < (before.consumers or 0)
            self._marks.take(fall if left else max(fall, 0))
        self._counted = now, depth
        self._marks.add(now - lag, depth.messages)
