import json

from redrive.store.letters.editing import EditOutcome
from tests.support.api import DEAD, invalid


def history(api, id):
    letter = api.letter(id)
    return [each.replaced_payload for each in letter.failures], letter.payload


def edit(api, id, payload, **fields):
    return api.Edit(edits=[{"id": id, "payload": payload, **fields}]).results[0].outcome


def test_each_edit_is_judged_alone_under_one_audit_row(api):
    fresh, stale, same, retried = ids = api.bury(4, payload=b"old")
    version = api.letter(fresh).payload_version
    edit(api, stale, b"theirs")
    edit(api, same, b"new")
    api.Retry(ids=[retried])
    edits = [{"id": id, "payload": b"new", "payload_version": version} for id in [*ids, "unknown"]]
    outcomes = [EditOutcome(each.outcome).name for each in api.Edit(edits=edits).results]
    assert outcomes == ["EDITED", "OUTDATED", "UNCHANGED", "NOT_DEAD", "NOT_DEAD"]
    assert [api.letter(id).payload for id in ids] == [b"new", b"theirs", b"new", b"old"]
    assert api.dead_ids() == ids[:3] and api.letter(fresh).state == DEAD
    assert json.loads(api.audit("dead_letter.edit")[-1].detail) == {"count": 1, "ids": [fresh]}


def test_the_history_keeps_each_payload_that_failed_and_revert_goes_back_one_edit(api):
    [id, unedited] = api.bury(2, payload=b"original")
    edit(api, id, b"first")
    api.Retry(ids=[id], payload=b"second")
    api.fail(api.claim(), non_retryable=True)
    assert history(api, id) == ([b"original", b""], b"second")
    assert api.Revert(filter={"queue": "q"}, dry_run=True).count == 1
    assert api.Revert(ids=[id, unedited], dry_run=True).count == 1
    assert api.Revert(filter={"queue": "q"}).count == 1
    assert history(api, id) == ([b"original", b"second"], b"first")
    assert [api.Revert(ids=[id, unedited]).count for _ in range(2)] == [1, 0]
    assert history(api, id) == ([b"original", b"second"], b"original")


def test_an_edit_that_is_undone_before_any_attempt_leaves_no_trace(api):
    [id] = api.bury()
    before = api.letter(id)
    edit(api, id, b"")
    api.Revert(ids=[id])
    assert api.letter(id) == before


def test_bad_edits_change_nothing(api):
    [id] = api.bury()
    for field, edits in (
        ("edits[0].payload", [{"id": id}]),
        (
            "edits[1].payload",
            [{"id": id, "payload": b""}, {"id": "a", "payload": b"x" * (2**20 + 1)}],
        ),
        ("edits", [{"id": id, "payload": b""}] * 2),
    ):
        with invalid(field):
            api.Edit(edits=edits)
    with invalid("filter", "is empty"):
        api.Revert(filter={})
    assert api.letter(id).payload == b"x"


def test_the_latest_note_that_applies_is_shown_with_its_group(api):
    def shown(queue):
        return api.GroupDeadLetters(filter={"queue": queue}).groups[0].note

    for queue in ("a", "b"):
        api.bury(queue=queue, fingerprint="f")
    api.SetGroupNote(fingerprint="f", note="known")
    api.SetGroupNote(fingerprint="f", queue="a", note="fix is out")
    assert (shown("a").text, shown("a").identity, shown("b").text) == (
        "fix is out",
        "admin",
        "known",
    )
    api.SetGroupNote(fingerprint="f", queue="a")
    assert shown("a").text == "known" and len(api.audit("group.note")) == 3


def test_one_repair_is_undone_without_touching_an_earlier_one(api):
    ids, everything = api.bury(3), {"all": True}
    api.Edit(edits=[{"id": id, "payload": b"good"} for id in ids])
    for id in ids[:2]:
        api.Edit(edits=[{"id": id, "payload": b"bad"}], repair_id="second")
    found = api.Revert(filter=everything, dry_run=True)
    assert (found.count, found.latest_repair_id, found.latest_repair_count) == (3, "second", 2)
    assert [api.Revert(filter=everything, repair_id="second").count for _ in range(2)] == [2, 0]
    assert {api.letter(id).payload for id in ids} == {b"good"}
