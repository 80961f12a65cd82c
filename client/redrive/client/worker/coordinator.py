"""The worker's one loop: claims, renews and settles, with all three in flight at once."""

from collections.abc import Callable
from queue import Empty
from time import monotonic

from redrive.client import settlements
from redrive.client.calls.batches import MAX_ENTRIES
from redrive.client.calls.transports import SyncTransport
from redrive.client.errors import HandlerTimeout, RedriveError
from redrive.client.values.delivery import Delivery
from redrive.client.values.fields import duration
from redrive.client.worker.heartbeat import Heartbeat
from redrive.client.worker.in_flight import InFlightCall
from redrive.client.worker.jobs import Job, cut_into_jobs
from redrive.client.worker.prefetch import PrefetchSizer
from redrive.client.worker.quarantine import Quarantine
from redrive.client.worker.settler import Settler
from redrive.client.worker.state import WorkerState, log
from redrive.v1.work_pb2 import ClaimRequest, Settlement

_TICK_SECONDS = 0.05
_IDLE_TICK_SECONDS = 1.0
_LONG_POLL_SECONDS = 20.0
# A job that no slot has taken by now is better off with another worker.
_MAX_UNSTARTED_SECONDS = 0.5
# Work granted to a cancelled poll waits out its lease. A poll this old has probably found none.
_CANCEL_POLL_AFTER_SECONDS = 0.2
# How long a stopping worker waits for an unreachable server to take its last results.
_LAST_RESULTS_SECONDS = 10.0
# Claiming faster than results are taken only runs leases down.
_MAX_UNSETTLED = 3 * MAX_ENTRIES


