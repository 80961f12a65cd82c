"""How quickly live work and plain calls are served while the server is busy with other things."""

import asyncio
import random
import time
from multiprocessing.connection import Connection
from statistics import median

from bench import harness
from bench.harness import PAYLOAD, QUEUE, Running, percentile, show
from redrive.client import AsyncClient, Pace

LETTERS = 1_000_000
LIVE_PER_SECOND = 20
LIVE_SECONDS = 25
WATCHERS, LONG_POLLS = 1_000, 200


def live_delays(server: Running, *, redriving: bool) -> list[float]:
    """Seconds from just before each Enqueue to its handler, for items that come at random."""
    client, process, chance = server.client, server.process, random.Random(0)

    def send(seconds: float, timed: bool) -> int:
        due = time.monotonic()
        for _ in range(count := int(seconds * LIVE_PER_SECOND)):
            due += chance.expovariate(LIVE_PER_SECOND)
            time.sleep(max(due - time.monotonic(), 0))
            client.enqueue(QUEUE, PAYLOAD, name=repr(time.monotonic()) if timed else "")
        return count

    with harness.in_process(harness.run_worker, process.address, process.token) as stop:
        send(2, timed=False)
        task = client.dead_letters.redrive(queue=QUEUE) if redriving else None
        sent = send(LIVE_SECONDS, timed=True)
        if task is not None:
            task = task.cancel()
            assert task.remaining and task.recovered, task
            show("  the redrive's pace meanwhile", f"{task.recovered / LIVE_SECONDS:,.0f}/s")
        time.sleep(1)
        _, delays = stop()
    assert len(delays) == sent
    return delays


def beside_a_redrive(runs: int) -> None:
    for backend in harness.BACKENDS:
        with harness.migrated(backend) as (url, database):
            harness.bury(database, LETTERS)
            with harness.serving(url) as server:
                pairs = [
                    [live_delays(server, redriving=on) for on in (False, True)] for _ in range(runs)
                ]
        for name, share in (("median", 0.5), ("p99", 0.99)):
            alone, beside = (
                median(percentile(delays, share) for delays in side) * 1000
                for side in zip(*pairs, strict=True)
            )
            figures = f"{alone:.1f} ms; {beside:.1f} ms; {beside / alone:.1f}x"
            show(f"{backend}: live {name} alone; during a redrive", figures)


def _crowd(pipe: Connection, address: str, token: str, task_id: str) -> None:
    async def gather() -> None:
        async with AsyncClient(address, token=token) as client:
            task, messages = await client.redrives.get(task_id), [0] * WATCHERS

            async def watch(index: int) -> None:
                async for _ in task.watch():
                    messages[index] += 1

            async def poll(index: int) -> None:
                while True:
                    await client.claim(f"idle-{index % 20}", wait=60)

            calls = [*map(watch, range(WATCHERS)), *map(poll, range(LONG_POLLS))]
            running = asyncio.gather(*calls)
            while not all(messages):
                await asyncio.sleep(0.1)
            await harness.told_to_stop(pipe)
            pipe.send(running.result() if running.done() else min(messages))
            await running

    asyncio.run(gather())


def beside_a_crowd(runs: int) -> None:
    def call_times(server: Running, id: str) -> str:
        times = []
        for _ in range(1000):
            times.append(harness.seconds_for(lambda: server.client.dead_letters.get(id)) * 1000)
            time.sleep(0.005)
        return f"{median(times):.1f} ms; {percentile(times, 0.99):.1f} ms"

    for backend in harness.BACKENDS:
        with harness.migrated(backend) as (url, database):
            harness.bury(database, 10_000)
            with harness.serving(url) as server:
                letters, process = server.client.dead_letters, server.process
                id = next(letters.list()).id
                task = letters.redrive(queue=QUEUE, unguarded=True, pace=Pace(max_rate=50))
                show(f"{backend}: GetDeadLetter alone, median; p99", call_times(server, id))
                with harness.in_process(_crowd, process.address, process.token, task.id) as stop:
                    crowd = f"{WATCHERS:,} watchers and {LONG_POLLS} long polls"
                    show(f"{backend}: beside {crowd}", call_times(server, id))
                    assert stop() > 1, "a watcher heard no progress"
                show(f"{backend}: server's peak memory", f"{server.peak_memory_mb():.0f} MB")
