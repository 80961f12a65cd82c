"""A server that stops answering, but keeps its sockets open."""

import asyncio
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

from redrive.client import AsyncClient, Client, Worker
from redrive.server.testing import ThrowawayServer
from tests.support.databases import empty_database
from tests.support.processes import ServerProcess
from tests.support.proxy import Proxy
from tests.support.waiting import eventually


def test_workers_and_clients_leave_a_frozen_server(tmp_path, running, monkeypatch):
    for module in ("channels", "failover"):
        monkeypatch.setattr(f"redrive.client.calls.{module}.SILENCE_SECONDS", 0.5)
    started, frozen, handled = threading.Event(), threading.Event(), []

    def handler(delivery):
        handled.append(delivery.text)
        started.set()
        frozen.wait(30)

    async def read_across_the_freeze():
        async with AsyncClient(addresses, token=second.token) as client:
            await client.queues.list().__anext__()
            connected.set()
            frozen.wait(30)
            return await client.queues.get("jobs")

    with (
        empty_database("postgres") as url,
        ServerProcess(tmp_path, url) as first,
        ThrowawayServer(url) as second,
        Client(addresses := [first.address, second.address], token=second.token) as client,
        ThreadPoolExecutor(1) as executor,
    ):
        client.enqueue("jobs", "before")
        with running(Worker(client, "jobs", handler, lease=5)):
            connected = threading.Event()
            reading = executor.submit(asyncio.run, read_across_the_freeze())
            assert started.wait(60)
            assert connected.wait(60)
            client.queues.get("jobs")
            first.process.send_signal(signal.SIGSTOP)
            frozen.set()
            # Stuck on the first server, this would end as DEADLINE_EXCEEDED.
            client.enqueue("jobs", "after", idempotency_key="after")
            eventually(lambda: client.queues.get("jobs").counts.done == 2)
            assert reading.result().name == "jobs"
    assert handled == ["before", "after"]


def test_a_worker_does_not_take_a_slow_link_for_a_frozen_server(client, server):
    client.enqueue_many("jobs", [b"x" * 900_000] * 3)
    host, port = server.address.rsplit(":", 1)
    with Proxy(host, int(port), bytes_per_second=1_000_000) as proxy:
        with Client(f"127.0.0.1:{proxy.port}", token=server.token) as far:
            Worker(far, "jobs", lambda _: None, lease=8).run(until_idle=True)
        assert client.queues.get("jobs").counts.done == 3 and proxy.connections == 1
