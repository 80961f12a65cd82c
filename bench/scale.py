"""Operator calls at a million dead letters, against the same calls at ten thousand."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import grpc

from bench import harness
from bench.harness import QUEUE, median_ms, show
from redrive.client import Pace, settlements
from redrive.v1.dead_letters_pb2 import ListDeadLettersRequest
from redrive.v1.recovery_pb2_grpc import RecoveryServiceStub

SMALL, LARGE = 10_000, 1_000_000
SLOWLY = Pace(batch_size=1, batch_pause=60)


def measure(backend: str, letters: int) -> dict[str, float]:
    with harness.migrated(backend) as (url, database):
        harness.bury(database, letters)
        with harness.serving(url) as server, grpc.insecure_channel(server.process.address) as wire:
            stub, dead = RecoveryServiceStub(wire), server.client.dead_letters
            token = [("authorization", f"Bearer {server.process.token}")]

            def page(page_token: str = "", size: int = 100) -> str:
                request = ListDeadLettersRequest(page_token=page_token, page_size=size)
                return stub.ListDeadLetters(request, metadata=token).next_page_token

            def start() -> float:
                tasks = []
                elapsed = harness.seconds_for(
                    lambda: tasks.append(dead.redrive(queue=QUEUE, pace=SLOWLY))
                )
                tasks[0].cancel()
                return elapsed * 1000

            def first_letter() -> float:
                """The first message waits for an exact `remaining`; the first batch does not."""
                with ThreadPoolExecutor() as pool:
                    began = time.perf_counter()
                    starting = pool.submit(dead.redrive, queue=QUEUE, pace=SLOWLY)
                    held = server.client.claim(QUEUE, wait=30)
                    elapsed = time.perf_counter() - began
                server.client.settle(map(settlements.done, held))
                starting.result().cancel()
                return elapsed * 1000

            last_page = ""
            for size in [1000] * (letters // 1000 - 1) + [900]:
                last_page = page(last_page, size)
            assert last_page and not page(last_page)
            assert sum(group.count for group in dead.groups()) == letters
            return {
                "groups, ms": median_ms(lambda: list(dead.groups()), 7),
                "first page, ms": median_ms(page),
                "last page, ms": median_ms(lambda: page(last_page)),
                "redrive to first letter claimed, ms": median(first_letter() for _ in range(15)),
                "redrive to first message, ms": median(start() for _ in range(15)),
                "server's peak memory, MB": server.peak_memory_mb(),
            }


def run(runs: int) -> None:
    for backend in ("postgres", "sqlite"):
        small, large = measure(backend, SMALL), measure(backend, LARGE)
        for name in small:
            ratio = large[name] / small[name]
            show(f"{backend}: {name}", f"{small[name]:.1f}; {large[name]:.1f}; {ratio:.1f}x")
