"""Incidents at their real size, with the real commands in processes of their own."""

import random
from contextlib import ExitStack, nullcontext

import pytest

from redrive.client import Client, Pace
from tests.bridges.processes import bridge_process
from tests.bridges.watching import bodies, count, reaches
from tests.support.processes import ServerProcess
from tests.support.waiting import eventually

pytestmark = [pytest.mark.full_size, pytest.mark.timeout(900)]


@pytest.fixture
def server(tmp_path):
    with ServerProcess(tmp_path) as server:
        yield server


@pytest.fixture
def client(server):
    with Client(server.address, token=server.token, retry_for=30) as client:
        yield client


@pytest.mark.parametrize(
    ("kind", "size"), [("classic", 10_000), ("quorum", 10_000), ("standard", 300), ("fifo", 300)]
)
def test_an_incident_from_end_to_end(open_site, server, client, tmp_path, kind, size):
    site = open_site(kind)
    site.kill(bodies(size))
    with bridge_process(server, tmp_path / "log", *site.arguments(), "--watch-for", "1h"):
        reaches(client, 300, dead=size)
        task = client.dead_letters.redrive(queue="q")
        reaches(client, forwarded=20)
        site.fail(20)
        reaches(client, 120, dead=size)
        paused = task.wait()
        assert (paused.state, paused.moved, paused.to_message().held) == ("paused", 20, 20)

    # The consumer is mended, and a short watch keeps the guard's rounds short.
    # SQS's evidence would still take minutes a round.
    options = ["--watch-for", "1s", *(["--trust-watch"] if kind in ("standard", "fifo") else [])]
    with bridge_process(server, tmp_path / "log", *site.arguments(), *options):
        task.resume()
        assert sorted(site.consume(size)) == sorted(bodies(size))
        # An empty queue with no consumer would be doubted for a minute.
        with nullcontext() if "--trust-watch" in options else site.consumer(prefetch=1):
            done = task.wait()
    assert (done.state, done.forwarded, done.failed_again) == ("completed", size, 0)
    assert (site.depth(), site.depth(site.dlq)) == (0, 0)


@pytest.mark.parametrize(("kind", "size"), [("quorum", 3_000), ("fifo", 200)])
def test_kills_and_cuts_under_load_lose_nothing(open_site, server, client, tmp_path, kind, size):
    site = open_site(kind)
    site.kill(bodies(size))
    faults = ["bridge", "server", "connection"] * 2
    random.Random(size).shuffle(faults)

    with ExitStack() as running:

        def start_bridge():
            running.close()
            running.enter_context(bridge_process(server, tmp_path / "log", *site.arguments()))

        def disturb(state):
            for step, fault in enumerate(faults):
                due = size * (step + 1) // (len(faults) + 2)
                eventually(lambda due=due: count(client, state) >= due, 120)
                if fault == "bridge":
                    start_bridge()
                elif fault == "server":
                    server.kill()
                    server.start()
                else:
                    site.proxy.cut()

        start_bridge()
        disturb("dead")
        stored = lambda: {each.payload for each in client.dead_letters.export(queue="q")}  # noqa: E731
        eventually(lambda: site.depth(site.dlq) == 0 and len(stored()) == size, 120)
        task = client.dead_letters.redrive(queue="q", unguarded=True, pace=Pace(max_rate=size / 10))
        disturb("forwarded")
        moved = task.wait().moved
        reaches(client, 120, forwarded=moved)

    arrived = site.consume(site.depth())
    print(f"{size} messages, {moved} letters, {len(arrived)} arrivals")
    assert set(arrived) == set(bodies(size))
    if kind == "fifo":
        assert len(arrived) == size
