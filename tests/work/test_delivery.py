from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from redrive.store.work.claims import FAIR_TURN
from tests.support.api import DEAD, DONE, EFFECT, MESSAGE, PENDING, PROCESSING, invalid
from tests.support.waiting import eventually

MINUTE = timedelta(minutes=1)
HOUR = timedelta(hours=1)
MIB = 1024 * 1024


def test_an_item_arrives_as_it_was_sent(api):
    headers = {"trace": "a\0b", "é": '"\n'}
    [id] = api.enqueue(payload=b"\xff\0", kind=EFFECT, name="charge", headers=headers)
    [delivery] = api.claim()
    assert (delivery.id, delivery.payload, delivery.kind) == (id, b"\xff\0", EFFECT)
    assert (delivery.name, dict(delivery.headers), delivery.attempt) == ("charge", headers, 1)
    assert api.letter(id).state == PROCESSING
    assert api.finish([delivery]) == []
    assert api.letter(id).state == DONE
    assert api.claim() == []


def test_items_come_oldest_first_and_one_at_a_time_by_default(api):
    ids = api.enqueue(5)
    [first] = api.Claim(queue="q").deliveries
    assert first.kind == MESSAGE
    assert [first.id, *(each.id for each in api.claim())] == ids


def test_a_delay_holds_an_item_back(api, server):
    api.enqueue(delay=HOUR)
    assert api.claim() == []
    server.advance(HOUR)
    assert len(api.claim()) == 1


def test_release_gives_the_attempt_back(api):
    api.enqueue()
    api.settle(api.claim(), release={})
    assert [each.attempt for each in api.claim()] == [1]


def test_backoff_is_stored_and_outlives_a_restart(api, server):
    api.UpdateQueue(name="q", backoff={"initial": HOUR, "max": HOUR})
    api.enqueue()
    api.fail(api.claim())
    server.stop()
    server.start()
    eventually(api.is_up)
    server.advance(29 * MINUTE)
    assert api.claim() == []
    server.advance(31 * MINUTE)
    assert [each.attempt for each in api.claim()] == [2]


def test_retry_after_replaces_the_backoff(api, server):
    api.enqueue()
    api.fail(api.claim(), retry_after=HOUR)
    server.advance(59 * MINUTE)
    assert api.claim() == []
    server.advance(MINUTE)
    assert len(api.claim()) == 1


def test_an_item_dies_when_attempts_run_out(api):
    api.UpdateQueue(name="q", max_attempts=3)
    [id] = api.enqueue()
    for state in (PENDING, PENDING, DEAD):
        api.fail(api.claim(), retry_after=timedelta(0))
        assert api.letter(id).state == state
    assert [failure.attempt for failure in api.letter(id).failures] == [1, 2, 3]


def test_a_non_retryable_error_kills_at_once(api):
    ids = api.enqueue()
    api.fail(api.claim(), non_retryable=True)
    assert api.dead_ids() == ids


def test_a_stale_receipt_changes_nothing(api, server):
    [id] = api.enqueue()
    [stale] = api.claim(lease=MINUTE)
    server.advance(2 * MINUTE)
    [fresh] = api.claim()
    assert api.finish([stale]) == api.fail([stale]) == [stale.receipt]
    assert api.Extend(receipts=[stale.receipt, "junk", ""]).rejected == [stale.receipt, "junk", ""]
    assert api.letter(id).state == PROCESSING
    assert api.finish([fresh, fresh]) == [fresh.receipt]
    assert api.letter(id).state == DONE


def test_extend_renews_only_the_leases_named(api, server):
    api.enqueue(2)
    kept, dropped = api.claim(lease=MINUTE)
    assert api.Extend(receipts=[kept.receipt], lease=HOUR).rejected == []
    server.advance(2 * MINUTE)
    assert api.finish([kept, dropped]) == [dropped.receipt]


