"""What the benchmarks share: fresh databases, a real server, workers in their own processes."""

import asyncio
import multiprocessing
import os
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import cycle
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from sqlalchemy import NullPool, create_engine

from redrive.client import Client, Delivery, Worker
from redrive.store.callers import Caller
from redrive.store.db import migrate
from redrive.store.db.database import Database
from redrive.store.values import Content, Error
from redrive.store.work import reports
from tests.support.databases import empty_database
from tests.support.processes import ServerProcess

BACKENDS = os.environ.get("REDRIVE_BENCH_DATABASES", "postgres,sqlite").split(",")
QUEUE = "q"
PAYLOAD = random.Random(0).randbytes(256)
CALLER = Caller("bench")
CAUSES = 20
Cause = Callable[[int], int]
# Recovered before the clock starts, so that connections are open as in a running service.
WARM_UP = 1_000


@dataclass(frozen=True)
class Running:
    url: str
    process: ServerProcess
    client: Client

    def peak_memory_mb(self) -> float:
        status = Path(f"/proc/{self.process.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


@contextmanager
def migrated(backend: str) -> Iterator[tuple[str, Database]]:
    with empty_database(backend) as url, closing(Database(url)) as database:
        migrate.upgrade(database)
        yield url, database


@contextmanager
def serving(url: str, *options: str) -> Iterator[Running]:
    with (
        tempfile.TemporaryDirectory() as home,
        ServerProcess(home, url, *options) as process,
        Client(process.address, token=process.token, timeout=120) as client,
    ):
        yield Running(url, process, client)


def twenty_causes(number: int) -> int:
    return number % CAUSES


def bury(
    database: Database,
    count: int,
    cause_of: Cause = twenty_causes,
    queues: Sequence[str] = (QUEUE,),
) -> None:
    """Dead letters, stored by the code that serves Report. The queues take turns."""
    batch = 1000 // len(queues)
    for start, queue in zip(range(0, count, batch), cycle(queues), strict=False):
        letters = [
            reports.ReportedLetter(Content(PAYLOAD), Error(f"Error{cause_of(number)}", "it broke"))
            for number in range(start, min(start + batch, count))
        ]
        reports.report(database, CALLER, queue, letters)
    settle_down(database)


def settle_down(database: Database) -> None:
    """Does now the housekeeping that would otherwise fall at random inside a measurement."""
    # The store's own connections give up on a statement that takes long outside a transaction.
    engine = create_engine(database.backend.engine.url, poolclass=NullPool)
    with engine.connect() as connection:
        if engine.name == "postgresql":
            connection.execution_options(isolation_level="AUTOCOMMIT")
            connection.exec_driver_sql("VACUUM ANALYZE")
            connection.exec_driver_sql("CHECKPOINT")
        else:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def seconds_for(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def median_ms(work: Callable[[], object], times: int = 15) -> float:
    return statistics.median(seconds_for(work) for _ in range(times)) * 1000


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[min(int(len(values) * share), len(values) - 1)]


def stolen_seconds() -> float:
    """On a virtual machine, a figure is only as good as this is small."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def show(label: str, text: str) -> None:
    print(f"  {label:<52} {text}", flush=True)


@contextmanager
def in_process(target: Callable[..., None], *arguments: object) -> Iterator[Callable[[], Any]]:
    """Runs `target(pipe, *arguments)`, which says when it is ready, works until it is told to
    stop, and then sends what it saw. Yields the function that stops it and returns that."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=target, args=(theirs, *arguments), daemon=True)
    process.start()
    theirs.close()

    def stop() -> Any:
        ours.send(None)
        return ours.recv()

    try:
        ours.recv()
        time.sleep(1)  # It has said that it is starting; let it reach its first wait for work.
        yield stop
    finally:
        process.kill()
        process.join()


async def told_to_stop(pipe: Connection) -> None:
    pipe.send(None)
    await asyncio.to_thread(pipe.recv)


def run_worker(
    pipe: Connection, address: str, token: str, queues: Sequence[str] = (QUEUE,)
) -> None:
    """Default Workers that note ids, and the delay of items named after their sending time."""
    ids: list[str] = []
    delays: list[float] = []

    def handler(delivery: Delivery) -> None:
        ids.append(delivery.id)
        if delivery.name:
            delays.append(time.monotonic() - float(delivery.name))

    with Client(address, token=token) as client, ThreadPoolExecutor(len(queues)) as threads:
        workers = [Worker(client, queue, handler) for queue in queues]
        for worker in workers:
            threads.submit(worker.run)
        pipe.send(None)
        pipe.recv()
        for worker in workers:
            worker.stop()
    pipe.send((ids, delays))
