"""Who gets which notices, and how: WatchNotices, the source, and both clients."""

import asyncio
import json
import re
from datetime import timedelta

import pytest

from redrive.client import AsyncClient
from redrive.store.notices import reading, trimming
from redrive.store.values import DAY
from tests.support.api import EFFECT, Api, invalid, refused
from tests.support.notices import SOURCE, look, make_due, told
from tests.support.waiting import eventually


@pytest.fixture
def announce(server, api):
    """Makes one notice, of a new cause in each of the queues."""

    def announce(*queues, **fields):
        look(server, after=timedelta(hours=2))
        for queue in queues:
            api.bury(queue=queue, **fields)
        make_due(server)

    return announce


def holder(server, role, **limits):
    return Api(server.address, server.create_token(f"{role} {limits}", role, **limits))


def test_a_reader_gets_only_its_own_part_of_a_folded_notice(server, api, announce):
    announce("pay", "mail", "hr", kind=EFFECT)
    announce("secret")
    assert [each.queues for each in told(api)] == [["hr", "mail", "pay"], ["secret"]]
    with holder(server, "viewer", queues=["pay"]) as viewer:
        [notice] = told(viewer)
        assert notice.text.startswith("Letters in queue 'pay' are dying of a new cause: Boom")
        assert (notice.queue, notice.queues, notice.counts) == ("pay", ["pay"], {"causes": 1})
        [newest] = viewer.WatchNotices(latest=1, end_when_caught_up=True)
        assert (newest.notices, newest.position) == ([notice], 2)
    with holder(server, "viewer", kinds=["message"]) as viewer:
        assert [each.queue for each in told(viewer)] == ["secret"]


def test_no_caller_can_append(api):
    with invalid("source", "only the server"):
        api.append(source=SOURCE)


@pytest.mark.parametrize(
    "limits", [{"queues": ["q"]}, {"queues": ["q"], "sources": ["*"]}, {"kinds": ["message"]}]
)
def test_the_source_needs_the_right_to_all_queues(server, announce, limits):
    announce("secret")
    with holder(server, "worker", **limits) as worker, refused("PERMISSION_DENIED"):
        worker.subscribe("s", SOURCE)
    with holder(server, "operator", **limits) as operator:
        with refused("NOT_FOUND"):
            operator.GetEvent(source=SOURCE, position=1)
        with refused("NOT_FOUND"):
            operator.TrimSource(source=SOURCE, through_position=1)


def test_stored_text_in_an_event_is_no_mention_and_no_link(api, announce):
    name = "<!here> @all #ops a.com http://b & <@U1>"
    announce(name, error={"type": "<http://c.com|click> www.d.org"})
    sent = json.loads(api.GetEvent(source=SOURCE, position=1).event.payload)
    assert not re.search(r"[<>]|[@#.:][\w/]|&(?!amp;|lt;|gt;)", sent["text"])
    assert sent["queue"] == name and name in told(api)[0].text


def test_a_start_that_cannot_be_is_refused(api):
    for field, request in (
        ("after", {"after": 1}),
        ("after", {"after": -1}),
        ("latest", {"latest": 51}),
        ("latest", {"after": 0, "latest": 1}),
    ):
        with invalid(field):
            next(api.WatchNotices(**request))


def test_old_notices_are_trimmed_but_never_past_a_watermark(server, api, announce):
    api.subscribe("chat", SOURCE, "chat")
    for queue in "abc":
        announce(queue)
    api.finish(api.claim(2, "chat"))
    assert not trimming.trim_some(server.database, DAY)
    server.advance(timedelta(days=2))
    announce("d")
    for kept in ("cd", "d"):
        while trimming.trim_some(server.database, DAY):
            pass
        assert [each.queue for each in told(api)] == [*kept]
        api.finish(api.claim(queue="chat"))
    assert next(api.WatchNotices(after=1, end_when_caught_up=True)).missed == 2


def test_a_watch_rides_out_a_restart_with_no_gap_and_no_repeat(
    server, api, client, announce, monkeypatch
):
    monkeypatch.setattr(reading, "_PAGE", 1)
    announce("old")
    announce("a")
    watch = client.notices.watch(latest=1)
    assert next(watch).queue == "a"
    announce("b")
    assert next(watch).queue == "b"
    server.stop()
    server.start()
    eventually(api.is_up)
    announce("c")
    announce("d")
    assert [next(watch).queue, next(watch).queue] == ["c", "d"]
    watch.close()

    async def read_all():
        async with AsyncClient(server.address, token=server.token) as other:
            return [each.queue async for each in other.notices.watch(after=0, follow=False)]

    assert asyncio.run(read_all()) == ["old", *"abcd"]
