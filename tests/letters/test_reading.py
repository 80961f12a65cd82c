from datetime import UTC, datetime, timedelta

import pytest

from redrive.store.letters import charts
from redrive.v1 import dead_letters_pb2
from tests.support.api import BROADCAST, EFFECT, MESSAGE, invalid, refused

MIB = 1024 * 1024
NOON = datetime(2020, 1, 1, 12, tzinfo=UTC)


def test_a_list_holds_no_payloads_or_traces(api):
    [id] = api.bury(payload="é".encode(), error={"type": "T", "message": "m", "trace": "t"})
    [listed] = api.ListDeadLetters().dead_letters
    assert (listed.id, listed.payload, listed.error.message) == (id, b"", "m")
    assert not listed.error.trace and not listed.failures
    whole = api.letter(id)
    assert (whole.payload_text, whole.error.trace) == ("é", "t")


def test_a_binary_payload_has_no_text(api):
    assert not api.letter(api.bury(payload=b"\xff")[0]).HasField("payload_text")


def test_pages_cover_every_letter_once_in_either_order(api):
    ids = api.bury(25)
    for newest_first, wanted in ((False, ids), (True, ids[::-1])):
        listed = api.all_of("ListDeadLetters", page_size=5, newest_first=newest_first)
        assert [each.id for each in listed] == wanted


def test_each_filter_field_picks_its_letters_and_they_combine(api):
    old = {"failed_at": NOON - timedelta(days=1)}
    api.bury(name="charge2", headers={"tenant": "acme2", "x": '\n"tenant":"acme"'}, **old)
    [id] = api.bury(
        queue="pay",
        kind=EFFECT,
        name="charge",
        fingerprint="f",
        headers={"region": "eu", "tenant": "acme"},
        idempotency_key="k",
        error={"type": "Timeout", "message": "\0 100%_ gone"},
        failed_at=NOON,
    )
    fields = {
        "queue": "pay",
        "kind": EFFECT,
        "name": "charge",
        "fingerprint": "f",
        "headers": {"tenant": "acme"},
        "idempotency_key": "k",
        "error_contains": "out: \0 100%_",
        "failed_after": NOON,
    }
    for name, value in fields.items():
        assert api.dead_ids(**{name: value}) == [id], name
    assert api.dead_ids(**fields) == [id]
    assert api.dead_ids(**fields, failed_before=NOON + timedelta(microseconds=1)) == [id]
    assert id not in api.dead_ids(failed_before=NOON)
    assert api.dead_ids(error_contains="timeout") == api.dead_ids(error_contains="1%e") == []
    assert api.dead_ids(queue="pay", kind=MESSAGE) == []


def test_failed_within_counts_back_from_the_servers_clock(api, server):
    api.bury()
    server.advance(timedelta(hours=2))
    recent = api.bury()
    assert api.dead_ids(failed_within=timedelta(hours=1)) == recent


def test_a_kind_is_a_scope(api):
    [id] = api.bury(kind=EFFECT)
    assert api.GetDeadLetter(id=id, kind=EFFECT).dead_letter.id == id
    with refused("NOT_FOUND"):
        api.GetDeadLetter(id=id, kind=BROADCAST)


def test_an_id_must_match_whole(api):
    [id] = api.bury()
    for near_miss in (id[:-12] + "0" * 12, "nonsense", "s1-1", "f" * 40):
        with refused("NOT_FOUND"):
            api.letter(near_miss)


def test_every_response_fits_a_stock_client(api):
    error = {"type": "T" * 255, "message": "m" * 5000, "trace": "t" * 20000}
    letters = [{"error": error, "name": "n" * 255, "fingerprint": f"{n:255}"} for n in range(500)]
    for _ in range(2):
        api.Report(queue="q" * 255, letters=letters)
    assert len(api.all_of("ListDeadLetters", page_size=1000)) == 1000
    assert len(api.all_of("ExportDeadLetters", page_size=1000)) == 1000
    assert len(api.all_of("GroupDeadLetters", page_size=1000)) == 500


def test_a_long_history_keeps_the_original_payload_and_the_newest_failures(api):
    error = {"trace": "t" * 16000}
    earlier = [{"error": error, "attempt": attempt} for attempt in range(1, 300)]
    earlier[0]["replaced_payload"] = b"o" * MIB
    [id] = api.bury(
        payload=b"p" * MIB, envelope=b"e" * (MIB // 4), earlier_failures=earlier, attempts=300
    )
    letter = api.letter(id)
    attempts = [failure.attempt for failure in letter.failures]
    assert letter.failure_count == 300
    assert letter.failures[0].replaced_payload == b"o" * MIB
    assert attempts[1:] == list(range(302 - len(attempts), 301)) and len(attempts) > 10


BAD_FILTERS = [
    *((name, {name: ""}) for name in ("queue", "name", "fingerprint", "error_contains")),
    ("idempotency_key", {"idempotency_key": ""}),
    ("headers", {"headers": {"": "v"}}),
    ("kind", {"kind": 7}),
    ("failed_within", {"failed_within": timedelta(0)}),
    ("failed_within", {"failed_within": {"seconds": 315_576_000_000}}),
    ("failed_after", {"failed_after": {"seconds": 2**60}}),
    ("failed_before", {"failed_after": NOON, "failed_before": NOON}),
]


@pytest.mark.parametrize(("field", "filter"), BAD_FILTERS)
def test_a_broken_filter_is_named_before_anything_starts(api, field, filter):
    ids = api.bury()
    for method in ("ListDeadLetters", "GroupDeadLetters", "PreviewRedrive", "Discard", "Restore"):
        with invalid(f"filter.{field}"):
            getattr(api, method)(filter=filter)
    with invalid(f"filter.{field}"):
        api.start(filter=filter)
    assert (api.dead_ids(), api.ListRedrives().tasks, api.audit()) == (ids, [], [])


def test_a_filter_field_from_a_newer_client_is_refused(api):
    api.bury()
    known = dead_letters_pb2.DeadLetterFilter(queue="q").SerializeToString()
    with invalid("filter", "number 99"):
        api.start(filter=dead_letters_pb2.DeadLetterFilter.FromString(known + b"\x98\x06\x01"))


def test_large_and_small_groups_get_their_histograms(api, monkeypatch):
    monkeypatch.setattr(charts, "_LARGE_GROUP", 4)
    now = datetime.now(UTC)
    for cause, count, hours in (
        ("large", 3, 10),
        ("large", 2, 4),
        ("small", 1, 4),
        ("small", 2, 1),
    ):
        api.bury(count, fingerprint=cause, failed_at=now - timedelta(hours=hours))
    api.bury(queue="other", fingerprint="large")
    found = api.GroupDeadLetters(filter={"queue": "q"}, histogram_buckets=4).groups
    assert [list(each.histogram) for each in found] == [[3, 0, 2, 0], [0, 0, 1, 2]]
