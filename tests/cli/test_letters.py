from datetime import UTC, datetime, timedelta

import pytest


def hours_ago(hours):
    return datetime.now(UTC) - timedelta(hours=hours)


def test_groups_says_when_each_failure_began(redrive, bury):
    bury(8, error="timeout", failed_at=hours_ago(3))
    bury(1, error="timeout")
    bury(2, error="refused", queue="mail")
    large, small = redrive("groups", "--json").records
    assert (large["count"], small["count"], small["queues"]) == (9, 2, ["mail"])
    result = redrive("groups")
    row = next(line for line in result.out.splitlines() if line.startswith(large["fingerprint"]))
    assert "3h ago" in row
    assert f"█{'·' * 14}▁" in row
    assert ["start", "--group", large["fingerprint"]] in result.suggestions


def test_suggestions_keep_the_filter_and_the_server(redrive, server, bury):
    bury(2, error="timeout")
    bury(1, error="refused")
    result = redrive(
        "--address", server.address, "groups", "--queue", "jobs", "--since", "1 hour ago"
    )
    kept = ["--queue", "jobs", "--since", "1 hour ago", "--address", server.address]
    assert result.suggestions[-1] == ["start", *kept]
    assert max(map(len, result.out.splitlines())) <= 80


@pytest.mark.parametrize(
    "flags",
    [
        ["--queue", "mail"],
        ["--kind", "effect"],
        ["--error", "refus"],
        ["--group", "mine"],
        ["--name", "welcome"],
        ["--key", "k1"],
        ["--header", "tenant=a=b"],
        ["--since", "2h"],
        ["--since", hours_ago(2).isoformat()],
    ],
    ids=lambda flags: flags[0],
)
def test_each_filter_flag_narrows(flags, redrive, bury):
    bury(failed_at=hours_ago(3))
    ids = bury(
        queue="mail",
        kind="effect",
        error="refused",
        fingerprint="mine",
        name="welcome",
        idempotency_key="k1",
        headers={"tenant": "a=b"},
    )
    assert [each["id"] for each in redrive("list", *flags, "--json").records] == ids


def test_until_takes_the_older_letters(redrive, bury):
    ids = bury(failed_at=hours_ago(3))
    bury()
    assert [each["id"] for each in redrive("list", "--until", "2h", "--json").records] == ids


def test_a_list_is_a_screenful_for_people_and_whole_for_programs(redrive, bury):
    ids = bury(1_005, queue="q" * 255, name="n" * 255, error="e " * 500)[::-1]
    assert [each["id"] for each in redrive("list", "--json").records] == ids
    shown = redrive("list").out
    assert [id for id in ids if f"\n{id} " in shown] == ids[:20]
    assert "There are more" in shown
    assert max(map(len, shown.splitlines())) <= 80


def test_show_then_retry_with_a_corrected_payload(redrive, client, bury, tmp_path):
    [id] = bury(headers={"tenant": "acme"})
    shown = redrive("show", id)
    assert "tenant: acme" in shown.out
    assert shown.suggestions == [["retry", id]]
    (tmp_path / "payload").write_bytes(b"\xff\x00")
    result = redrive("retry", id, "--payload-file", tmp_path / "payload", "--json")
    assert result.records == [{"id": id, "retried": True, "state": "pending"}]
    assert "left alone" in redrive("retry", id).out
    assert "ff 00" in redrive("show", id).out
    [letter] = redrive("show", id, "--json").records
    assert (letter["payload_base64"], letter["payload_text"]) == ("/wA=", None)


def test_a_viewer_is_told_that_the_payload_is_hidden(redrive, server, bury, tmp_path):
    [id] = bury()
    (tmp_path / "token").write_text(server.create_token("eve", "viewer") + "\n")
    assert "may not see payloads" in redrive("show", id, "--token-file", tmp_path / "token").out


def test_bulk_discard_takes_only_what_it_showed_and_can_be_undone(redrive, client, bury, answering):
    bury(3)
    assert redrive("discard", "--queue", "jobs").code == 2
    answering("y\n", meanwhile=lambda: bury(2))
    discarded = redrive("discard", "--queue", "jobs")
    assert "Discard 3 dead letters?" in discarded.err
    assert client.dead_letters.summary().count == 2
    restore = redrive(*discarded.suggestions[-1]).suggestions[-1]
    assert redrive(*restore, "--json").records == [{"count": 3}]


def test_discard_by_id_does_not_ask(redrive, client, bury):
    first, _ = bury(2)
    assert redrive("discard", first, "--reason", "a test").suggestions == [["restore", first]]
    assert client.dead_letters.summary().count == 1
    assert redrive("discard", first, "--json").records == [{"count": 0}]
    [event] = redrive("audit", "--subject", first, "--since", "1h", "--json", "-n", 9).records[-1:]
    assert (event["action"], event["reason"]) == ("dead_letter.discard", "a test")
