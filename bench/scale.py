"""The common questions at ten million dead letters, against the same ones at ten thousand."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from statistics import median

import urllib3

from bench import backlog, harness
from bench.harness import CAUSES, PAYLOAD, QUEUE, Running, seconds_for, show
from redrive.client import Letter, Pace, settlements

SMALL, LARGE = 10_000, int(os.environ.get("REDRIVE_BENCH_LETTERS", 10_000_000))
SLOWLY = Pace(batch_size=1, batch_pause=60)
DEATHS_PER_SECOND = 200
TIMES = 15
CAUSE = "cause1000007"


def questions(server: Running) -> dict[str, Callable[[], float]]:
    """Each returns its seconds."""
    client, dead = server.client, server.client.dead_letters
    metrics = re.search(r'metrics"?[=:] ?"?([\d.:]+)', server.process.log_path.read_text())[1]

    def first_message(**filter: str) -> float:
        tasks = []
        elapsed = seconds_for(lambda: tasks.append(dead.redrive(pace=SLOWLY, **filter)))
        tasks[0].cancel()
        client.settle(map(settlements.done, client.claim(QUEUE)))
        return elapsed

    def first_letter() -> float:
        with ThreadPoolExecutor() as pool:
            began = time.perf_counter()
            starting = pool.submit(dead.redrive, queue=QUEUE, pace=SLOWLY)
            held = client.claim(QUEUE, wait=30)
            elapsed = time.perf_counter() - began
        client.settle(map(settlements.done, held))
        starting.result().cancel()
        return elapsed

    def scrape() -> None:
        assert b"redrive_dead_letters{" in urllib3.request("GET", f"http://{metrics}/metrics").data

    calls = {
        "groups": lambda: list(dead.groups()),
        "groups with their charts": lambda: dead.summary(histogram_buckets=60),
        "groups of the last hour": lambda: list(dead.groups(failed_within=3600)),
        "status": lambda: list(client.queues.list()),
        "preview by queue": lambda: dead.preview(queue=QUEUE),
        "preview by cause": lambda: dead.preview(fingerprint=CAUSE),
        "metrics scrape": scrape,
        "first page of letters": lambda: next(dead.list()),
    }
    return {name: lambda call=call: seconds_for(call) for name, call in calls.items()} | {
        "first message": lambda: first_message(queue=QUEUE),
        "first message, with a scan": lambda: first_message(error_contains="Boom"),
        "first letter claimed": first_letter,
    }


@contextmanager
def with_backlog(backend: str, letters: int) -> Iterator[Running]:
    with harness.migrated(backend) as (url, database):
        backlog.write(database, letters)
        with harness.serving(url, "--metrics-listen", "127.0.0.1:0") as server:
            assert sum(group.count for group in server.client.dead_letters.groups()) == letters
            yield server


@contextmanager
def while_letters_die(servers: list[Running]) -> Iterator[None]:
    some = [Letter(PAYLOAD, "Boom", fingerprint=f"cause{1_000_000 + n}") for n in range(CAUSES)]
    stopped = threading.Event()

    def report() -> None:
        while not stopped.wait(len(some) / DEATHS_PER_SECOND):
            for server in servers:
                server.client.report(QUEUE, some)

    with ThreadPoolExecutor() as pool:
        reporting = pool.submit(report)
        try:
            yield
        finally:
            stopped.set()
        reporting.result()


def compare(label: str, servers: list[Running]) -> None:
    small, large = map(questions, servers)
    for name in small:
        # In turns, so that a slow spell of the machine falls on both.
        times = [(small[name](), large[name]()) for _ in range(TIMES)]
        few, many = (median(side) * 1000 for side in zip(*times, strict=True))
        show(f"{label}: {name}", f"{few:.1f} ms; {many:.1f} ms; {many / few:.1f}x")


def run(runs: int) -> None:
    for backend in harness.BACKENDS:
        with ExitStack() as stack:
            servers = [stack.enter_context(with_backlog(backend, n)) for n in (SMALL, LARGE)]
            compare(backend, servers)
            with while_letters_die(servers):
                compare(f"{backend}, as more die", servers)
            memory = "; ".join(f"{server.peak_memory_mb():.0f} MB" for server in servers)
            show(f"{backend}: server's peak memory", memory)
