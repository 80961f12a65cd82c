"""An incident at its real size, with the real commands in processes of their own."""

import random
from contextlib import ExitStack

import pytest

from redrive.client import Client, Pace
from tests.bridges.processes import bridge_process
from tests.bridges.watching import bodies, bodies_in, count, reaches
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


def test_kills_and_cuts_under_load_lose_nothing(site, server, client, tmp_path):
    size = site.full_size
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
                    site.go_down()
                    site.come_back()

        start_bridge()
        disturb("dead")
        stored = lambda: set(bodies_in(client.dead_letters.export(queue="q")))  # noqa: E731
        eventually(lambda: site.unread() == 0 and len(stored()) == size, 120)
        task = client.dead_letters.redrive(queue="q", unguarded=True, pace=Pace(max_rate=size / 10))
        disturb("forwarded")
        moved = task.wait().moved
        reaches(client, 120, forwarded=moved)

    arrived = site.consume(site.waiting())
    print(f"{size} messages, {moved} letters, {len(arrived)} arrivals")
    assert set(arrived) == set(bodies(size))
    if site.drops_resends:
        assert len(arrived) == size
