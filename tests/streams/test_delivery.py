from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from sqlalchemy import update

from redrive.store.db.schema import streams
from redrive.store.work.claims import FAIR_TURN
from redrive.v1.queues_pb2 import STREAM_FAILURE_PARK, STREAM_FAILURE_RETRY_FOREVER
from tests.support.api import COMPLETED, MESSAGE, Api, invalid, refused

MINUTE = timedelta(minutes=1)
HOUR = timedelta(hours=1)
AT_ONCE = {"retry_after": timedelta(0)}


def places(deliveries):
    return [(each.stream, each.position, each.attempt) for each in deliveries]


def test_a_poison_event_blocks_its_own_stream_alone(api):
    api.subscribe("a", events=3)
    first, poison, third = api.claim()
    api.finish([first])
    api.fail([poison], "bad event", non_retryable=True)
    assert api.finish([third]) == [third.receipt]
    api.append(source="a")
    api.subscribe("b", events=1)
    assert places(api.claim()) == [("b", 1, 1)]
    [blocked] = api.ListBlocked().streams
    assert (blocked.name, blocked.blocked_position, blocked.watermark) == ("a", 2, 1)
    assert (blocked.error.message, blocked.waiting, blocked.attempt) == ("bad event", 3, 1)
    assert blocked.HasField("blocked_at") and not blocked.HasField("next_attempt_at")

    api.Unblock(names=["a"])
    again = api.claim()
    assert places(again) == [("a", 2, 1), ("a", 3, 1), ("a", 4, 1)]
    assert again[0].id == poison.id


def test_a_stream_has_one_holder_and_settles_only_in_order(api):
    api.subscribe(events=4)
    first, second = api.claim(2)
    assert api.claim() == []
    assert api.finish([second, first]) == [second.receipt]
    assert api.claim() == []
    assert api.finish([second]) == []
    assert places(api.claim()) == [("s", 3, 1), ("s", 4, 1)]


def test_attempts_belong_to_the_event(api):
    api.UpdateQueue(name="q", max_attempts=2)
    api.subscribe(events=2)
    api.fail(api.claim()[:1], **AT_ONCE)
    first, second = api.claim()
    assert places([first, second]) == [("s", 1, 2), ("s", 2, 1)]
    api.finish([first])
    api.fail([second], **AT_ONCE)
    assert not api.stream().blocked
    api.fail(api.claim(), **AT_ONCE)
    assert (api.stream().blocked_position, api.stream().attempt) == (2, 2)


def test_a_backing_off_stream_waits_even_when_events_arrive(api, server):
    api.subscribe(events=1)
    api.fail(api.claim(), retry_after=HOUR)
    api.append()
    assert api.claim() == [] and api.stream().HasField("next_attempt_at")
    server.advance(HOUR)
    assert places(api.claim()) == [("s", 1, 2), ("s", 2, 1)]


def test_a_release_voids_the_rest_and_gives_the_attempt_back(api):
    api.subscribe(events=2)
    held = api.claim()
    assert api.settle(held, release={}) == [held[1].receipt]
    assert places(api.claim()) == [("s", 1, 1), ("s", 2, 1)]


def test_extending_any_receipt_holds_the_whole_run(api, server):
    api.subscribe(events=2)
    held = api.claim(lease=MINUTE)
    assert api.Extend(receipts=[held[1].receipt], lease=HOUR).rejected == []
    server.advance(2 * MINUTE)
    assert api.finish(held) == []


def test_a_handler_that_always_outlasts_its_lease_blocks_the_stream(api, server):
    api.UpdateQueue(name="q", max_attempts=2)
    api.subscribe(events=2)
    claims = []
    while held := api.claim(lease=MINUTE):
        claims.append(places(held))
        server.advance(HOUR)
        assert len(api.finish(held)) == len(held)
    assert claims == [[("s", 1, 1), ("s", 2, 1)], [("s", 1, 1)], [("s", 1, 2)]]
    assert api.stream().blocked and api.stream().error.type == "LeaseExpired"


def test_a_parked_event_keeps_its_id_and_stays_out_of_a_redrive_unless_asked_for(api):
    api.UpdateQueue(name="q", stream_failure=STREAM_FAILURE_PARK)
    api.subscribe(events=2)
    poison = api.claim()[0]
    api.fail([poison], non_retryable=True)
    assert places(api.claim()) == [("s", 2, 1)]
    letter = api.letter(poison.id)
    assert (letter.kind, letter.stream, letter.position, letter.payload) == (MESSAGE, "s", 1, b"e")

    preview = api.PreviewRedrive(filter={"queue": "q"})
    assert (preview.count, preview.parked_left_out) == (0, 1)
    task = api.task_when(api.start(), state=COMPLETED)
    assert (task.moved, task.parked_left_out) == (0, 1) and "Parked events left out" in task.detail
    api.task_when(api.start(include_parked=True), moved=1)
    assert [(each.id, each.parked) for each in api.claim()] == [(poison.id, True)]


