from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from tests.support.api import CANCELLED, DEAD, DISCARDED, PAUSED, RUNNING, one_batch_of
from tests.support.marked import tables_holding


def test_some_and_all_are_different_choices(api, admin):
    ids = api.bury(30)
    assert admin.get("discard?queue=q&chosen=1").status == 400
    assert admin.get("discard").status == 400
    some = admin.get(f"discard?queue=q&chosen=1&id={ids[0]}&id={ids[1]}")
    assert "Discarded 2 letters." in admin.confirm(some).text
    everything = admin.get(admin.get("letters?queue=q").links["Discard all 28 matching…"])
    late = api.bury()
    api.Retry(ids=ids[2:3])
    assert "Discarded 27 letters. The other 1 had changed" in admin.confirm(everything).text
    assert api.dead_ids() == late
    assert [row.reason for row in api.audit("dead_letter.discard")] == ["a test"] * 2


@pytest.mark.parametrize("address", ["discard?queu=q&all=1", "letters?queu=q", "?Queue=q"])
def test_a_misspelt_filter_widens_nothing(api, admin, address):
    api.bury()
    page = admin.get(address)
    assert (page.status, "has no parameter" in page.text) == (400, True)


def test_a_form_that_is_sent_again_changes_nothing_and_gives_the_first_result(api, admin):
    [id] = api.bury()
    page = admin.get(f"retry?id={id}")
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: admin.confirm(page), range(4)))
    api.fail(api.claim(), non_retryable=True)
    results.append(admin.confirm(page))
    assert all("sent it back to its queue" in each.text for each in results)
    assert (api.letter(id).state, len(api.audit("dead_letter.retry"))) == (DEAD, 1)


@pytest.mark.parametrize(
    "headers",
    [{}, {"sec-fetch-site": "same-site"}, {"origin": "http://127.0.0.1:1"}, {"origin": "null"}],
)
def test_a_post_must_come_from_the_console(api, admin, headers):
    ids = api.bury()
    page = admin.get("discard?all=1")
    assert admin.post(page.url, page.confirmation, headers).status == 403
    assert api.dead_ids() == ids
    assert admin.post(page.url, page.confirmation, {"origin": admin.base[:-1]}).status == 200


def test_restore_and_erase_take_what_they_showed_and_keep_no_searched_value(server, api, admin):
    mine, other = api.bury(2, payload=b"purpleotter"), api.bury()
    api.Discard(ids=mine)
    restoring = admin.get("restore?state=discarded&all=1")
    api.Discard(ids=other)
    assert "Restored 2 letters." in admin.confirm(restoring).text
    done = admin.confirm(admin.get("erase?payload=purpleotter"))
    assert "Erased 2 letters." in done.text and "payload=purpleotter" in done.url
    assert (tables_holding(server, "purpleotter"), api.letter(other[0]).state) == (set(), DISCARDED)


def test_a_redrive_is_started_paused_paced_resumed_and_cancelled(api, admin):
    api.bury(50)
    api.UpdateQueue(name="elsewhere")
    preview = admin.get("start?queue=q&limit=30&to_queue=elsewhere")
    assert "redrive start --queue q --limit 30 --to-queue elsewhere" in preview.text
    refused = admin.confirm(preview, rate="fast", reason="kept as typed")
    assert (refused.status, refused.confirmation["reason"]) == (400, "kept as typed")
    admin.confirm(preview, rate="0.5")
    [task] = api.ListRedrives().tasks
    assert (task.limit, task.to_queue, task.pace.max_rate) == (30, "elsewhere", 0.5)
    for page, state in (
        ("pause", PAUSED),
        ("pace", PAUSED),
        ("resume", RUNNING),
        ("cancel", CANCELLED),
    ):
        admin.confirm(admin.get(f"{page}?id={task.id}"), rate="", batch_pause="1m")
        assert api.task(task.id).state == state
    pace = api.task(task.id).pace
    assert (pace.HasField("max_rate"), pace.batch_pause.seconds) == (False, 60)
    assert "Cancelled by `admin`: `a test`" in admin.get(f"receipt?id={task.id}").text


def test_a_second_start_changes_nothing_and_leads_to_the_first(api, admin):
    api.bury(50)
    preview = admin.get("start?queue=q")
    task = api.start(pace=one_batch_of(1))
    page = admin.confirm(preview)
    assert "Nothing was changed" in page.text
    assert page.links["Redriving 50 letters"].endswith(task)


def test_streams_are_unblocked_skipped_and_reset(api, admin):
    api.subscribe(events=3)
    api.finish(api.claim(1))
    api.fail(api.claim(1), non_retryable=True)
    assert "Unblocked 1 stream." in admin.confirm(admin.get("unblock?pattern=^s")).text
    api.fail(api.claim(1), non_retryable=True)
    skipping = admin.get(admin.get("stream?name=s").links["Skip this event…"])
    assert "Skipped event 2." in admin.confirm(skipping).text
    assert "with 1 event to replay" in admin.confirm(admin.get("reset?name=s&to=1")).text
    assert api.stream().watermark == 1


def test_an_old_policy_form_changes_only_what_was_typed(api, admin):
    api.UpdateQueue(name="q", backoff={"initial": timedelta(milliseconds=50)})
    form = admin.get("policy?queue=q")
    api.UpdateQueue(name="q", paused=True, max_attempts=3)
    admin.confirm(form, backoff_max="2m")
    queue = api.GetQueue(name="q").queue
    assert (queue.paused, queue.max_attempts, queue.backoff.max.seconds) == (True, 3, 120)
    assert queue.backoff.initial.ToMilliseconds() == 50


