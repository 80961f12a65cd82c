from datetime import UTC, datetime, timedelta

import pytest

from redrive.client import InvalidArgumentError, NotFoundError
from redrive.v1 import common_pb2


def ids(letters):
    return [letter.id for letter in letters]


def test_lists_hide_paging(client, bury):
    dead = bury(5)
    assert ids(client.dead_letters.list(page_size=2)) == dead
    assert ids(client.dead_letters.list(page_size=2, newest_first=True)) == dead[::-1]
    exported = client.dead_letters.export(page_size=2)
    assert [letter.payload for letter in exported] == [b"0", b"1", b"2", b"3", b"4"]


def test_filter_fields_reach_the_server(client, bury):
    long_ago = datetime(2020, 1, 1, tzinfo=UTC)
    old = bury(failed_at=long_ago, error="refused")
    new = bury(queue="mail", name="welcome", headers={"tenant": "7"}, idempotency_key="k")
    for filter, expected in [
        ({"queue": "mail"}, new),
        ({"name": "welcome"}, new),
        ({"headers": {"tenant": "7"}}, new),
        ({"idempotency_key": "k"}, new),
        ({"error_contains": "refused"}, old),
        ({"failed_within": timedelta(hours=1)}, new),
        ({"failed_after": long_ago + timedelta(days=1)}, new),
        ({"failed_before": long_ago + timedelta(days=1)}, old),
    ]:
        assert ids(client.dead_letters.list(**filter)) == expected, filter


def test_each_kind_is_its_own_scope(client, bury):
    [message], [effect], [broadcast] = bury(), bury(kind="effect"), bury(kind="broadcast")
    letters = client.dead_letters
    assert ids(letters.messages.list()) == [message]
    assert ids(letters.effects.list()) == ids(letters.list(kind="effect")) == [effect]
    assert ids(letters.broadcasts.list()) == [broadcast]
    for reach in (letters.effects.get, letters.effects.retry):
        with pytest.raises(NotFoundError):
            reach(message)
    assert letters.effects.discard([message]) == 0
    assert letters.effects.redrive(unguarded=True).wait().moved == 1
    assert ids(letters.list()) == [message, broadcast]


@pytest.mark.parametrize(
    ("filter", "error"),
    [
        ({"quue": "jobs"}, TypeError),
        ({"queue": None}, TypeError),
        ({"failed_within": "6h"}, TypeError),
        ({"failed_after": "2020-01-01"}, TypeError),
        ({"queue": ""}, InvalidArgumentError),
        ({"headers": {}}, InvalidArgumentError),
        ({"kind": "message"}, InvalidArgumentError),
        ({"failed_within": 0}, InvalidArgumentError),
        ({"failed_within": float("inf")}, InvalidArgumentError),
        ({"failed_after": datetime(2020, 1, 1)}, InvalidArgumentError),  # noqa: DTZ001
    ],
)
def test_a_broken_filter_changes_nothing(client, bury, filter, error):
    dead = bury(kind="effect")
    for change in (client.dead_letters.effects.redrive, client.dead_letters.effects.discard):
        with pytest.raises(error):
            change(**filter)
    assert ids(client.dead_letters.list()) == dead
    assert list(client.redrives.list()) == []


def test_a_misspelt_filter_fails_before_iteration(client):
    with pytest.raises(TypeError, match="quue"):
        client.dead_letters.list(quue="jobs")


def test_changing_everything_must_be_asked_for(client, bury):
    bury(2)
    for change in (client.dead_letters.redrive, client.dead_letters.discard):
        with pytest.raises(InvalidArgumentError):
            change()
    assert client.dead_letters.messages.discard([]) == 0
    with pytest.raises(TypeError):
        client.dead_letters.messages.discard(None)
    with pytest.raises(TypeError):
        client.dead_letters.discard([], queue="jobs")
    assert client.dead_letters.discard(all=True) == 2


def test_retry_is_audited_and_a_second_press_does_nothing(client, bury):
    [id] = bury()
    assert client.dead_letters.retry(id, reason="fixed").retried
    again = client.dead_letters.retry(id)
    assert (again.retried, again.state) == (False, common_pb2.ITEM_STATE_PENDING)
    presses = client.audit.list(action="dead_letter.retry", subject=id, page_size=1)
    assert [press.reason for press in presses] == ["", "fixed"]


@pytest.mark.parametrize("payload", [b"corrected", b""])
def test_retry_with_a_payload(client, bury, payload):
    [id] = bury()
    client.dead_letters.retry(id, payload=payload)
    assert client.claim("jobs")[0].payload == payload


def test_long_id_lists_are_split(client, bury):
    dead = bury(1_001)
    assert client.dead_letters.discard(dead) == client.dead_letters.restore(dead) == 1_001
    assert ids(client.dead_letters.retry_many(dead)) == dead


def test_a_bare_id_is_one_id(client, bury):
    id = bury(12)[-1]
    assert client.dead_letters.discard(id) == 1
    assert ids(client.dead_letters.list(discarded=True)) == [id]
    assert client.dead_letters.restore(queue="jobs") == 1


def test_groups_come_largest_first(client, bury):
    bury(1, error=KeyError("k"))
    timeouts = bury(3, error=TimeoutError("slow"))
    largest, smallest = client.dead_letters.groups(page_size=1)
    assert (largest.sample_error.type, largest.count, smallest.count) == ("TimeoutError", 3, 1)
    assert ids(client.dead_letters.list(fingerprint=largest.fingerprint)) == timeouts
    summary = client.dead_letters.summary(top=1, histogram_buckets=4)
    assert (summary.count, [sum(group.histogram) for group in summary.groups]) == (4, [3])


def test_discarding_a_preview_spares_later_deaths(client, bury):
    bury(2)
    preview = client.dead_letters.preview(queue="jobs")
    later = bury(3)
    assert client.dead_letters.discard_previewed(preview.preview_token) == 2
    assert ids(client.dead_letters.list()) == later
