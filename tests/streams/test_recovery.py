import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from redrive.server.waiting import long_polls
from redrive.store.streams import filters
from tests.support.api import invalid, refused
from tests.support.waiting import eventually


def block(api, *names, queue="q", events=1):
    for name in names:
        api.subscribe(name, f"log-{name}", queue, events)
    api.fail(api.claim(queue=queue), non_retryable=True)


def listed(api, method="ListStreams", **filter):
    return [each.name for each in api.all_of(method, filter=filter, page_size=2)]


def test_one_filter_serves_lists_and_changes_alike(api):
    block(api, "hook-1", "hook-12", "Hook-2", "ledger")
    block(api, "hook-é", queue="other")
    api.subscribe("hook-3")
    cases = [
        ({"stream": "hook-1"}, ["hook-1"]),
        ({"stream": "hook-."}, []),
        ({"source": "log-hook-1"}, ["hook-1"]),
        ({"queue": "other"}, ["hook-é"]),
        ({"stream_pattern": "ok-1"}, ["hook-1", "hook-12"]),
        ({"stream_pattern": "^hook-.$"}, ["hook-1", "hook-3", "hook-é"]),
        ({"source_pattern": "(?i)^log-hook", "queue": "q"}, ["Hook-2", "hook-1", "hook-12"]),
        ({"blocked": False}, ["hook-3"]),
    ]
    for filter, names in cases:
        assert listed(api, **filter) == names
        assert api.Reset(filter={**filter, "all": True}, dry_run=True).names == names
        assert api.Prioritize(filter=filter, priority=1, dry_run=True).names == names
        blocked = [name for name in names if name != "hook-3"]
        assert listed(api, "ListBlocked", **filter) == blocked
        assert api.Unblock(filter=filter, dry_run=True).names == blocked
    assert len(listed(api, "ListBlocked")) == 5 and api.audit() == []


def test_unblock_touches_blocked_streams_only(api):
    block(api, "a", "b")
    api.subscribe("busy", events=1)
    held = api.claim()
    assert api.Unblock().count == api.Unblock(names=[]).count == 0
    assert api.Unblock(names=["a", "a", "busy", "unknown"], reason="fixed").names == ["a"]
    assert api.finish(held) == []
    stream = api.stream("a")
    assert (stream.blocked, stream.attempt, stream.HasField("error")) == (False, 0, False)
    assert api.Unblock(filter={}).names == ["b"]
    by_name, by_filter = api.audit()[-2:]
    assert (by_name.reason, json.loads(by_name.detail)) == ("fixed", {"count": 1, "names": ["a"]})
    assert (by_filter.action, by_filter.subject, by_filter.filter) == ("stream.unblock", "b", "{}")


def test_a_large_unblock_names_the_first_hundred(api):
    names = [f"s{number:03}" for number in range(150)]
    api.append()
    api.Subscribe(streams=[{"name": name, "source": "s", "queue": "q"} for name in names[::-1]])
    api.fail(api.claim(), non_retryable=True)
    assert api.counts().blocked_streams == 150
    changed = api.Unblock(filter={"queue": "q"})
    assert (changed.count, changed.names) == (150, names[:100])


@pytest.mark.parametrize("method", ["Unblock", "Reset", "Skip"])
def test_a_change_wakes_waiting_workers(api, monkeypatch, method):
    monkeypatch.setattr(long_polls, "_POLL_SECONDS", 600)
    block(api, "a", events=2)
    fields = {"name": "a", "position": 1} if method == "Skip" else {"names": ["a"]}
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(api.claim, wait=timedelta(seconds=60))
        eventually(waiting.running)
        api.GetQueue(name="q")
        getattr(api, method)(**fields)
        assert waiting.result(timeout=30)


