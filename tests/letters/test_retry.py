import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from tests.support.api import (
    BROADCAST,
    DEAD,
    DISCARDED,
    DONE,
    EFFECT,
    PENDING,
    PROCESSING,
    invalid,
    refused,
)

AT_ONCE = {"retry_after": timedelta(0)}


def retry(api, *ids, **fields):
    return [(each.retried, each.state) for each in api.Retry(ids=ids, **fields).results]


def test_a_retried_letter_starts_afresh_under_its_id_and_keeps_its_history(api):
    api.UpdateQueue(name="q", max_attempts=3)
    [id] = api.enqueue()
    for _ in range(3):
        api.fail(api.claim(), **AT_ONCE)
    assert retry(api, *api.dead_ids()) == [(True, PENDING)]
    [delivery] = api.claim()
    assert (delivery.id, delivery.attempt) == (id, 1)
    api.fail([delivery], **AT_ONCE)
    api.finish(api.claim())
    letter = api.letter(id)
    assert letter.state == DONE
    assert [failure.attempt for failure in letter.failures] == [1, 2, 3, 1]


def test_a_second_press_does_nothing_and_no_worker_loses_what_it_holds(api):
    id, discarded = api.bury(2)
    api.Discard(ids=[discarded])
    assert retry(api, id, id) == [(True, PENDING), (False, PENDING)]
    held = api.claim()
    assert retry(api, id, discarded) == [(False, PROCESSING), (False, DISCARDED)]
    assert api.finish(held) == []
    assert retry(api, id) == [(False, DONE)]


def test_every_press_is_audited_with_a_row_for_each_id(api):
    first, second = api.bury(2, kind=EFFECT)
    retry(api, first, second, reason="deployed the fix")
    retry(api, first)
    rows = api.audit()
    assert {(row.action, row.identity, row.kind, row.queue) for row in rows} == {
        ("dead_letter.retry", "admin", EFFECT, "q")
    }
    assert [(row.subject, row.reason, json.loads(row.detail)["retried"]) for row in rows] == [
        (first, "deployed the fix", True),
        (second, "deployed the fix", True),
        (first, "", False),
    ]


def test_an_unknown_id_or_another_kind_is_not_found_and_nothing_is_retried(api):
    [id] = api.bury(kind=EFFECT)
    with refused("NOT_FOUND", saying="nonsense"):
        retry(api, id, "nonsense")
    with refused("NOT_FOUND"):
        retry(api, id, kind=BROADCAST)
    assert retry(api) == []
    assert (api.letter(id).state, api.audit()) == (DEAD, [])


def test_of_two_corrections_at_once_one_is_delivered_and_the_other_caller_is_told(api):
    for _ in range(5):
        [id] = api.bury(payload=b"original")
        with ThreadPoolExecutor(2) as pool:
            presses = {fix: pool.submit(retry, api, id, payload=fix) for fix in (b"one", b"two")}
        [winner] = [fix for fix, press in presses.items() if press.result() == [(True, PENDING)]]
        assert [each.payload for each in api.claim()] == [winner]
        assert [each.replaced_payload for each in api.letter(id).failures] == [b"original"]


def test_every_replaced_payload_stays_in_the_history(api):
    [id] = api.bury(payload=b"first")
    retry(api, id, payload=b"")
    api.fail(api.claim(), non_retryable=True)
    retry(api, id, payload=b"third")
    letter = api.letter(id)
    assert [each.replaced_payload for each in letter.failures] == [b"first", b""]
    assert letter.failures[1].HasField("replaced_payload") and letter.payload == b"third"


def test_a_replacement_needs_exactly_one_id(api):
    with invalid("payload"):
        retry(api, *api.bury(2), payload=b"fix")
