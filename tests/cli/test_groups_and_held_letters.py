from datetime import timedelta

import pytest

from redrive.client import Letter, NonRetryableError, settlements
from tests.support.waiting import eventually


def refuse(delivery):
    raise NonRetryableError("still broken")


def words(text):
    return " ".join(text.split())


@pytest.fixture
def moved(client, bury):
    """Starts a task with no worker, and returns it once its five letters are pending."""

    def moved(**options):
        bury(5)
        task = client.dead_letters.redrive(queue="jobs", **options)
        eventually(lambda: task.refresh().moved == 5)
        return task

    return moved


@pytest.mark.parametrize(("causes", "each"), [(60, 25), (5_000, 1)])
@pytest.mark.parametrize(("handler", "code"), [(refuse, 4), (lambda delivery: None, 0)])
def test_many_groups_fold_into_a_few_lines(causes, each, handler, code, redrive, client, working):
    letters = [Letter("", "boom", fingerprint=f"cause-{n}") for n in range(causes)]
    client.report("jobs", letters * each)
    working(handler)
    result = redrive("start", "--all", "--yes")
    assert result.code == code
    for out in (result.out, redrive("tasks").out):
        assert len(out.splitlines()) < 60
        assert max(map(len, out.splitlines())) <= 80
    assert result.out.split("\nSTATE ")[1].count(" jobs (") == 1


def test_a_queue_beyond_the_listed_groups_is_still_named(redrive, client, working):
    for queue, causes, each in (("jobs", 150, 2), ("mail", 30, 1)):
        letters = [Letter("", "boom", fingerprint=f"cause-{n}") for n in range(causes)]
        client.report(queue, letters * each)
        working(refuse, queue)
    ending = redrive("start", "--all", "--yes").out.split("\nSTATE ")[1]
    assert "jobs" in ending
    assert "mail" in ending


def test_a_pipe_hears_what_a_group_waits_for_while_the_rest_finish(bury, working, spawn):
    bury(30, queue="idle")
    bury(30)
    working()
    starter = spawn("start", "--all", "--yes")
    awaited = {"waiting: idle", "finished: jobs", "No worker"}
    while awaited:
        line = starter.stdout.readline()
        assert line
        awaited = {each for each in awaited if each not in line}


def test_every_view_of_a_task_names_the_held_cause(redrive, client, bury, working):
    bury(30, error="timeout")
    bury(50, error="refused", name="bad")
    working(lambda delivery: delivery.name == "bad" and refuse(delivery))
    task = client.dead_letters.redrive(all=True).wait()
    held, healthy = task.groups
    for command in (["tasks"], ["status"], *([verb, task.id] for verb in ("watch", "pause"))):
        out = words(redrive(*command).out)
        assert f"held 0 0 50 jobs (1 cause) {held.fingerprint} refused {held.detail}" in out
        assert f"finished 30 0 0 jobs (cause {healthy.fingerprint})" in out
    receipt = redrive("receipt", task.id).out
    assert f"| Held until a resume | {task.held} |" in receipt
    assert f"  - `{held.fingerprint}  refused`" in receipt


def test_an_operators_pause_blames_only_what_the_guard_held(redrive, client, bury, working):
    bury(30, queue="idle", error="timeout")
    bury(30, error="refused")
    working(refuse)
    task = client.dead_letters.redrive(all=True)
    eventually(lambda: any(group.state == "held" for group in task.refresh().groups))
    out = redrive("pause", task.id).out
    assert ("refused" in out, "timeout" in out) == (True, False)


def test_a_small_group_that_dies_again_is_named(redrive, bury, working):
    bury(30, error="timeout")
    bury(2, error="refused", name="bad")
    working(lambda delivery: delivery.name == "bad" and refuse(delivery))
    result = redrive("start", "--all", "--yes")
    assert result.code == 3
    assert "2 of 32 letters failed again" in result.out
    table = result.out.split("\nSTATE ")[1]
    assert "refused" in table
    assert "timeout" not in table


def test_a_late_return_is_no_clean_success(redrive, server, client, moved):
    task = moved()
    deliveries = client.claim("jobs", max_deliveries=5)
    client.settle(settlements.forwarded(each, watch_for=60) for each in deliveries)
    server.advance(timedelta(seconds=61))
    task.wait()
    assert redrive("watch", task.id).code == 0
    client.report("jobs", Letter("0", "boom", id=deliveries[0].id))
    result = redrive("watch", task.id)
    assert result.code == 3
    for out in (result.out, redrive("tasks").out, redrive("receipt", task.id).out):
        assert "Finished, but 1 of 5 forwarded came back late." in out


def test_start_says_who_holds_letters_and_does_not_call_that_a_success(
    redrive, bury, moved, working
):
    task = moved().pause()
    nothing = redrive("start", "--all")
    assert "No dead letters match" not in nothing.out
    assert "another redrive holds them: 5 letters" in nothing.out
    assert (nothing.code, nothing.suggestions) == (8, [["resume", task.id]])
    bury(2, queue="mail")
    working(queue="mail")
    rest = redrive("start", "--all", "--yes")
    assert rest.code == 3
    assert "5 left out, held by another redrive" in rest.out


def test_the_preview_passes_on_the_servers_warning(redrive, client):
    client.report("jobs", [Letter("", "timeout"), Letter("", "refused")], ordered=True)
    warning = client.dead_letters.preview(all=True).detail
    assert warning
    assert warning in words(redrive("start", "--all", "--dry-run").out)


def test_discard_by_filter_covers_held_letters(redrive, moved):
    task = moved().pause()
    assert "Discarded 5 letters." in redrive("discard", "--queue", "jobs", "--yes").out
    assert redrive("resume", task.id).code == 3
    assert "| Taken back untried | 5 |" in redrive("receipt", task.id).out


@pytest.mark.parametrize("paused", [False, True])
def test_cancel_says_what_becomes_of_pending_letters(paused, redrive, moved):
    task = moved()
    if paused:
        task.pause()
    out = redrive("cancel", task.id).out
    assert ("stay moved" in out, "pause before you cancel" in out) == (not paused, not paused)
    assert ("5 taken back" in out) == paused


def test_resume_does_not_claim_to_have_resumed_a_running_redrive(redrive, moved):
    assert "is already running" in redrive("resume", moved().id, "--detach").out


def test_parked_events_are_told_with_their_flag(redrive, client, bury, block):
    block("ledger-1")
    client.streams.skip("ledger-1", 2)
    bury()
    task = client.dead_letters.redrive(all=True).cancel()
    out = words(redrive("watch", task.id).out)
    assert task.detail in out
    assert "--include-parked" in out


@pytest.mark.parametrize("sort", ["guarded", "unguarded", "cancelled"])
def test_status_says_that_redriven_letters_are_failing(sort, redrive, client, moved):
    client.queues.update("jobs", backoff_initial=3_600, backoff_max=3_600)
    task = moved(unguarded=sort == "unguarded")
    if sort == "cancelled":
        task.cancel()
    deliveries = client.claim("jobs", max_deliveries=5)
    assert redrive("status").out.startswith("No result yet for 5 redriven letters.")
    client.settle(settlements.failure(each, "still down") for each in deliveries)
    status = redrive("status")
    assert status.out.startswith("Failing again, and waiting for another attempt: 5 redriven")
    assert "Nothing is dead" not in status.out
    assert status.suggestions == [["watch", task.id]]
    assert redrive("status", "--json").records[0]["redriven_failing"] == 5