def test_retry_forever_outranks_non_retryable_and_never_overflows(api, server):
    api.UpdateQueue(name="q", max_attempts=1, stream_failure=STREAM_FAILURE_RETRY_FOREVER)
    api.subscribe(events=1)
    for used, shown in ((40_000, 40_001), (2**31, 2**31 - 1)):
        worn = update(streams).values(attempt=used)
        server.database.run(lambda tx, worn=worn: tx.execute(worn).rowcount, write=True)
        held = api.claim()
        api.fail(held, non_retryable=True)
        assert (held[0].attempt, api.stream().attempt, api.stream().blocked) == (
            shown,
            shown,
            False,
        )
        server.advance(MINUTE)


def test_ten_writers_and_a_reader_lose_nothing_and_keep_the_order(api):
    api.subscribe()

    def write(writer):
        for number in range(20):
            api.Append(source="s", events=[{"name": str(writer), "payload": bytes([number])}])

    positions, by_writer = [], defaultdict(list)
    with ThreadPoolExecutor(10) as pool:
        writing = pool.map(write, range(10))
        while len(positions) < 200:
            held = api.claim(7, wait=timedelta(seconds=30))
            assert held and api.finish(held) == []
            for each in held:
                positions.append(each.position)
                by_writer[each.name].append(each.payload[0])
        list(writing)
    assert positions == list(range(1, 201))
    assert list(by_writer.values()) == [list(range(20))] * 10


def test_sources_with_a_shared_prefix_stay_apart_and_one_source_feeds_many(api):
    api.subscribe("one", "s1")
    api.subscribe("twelve", "s12")
    api.subscribe("copy", "s1", queue="other")
    api.append(source="s1")
    [mine], [theirs] = api.claim(), api.claim(queue="other")
    assert (mine.stream, theirs.stream) == ("one", "copy") and mine.id != theirs.id


def test_a_claim_spreads_over_streams_and_fits_a_stock_client(api):
    for name, events in (("long", 50), ("short", 1), ("other", 50)):
        api.subscribe(name, events=events)
    taken = [each.stream for each in api.claim(11)]
    assert taken == ["long"] * 5 + ["short"] + ["other"] * 5
    api.subscribe("big", queue="big")
    api.Append(source="big", events=[{"payload": b"x" * 2**20}] * 5)
    assert [each.position for each in api.claim(queue="big")] == [1, 2, 3]


def test_priority_goes_first_without_starving_the_rest(api):
    api.subscribe("low", events=50)
    api.subscribe("high", events=50)
    assert api.Prioritize(names=["high"], priority=5).count == 1
    served = []
    for _ in range(FAIR_TURN):
        held = api.claim(1)
        api.finish(held)
        served.append(held[0].stream)
    assert served == ["high"] * (FAIR_TURN - 1) + ["low"]


def test_items_and_streams_of_one_queue_take_turns(api):
    api.enqueue(10)
    api.subscribe(events=10)
    served = []
    for _ in range(4):
        served += api.claim(1)
        api.finish(served[-1:])
    assert [each.stream for each in served] == ["", "s", "", "s"]


def test_a_repeated_event_key_returns_its_first_position(api):
    def append(*keys, source="s"):
        events = [{"idempotency_key": key} for key in keys]
        return api.Append(source=source, events=events).last_position

    assert [append("a", "b", "a"), append("a"), append("b", "c"), append("", "")] == [2, 1, 3, 5]
    assert append("c", source="other") == 1


def test_a_subscription_starts_where_it_is_told_and_repeats_harmlessly(api):
    api.append(5)
    wanted = [
        {"name": name, "source": "s", "queue": "q", **start}
        for name, start in (("a", {}), ("b", {"start_after": 3}), ("c", {"start_at_end": True}))
    ]
    assert api.Subscribe(streams=wanted * 2).count == 3
    assert api.Subscribe(streams=wanted).count == 0
    assert [each.watermark for each in api.ListStreams().streams] == [0, 3, 5]
    with refused("ALREADY_EXISTS"):
        api.Subscribe(streams=[{**wanted[0], "name": "new"}, {**wanted[0], "source": "other"}])
    with invalid("streams[0].start_after"):
        api.subscribe("d", "s", start_after=6)
    held = api.claim()
    assert api.Unsubscribe(names=["a", "b", "a", "unknown"]).count == 2
    assert len(api.finish(held)) == len(held) == 7
    assert [each.name for each in api.ListStreams().streams] == ["c"]


def test_neither_a_redrive_nor_an_idle_worker_takes_away_a_streams_fair_turn(api, server):
    api.bury(50)
    api.task_when(api.start(unguarded=True), moved=50)
    api.subscribe("low", events=50)
    api.subscribe("high", events=50, priority=5)
    served = []
    with Api(server.address, server.create_token("idle", "worker", kinds=["effect"])) as idle:
        for _ in range(FAIR_TURN):
            served += api.claim(1)
            api.finish(served[-1:])
            assert idle.claim() == []
    assert {each.stream for each in served} == {"high", "low", ""}


def test_a_parked_event_is_found_by_its_key(api):
    api.subscribe()
    api.Append(source="s", events=[{"idempotency_key": "k"}])
    api.fail(api.claim(), non_retryable=True)
    id = api.Skip(name="s", position=1).dead_letter_id
    assert (api.dead_ids(idempotency_key="k"), api.dead_ids(idempotency_key="x")) == ([id], [])
