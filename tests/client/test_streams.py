import threading
from collections import defaultdict

import pytest

from redrive.client import (
    Event,
    InvalidArgumentError,
    NonRetryableError,
    RetryableError,
    StreamChange,
    Subscription,
    Worker,
)
from redrive.client.worker import slot
from tests.support.waiting import eventually


@pytest.fixture
def fill(client):
    def fill(**payloads_by_stream):
        for name, payloads in payloads_by_stream.items():
            client.streams.subscribe(name, source=name, queue="jobs")
            client.append(name, payloads)

    return fill


def work(client, *, poison="poison", **options):
    """Works until idle, and returns the positions that each stream's handler was given."""
    seen = defaultdict(list)

    def handler(given):
        batch = given if isinstance(given, list) else [given]
        assert len({delivery.stream for delivery in batch}) == 1
        if any(delivery.text == poison for delivery in batch):
            raise NonRetryableError("poison")
        seen[batch[0].stream] += [delivery.position for delivery in batch]

    Worker(client, "jobs", handler, **options).run(until_idle=True)
    return seen


def watermarks(client):
    return {stream.name: stream.watermark for stream in client.streams.list(page_size=1)}


both_forms = pytest.mark.parametrize("batch_size", [None, 7])


@both_forms
def test_each_stream_is_handled_in_order(client, fill, batch_size):
    fill(**{name: ["x"] * 400 for name in "abc"})
    assert work(client, batch_size=batch_size) == {name: list(range(1, 401)) for name in "abc"}
    assert watermarks(client) == {"a": 400, "b": 400, "c": 400}


def test_streams_run_side_by_side(client, fill):
    fill(**{name: ["x"] * 20 for name in "abc"})
    together = threading.Barrier(3)

    def handler(delivery):
        if delivery.position == 1:
            together.wait(60)

    Worker(client, "jobs", handler, concurrency=3).run(until_idle=True)
    assert watermarks(client) == {"a": 20, "b": 20, "c": 20}


def test_a_waiting_worker_follows_a_stream_through_many_claims(client, fill, running):
    with running(Worker(client, "jobs", lambda _: None)):
        fill(a=["x"] * 1_500)
        eventually(lambda: watermarks(client) == {"a": 1_500})


def test_a_stream_that_gives_up_its_turn_loses_nothing(client, fill, monkeypatch):
    monkeypatch.setattr(slot, "_STREAM_TURN_SECONDS", 0)
    fill(a=["x"] * 10)
    assert work(client) == {"a": list(range(1, 11))}


@both_forms
def test_poison_blocks_its_stream_until_unblocked(client, fill, batch_size):
    fill(a=["x", "poison", "x"], b=["x", "x"])
    assert work(client, batch_size=batch_size) == {"a": [1], "b": [1, 2]}
    [blocked] = client.streams.blocked()
    assert (blocked.name, blocked.blocked_position, blocked.waiting) == ("a", 2, 2)
    assert client.streams.event(blocked.source, blocked.blocked_position).payload == b"poison"
    assert client.streams.unblock(stream_pattern="^a") == StreamChange(1, ("a",), 0)
    assert work(client, poison=None, batch_size=batch_size) == {"a": [2, 3]}


def test_a_retried_event_comes_before_its_successors(client, fill):
    fill(a=["x"] * 3)
    seen = []

    def handler(delivery):
        seen.append((delivery.position, delivery.attempt))
        if seen[-1] == (2, 1):
            raise RetryableError(retry_after=0)

    Worker(client, "jobs", handler).run(until_idle=True)
    assert seen == [(1, 1), (2, 1), (2, 2), (3, 1)]


def test_skipped_events_come_back_as_unordered_items(client, fill):
    fill(a=["poison", "poison", "x"])
    parked = []
    for position in (1, 2):
        work(client)
        parked.append(client.streams.skip("a", position))
    assert work(client) == {"a": [3]}
    client.dead_letters.retry_many(parked)
    work(client)
    # Were they a run, the first failure would have left the second unsettled.
    assert sorted(letter.id for letter in client.dead_letters.list()) == sorted(parked)


def test_reset_replays(client, fill):
    fill(a=["x"] * 3, b=["x"])
    work(client)
    assert client.streams.reset("a", dry_run=True).events_to_replay == 3
    assert client.streams.reset(source="a", to_position=1) == StreamChange(1, ("a",), 2)
    assert work(client) == {"a": [2, 3]}


def test_nothing_widens_to_every_stream_by_accident(client, fill):
    fill(ab=["poison"], a=["poison"], b=["poison"])
    work(client)
    streams = client.streams
    assert streams.unblock([]).count == streams.reset(iter([])).count == 0
    assert streams.prioritize([], priority=1).count == streams.unsubscribe([]) == 0
    for mistake in (
        lambda: streams.unblock(None),
        lambda: streams.unblock(queue=None),
        lambda: streams.unblock(patern="^a"),
        lambda: streams.unblock([], queue="jobs"),
        lambda: streams.reset("a", to_position=None),
    ):
        with pytest.raises(TypeError):
            mistake()
    with pytest.raises(InvalidArgumentError):
        streams.reset()
    assert streams.unblock("ab").names == ("ab",)
    assert streams.unblock().names == ("a", "b")


def test_long_lists_of_streams_are_split(client):
    names = [f"s{number:04}" for number in range(1_001)]
    wanted = (Subscription(name, source="log", queue="jobs") for name in names)
    assert client.streams.subscribe_many(wanted) == 1_001
    change = client.streams.prioritize(names[::-1] + names[-1:], priority=5)
    assert (change.count, list(change.names)) == (1_001, names[:100])
    assert client.streams.unsubscribe(names) == 1_001


def test_where_a_stream_starts(client):
    assert client.append("log", "one") == 1
    assert client.append("log", [Event("two", idempotency_key="k"), b"three"]) == 3
    assert client.append("log", Event("two", idempotency_key="k")) == 2
    subscribe = client.streams.subscribe
    assert subscribe("after", source="log", queue="jobs", start_after=2)
    assert subscribe("end", source="log", queue="jobs", start_at_end=True)
    assert not subscribe("end", source="log", queue="jobs")
    assert watermarks(client) == {"after": 2, "end": 3}
    assert client.streams.trim("log", 3).trimmed_through == 2
    with pytest.raises(InvalidArgumentError):
        subscribe("both", source="log", queue="jobs", start_after=0, start_at_end=True)
    with pytest.raises(InvalidArgumentError):
        client.append("log", [])
