import json
import re
import shlex
from html import unescape
from urllib.parse import urlsplit

import htpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redrive.client.cli import app
from redrive.server.console import refreshing
from redrive.server.console.views.diffs import diff
from redrive.server.console.views.payloads import as_json
from redrive.server.console.visit import SCREENS
from redrive.store.redrives import outcomes
from redrive.store.retention import Retention
from tests.support import marked, notices
from tests.support.api import COMPLETED, EFFECT
from tests.support.databases import ONLY_ON_SQLITE

pytestmark = ONLY_ON_SQLITE

CHANGES = {path for path, screen in SCREENS.items() if screen.act}


def path_of(url):
    return urlsplit(url).path[1:]


def every_page(visitor, start=""):
    """Follows links: up to two for each page and set of parameters."""
    pages, waiting, seen = [], [visitor.base + start], {}
    while waiting:
        url = waiting.pop(0).partition("#")[0]
        alike = seen.setdefault((path_of(url), *sorted(re.findall(r"(\w+)=", url))[:2]), set())
        if url not in alike and len(alike) < 2:
            alike.add(url)
            pages.append(visitor.get(url))
            waiting += pages[-1].links.values()
    return pages


def test_every_link_leads_to_a_page_whose_command_parses_and_none_changes_anything(
    server, api, admin
):
    ids, _ = marked.plant(api)
    notices.make_due(server)
    api.bury(1, "bridged")
    api.task_when(api.start(filter={"queue": "bridged"}), moved=1)
    api.settle(api.claim(queue="bridged"), forwarded={"destination": "orders"})
    api.PutRule(name="letters", filter={"all": True}, every={"seconds": 86_400})
    api.PutRule(name="streams", stream_filter={"all": True}, every={"seconds": 86_400})
    rows = api.audit()
    pages = [*every_page(admin), *(admin.get(f"letter?id={id}") for id in ids[:12])]
    pages += every_page(admin, f"letter?id={ids[1]}")[:12]
    assert {page.url: page.status for page in pages if page.status != 200} == {}
    assert {*SCREENS} - {path_of(page.url) for page in pages} == set()
    assert [row for row in api.audit() if row.identity != "supervisor"] == [
        row for row in rows if row.identity != "supervisor"
    ]
    lines = {line for page in pages for line in re.findall('id="command">(.*?)</code>', page.html)}
    assert len(lines) > 30
    for line in lines:
        command, words = (
            app._parser(),
            shlex.split(unescape(line.replace('<span id="typed"></span>', "")))[1:],
        )
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("redrive", words)


def test_a_viewer_sees_no_private_text_and_no_action(api, signed_in_as):
    ids, _ = marked.plant(api)
    viewer = signed_in_as("viewer")
    pages = every_page(viewer)
    assert {page.status for page in pages} == {200}
    assert not CHANGES & {path_of(page.url) for page in pages}
    refused = [
        viewer.get(each) for each in (f"payload?id={ids[0]}", "letters?error=o", "discard?all=1")
    ]
    assert {page.status for page in refused} == {403}
    assert not [page.url for page in pages + refused if marked.MARKER in page.html]


def test_a_confined_token_is_led_to_its_own_queues(api, signed_in_as):
    for queue in ("pay-eu", "pay-us", "classified"):
        api.bury(queue=queue, kind=EFFECT)
    one = signed_in_as("operator", queues=["pay-eu"], kinds=["effect"])
    assert one.get("").url.endswith("?queue=pay-eu&kind=effect")
    two = signed_in_as("operator", "two", queues=["pay-*"])
    assert {"pay-eu", "pay-us"} <= two.get("").links.keys()
    pages = every_page(two) + every_page(one)
    assert {page.url: page.status for page in pages if page.status != 200} == {}
    assert not [page.url for page in pages if "classified" in page.html]
    assert "start" in {path_of(page.url) for page in pages}