def test_reset_voids_the_lease_in_flight_and_gives_new_ids(api):
    api.subscribe(events=4)
    before = api.claim()
    api.finish(before[:3])
    assert api.Reset(names=["s"], to_position=1, dry_run=True).events_to_replay == 2
    assert api.stream().watermark == 3
    assert api.Reset(names=["s"]).events_to_replay == 3
    assert api.finish(before[3:]) == [before[3].receipt]
    assert api.stream().watermark == 0
    after = api.claim()
    assert [each.position for each in after] == [1, 2, 3, 4]
    assert not {each.id for each in before} & {each.id for each in after}
    assert len(api.finish(before)) == 4


def test_reset_never_widens_or_moves_forward(api):
    api.subscribe(events=2)
    for empty in ({}, {"blocked": False, "all": False}):
        with invalid("filter"):
            api.Reset(filter=empty)
    with invalid("filter"):
        api.Reset(names=["s"], filter={"all": True})
    with refused("FAILED_PRECONDITION", saying="at most 0"):
        api.Reset(names=["s"], to_position=1)
    assert (api.Reset().count, api.Reset(filter={"all": True}).count) == (0, 1)


def test_skip_parks_the_failing_event_only_while_it_is_still_there(api):
    block(api, "a", events=3)
    with refused("FAILED_PRECONDITION", saying="failing at 1"):
        api.Skip(name="a", position=2)
    id = api.Skip(name="a", position=1, reason="corrupt").dead_letter_id
    for position in (1, 2):
        with refused("FAILED_PRECONDITION", saying="not failing"):
            api.Skip(name="a", position=position)
    letter = api.letter(id)
    assert (letter.stream, letter.position, letter.error.message) == ("a", 1, "it broke")
    assert [(each.position, each.attempt) for each in api.claim()] == [(2, 1), (3, 1)]
    assert [(row.action, row.subject) for row in api.audit()] == [("stream.skip", "a")]


def test_an_event_and_a_streams_trace_can_be_read(api):
    api.subscribe()
    api.Append(source="s", events=[{"payload": b"{}", "name": "Placed", "headers": {"k": "v"}}])
    api.settle(api.claim(), failure={"error": {"trace": "line 1"}, "non_retryable": True})
    event = api.GetEvent(source="s", position=api.stream().blocked_position).event
    assert (event.payload_text, event.name, dict(event.headers)) == ("{}", "Placed", {"k": "v"})
    assert (api.stream().error.trace, api.ListBlocked().streams[0].error.trace) == ("line 1", "")
    with refused("NOT_FOUND"):
        api.GetEvent(source="s", position=2)


@pytest.mark.parametrize("pattern", ["", "(", r"(a)\1", "(?=a)", r"\pL{900}", "a" * 1001])
def test_a_bad_pattern_is_named(api, pattern):
    for field in ("stream_pattern", "source_pattern"):
        with invalid(f"filter.{field}"):
            api.Unblock(filter={field: pattern})


def test_no_pattern_can_hang_the_server(api, monkeypatch):
    api.subscribe("a" * 254 + "!")
    assert listed(api, stream_pattern="^(a+)+$") == []
    monkeypatch.setattr(filters, "_MAX_MATCHING_SECONDS", 0)
    with invalid("filter.stream_pattern", "to match"):
        listed(api, stream_pattern="a")


def test_trimming_never_passes_a_watermark_and_reset_cannot_reach_what_is_gone(api):
    for _ in range(3):
        api.append(1000)
    api.subscribe("slow", "s", start_after=2500)
    api.subscribe("fast", "s", start_at_end=True)
    trimmed = api.TrimSource(source="s", through_position=9999)
    assert (trimmed.count, trimmed.trimmed_through) == (2500, 2500)
    assert api.TrimSource(source="s", through_position=1).count == 0
    assert api.claim(1)[0].position == 2501
    with refused("NOT_FOUND"):
        api.GetEvent(source="s", position=2500)
    with refused("FAILED_PRECONDITION", saying="trimmed through 2500"):
        api.Reset(names=["fast"])
    api.subscribe("late", "s")
    assert (api.stream("late").watermark, api.append()) == (2500, 3001)
    assert json.loads(api.audit("source.trim")[0].detail)["count"] == 2500
