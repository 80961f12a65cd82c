import pytest

from redrive.client import NonRetryableError
from tests.support.waiting import eventually

READS = {"groups", "list", "show", "receipt", "watch", "status", "streams blocked", "streams list"}


def verb(words):
    return " ".join(words[: 2 if words[0] == "streams" else 1])


def test_a_viewer_is_told_only_to_look(redrive, server, client, bury, block, monkeypatch):
    block("ledger-1")
    dead, discarded, *_ = bury(40)
    client.dead_letters.discard(discarded)
    task = client.dead_letters.redrive(limit=3, all=True).pause()
    client.queues.update("jobs", paused=True)
    lines = [
        *(["status"], ["groups"], ["groups", "--discarded"], ["groups", "--queue", "ledger"]),
        *(["show", dead], ["show", discarded], ["tasks"], ["watch", task.id], ["queues", "jobs"]),
        *(["streams", "blocked"], ["streams", "blocked", "ledger-1"]),
    ]

    def suggested():
        return {verb(each) for line in lines for each in redrive(*line).suggestions}

    changes = {"start", "resume", "retry", "restore", "queues", "streams unblock", "streams skip"}
    assert suggested() - READS == changes
    monkeypatch.setenv("REDRIVE_TOKEN", server.create_token("v", "viewer"))
    assert suggested() <= READS


def test_what_is_left_keeps_the_filter(redrive, bury, block, working):
    def refuse(delivery):
        raise NonRetryableError("still broken")

    block("jobs-1", "jobs")
    bury(2, kind="effect", headers={"tenant": "a b"})
    bury(3, kind="effect")
    bury(4, queue="mail")
    working(refuse)
    filter = ["--queue", "jobs", "--kind", "effect", "--since", "6h", "--header", "tenant=a b"]
    result = redrive("start", *filter, "--error", "boom", "--yes")
    assert "2 letters are dead" in result.out
    assert result.suggestions[1:] == [["groups", *filter]]
    assert redrive(*result.suggestions[1]).out.startswith("2 dead letters")


def test_a_redrive_of_another_queue_is_not_suggested(redrive, client, bury):
    bury(30)
    bury(queue="mail")
    task = client.dead_letters.redrive(queue="jobs")
    eventually(lambda: task.refresh().moved)
    task.pause()
    assert all("mail" in each for each in redrive("groups", "--queue", "mail").suggestions)
    assert redrive("groups", "--queue", "jobs").suggestions[1:] == [["resume", task.id]]


@pytest.mark.parametrize("queues", [[], ["jobs"]])
def test_a_token_confined_to_a_kind_can_run_what_is_suggested(
    queues, redrive, server, bury, monkeypatch
):
    bury(2, kind="effect")
    bury(2, queue="mail", kind="effect")
    token = server.create_token("e", "operator", queues=queues, kinds=["effect"])
    monkeypatch.setenv("REDRIVE_TOKEN", token)
    [groups] = redrive("status").suggestions
    assert redrive(*redrive(*groups).suggestions[-1], "--yes", "--detach").code == 0


def test_a_change_to_named_streams_is_followed_up_in_their_queue(redrive, block):
    block("ledger-1")
    unblocked = redrive("streams", "unblock", "ledger-1")
    assert unblocked.suggestions == [["streams", "blocked", "--queue", "ledger"]]
