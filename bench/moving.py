"""Moving alone, against one bare UPDATE of the same rows."""

import time
from statistics import median

from sqlalchemy import text

from bench import backlog, harness
from bench.harness import CALLER, QUEUE, show
from redrive.client import Pace
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.letters.previews import LetterRequest
from redrive.store.redrives import lifecycle, pace, runner

LETTERS = 200_000
BATCH_SIZES = (1_000, 5_000)
BARE_UPDATE = text(
    "UPDATE redrive_items SET state = 1, attempts = 0, due_at = :now WHERE state = 3"
)


def bare_update(backend: str) -> float:
    with harness.migrated(backend) as (_, database):
        harness.bury(database, LETTERS)
        began = time.perf_counter()
        with database.backend.engine.begin() as connection:
            moved = connection.execute(BARE_UPDATE, {"now": time.time_ns() // 1000}).rowcount
        assert moved == LETTERS
        return LETTERS / (time.perf_counter() - began)


def through_a_server(backend: str, batch_size: int) -> float:
    with harness.migrated(backend) as (url, database):
        harness.bury(database, LETTERS)
        with harness.serving(url) as server:
            backlog.wait_until_counted(database)
            flat_out = Pace(batch_size=batch_size, batch_pause=0)
            server.client.queues.get(QUEUE)
            began = time.perf_counter()
            letters = server.client.dead_letters
            task = letters.redrive(queue=QUEUE, unguarded=True, pace=flat_out).wait()
            elapsed = time.perf_counter() - began
            assert task.moved == server.client.queues.get(QUEUE).counts.pending == LETTERS
    return LETTERS / elapsed


def longest_transaction_ms(backend: str) -> float:
    """Runs the supervisor's own step here, where each transaction can be timed."""
    with harness.migrated(backend) as (_, database):
        harness.bury(database, LETTERS)
        request = lifecycle.StartRequest(
            LetterRequest(DeadLetterFilter(QUEUE)), True, pace.Pace(1000, 0)
        )
        lifecycle.start(database, CALLER, request)
        steps = []
        while tasks := list(runner.with_work_left(database)):
            began = time.perf_counter()
            runner.step(database, tasks[0], pace.DEFAULT_PACE)
            steps.append(time.perf_counter() - began)
    return max(steps) * 1000


def run(runs: int) -> None:
    for backend in harness.BACKENDS:
        rounds = [
            [bare_update(backend), *(through_a_server(backend, size) for size in BATCH_SIZES)]
            for _ in range(runs)
        ]
        bare, *rates = map(median, zip(*rounds, strict=True))
        for size, ours in zip(BATCH_SIZES, rates, strict=True):
            figures = f"{ours:,.0f}/s; {bare:,.0f}/s; {ours / bare:.2f}"
            show(f"{backend}: {size:,} a batch; bare UPDATE", figures)
        show(f"{backend}: longest transaction", f"{longest_transaction_ms(backend):.0f} ms")
