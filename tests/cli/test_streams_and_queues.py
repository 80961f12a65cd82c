def watermarks(client):
    return {stream.name: stream.watermark for stream in client.streams.list()}


def test_blocked_leads_to_the_event_and_then_to_skip(redrive, client, block):
    block("-odd name")
    [stream] = redrive("streams", "blocked", "--json").records
    assert (stream["blocked_position"], stream["watermark"], stream["priority"]) == (2, 1, 0)
    event = redrive(*redrive("streams", "blocked").suggestions[0])
    assert "│ two" in event.out
    skipped = redrive(*event.suggestions[0])
    assert "position 2 of -odd name" in redrive(*skipped.suggestions[0]).out
    assert watermarks(client) == {"-odd name": 2}
    assert "1 parked event" in redrive("start", "--all").out
    assert redrive("discard", "--all", "--yes", "--json").records == [{"count": 1}]


def test_unblock_takes_a_pattern_and_a_dry_run(redrive, client, block):
    block("hook-1")
    block("ledger-1")
    assert redrive("streams", "unblock", "--dry-run", "--json").records[0]["count"] == 2
    assert redrive("streams", "unblock", "--pattern", "^hook-", "--json").records == [
        {"count": 1, "names": ["hook-1"], "dry_run": False}
    ]
    assert [stream.name for stream in client.streams.blocked()] == ["ledger-1"]


def test_reset_touches_only_the_streams_that_it_showed(redrive, client, block, answering):
    block("old")
    answering("n\n")
    declined = redrive("streams", "reset", "--all")
    assert declined.code == 7
    assert "  old\n1 handled event will come again" in declined.err
    assert watermarks(client) == {"old": 1}
    answering("y\n", meanwhile=lambda: block("new"))
    assert redrive("streams", "reset", "--all", "--json").records[0]["events_to_replay"] == 1
    assert watermarks(client) == {"old": 0, "new": 1}


def test_prioritize(redrive, block):
    block("a")
    block("b")
    redrive("streams", "prioritize", "b", "--priority", -3)
    assert [each["priority"] for each in redrive("streams", "list", "--json").records] == [0, -3]


def test_status_has_totals_with_zeros(redrive, bury, block):
    bury(2)
    bury(1, queue="mail")
    block("a")
    [status] = redrive("status", "--json").records
    assert (status["dead"], status["blocked_streams"], status["pending"]) == (3, 1, 0)
    assert redrive("status").suggestions == [
        ["streams", "blocked", "--queue", "ledger"],
        ["groups"],
    ]


def test_a_queue_is_changed_only_if_it_exists_or_is_meant_to(redrive, client):
    assert redrive("queues", "typo", "--pause").code == 1
    assert not list(client.queues.list())
    paused = redrive("queues", "jobs", "--create", "--pause", "--backoff-max", "5m")
    assert client.queues.get("jobs").paused
    [queue] = redrive(*paused.suggestions[-1], "--json").records
    assert (queue["paused"], queue["backoff"]["max"], queue["stream_failure"]) == (
        False,
        300,
        "block",
    )
