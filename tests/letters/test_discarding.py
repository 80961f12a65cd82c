import json

import pytest

from tests.support.api import COMPLETED, DISCARDED, EFFECT, MESSAGE, invalid, one_batch_of


def test_discarded_letters_are_left_out_of_a_redrive(api):
    api.bury(10)
    assert api.Discard(filter={"queue": "q"}).count == 10
    api.bury(3)
    assert api.task_when(api.start(unguarded=True), state=COMPLETED).moved == 3
    assert len(api.dead_ids(discarded=True)) == 10


def test_a_bulk_change_takes_several_batches_and_one_audit_row(api):
    ids = api.bury(2500, kind=EFFECT)
    spared = api.bury()
    assert api.Discard(filter={"kind": EFFECT}, reason="spam").count == 2500
    assert api.dead_ids() == spared
    assert api.Restore(filter={"all": True}).count == 2500
    assert api.dead_ids() == spared + ids
    assert [(row.action, row.filter, json.loads(row.detail)) for row in api.audit()] == [
        ("dead_letter.discard", '{"kind": "KIND_EFFECT"}', {"count": 2500}),
        ("dead_letter.restore", '{"all": true}', {"count": 2500}),
    ]


def test_ids_that_do_not_apply_are_passed_over(api):
    [dead], [effect], [pending] = api.bury(), api.bury(kind=EFFECT), api.enqueue()
    assert api.Discard(ids=[dead, dead, effect, pending, "junk"], kind=MESSAGE).count == 1
    assert api.letter(dead).state == DISCARDED
    assert api.Restore(ids=[dead, effect]).count == 1


def test_a_restored_letter_is_too_late_for_a_task_under_way(api):
    ids = api.bury(4)
    api.Discard(ids=ids[2:3])
    id = api.start(unguarded=True, pace=one_batch_of(1))
    api.task_when(id, moved=1)
    api.Restore(ids=ids[2:3])
    assert api.task(id).remaining == 2


@pytest.mark.parametrize("method", ["Discard", "Restore"])
def test_nothing_widens_by_accident(api, method):
    dead, discarded = api.bury(2)
    api.Discard(ids=[discarded])
    call = getattr(api, method)
    assert call().count == call(ids=[]).count == 0
    for empty in ({}, {"all": False}, {"kind": 0}, {"discarded": method == "Restore"}):
        with invalid("filter"):
            call(filter=empty)
    with invalid("filter"):
        call(ids=[dead], filter={"all": True})
    with invalid("kind"):
        call(kind=EFFECT, filter={"all": True})
    with invalid("filter.discarded"):
        call(filter={"all": True, "discarded": method == "Discard"})
    assert (api.dead_ids(), api.dead_ids(discarded=True)) == ([dead], [discarded])


def test_a_preview_binds_a_discard(api):
    api.bury(3)
    token = api.PreviewRedrive(filter={"queue": "q"}).preview_token
    later = api.bury(5)
    assert api.Discard(preview_token=token).count == 3
    assert api.dead_ids() == later


def test_a_restore_takes_no_more_than_its_dry_run_counted(api):
    later, first, other = api.bury(), api.bury(2), api.bury(queue="other")
    api.Discard(ids=first + other)
    preview = api.Restore(filter={"queue": "q"}, dry_run=True)
    assert (preview.count, api.dead_ids()) == (2, later)
    api.Discard(ids=later)
    with invalid("preview_token"):
        api.Discard(preview_token=preview.preview_token)
    with invalid("dry_run"):
        api.Restore(ids=first, dry_run=True)
    assert api.Restore(preview_token=preview.preview_token).count == 2
    assert api.dead_ids() == first
