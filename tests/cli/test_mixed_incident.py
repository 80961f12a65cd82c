"""The installed command, piped, with real workers and default settings, on both databases."""

import threading
from collections import defaultdict

import pytest

from redrive.client import Letter

CAUSES = {
    "payments": ["gateway timeout", "card declined", "bad currency"],
    "mail": ["mailbox full", "template missing", "relay refused"],
    "search": ["index locked", "shard moved"],
    "exports": ["disk full", "bucket gone"],
    "hooks": ["bad signature", "receiver down"],
}


@pytest.fixture
def server(grpc_server):
    grpc_server.start()
    grpc_server.reset()
    return grpc_server


def test_healthy_groups_finish_and_one_resume_recovers_the_rest(client, working, spawn):
    groups = [(queue, cause) for queue, causes in CAUSES.items() for cause in causes]
    letters = [groups[number % len(groups)] for number in range(10_000)]
    for start in range(0, len(letters), 500):
        for queue in CAUSES:
            batch = [cause for each, cause in letters[start : start + 500] if each == queue]
            client.report(queue, [Letter(cause, cause, name=queue) for cause in batch])

    def broken_part(queue, cause):
        return queue if queue == "payments" else cause if cause == "template missing" else None

    fixed, reached, handled = threading.Event(), defaultdict(set), set()

    def handle(delivery):
        if (part := broken_part(delivery.name, delivery.text)) and not fixed.is_set():
            reached[part].add(delivery.id)
            raise ConnectionError("still down")
        handled.add(delivery.id)

    for queue in CAUSES:
        working(handle, queue)
    starter = spawn("start", "--all", "--yes")
    out, err = starter.communicate()
    assert (starter.returncode, err) == (4, "")
    assert len(handled) == sum(not broken_part(*each) for each in letters)
    assert reached.keys() == {"payments", "template missing"}
    assert all(len(ids) <= 20 for ids in reached.values())

    log, table = out.split("\nSTATE ")
    held = table.split("\nfinished")[0]
    assert "payments (whole queue)" in held
    assert "mail (1 cause)" in held
    assert [cause for cause in CAUSES["mail"] if cause in table] == ["template missing"]
    assert "held: payments" in log
    assert len(out.splitlines()) < 150
    assert max(map(len, out.splitlines())) <= 80

    fixed.set()
    resumer = spawn(*out.splitlines()[-1].split()[1:])
    assert "All recovered: 10,000 letters." in resumer.communicate()[0]
    assert resumer.returncode == 0
    assert len(handled) == 10_000
    assert client.dead_letters.summary().count == 0
