"""Queues that no other client uses: `python -m chaos.clients.bystanders FOLDER`.

Each server has a probe and a health check that talk to it alone, and a Worker that may use any.
"""

import itertools
import os
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import grpc

from chaos.clients.caller import Caller, in_thread
from chaos.journal import Journal
from chaos.plan import Plan
from chaos.records import BYSTANDER, Failed, Flowed
from redrive.client import Client, Worker, settlements
from redrive.standard import HealthCheckRequest, HealthCheckResponse, health_check

_ROUND_SECONDS = 1.0
_CALL_SECONDS = 3.0
# A frozen backend holds up the queue that it was serving, and that is a probe's now and then.
_QUEUES_PER_PROBE = 3


def probe(server: str, address: str, fed: list[str], plan: Plan, journal: Journal) -> None:
    caller = Caller(server, plan, journal, [address], _CALL_SECONDS)
    client = caller.client

    def round_trip(queue: str) -> bool:
        client.enqueue(queue, b"")
        held = client.claim(queue, max_deliveries=100)
        return bool(held) and not client.settle(map(settlements.done, held))

    journal.write(Flowed("probe", server))
    attempt = partial(caller.attempt, f"{server}/probe")
    for turn in itertools.count():
        queue = f"{BYSTANDER}{server}-{turn % _QUEUES_PER_PROBE}"
        if not isinstance(done := attempt(partial(round_trip, queue)), Failed) and done:
            journal.write(Flowed("probe", server))
            attempt(partial(client.enqueue, fed[turn % len(fed)], b""))
            time.sleep(_ROUND_SECONDS)
        else:
            time.sleep(_ROUND_SECONDS / 5)


def check_health(server: str, address: str, journal: Journal) -> None:
    """A server can go on answering while silent connections have stopped its background work."""
    options = [("grpc.enable_http_proxy", 0), ("grpc.max_reconnect_backoff_ms", 1_000)]
    check = health_check(grpc.insecure_channel(address, options))
    journal.write(Flowed("health check", server))
    while True:
        time.sleep(_ROUND_SECONDS)
        with suppress(grpc.RpcError):
            answer = check(HealthCheckRequest(), timeout=_CALL_SECONDS)
            if answer.status == HealthCheckResponse.SERVING:
                journal.write(Flowed("health check", server))


def work(queue: str, addresses: list[str], plan: Plan, journal: Journal) -> None:
    def note(_: object = None) -> None:
        journal.write(Flowed("worker", queue))

    note()
    with Client(addresses) as client:
        Worker(client, queue, note, concurrency=1, lease=plan.lease).run()


def main(folder: Path) -> None:
    plan, journal = Plan.load(folder), Journal(folder, "bystanders")
    addresses = os.environ["REDRIVE_ADDRESS"].split(",")
    queues = [f"{BYSTANDER}worker-{number}" for number in range(plan.servers)]
    print("working", flush=True)
    threads = []
    for number, (server, queue) in enumerate(zip(plan.server_names, queues, strict=True)):
        threads += [
            in_thread(probe, server, addresses[number], queues, plan, journal),
            in_thread(check_health, server, addresses[number], journal),
            in_thread(work, queue, addresses[number:] + addresses[:number], plan, journal),
        ]
    for thread in threads:
        thread.join()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
