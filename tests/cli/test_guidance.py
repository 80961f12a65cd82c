from datetime import timedelta

import pytest

from tests.cli.test_errors import assert_one_line
from tests.support.waiting import eventually


@pytest.mark.parametrize("queues", [["pay-eu"], ["pay-eu", "pay-us"]])
def test_a_confined_token_can_run_what_status_suggests(
    queues, redrive, server, bury, block, monkeypatch
):
    for queue in queues:
        block(f"stream-{queue}", queue)
        bury(queue=queue)
    monkeypatch.setenv("REDRIVE_TOKEN", server.create_token("p", "operator", queues=["pay*"]))
    suggestions = redrive("status").suggestions
    assert [each[-2:] for each in suggestions] == [["--queue", "pay-eu"]] * 2
    assert [redrive(*each).code for each in suggestions] == [0, 0]


def test_status_narrows_only_when_one_queue_has_all_the_trouble(redrive, bury):
    bury(queue="a")
    assert redrive("status").suggestions == [["groups", "--queue", "a"]]
    bury(queue="b")
    assert redrive("status").suggestions == [["groups"]]


def test_a_refusal_says_how_to_narrow(redrive, server, monkeypatch):
    monkeypatch.setenv("REDRIVE_TOKEN", server.create_token("p", "operator", queues=["pay*"]))
    assert_one_line(redrive("groups"), 1, "give --queue with one name that `redrive queues` lists")


def test_nothing_matched_has_its_own_exit_code(redrive):
    assert redrive("start", "--group", "abc", "--yes").code == 8
    assert redrive("start", "--group", "abc", "--dry-run").code == 8


@pytest.mark.parametrize(
    ("since", "advice"),
    [("2999-01-01", "in the future"), ("6M", "minutes or months"), ("6M ago", "minutes or months")],
)
def test_a_doubtful_since_is_refused(since, advice, redrive):
    assert_one_line(redrive("start", "--since", since, "--yes"), 2, advice)


def test_a_waiting_redrive_says_why(redrive, server, client, bury):
    bury(30, queue="mail")
    task = client.dead_letters.redrive(all=True)
    eventually(lambda: task.refresh().moved)
    server.advance(timedelta(seconds=20))
    eventually(lambda: "No worker is claiming" in task.refresh().detail)
    for command in (["status"], ["tasks"], ["start", "--all", "--detach"]):
        assert "No worker is claiming from queue 'mail'" in redrive(*command).out


def test_a_fresh_detached_start_says_that_no_worker_is_claiming(redrive, bury):
    bury(30, queue="mail")
    assert "No worker is claiming" in redrive("start", "--all", "--yes", "--detach").out


def test_progress_and_the_table_use_different_words(redrive, client, bury):
    bury(30)
    task = client.dead_letters.redrive(all=True)
    assert " not moved" in redrive("pause", task.id).out


def test_a_group_without_error_text_says_so(redrive, bury):
    bury(error="")
    assert "(no error text)" in redrive("groups").out


def test_import_with_the_wrong_role_does_not_blame_the_file(redrive, server, tmp_path, monkeypatch):
    path = tmp_path / "letters.jsonl"
    path.write_text('{"queue": "q", "payload": "p", "error": "boom"}\n' * 3)
    for token, advice in [(server.create_token("o", "operator"), "worker"), ("no", "TOKEN")]:
        monkeypatch.setenv("REDRIVE_TOKEN", token)
        assert_one_line(redrive("import", path), 1, advice)
