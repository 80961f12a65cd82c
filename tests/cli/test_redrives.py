import json
import signal
import threading

import pytest

from redrive.client import NonRetryableError, settlements
from tests.support.waiting import eventually


def refuse(delivery):
    raise NonRetryableError("still broken")


def test_pasting_the_last_suggestion_recovers_everything(
    redrive, server, client, bury, block, working, answering
):
    bury(30, error="timeout")
    bury(3, error="refused")
    block("ledger-1")
    working()
    working(queue="ledger")
    answering("y\n")
    started = redrive(*redrive("groups").suggestions[-1])
    assert started.code == 0
    assert "Redrive 33 letters, a canary first? [y/N]" in started.err
    assert "All recovered: 33 letters." in started.out
    unblocked = redrive(*started.suggestions[-1])
    server.drain()
    assert "No matching stream is blocked." in redrive(*unblocked.suggestions[-1]).out
    assert [stream.watermark for stream in client.streams.list()] == [3]


def test_start_moves_only_what_it_showed(redrive, client, bury, working, answering):
    bury(2)
    working()
    answering("yes\n", meanwhile=lambda: bury(5))
    assert redrive("start", "--all", "--json").records[-1]["recovered"] == 2
    assert client.dead_letters.summary().count == 5


@pytest.mark.parametrize("answer", ["n\n", "\n", "", "yikes\n"])
def test_anything_but_yes_starts_nothing(answer, redrive, client, bury, answering):
    bury()
    answering(answer)
    assert redrive("start", "--all").code == 7
    assert not list(client.redrives.list())


def test_without_a_terminal_start_refuses_to_ask(redrive, client, bury):
    bury()
    result = redrive("start", "--all", "--json")
    assert (result.code, result.out) == (2, "")
    assert "add --yes" in result.err
    assert not list(client.redrives.list())


def test_a_dry_run_previews_and_stops(redrive, client, bury):
    bury(3)
    assert redrive("start", "--all", "--limit", 2, "--dry-run", "--json").records[0]["count"] == 2
    assert not list(client.redrives.list())


@pytest.mark.parametrize("filter", [["--all"], ["--queue", "jobs", "--since", "6h"]])
def test_a_second_start_on_a_paused_redrive_leads_to_resume(filter, redrive, client, bury, working):
    bury(50)
    fixed = threading.Event()
    working(lambda delivery: fixed.is_set() or refuse(delivery))
    first = redrive("start", *filter, "--yes")
    [task] = client.redrives.list()
    assert first.code == 4
    assert "still broken" in first.out
    second = redrive("start", *filter)
    assert second.code == 4
    assert second.suggestions == first.suggestions == [["resume", task.id]]

    fixed.set()
    resumed = redrive(*second.suggestions[0])
    assert resumed.code == 0
    assert "All recovered: 50 letters." in resumed.out


def test_start_points_at_a_paused_redrive_that_took_all_the_letters(redrive, client, bury):
    bury(3)
    task = client.dead_letters.redrive(queue="jobs")
    eventually(lambda: task.refresh().moved == 3)
    task.pause()
    assert redrive("start", "--all").suggestions == [["resume", task.id]]


def test_start_joins_a_redrive_that_began_during_the_question(redrive, client, bury, answering):
    bury(50)
    answering("y\n", meanwhile=lambda: client.dead_letters.redrive(all=True).pause())
    result = redrive("start", "--all")
    [task] = client.redrives.list()
    assert (result.code, result.suggestions) == (4, [["resume", task.id]])


def test_unguarded_is_not_called_recovered_until_the_results_are_in(redrive, client, bury, spawn):
    bury(3)
    started = redrive("start", "--all", "--unguarded", "--yes")
    assert started.code == 6
    assert "3 of 3 still in flight" in started.out
    assert "All recovered" not in started.out

    watcher = spawn(*started.suggestions[-1], "--json")
    first = json.loads(watcher.stdout.readline())
    assert (first["state"], first["in_flight"]) == ("completed", 3)
    client.settle(map(settlements.done, client.claim("jobs", max_deliveries=3)))
    assert json.loads(watcher.stdout.readlines()[-1])["recovered"] == 3
    assert watcher.wait() == 0


def test_json_progress_arrives_as_it_happens_and_a_cancel_has_its_own_code(redrive, bury, spawn):
    bury(30)
    starter = spawn("start", "--all", "--yes", "--json")
    first = json.loads(starter.stdout.readline())
    assert (first["state"], first["recovered"], first["finished_at"]) == ("running", 0, None)
    assert redrive("cancel", first["id"]).code == 0
    assert json.loads(starter.stdout.readlines()[-1])["state"] == "cancelled"
    assert starter.wait() == 5


def test_ctrl_c_detaches(client, bury, spawn):
    bury(30)
    starter = spawn("start", "--all", "--yes", "--json")
    id = json.loads(starter.stdout.readline())["id"]
    starter.send_signal(signal.SIGINT)
    _, advice = starter.communicate()
    assert starter.returncode == 130, advice
    assert f"redrive watch {id}\n" in advice
    assert f"redrive cancel {id}\n" in advice
    assert client.redrives.get(id).state == "running"


def test_steering_is_told_in_the_receipt(redrive, bury):
    bury(30, kind="effect")
    filter = ["--queue", "jobs", "--kind", "effect", "--since", "6h", "--limit", "25"]
    [task] = redrive(
        "start", *filter, "--rate", 5, "--reason", "back", "-y", "--detach", "--json"
    ).records
    id = task["id"]
    assert task["pace"]["max_rate"] == 5
    assert redrive("pause", id, "--reason", "lunch").suggestions == [["resume", id]]
    assert redrive("watch", id).code == 4
    assert [each["id"] for each in redrive("tasks", "--state", "paused", "--json").records] == [id]
    [paced] = redrive("pace", id, "--unlimited", "--batch-pause", "250ms", "--json").records
    assert (paced["pace"]["max_rate"], paced["pace"]["batch_pause"]) == (None, 0.25)
    assert redrive("resume", id, "--detach").suggestions == [["watch", id]]
    redrive("cancel", id)

    receipt = redrive("receipt", id).out
    assert f"- **Filter:** `{' '.join(filter)}`" in receipt
    assert "- **Why:** `back`" in receipt
    assert "- **Pace:** no rate limit, " in receipt
    assert " 0 a batch" not in receipt
    timeline = [line.split(" UTC: ")[1] for line in receipt.split("Timeline\n\n")[1].splitlines()]
    assert timeline == [
        "Started by `admin`: `back`",
        "Paused by `admin`: `lunch`",
        "Pace changed by `admin`",
        "Resumed by `admin`",
        "Cancelled by `admin`",
    ]
    assert redrive("receipt", id, "--json").records[0]["timeline"][0]["detail"]["limit"] == 25
