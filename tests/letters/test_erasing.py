from datetime import timedelta

from redrive.store import retention
from redrive.store.retention import Retention
from redrive.store.values import Content, Error, ItemState
from redrive.store.work import reports
from redrive.v1 import work_pb2
from tests.redrives.test_cutoffs import meanwhile
from tests.support.api import COMPLETED, DEAD, PAUSED, invalid, refused
from tests.support.marked import MARKER, SEARCHES, plant, tables_holding

ERASED = ItemState.ERASED


def outcomes_of(api, *letters):
    results = api.Report(queue="q", letters=letters).results
    return [
        work_pb2.ReportOutcome.Name(each.outcome).removeprefix("REPORT_OUTCOME_")
        for each in results
    ]


def test_after_an_erase_by_a_search_for_it_the_marker_is_in_no_table(api, server):
    ids, tasks = plant(api)
    first = api.Erase(filter={"payload_contains": MARKER})
    assert (first.count, first.skipped, first.still_in_source) == (len(ids) - 5, 5, 1)

    for task in tasks:
        api.Cancel(id=task)
    server.advance(timedelta(hours=2))
    api.Unblock(names=["blocked"])
    for queue in ("live", "running", "blocked", "backing_off"):
        while deliveries := api.claim(queue=queue):
            api.finish(deliveries)
    assert api.Erase(filter=SEARCHES[4]).count == 5
    assert tables_holding(server, MARKER) == {"redrive_events"}
    api.TrimSource(source="log", through_position=1)
    assert tables_holding(server, MARKER) == set()
    assert {api.letter(id).state for id in ids} == {ERASED}
    for task in map(api.task, tasks):
        assert task.moved == task.recovered + task.failed_again and not task.held


def test_error_text_goes_with_its_letter_and_the_outcome_stays(api, server):
    [id], task = api.bury(), api.start()
    api.fail(api.claim(wait=timedelta(seconds=30)), MARKER, non_retryable=True)
    assert api.task_when(task, state=COMPLETED).leading_error.message == MARKER
    assert api.ListRedriveOutcomes(id=task).outcomes[0].error.message == MARKER
    api.Discard(ids=[id])
    retention.delete_batch(server.database, Retention(discarded=0), "q", ItemState.DISCARDED)
    [outcome] = api.ListRedriveOutcomes(id=task).outcomes
    assert (outcome.error.type, api.task(task).leading_error.type) == ("Boom", "Boom")
    assert tables_holding(server, MARKER) == set()


def test_it_is_final(api):
    [id] = api.bury(idempotency_key="k")
    assert [api.Erase(ids=[id, "unknown"]).count for _ in range(2)] == [1, 0]
    assert not api.Retry(ids=[id]).results[0].retried and api.Restore(ids=[id]).count == 0
    assert api.PreviewRedrive(filter={"all": True}).count == 0 and api.counts().erased == 1
    copies = [{"import_key": "k"}, {"import_key": "other", "id": id}]
    assert outcomes_of(api, *copies, {"id": id}) == ["DUPLICATE", "DUPLICATE", "CREATED"]


def test_a_dry_runs_token_erases_only_what_it_counted(api):
    shown = api.bury(3)
    api.enqueue()
    preview = api.Erase(filter={"queue": "q"}, dry_run=True)
    assert (preview.count, preview.dead, preview.skipped) == (3, 3, 1)
    assert api.dead_ids() == shown and api.audit("dead_letter.erase") == []
    later = api.bury()
    api.finish(api.claim())
    erased = api.Erase(preview_token=preview.preview_token, reason="request 7")
    assert (erased.count, erased.skipped, api.dead_ids()) == (3, 2, later)
    assert [each.reason for each in api.audit("dead_letter.erase")] == ["request 7"]


def test_a_token_passes_over_what_an_edit_has_made_match(api):
    [shown], [edited] = api.bury(payload=b"mine"), api.bury(payload=b"other")
    token = api.Erase(filter={"payload_contains": "mine"}, dry_run=True).preview_token
    api.Retry(ids=[shown])
    api.Edit(edits=[{"id": edited, "payload": b"mine"}])
    assert api.Erase(preview_token=token).count == 0 and api.letter(edited).state == DEAD


def test_a_token_is_refused_if_a_late_commit_makes_more_match(api, server):
    with meanwhile(server, reports.report, "q", [reports.ReportedLetter(Content(), Error())]):
        token = api.Erase(filter={"all": True}, dry_run=True).preview_token
    with refused("FAILED_PRECONDITION", saying="run it again"):
        api.Erase(preview_token=token)


def test_an_erase_finds_earlier_errors_and_keeps_no_name(api, server):
    api.bury(earlier_failures=[{"error": {"message": MARKER}}])
    api.bury(name=MARKER)
    assert [api.Erase(filter={field: MARKER}).count for field in ("error_contains", "name")] == [
        1,
        1,
    ]
    assert tables_holding(server, MARKER) == set()


def test_nothing_widens_by_accident(api):
    ids = api.bury(2)
    api.Discard(ids=ids[:1])
    assert api.Erase().count == 0
    for filter in ({}, {"ids": []}, {"discarded": True}):
        with invalid("filter", "is empty"):
            api.Erase(filter=filter)
    with invalid("preview_token"):
        api.Erase(preview_token=api.PreviewRedrive(filter={"all": True}).preview_token)
    with invalid("preview_token"):
        api.Discard(preview_token=api.Erase(filter={"all": True}, dry_run=True).preview_token)
    assert api.Erase(filter={"queue": "q", "discarded": True}).count == 1
    assert api.dead_ids() == ids[1:]


def test_a_paused_task_goes_on_without_its_erased_letters(api):
    ids, task = api.bury(1500), api.start()
    api.task_when(task, moved=20)
    api.fail(api.claim())
    api.task_when(task, state=PAUSED)
    assert (
        api.Erase(filter={"ids": ids[:-1]}).count == 1499
        and len(api.audit("dead_letter.erase")) == 1
    )
    api.ResumeRedrive(id=task)
    api.finish(api.claim(wait=timedelta(seconds=30)))
    ended = api.task_when(task, state=COMPLETED)
    assert (ended.moved, ended.recovered, ended.failed_again) == (21, 1, 20)


def test_a_copy_of_handled_work_is_still_known_after_retention(api, server):
    [exported], [never_imported] = api.bury(), api.bury()
    copies = [{"import_key": "a"}, {"import_key": "b", "id": exported}, {"import_key": "c"}]
    assert outcomes_of(api, *copies) == ["CREATED", "DUPLICATE", "CREATED"]
    *handled, discarded = api.dead_ids()
    api.Retry(ids=handled)
    api.finish(api.claim())
    api.Discard(ids=[discarded])
    for state in (ItemState.DONE, ItemState.DISCARDED):
        assert retention.delete_batch(server.database, Retention(0, 0), "q", state)
    assert outcomes_of(api, *copies) == ["DUPLICATE", "DUPLICATE", "CREATED"]
    assert outcomes_of(api, {"import_key": "d", "id": never_imported}) == ["DUPLICATE"]
