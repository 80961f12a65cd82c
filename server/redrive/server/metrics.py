"""Prometheus metrics: what this server counts, and what the database holds."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    start_http_server,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from redrive.server.settings import host_of
from redrive.store.db.database import Database
from redrive.store.errors import InvalidArgument, StoreError, quoted
from redrive.store.overview import totals
from redrive.store.overview.totals import Totals
from redrive.store.queues import unfinished
from redrive.store.queues.unfinished import Unfinished
from redrive.store.values import SECOND

_BY_QUEUE: dict[tuple[str, str], Callable[[Unfinished], float]] = {
    ("pending_items", "Pending items, delayed ones included."): lambda work: work.pending,
    ("due_items", "Pending items that wait only for a worker."): lambda work: work.due,
    ("processing_items", "Items held by workers."): lambda work: work.processing,
    ("longest_wait_seconds", "Since the oldest waiting item or stream came due."): lambda work: (
        (work.longest_wait or 0) / SECOND
    ),
    ("longest_run_seconds", "Since the oldest held item or stream was claimed."): lambda work: (
        max(work.longest_item_run or 0, work.longest_stream_run or 0) / SECOND
    ),
    ("queue_unclaimed", "Whether work is due that nobody claims."): lambda work: work.unclaimed,
    ("queue_paused", "Whether the queue is paused."): lambda work: work.paused,
}


class Metrics:
    def __init__(self, database: Database) -> None:
        self.registry = CollectorRegistry()
        self.registry.register(_Backlog(database))
        ProcessCollector(registry=self.registry)
        self.refusals = Counter(
            "redrive_refusals",
            "Calls refused for want of a valid token or of rights.",
            ["method", "reason"],
            registry=self.registry,
        )
        self.rpc_seconds = Histogram(
            "redrive_rpc_duration_seconds",
            "How long calls took. Claim includes its wait, and a stream its whole life.",
            ["method", "code"],
            buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
            registry=self.registry,
        )

    @contextmanager
    def served_on(self, listen: str) -> Iterator[str]:
        """Yields the address, whose port is chosen here if `listen` ends in 0."""
        host, port = host_of("metrics-listen", listen), int(listen.rpartition(":")[2])
        try:
            http, thread = start_http_server(port, host.strip("[]"), self.registry)
        except OSError as error:
            problem = f"cannot bind {quoted(listen)}: {error.strerror}"
            raise InvalidArgument("metrics-listen", problem) from None
        try:
            yield f"{host}:{http.server_port}"
        finally:
            http.shutdown()
            http.server_close()
            thread.join()


class _Backlog(Collector):
    """Read at each scrape, so every server on one database reports the same figures."""

    def __init__(self, database: Database) -> None:
        self._database = database
        # However many scrapes come at once, they take one connection.
        self._one_at_a_time = threading.Lock()

    def collect(self) -> Iterator[Metric]:
        try:
            with self._one_at_a_time:
                found = _families(totals.read(self._database))
                found += _by_queue(unfinished.in_every_queue(self._database))
        except StoreError:
            found = []
        yield GaugeMetricFamily(
            "redrive_database_up", "Whether this scrape could read the database.", bool(found)
        )
        yield from found


def _by_queue(queues: dict[str, Unfinished]) -> Iterator[Metric]:
    for (name, meaning), value in _BY_QUEUE.items():
        family = GaugeMetricFamily(f"redrive_{name}", meaning, labels=["queue"])
        for queue, work in queues.items():
            family.add_metric([queue], value(work))
        yield family


def _families(found: Totals) -> list[Metric]:
    by_kind = ["queue", "kind"]
    dead = GaugeMetricFamily("redrive_dead_letters", "Dead letters.", labels=by_kind)
    age = GaugeMetricFamily(
        "redrive_oldest_dead_letter_age_seconds", "Since the oldest failed.", labels=by_kind
    )
    for each in found.dead:
        labels = [each.queue, each.kind.name.lower()]
        dead.add_metric(labels, each.letters)
        age.add_metric(labels, each.oldest_age / SECOND)
    blocked = GaugeMetricFamily("redrive_blocked_streams", "Blocked streams.", labels=["queue"])
    for queue, count in found.blocked_streams.items():
        blocked.add_metric([queue], count)
    tasks = GaugeMetricFamily("redrive_tasks", "Redrive tasks.", labels=["state"])
    for state, count in found.tasks.items():
        tasks.add_metric([state.name.lower()], count)
    late = CounterMetricFamily(
        "redrive_returned_late",
        "Forwarded letters that came back after their watch.",
        found.redriven["returned_late"],
    )
    results = CounterMetricFamily("redrive_results", "Moved letters' results.", labels=["result"])
    for result in ("recovered", "forwarded", "failed_again"):
        results.add_metric([result], found.redriven[result])
    # A counter must not fall, as a task's `moved` does when letters are taken back.
    ever_moved = found.redriven["moved"] + found.redriven["taken_back"]
    moved = CounterMetricFamily("redrive_moved", "Letters moved.", ever_moved)
    return [dead, age, blocked, tasks, results, moved, late]