def test_tabs_share_a_reading_only_with_equal_rights(api, admin, signed_in_as, monkeypatch):
    monkeypatch.setattr(refreshing, "_SHORTEST_REST", 3600)
    api.bury(queue="shared", error={"type": "Declined", "message": marked.MARKER})
    first, second, viewer = (
        signed_in_as("operator"),
        signed_in_as("operator", "b"),
        signed_in_as("viewer"),
    )
    updates = [
        json.loads(each.get("?queue=shared", {"redrive-refresh": "0"}).data)
        for each in (first, second, viewer)
    ]
    assert updates[0]["at"] == updates[1]["at"] != updates[2]["at"]
    assert [marked.MARKER in each["html"] for each in updates] == [True, True, False]
    assert first.get("?queue=shared", {"redrive-refresh": updates[0]["at"]}).status == 204


@pytest.mark.parametrize(
    ("address", "status", "saying"),
    [
        ("?queue=typo", 404, "'typo' was not found"),
        ("letters?queue=typo", 404, "'typo' was not found"),
        ("letters?since=2026-12-30+14:30", 400, "a time with its zone"),
        ("letters?header=tenant", 400, "tenant=acme"),
        ("letters?queue=a&queue=b", 400, "twice"),
        ("letters?page=x", 400, "token"),
        ("letter?id=%00", 400, "control"),
        ("streams?pattern=(", 400, "pattern"),
        ("audit?until=0001-01-01T00:00Z", 400, "a time with its zone"),
        ("start?all=1&limit=99999999999", 400, "whole number"),
        ("?queue=%ff", 400, "UTF-8"),
        ("nowhere", 404, "not found"),
    ],
)
def test_a_bad_address_is_explained(admin, address, status, saying):
    page = admin.get(address)
    assert (page.status, saying in page.text) == (status, True), page.text


def test_a_slash_typed_after_a_page_leads_to_it(api, admin):
    api.bury()
    assert admin.get("letters/?queue=q").url == f"{admin.base}letters?queue=q"
    assert admin.get("nowhere/").status == 404


def test_a_download_is_exact_and_inert(api, admin):
    [id] = api.bury(payload=b"<script>\r\n\0\xff")
    page = admin.get(f"payload?id={id}")
    assert (page.data, page.headers["content-type"]) == (
        b"<script>\r\n\0\xff",
        "application/octet-stream",
    )
    assert page.headers["content-security-policy"].startswith("default-src 'none';")
    assert page.headers["cache-control"] == "no-store"


def test_formatting_keeps_numbers_key_order_and_repeated_keys():
    stored = b'{"b":1.10,"a":[123456789012345678901234567890,1E400,{}],"b":"\\u00e9, {"}'
    assert as_json(stored) == (
        '{\n  "b": 1.10,\n  "a": [\n    123456789012345678901234567890,\n    1E400,\n    {}\n  ],\n'
        '  "b": "\\u00e9, {"\n}'
    )


@settings(max_examples=60)
@given(
    st.recursive(
        st.text() | st.integers(),
        lambda v: st.lists(v) | st.dictionaries(st.text(), v),
        max_leaves=8,
    )
)
def test_formatting_only_indents(value):
    assert as_json(json.dumps(value).encode()) == json.dumps(value, indent=2)


def test_a_diff_of_large_payloads_is_short_and_shows_the_change():
    for filler in (b"x" * 500_000, b"line\n" * 100_000, b"\xff" * 500_000):
        shown = str(htpy.div[diff(filler + b"7" + filler, filler + b"8" + filler)])
        assert len(shown) < 5_000
        assert re.findall("<mark>(.*?)</mark>", shown) == ["7", "8"]


def test_outcomes_that_were_deleted_are_not_shown_as_none(server, api, admin):
    api.bury()
    task = api.task_when(api.start(), moved=1).id
    api.finish(api.claim())
    api.task_when(task, state=COMPLETED)
    outcomes.delete_some(server.database, Retention(outcomes=0))
    assert "were deleted" in admin.get(f"outcomes?id={task}").html
