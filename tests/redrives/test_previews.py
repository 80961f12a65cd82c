from datetime import UTC, datetime, timedelta

from redrive.server.testing import ThrowawayServer
from tests.support.api import COMPLETED, Api, invalid


def moved_by(api, token):
    api.task_when(api.start(preview_token=token, unguarded=True), state=COMPLETED)
    return [each.id for each in api.claim()]


def test_a_token_moves_what_was_shown_and_nothing_that_died_later(api, server):
    shown = api.bury(12)
    preview = api.PreviewRedrive(filter={"queue": "q", "failed_within": timedelta(minutes=5)})
    assert (preview.count, [group.count for group in preview.groups]) == (12, [12])
    assert api.audit() == []
    api.bury(1000)
    server.advance(timedelta(hours=1))
    assert moved_by(api, preview.preview_token) == shown
    assert moved_by(api, preview.preview_token) == []


def test_no_unseen_letter_takes_the_place_of_one_that_left(api):
    ids = api.bury(10)
    token = api.PreviewRedrive(filter={"queue": "q"}, limit=4).preview_token
    api.Discard(ids=ids[:1])
    assert moved_by(api, token) == ids[1:4]


def test_an_empty_preview_moves_nothing(api):
    api.bury(name="other")
    token = api.PreviewRedrive(filter={"name": "none"}).preview_token
    api.bury(name="none")
    assert moved_by(api, token) == []


def test_a_token_stands_alone_and_works_only_where_it_was_made(api):
    api.bury()
    token = api.PreviewRedrive(filter={"queue": "q"}).preview_token
    for fields in ({"limit": 1}, {"filter": {"all": True}}, {"include_parked": True}):
        with invalid("preview_token"):
            api.start(preview_token=token, **fields)
    with ThrowawayServer() as other, Api(other.address, other.token) as elsewhere:
        elsewhere.bury()
        with invalid("preview_token"):
            elsewhere.start(preview_token=token)


def test_groups_come_largest_first_with_their_queues_and_times(api):
    now = datetime.now(UTC).replace(microsecond=0)
    hours_ago = [now - timedelta(hours=hours) for hours in range(5)]
    for queue, count, hours in (("a", 1, 4), ("b", 3, 0)):
        error = {"type": "Timeout", "message": f"after {count}s"}
        api.bury(count, queue=queue, error=error, failed_at=hours_ago[hours])
    api.bury(2, fingerprint="mine", failed_at=hours_ago[3])
    api.Discard(ids=api.bury(9))
    timeouts, mine = api.all_of("GroupDeadLetters", page_size=1)
    assert (timeouts.count, timeouts.queues) == (4, ["b", "a"])
    assert timeouts.sample_error.message == "after 3s"
    assert timeouts.first_failed_at.ToDatetime(UTC) == hours_ago[4]
    assert timeouts.last_failed_at.ToDatetime(UTC) == now
    assert (mine.fingerprint, mine.count) == ("mine", 2)
    response = api.GroupDeadLetters(histogram_buckets=2)
    assert response.count == 6
    assert [group.histogram for group in response.groups] == [[1, 3], [2, 0]]
    assert api.GroupDeadLetters(filter={"discarded": True}).count == 9
    beyond = api.GroupDeadLetters(page_size=1).next_page_token
    api.Discard(filter={"fingerprint": "mine"})
    assert api.GroupDeadLetters(page_token=beyond, histogram_buckets=2).groups == []
