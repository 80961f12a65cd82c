"""10,000 orders from 8 threads, while relays are killed and frozen."""

import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from redrive.client import Client
from tests.support.outbox import (
    DATABASES,
    assert_exactly_the_committed_arrived,
    drained,
    new_app,
    outbox,
    place_orders,
    start_relay,
)
from tests.support.processes import ServerProcess

pytestmark = [pytest.mark.full_size, pytest.mark.timeout(900)]
LEASE = 2


def wait_for_a_new_lease(app):
    """So that kills fall while a batch is out. Returns False if none is taken for a while."""
    start = time.time()
    taken = select(outbox.table.c.id).where(outbox.table.c.taken_at > int(start * 1e6))
    while time.time() < start + 5 * LEASE:
        with app.begin() as db:
            if db.scalar(taken):
                return True
        time.sleep(0.02)
    return False


@pytest.mark.parametrize("database", DATABASES)
def test_exactly_the_committed_effects_arrive(database, tmp_path):
    chance, kills = random.Random(19), 0
    with ServerProcess(tmp_path) as server, new_app(database) as app, ThreadPoolExecutor() as pool:

        def start():
            return start_relay(server, app.url, lease=LEASE, stderr=subprocess.DEVNULL)

        relays = [start() for _ in range(3)]
        try:
            ordering = pool.submit(place_orders, app, 10_000)
            while (not ordering.done() or app.count()) and wait_for_a_new_lease(app):
                time.sleep(chance.uniform(0, 0.3))
                chance.shuffle(relays)
                for index in (0, 1):
                    relays[index].kill()
                    relays[index].wait()
                    relays[index] = start()
                    kills += 1
                if chance.random() < 0.3:
                    relays[2].send_signal(signal.SIGSTOP)
                    time.sleep(1.5 * LEASE)
                    relays[2].send_signal(signal.SIGCONT)
            ordering.result()
            drained(app, timeout=300)
        finally:
            for relay in relays:
                relay.kill()
                relay.wait()
        with Client(server.address, token=server.token) as client:
            committed = assert_exactly_the_committed_arrived(app, client)
    print(f"{database}: {committed:,} of 10,000 orders committed, {kills} relays killed")
    assert 6_000 < committed < 7_300
    assert kills >= 10