@pytest.mark.parametrize("how", ["expiry", "failed batch"])
def test_work_that_failed_together_loses_no_attempt_and_comes_back_alone(api, server, how):
    ids = api.enqueue(3)
    together = api.claim(lease=MINUTE)
    if how == "expiry":
        server.advance(2 * MINUTE)
    else:
        api.settle(together, release={"isolate": True})
    later = api.enqueue(2)
    claims = [[(each.id, each.attempt) for each in api.claim()] for _ in range(4)]
    assert claims == [*([(id, 1)] for id in ids), [(id, 1) for id in later]]
    assert api.letter(ids[0]).failure_count == 0


def test_only_a_lone_expiry_uses_an_attempt_and_the_last_one_kills(api, server):
    api.UpdateQueue(name="q", max_attempts=2)
    [id] = api.enqueue()
    for attempt in (1, 2):
        assert [each.attempt for each in api.claim(lease=MINUTE)] == [attempt]
        server.advance(HOUR)
    letter = api.letter(id)
    assert (letter.state, letter.error.type, letter.failure_count) == (DEAD, "LeaseExpired", 2)


def test_a_lease_ends_with_no_caller_to_notice(api):
    api.UpdateQueue(name="q", max_attempts=1)
    ids = api.enqueue()
    api.claim(lease=timedelta(milliseconds=10))
    assert eventually(api.dead_ids) == ids


def test_a_repeated_key_returns_the_first_id_in_its_own_queue(api):
    first, same = api.enqueue(2, idempotency_key="k\0")
    assert first == same == api.enqueue(idempotency_key="k\0")[0]
    assert api.enqueue(queue="other", idempotency_key="k\0") != [first]
    assert len(set(api.enqueue(2, idempotency_key=""))) == 2
    assert len(api.claim()) == 3


def test_racing_producers_with_the_same_keys_add_each_item_once(api):
    items = [{"idempotency_key": str(key)} for key in range(100)]
    with ThreadPoolExecutor(4) as pool:
        orders = [items, items[::-1]] * 2
        answers = list(pool.map(lambda order: api.Enqueue(queue="q", items=order).ids, orders))
    assert list(answers[0]) == list(answers[1])[::-1] == list(answers[2])
    assert api.counts().pending == 100


def test_racing_workers_never_share_an_item(api):
    ids = api.enqueue(600)

    def take_all(_):
        taken = []
        while batch := api.claim(7, lease=HOUR):
            taken += [each.id for each in batch]
        return taken

    with ThreadPoolExecutor(4) as pool:
        taken = [id for share in pool.map(take_all, range(4)) for id in share]
    assert sorted(taken) == sorted(ids)


def test_a_waiting_claim_gets_work_that_arrives_later(api):
    with ThreadPoolExecutor(5) as pool:
        waiting = [pool.submit(api.claim, 1, wait=MINUTE) for _ in range(5)]
        eventually(lambda: api.ListQueues().queues)
        ids = api.enqueue(5)
        assert sorted(each.result()[0].id for each in waiting) == sorted(ids)


def test_a_waiting_claim_ends_empty_when_nothing_comes(api):
    assert api.claim(wait=timedelta(milliseconds=50)) == []


def test_a_paused_queue_takes_work_and_delivers_none(api):
    api.UpdateQueue(name="q", paused=True)
    api.enqueue()
    assert api.claim() == []
    api.UpdateQueue(name="q", paused=False)
    assert len(api.claim()) == 1


def test_a_claim_fits_a_stock_client(api):
    ids = api.enqueue(7, payload=b"x" * MIB)
    claims = [[each.id for each in api.claim()] for _ in range(3)]
    assert claims == [ids[:3], ids[3:6], ids[6:]]


def test_the_failure_path_takes_any_text(api):
    [id] = api.enqueue()
    error = {"type": "T" * 999, "message": "a\0b" + "é" * MIB, "trace": "top" + "x" * MIB + "end"}
    failure = {"error": error, "non_retryable": True, "retry_after": {"seconds": -(2**62)}}
    assert api.settle(api.claim(), failure=failure) == []
    kept = api.letter(id).error
    assert kept.message.startswith("a\0bé") and "[... cut ...]" in kept.message
    assert kept.trace.startswith("top") and kept.trace.endswith("end")
    assert len(kept.type) <= 255 and len(kept.message.encode()) <= 4096


