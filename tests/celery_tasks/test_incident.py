"""An incident from the first failure to the last recovery, with the real commands."""

import json
from collections import Counter

import pytest

from redrive.client.cli.app import run
from tests.bridges.processes import bridge_process
from tests.bridges.watching import reaches
from tests.celery_tasks.deployment import on_one_broker
from tests.support.waiting import eventually

TASKS = ["plain", "declined", "autoretried"]


@on_one_broker
@pytest.mark.parametrize("size", [66, pytest.param(500, marks=pytest.mark.full_size)])
def test_three_causes_of_which_one_is_mended_late(
    running_shop, server, client, size, tmp_path, monkeypatch, capsys
):
    def redrive(*arguments):
        capsys.readouterr()
        code = run([*arguments, "--json"])
        return code, [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    def fail(numbers):
        for number in numbers:
            shop[TASKS[number % 3]].apply_async((number,), ignore_result=True)

    def last_failures():
        return [
            run for run in shop.runs("failed") if run["task"] != TASKS[2] or run["retries"] == 2
        ]

    shop = running_shop
    shop.reset()
    monkeypatch.setenv("REDRIVE_ADDRESS", server.address)
    monkeypatch.setenv("REDRIVE_TOKEN", server.token)
    with bridge_process(server, tmp_path / "log", *shop.arguments()):
        fail(range(size // 2))
        reaches(client, 60, dead=size // 2)
        server.stop()
        fail(range(size // 2, size))
        eventually(lambda: len(last_failures()) == size, 60)
    # The bridge was killed too, with some of them in hand.
    server.start()
    eventually(lambda: shop.depth(shop.spool) >= size - size // 2)
    with bridge_process(server, tmp_path / "log", *shop.arguments()):
        reaches(client, 60, dead=size)
        sizes = Counter(TASKS[number % 3] for number in range(size))
        groups = client.dead_letters.groups(queue="q")
        assert {group.sample_error.type: group.count for group in groups} == {
            "ValueError": sizes["plain"],
            "CardDeclined": sizes["declined"],
            "ConnectionError": sizes["autoretried"],
        }

        shop.reset()
        shop.mend("plain", "declined")
        redrive("start", "--all", "--yes")
        [task] = client.redrives.list()
        assert (task.state, task.recovered) == ("paused", size - sizes["autoretried"])
        reaches(client, dead=sizes["autoretried"])
        assert len(last_failures()) == 20

        shop.mend("autoretried")
        assert redrive("resume", task.id)[0] == 0
        done = task.wait()
    assert (done.state, done.recovered, done.forwarded) == ("completed", size, 0)
    assert sorted(run["args"] for run in shop.runs("passed")) == sorted(
        f"[{number}]" for number in range(size)
    )
