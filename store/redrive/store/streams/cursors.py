"""How a locked stream moves: past an event, into backoff, or to a stop."""

from collections.abc import Collection
from dataclasses import dataclass, fields

from sqlalchemy import bindparam, select, update

from redrive.store import ids, topics
from redrive.store.db.database import Transaction
from redrive.store.db.schema import events, streams
from redrive.store.db.sql import among
from redrive.store.items import deaths
from redrive.store.items.deaths import Death
from redrive.store.items.deliveries import Outcome, Released
from redrive.store.items.intake import Draft
from redrive.store.limits import clip_error
from redrive.store.queues import settings as queue_settings
from redrive.store.queues.retry_policy import LEASE_EXPIRED, Failed, RetryPolicy, StreamFailure
from redrive.store.values import Content, Error, Failure, Kind, Micros, StreamState

_MOST_ATTEMPTS_RECORDED = 2**31 - 1


@dataclass(slots=True)
class Cursor:
    number: int
    name: str
    source: str
    queue: str
    epoch: int
    head: int
    shared: bool
    leased_through: int
    watermark: int
    state: int
    due_at: Micros
    attempt: int
    lease: int | None
    isolated_through: int
    error_type: str | None
    error_message: str | None
    error_trace: str | None

    @property
    def error(self) -> Error | None:
        if self.error_type is None:
            return None
        return Error(self.error_type, self.error_message or "", self.error_trace or "")


_COLUMNS = [field.name for field in fields(Cursor)]
_CHANGING = _COLUMNS[_COLUMNS.index("watermark") :]
SELECT_CURSORS = select(*(streams.c[name] for name in _COLUMNS))
_LOCK = SELECT_CURSORS.where(among(streams.c.number)).order_by(streams.c.number).with_for_update()
UPDATE_ONE = update(streams).where(streams.c.number == bindparam("stream"))


def lock(tx: Transaction, numbers: Collection[int]) -> dict[int, Cursor]:
    if not numbers:
        return {}
    return {row.number: Cursor(*row) for row in tx.execute(_LOCK, {"numbers": list(numbers)})}


class CursorUpdates:
    """Moves cursors in memory, then saves each one once."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._moved: dict[int, Cursor] = {}
        self._policies: dict[str, RetryPolicy] = {}
        self._parked: list[tuple[Draft, Death]] = []

    def settle(self, cursor: Cursor, outcome: Outcome) -> None:
        """Settles the event after the watermark."""
        if isinstance(outcome, Failed):
            self._fail(cursor, outcome, self._tx.now)
        elif isinstance(outcome, Released):
            cursor.attempt -= 1
            if outcome.isolate:
                cursor.isolated_through = max(cursor.isolated_through, cursor.leased_through)
            self._await_next_claim(cursor)
        else:
            self._pass_event(cursor)
            if cursor.watermark < cursor.leased_through:
                cursor.attempt = 1  # The next event was claimed along with this one.
            else:
                self._await_next_claim(cursor)

    def expire(self, cursor: Cursor) -> None:
        if cursor.shared:
            self.settle(cursor, Released(isolate=True))
        else:
            self._fail(cursor, LEASE_EXPIRED, cursor.due_at)

    def park(self, cursor: Cursor, error: Error) -> str:
        """Sets the event after the watermark aside as a dead letter, and returns its id."""
        position = cursor.watermark + 1
        event = self._tx.execute(
            select(events).where(events.c.source == cursor.source, events.c.position == position)
        ).one()
        draft = Draft(
            self._tx.take_numbers(1)[0],
            ids.event_id(cursor.epoch, position),
            cursor.queue,
            Kind.MESSAGE,
            Content(event.payload, event.name, event.headers, event.idempotency_key or ""),
            event.size,
            cursor.name,
            position,
        )
        attempts = min(cursor.attempt, _MOST_ATTEMPTS_RECORDED)
        self._parked.append((draft, Death.of(Failure(attempts, error, self._tx.now))))
        self._pass_event(cursor)
        self._await_next_claim(cursor)
        return draft.id

    def save(self) -> None:
        deaths.insert_dead(self._tx, self._parked)
        rows = [
            {"stream": number, **{name: getattr(cursor, name) for name in _CHANGING}}
            for number, cursor in self._moved.items()
        ]
        if rows:
            self._tx.execute(UPDATE_ONE, rows)

    def _fail(self, cursor: Cursor, failed: Failed, at: Micros) -> None:
        if cursor.queue not in self._policies:
            self._policies |= queue_settings.policies(self._tx, [cursor.queue])
        policy = self._policies[cursor.queue]
        error = clip_error(failed.error)
        cursor.error_type, cursor.error_message = error.type, error.message
        cursor.error_trace = error.trace
        forever = policy.stream_failure is StreamFailure.RETRY_FOREVER
        if failed.still_running:
            # Parking or retrying would start the stream's next call beside the one that is running.
            self._tx.execute(
                UPDATE_ONE, {"stream": cursor.number, "left_alone": cursor.watermark + 1}
            )
            self._end_lease(cursor, StreamState.BLOCKED, self._tx.now)
        elif forever or not policy.gives_up(cursor.attempt, failed):
            due_at = at + policy.delay(cursor.attempt, failed)
            self._end_lease(cursor, StreamState.BACKING_OFF, due_at)
        elif policy.stream_failure is StreamFailure.PARK:
            self.park(cursor, error)
        else:
            self._end_lease(cursor, StreamState.BLOCKED, self._tx.now)

    def _pass_event(self, cursor: Cursor) -> None:
        cursor.watermark += 1
        cursor.attempt = 0
        cursor.error_type = cursor.error_message = cursor.error_trace = None
        self._moved[cursor.number] = cursor

    def _await_next_claim(self, cursor: Cursor) -> None:
        state = StreamState.READY if cursor.watermark < cursor.head else StreamState.CAUGHT_UP
        self._end_lease(cursor, state, self._tx.now)

    def _end_lease(self, cursor: Cursor, state: StreamState, due_at: Micros) -> None:
        cursor.state, cursor.due_at, cursor.lease = state, due_at, None
        self._moved[cursor.number] = cursor
        if state in (StreamState.READY, StreamState.BACKING_OFF):
            self._tx.wake(topics.queue(cursor.queue))
