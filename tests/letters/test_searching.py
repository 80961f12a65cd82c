import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import func, select

from redrive.store.db.schema import redrives, task_letters
from redrive.store.letters import search
from redrive.store.letters.json_fields import has_fields, sure_to_appear
from tests.support.api import COMPLETED, PENDING, invalid
from tests.support.waiting import eventually

HIS = {"payload_fields": {"customer.id": "42"}}
MATCHING = [
    b'{"customer":{"id":42}}',
    b'\xef\xbb\xbf { "customer" : {\n"id" : "42" } }',
    rb'{"cust\u006fmer": {"id": "\u0034\u0032"}}',
    rb'{"customer": {"id": 42.0}, "note": "\u0000\ud800"}',
    b'{"customer.id": 42}',
    b'{"customer": [{"id": 7}, {"id": 42}]}',
]
OTHERS = [
    b'{"customer": {"id": 421}}',
    b'{"customer": {"id": "42.0"}}',
    b'{"customer": {"id": {"was": 42}}, "id": 42}',
    b'{"customer": {"id": 42}',
    b"\xff customer.id=42",
    b"[" * 100_000 + b"42",
    b"42",
    b"",
]


def bury_each(api, payloads, queue="q"):
    letters = [{"payload": payload} for payload in payloads]
    return [each.id for each in api.Report(queue=queue, letters=letters).results]


def test_a_field_matches_however_it_is_written_and_nothing_else_does(api):
    his = bury_each(api, MATCHING + OTHERS)[: len(MATCHING)]
    assert api.dead_ids(**HIS) == his
    assert [each.id for each in api.all_of("ExportDeadLetters", filter=HIS)] == his
    assert (
        api.GroupDeadLetters(filter=HIS).count == api.PreviewRedrive(filter=HIS).count == len(his)
    )
    assert api.Discard(filter=HIS).count == api.Restore(filter=HIS).count == len(his)
    api.Retry(ids=api.dead_ids())
    assert [each.id for each in api.all_of("ListDeadLetters", filter=HIS, state=PENDING)] == his


@given(
    st.one_of(st.text(min_size=1), st.integers(), st.floats(), st.booleans(), st.none()),
    st.booleans(),
)
def test_sql_rules_out_no_payload_that_matches(value, ascii):
    payload = json.dumps({"a": [value]}, ensure_ascii=ascii)
    wanted = value if isinstance(value, str) else json.dumps(value)
    assert has_fields(payload.encode(), {"a": wanted, "a.0": wanted})
    assert sure_to_appear(wanted) in payload or "\\" in payload
    assert not has_fields(payload.encode(), {"a.1": wanted})


def test_long_numbers_are_not_rounded():
    assert not has_fields(b'{"id": 9007199254740993}', {"id": "9007199254740992"})
    assert not has_fields(b'{"id": 100}', {"id": "1"})


def test_text_is_found_however_json_escapes_it(api):
    text = 'José/"x"&😀'
    in_json = [json.dumps(text).encode(), r'"Jos\u00E9\/\u0022x\"\u0026😀"'.encode()]
    found = bury_each(api, [b"\0\xff" + text.encode(), *in_json, rb"Jos\\u00e9 \ud800 \x"])
    assert api.dead_ids(payload_contains=text) == found[:3]


def test_searches_hold_up_no_other_read_or_change(api, server, monkeypatch):
    [id], over = bury_each(api, MATCHING[:1]), threading.Event()
    monkeypatch.setattr(search, "has_fields", lambda *_: over.wait(60))
    calls = [
        partial(api.GroupDeadLetters, filter=HIS),
        partial(api.Erase, filter=HIS, dry_run=True),
    ]
    with ThreadPoolExecutor(10) as pool:
        searches = [pool.submit(call) for call in calls * 5]
        try:
            eventually(lambda: server.server.parts.executors.searches.calls.used == 10)
            assert api.GroupDeadLetters().count == 1 and api.Retry(ids=[id]).results[0].retried
            assert not any(each.done() for each in searches)
        finally:
            over.set()


def test_ids_choose_letters_for_the_guard(api):
    ids = api.bury(5)
    near_miss = ids[0].partition("-")[0] + "-000000000000"
    task = api.start(filter={"ids": [ids[3], ids[1], near_miss, "unknown"]})
    assert api.task_when(task, moved=2).remaining == 0
    assert [each.id for each in api.claim()] == [ids[1], ids[3]]


@pytest.mark.parametrize("newest_first", [False, True])
def test_a_long_search_comes_back_in_pages(api, monkeypatch, newest_first):
    monkeypatch.setattr(search, "_STRETCH", 3)
    monkeypatch.setattr(search, "_SECONDS_FOR_A_PAGE", 0)
    ids = bury_each(api, [*[b"no"] * 7, *MATCHING, *[b"no"] * 5])[7:13]
    first = api.ListDeadLetters(filter=HIS, newest_first=newest_first)
    assert first.dead_letters == [] and first.next_page_token
    found = api.all_of("ListDeadLetters", filter=HIS, newest_first=newest_first, page_size=2)
    assert [each.id for each in found] == ids[:: -1 if newest_first else 1]


@pytest.mark.parametrize("unguarded", [False, True])
def test_a_task_searches_once_and_takes_what_was_shown(api, server, monkeypatch, unguarded):
    ids = bury_each(api, [MATCHING[0], OTHERS[0]] * 30)
    token = api.PreviewRedrive(filter=HIS).preview_token
    api.Edit(edits=[{"id": ids[1], "payload": MATCHING[0]}])
    task = api.start(preview_token=token, unguarded=unguarded)
    assert api.start(preview_token=token, unguarded=unguarded) == task or unguarded
    monkeypatch.setattr(search, "has_fields", None)
    handled = []

    def work():
        deliveries = api.claim(wait=timedelta(seconds=0.1))
        handled.extend(each.id for each in deliveries)
        return api.finish(deliveries) or api.task(task).recovered == 30

    eventually(work)
    assert handled == ids[::2] and api.task_when(task, state=COMPLETED).filter_hidden
    listed = select(func.count()).select_from(task_letters)
    eventually(lambda: not server.database.run(lambda tx: tx.execute(listed).scalar(), write=False))


def test_a_cancelled_task_still_counts_what_it_left(api):
    bury_each(api, [MATCHING[0], OTHERS[0]] * 30)
    task = api.task_when(api.start(filter=HIS), moved=20).id
    assert api.Cancel(id=task).task.remaining == 10


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("payload_contains", ""),
        ("payload_fields", {"a": ""}),
        ("payload_fields", {"a..b": "1"}),
        ("ids", ["x"] * 10_001),
    ],
)
def test_bad_searches_are_refused(api, field, value):
    with invalid(f"filter.{field}"):
        api.dead_ids(**{field: value})


def test_an_ended_task_keeps_no_digest_to_guess_its_search_from(api, server):
    api.bury()
    tasks = [api.start(filter={"error_contains": text}, request_id=text) for text in "yz"]
    for task in tasks:
        api.task_when(task, state=COMPLETED)
    digests = select(redrives.c.selection_digest).distinct()
    assert len(server.database.run(lambda tx: tx.execute(digests).all(), write=False)) == 1
    assert api.start(filter={"error_contains": "y"}, request_id="y") == tasks[0]
