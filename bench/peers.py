"""The same recovery in pgqueuer and procrastinate: jobs a second from failed to handled."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from datetime import timedelta
from multiprocessing.connection import Connection

import asyncpg
import procrastinate
import uvloop
from pgqueuer import AsyncpgDriver, AsyncpgPoolDriver, Job, Queries, QueueManager

from bench.harness import PAYLOAD, WARM_UP, in_process, told_to_stop
from tests.support.databases import empty_database


def pgqueuer(count: int, batch_size: int) -> float:
    async def recover(url: str) -> float:
        connection = await asyncpg.connect(url)
        queries = Queries(AsyncpgDriver(connection))
        await queries.install()
        total = WARM_UP + count
        ids = await queries.enqueue(["job"] * total, [PAYLOAD] * total, [0] * total)
        await _fail_all(connection, "pgqueuer")

        async def requeue(some: list[int]) -> None:
            for start in range(0, len(some), 1000):
                await queries.requeue_jobs(some[start : start + 1000])

        left = "SELECT max(id) FROM pgqueuer WHERE id <= $1"
        return await _timed(connection, ids, requeue, left, _pgqueuer_worker, url, batch_size)

    with empty_database("postgres") as url:
        return count / uvloop.run(recover(url))


def _pgqueuer_worker(pipe: Connection, url: str, batch_size: int) -> None:
    async def work() -> None:
        seen = []
        manager = QueueManager(Queries(AsyncpgPoolDriver(await asyncpg.create_pool(url))))

        @manager.entrypoint("job")
        async def handle(job: Job) -> None:
            seen.append(job.id)

        # With the default of 30 s, one missed notification would be most of the measurement.
        poll = timedelta(milliseconds=20)
        running = asyncio.create_task(manager.run(dequeue_timeout=poll, batch_size=batch_size))
        await told_to_stop(pipe)
        pipe.send(seen)
        await running

    uvloop.run(work())


def procrastinate_(count: int, concurrency: int) -> float:
    async def recover(url: str) -> float:
        app, _ = _procrastinate_app(url)
        async with app.open_async():
            await app.schema_manager.apply_schema_async()
            jobs = [{"payload": PAYLOAD[:128].hex()}] * (WARM_UP + count)
            ids = await app.tasks["job"].batch_defer_async(*jobs)
            connection = await asyncpg.connect(url)
            await _fail_all(connection, "procrastinate_jobs")
            now = await connection.fetchval("SELECT now()")

            async def retry(some: list[int]) -> None:
                for id in some:
                    await app.job_manager.retry_job_by_id_async(id, now)

            left = "SELECT max(id) FROM procrastinate_jobs WHERE status <> 'succeeded' AND id <= $1"
            return await _timed(
                connection, ids, retry, left, _procrastinate_worker, url, concurrency
            )

    with empty_database("postgres") as url:
        return count / uvloop.run(recover(url))


def _procrastinate_app(url: str) -> tuple[procrastinate.App, list[int]]:
    app = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=url, max_size=10))
    seen = []

    @app.task(name="job", pass_context=True)
    async def handle(context: procrastinate.JobContext, payload: str) -> None:
        seen.append(context.job.id)

    return app, seen


def _procrastinate_worker(pipe: Connection, url: str, concurrency: int) -> None:
    async def work() -> None:
        app, seen = _procrastinate_app(url)
        async with app.open_async():
            options = {"concurrency": concurrency, "fetch_job_polling_interval": 0.05}
            running = asyncio.create_task(app.run_worker_async(**options))
            await told_to_stop(pipe)
            pipe.send(seen)
            await running

    uvloop.run(work())


async def _fail_all(connection: asyncpg.Connection, table: str) -> None:
    """The statistics are left showing a full queue. Showing none, they slow a peer severalfold."""
    await connection.execute("ANALYZE")
    await connection.execute(f"ALTER TABLE {table} SET (autovacuum_enabled = off)")
    await connection.execute(f"UPDATE {table} SET status = 'failed'")
    await connection.execute("VACUUM")
    await connection.execute("CHECKPOINT")


async def _timed(
    connection: asyncpg.Connection,
    ids: list[int],
    requeue: Callable[[list[int]], Awaitable[None]],
    any_left: str,
    *worker: object,
) -> float:
    """As for Redrive, the worker is already waiting, and time stops once the database knows."""
    with in_process(*worker) as stop:
        for some in (ids[:WARM_UP], ids[WARM_UP:]):
            began = time.perf_counter()
            await requeue(some)
            while await connection.fetchval(any_left, max(some)) is not None:
                await asyncio.sleep(0.02)
            elapsed = time.perf_counter() - began
        assert sorted(stop()) == sorted(ids), "not every job was handled exactly once"
    await connection.close()
    return elapsed