class Coordinator:
    def __init__(
        self,
        transport: SyncTransport,
        state: WorkerState,
        wake_slots: Callable[[int], None],
        *,
        queue: str,
        slots: int,
        lease: float,
        until_idle: bool,
    ) -> None:
        self._state = state
        self._wake_slots = wake_slots
        self._queue = queue
        self._lease = lease
        self._until_idle = until_idle
        self._batch_size = state.batch_size or 1
        self._prefetch = PrefetchSizer(slots, self._batch_size)
        work, wake = transport.work, state.wake_coordinator
        self._claims = InFlightCall("Claim", transport, work.Claim, wake)
        self._settler = Settler(InFlightCall("Settle", transport, work.Settle, wake))
        self._heartbeat = Heartbeat(InFlightCall("Extend", transport, work.Extend, wake), lease)
        self._quarantine = Quarantine(self._settler, patience=lease)
        self._jobs: set[Job] = set()
        self._deliveries_held = 0
        self._claim = ClaimRequest()
        self._claimed_while_idle = False
        self._found_nothing_at: float | None = None
        self._backlog_likely = True

    def run(self) -> None:
        """Returns once stopped with no job held. Raises the error that stopped it, if any."""
        try:
            self._loop()
        finally:
            self._quarantine.end()
        if self._state.fatal is not None:
            raise self._state.fatal

    def _loop(self) -> None:
        while True:
            now = monotonic()
            self._collect_answers(now)
            if suspects := self._quarantine.jobs_to_start(self._jobs, now, self._state.stopping):
                self._start(suspects)
            self._release_unstarted(now)
            # Before settling, or a stopping worker's releases could wake the poll it is cancelling.
            if self._state.stopping and self._wind_down(now):
                break
            if not self._state.stopping:
                self._send_claim(now)  # First, as a backlog goes no faster than its claims.
            self._settler.send(now)
            self._heartbeat.send(self._jobs, now)
            self._read_results()

    @property
    def _idle(self) -> bool:
        return not self._jobs and not self._settler.entries

    def _read_results(self) -> None:
        posted, entries = self._state.results, self._settler.entries
        only_polling = self._idle and self._claims.busy and not self._state.stopping
        tick = _IDLE_TICK_SECONDS if only_polling else min(_TICK_SECONDS, self._lease / 10)
        try:
            results = [posted.get(timeout=tick)]
        except Empty:
            return
        results += [posted.get() for _ in range(posted.qsize())]
        handled, handler_seconds = 0, 0.0
        for result in results:
            if result is None:
                continue
            job, deliveries, elapsed, failures, job_is_over = result
            handled += len(deliveries)
            handler_seconds += elapsed
            if failures is None:
                for delivery in deliveries:
                    entries.append((delivery.receipt, job))
            else:
                entries += [(settlement, job) for settlement in failures]
            if job_is_over:
                self._jobs.remove(job)
                self._deliveries_held -= len(job.deliveries)
        if handled:
            self._prefetch.record_handled(handled, handler_seconds)

    def _collect_answers(self, now: float) -> None:
        for collect in (self._settler.collect, self._heartbeat.collect, self._collect_claim):
            try:
                collect(now)
            except RedriveError as refusal:
                self._state.fatal = self._state.fatal or refusal
                self._state.stopping = True
                if collect == self._settler.collect:
                    self._settler.entries.clear()

    def _send_claim(self, now: float) -> None:
        if not self._claims.is_free(now) or len(self._settler.entries) > _MAX_UNSETTLED:
            return
        if self._quarantine.bars_claims(now) or self._should_delay_claim(now):
            return
        size = self._prefetch.claim_size(len(self._jobs), self._deliveries_held)
        if not size:
            return
        # A claim that does not wait is never cancelled, so stopping amid a backlog loses nothing.
        wait = 0.0 if self._backlog_likely or self._until_idle else _LONG_POLL_SECONDS
        self._claim = ClaimRequest(
            queue=self._queue,
            max_deliveries=size,
            lease=duration(self._lease, "lease"),
            wait=duration(wait or None, "wait"),
            concurrent=True,
        )
        self._claimed_while_idle = self._idle
        self._claims.send(self._claim, now, wait)

    def _should_delay_claim(self, now: float) -> bool:
        """Keeps empty claims that come straight back from becoming a busy loop."""
        if self._found_nothing_at is None or (self._until_idle and self._idle):
            return False
        first_long_poll = not self._until_idle and not self._claim.HasField("wait")
        return not first_long_poll and now < self._found_nothing_at + _TICK_SECONDS

    def _collect_claim(self, now: float) -> None:
        response = self._claims.collect(now)
        if response is None:
            return
        count = len(response.deliveries)
        self._backlog_likely = count == self._claim.max_deliveries
        self._found_nothing_at = None if count else self._claims.sent_at
        if not count:
            if self._until_idle and self._claimed_while_idle:
                self._state.stopping = True
            return
        jobs = cut_into_jobs(response.deliveries, self._batch_size, now, self._lease)
        self._prefetch.record_claim(jobs, count)
        if not self._claim.HasField("wait"):
            self._prefetch.record_round_trip(now - self._claims.sent_at)
        first = jobs[0].deliveries[0]
        if response.deliveries[0].isolated and self._state.was_abandoned(first.id):
            # Its lease ended before the server heard of the timeout.
            self._settler.entries.append((_still_running(first), jobs[0]))
            return
        self._jobs.update(jobs)
        self._deliveries_held += count
        if response.deliveries[0].suspect:
            self._quarantine.admit(jobs[0], now)
        else:
            self._start(jobs)

    def _start(self, jobs: list[Job]) -> None:
        self._state.ready.extend(jobs)
        if not self._state.stopping:
            self._wake_slots(len(jobs))

    def _release_unstarted(self, now: float) -> None:
        """Releases all that no slot has started, if the worker is stopping or has stalled."""
        ready = self._state.ready
        try:
            if self._state.stopping or now - ready[0].claimed_at > _MAX_UNSTARTED_SECONDS:
                self._prefetch.record_stall()
                while True:
                    job = ready.popleft()
                    self._settler.entries += [(release, job) for release in job.releases()]
                    self._jobs.remove(job)
                    self._deliveries_held -= len(job.deliveries)
        except IndexError:
            pass  # Slots take jobs at any moment, so checking first would be a race.

    def _wind_down(self, now: float) -> bool:
        """Whether a stopping worker has nothing left to wait for."""
        if self._claim.HasField("wait") and now - self._claims.sent_at > _CANCEL_POLL_AFTER_SECONDS:
            self._claims.cancel()
        if self._jobs or self._claims.busy:
            return False
        unsent, failing_since = len(self._settler.entries), self._settler.call.failing_since
        grace = min(self._lease, _LAST_RESULTS_SECONDS)
        if unsent and failing_since is not None and now - failing_since > grace:
            log.warning("stopping with %d results unsent; that work will come again", unsent)
            return True
        return not unsent


def _still_running(delivery: Delivery) -> Settlement:
    error = HandlerTimeout("an earlier call timed out and could not be stopped")
    settlement = settlements.failure(delivery, error, non_retryable=True)
    settlement.failure.still_running = True
    return settlement