def test_an_edit_does_not_overwrite_one_that_it_was_not_compared_with(api, admin):
    [id] = api.bury(payload=b"first")
    editor = admin.get(f"edit?id={id}")
    review = admin.post(editor.url, editor.forms[-1] | {"text": "mine"})
    api.Edit(edits=[{"id": id, "payload": b"theirs"}])
    again = admin.confirm(review)
    assert "someone changed the payload" in again.text and "- theirs+ mine" in again.text
    assert api.letter(id).payload == b"theirs"
    admin.confirm(again)
    assert api.letter(id).payload == b"mine"
    admin.confirm(admin.get(f"revert?id={id}"))
    assert api.letter(id).payload == b"theirs"


def test_a_policy_form_that_was_refused_once_still_changes_only_what_was_typed(api, admin):
    api.UpdateQueue(name="q")
    form = admin.get("policy?queue=q")
    api.UpdateQueue(name="q", paused=True)
    for mistake in ("7x", ""):
        form = admin.confirm(form, max_attempts=mistake)
        assert form.status == 400
    admin.confirm(form, max_attempts="7")
    queue = api.GetQueue(name="q").queue
    assert (queue.paused, queue.max_attempts) == (True, 7)


def test_an_old_pace_form_keeps_a_limit_that_was_set_since(api, admin):
    api.bury(5)
    task = api.start(pace=one_batch_of(1))
    form = admin.get(f"pace?id={task}")
    api.UpdateRedrive(id=task, pace={"max_rate": 1})
    admin.confirm(form, batch_size="10")
    assert (api.task(task).pace.max_rate, api.task(task).pace.batch_size) == (1, 10)
    assert "already running" in admin.confirm(admin.get(f"resume?id={task}")).text


@pytest.mark.parametrize("shown", [1, 101])
def test_unblocking_takes_no_stream_that_blocked_after_its_page(api, admin, shown):
    def block(names):
        api.Subscribe(streams=[{"name": each, "source": "log", "queue": "q"} for each in names])
        api.fail(api.claim(), non_retryable=True)

    api.append(source="log")
    block(f"s{number}" for number in range(shown))
    page = admin.get("unblock")
    block(["z"])
    admin.confirm(page)
    assert api.stream("z").blocked
    assert api.stream("s0").blocked == (shown > 100)


def test_an_undo_is_of_the_edit_that_was_shown_and_happens_once(api, admin):
    [id] = api.bury(payload=b"first")
    api.Edit(edits=[{"id": id, "payload": b"mine"}])
    outdated = admin.get(f"revert?id={id}")
    api.Edit(edits=[{"id": id, "payload": b"theirs"}])
    current = admin.confirm(outdated)
    assert api.letter(id).payload == b"theirs"
    admin.confirm(current)
    assert "already sent" in admin.confirm(current, reason="typed again").text
    assert api.letter(id).payload == b"mine"


def test_emptying_the_box_does_not_claim_to_remove_another_scopes_note(api, admin):
    api.bury(fingerprint="f")
    api.SetGroupNote(fingerprint="f", note="known")
    page = admin.get("note?group=f&queue=q")
    assert "Nothing was changed" in admin.confirm(page).text
    assert "is gone" in admin.confirm(admin.get(page.links["Change that one"]), note="").text


@pytest.mark.parametrize(
    "address", ["erase?queue=q&state=discraded", "discard?queue=q&state=pending", "discard?all=0"]
)
def test_a_change_refuses_a_choice_that_it_would_ignore(api, admin, address):
    api.bury()
    assert admin.get(address).status == 400


def forward(api, count):
    api.settle(api.claim(count), forwarded={"destination": "orders"})


def test_lost_letters_are_found_from_their_redrive_and_no_more_are_marked_than_shown(
    api, admin, signed_in_as
):
    ids, task, offer = api.bury(5), api.start(), "Mark letters as lost…"
    api.task_when(task, moved=5)
    in_flight = admin.get(f"redrive?id={task}").links["in flight"]
    assert offer not in admin.get(in_flight).links
    forward(api, 3)
    viewer = signed_in_as("viewer")
    assert offer not in viewer.get(in_flight).links
    assert viewer.get(f"lost?id={task}").status == 403

    page = admin.get(admin.get(in_flight).links[offer])
    assert "Mark 3 letters as lost?" in page.text and not api.audit("dead_letter.mark_lost")
    api.Confirm(queue="q", ids=ids[:1])
    forward(api, 2)
    assert "Made 2 letters dead again. The other 1 had changed" in admin.confirm(page).text
    assert {*api.dead_ids()} == {*ids[1:3]}
    assert [row.reason for row in api.audit("dead_letter.mark_lost")] == ["a test"]


def test_a_letter_that_was_sent_again_since_the_page_counted_it_is_not_lost(api, admin):
    ids, task = api.bury(), api.start()
    api.task_when(task, moved=1)
    forward(api, 1)
    page = admin.get(f"lost?id={task}")
    api.MarkLost(ids=ids)
    api.Retry(ids=ids)
    forward(api, 1)
    assert "Made 0 letters dead again." in admin.confirm(page).text
    assert api.dead_ids() == []