def test_live_work_goes_before_redriven_letters_which_still_get_a_turn(api):
    redriven = api.bury(50)
    api.task_when(api.start(unguarded=True), moved=50)
    live = api.enqueue(20)
    served = [api.claim(1)[0].id for _ in range(FAIR_TURN + 1)]
    assert served == [*live[: FAIR_TURN - 2], redriven[0], *live[FAIR_TURN - 2 : FAIR_TURN]]


@pytest.mark.parametrize(
    ("field", "item"),
    [
        ("items[1].payload", {"payload": b"x" * (MIB + 1)}),
        ("items[1].name", {"name": "é" * 128}),
        ("items[1].idempotency_key", {"idempotency_key": "k" * 256}),
        ("items[1].kind", {"kind": 9}),
        ("items[1].headers", {"headers": {str(n): "v" for n in range(101)}}),
        ("items[1].headers", {"headers": {"k": "v" * 65536}}),
        ("items[1].delay", {"delay": timedelta(seconds=-1)}),
        ("items[1].delay", {"delay": {"seconds": 315_576_000_000}}),
        ("items[1].delay", {"delay": {"seconds": 1, "nanos": -1}}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_item_is_named_and_nothing_is_stored(api, field, item):
    with invalid(field):
        api.Enqueue(queue="q", items=[{}, item])
    assert api.ListQueues().queues == []


@pytest.mark.parametrize(
    ("method", "field", "fields"),
    [
        ("Enqueue", "queue", {"items": [{}]}),
        ("Enqueue", "queue", {"queue": "a\0"}),
        ("Enqueue", "items", {"queue": "q", "items": [{}] * 1001}),
        ("Claim", "max_deliveries", {"queue": "q", "max_deliveries": 0}),
        ("Claim", "lease", {"queue": "q", "lease": timedelta(0)}),
        ("Claim", "wait", {"queue": "q", "wait": HOUR}),
        ("Settle", "settlements[0]", {"settlements": [{"receipt": "1.1"}]}),
        ("UpdateQueue", "max_attempts", {"name": "q", "max_attempts": 0}),
        ("UpdateQueue", "backoff.initial", {"name": "q", "backoff": {"initial": HOUR}}),
        ("UpdateQueue", "stream_failure", {"name": "q", "stream_failure": 0}),
        ("ListQueues", "page_token", {"page_token": "nonsense"}),
        ("ListQueues", "page_size", {"page_size": -1}),
    ],
)
def test_a_bad_request_names_its_field(api, method, field, fields):
    with invalid(field):
        getattr(api, method)(**fields)
    assert api.ListQueues().queues == []


def test_bytes_that_are_no_request_are_invalid(api):
    with invalid("request"):
        api.send("Enqueue", b"\x0a\x01\xff")


def test_isolated_work_is_not_starved_by_light_live_traffic(api):
    suspects = api.bury(2)
    api.task_when(api.start(unguarded=True), moved=2)
    api.subscribe(events=1)
    api.settle(api.claim(), release={"isolate": True})
    served = []
    for _ in range(3 * FAIR_TURN):
        api.enqueue()
        held = api.claim(10)
        api.finish(held)
        served += [each.stream or each.id for each in held]
    assert {*suspects, "s"} <= set(served)


def test_an_old_receipt_is_rejected_beside_others_of_the_items_new_lease(api):
    api.enqueue(2)
    old = api.claim()
    api.settle(old, release={})
    new = api.claim()
    assert api.finish([old[0], new[1]]) == [old[0].receipt]
    assert api.finish([new[0], new[0]]) == [new[0].receipt]
    assert api.counts().done == 2
