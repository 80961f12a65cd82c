"""Prometheus metrics: what this server counts, and what the database holds."""

import threading
from collections.abc import Iterator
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
from redrive.store import totals
from redrive.store.db.database import Database
from redrive.store.errors import InvalidArgument, StoreError, quoted
from redrive.store.totals import Totals
from redrive.store.values import SECOND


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
                found = totals.read(self._database)
        except StoreError:
            found = None
        yield GaugeMetricFamily(
            "redrive_database_up", "Whether this scrape could read the database.", found is not None
        )
        if found is not None:
            yield from _families(found)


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
