from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from redrive.store.callers import Caller
from redrive.store.db import migrate
from redrive.store.db.database import Database
from redrive.store.values import Content, Error
from redrive.store.work import reports
from redrive.v1 import work_pb2
from tests.support.api import DEAD, EFFECT, PENDING

CREATED = work_pb2.REPORT_OUTCOME_CREATED
DEAD_AGAIN = work_pb2.REPORT_OUTCOME_DEAD_AGAIN
DUPLICATE = work_pb2.REPORT_OUTCOME_DUPLICATE
REFUSED = work_pb2.REPORT_OUTCOME_REFUSED


def report(api, *letters, queue="q"):
    return [(each.outcome, each.id) for each in api.Report(queue=queue, letters=letters).results]


def test_a_reported_letter_keeps_everything(api):
    failed_at = datetime(2020, 1, 2, tzinfo=UTC)
    [id] = api.bury(
        kind=EFFECT, failed_at=failed_at, fingerprint="mine", envelope=b"\0env", attempts=4
    )
    letter = api.letter(id)
    assert (letter.state, letter.kind, letter.fingerprint) == (DEAD, EFFECT, "mine")
    assert (letter.failed_at.ToDatetime(UTC), letter.attempts) == (failed_at, 4)
    api.Retry(ids=[id])
    assert [(each.id, each.envelope) for each in api.claim()] == [(id, b"\0env")]


def test_each_of_a_full_batch_keeps_its_own_values(api):
    letters = [
        {
            "payload": b"%d" % n,
            "name": "odd one" if n == 700 else "same",
            "headers": {"n": str(n)} if n % 3 else {},
            "error": {"message": f"no {n}"},
            "attempts": n // 990,
            "import_key": f"k{n % 997}",
        }
        for n in range(1000)
    ]
    answers = report(api, *letters)
    assert [outcome for outcome, _ in answers] == [CREATED] * 997 + [DUPLICATE] * 3
    for n in (0, 1, 49, 50, 699, 700, 949, 950, 996):
        got, sent = api.letter(answers[n][1]), letters[n]
        assert (got.payload, got.name, got.headers) == (b"%d" % n, sent["name"], sent["headers"])
        assert (got.error.message, got.attempts) == (f"no {n}", sent["attempts"])


def test_full_batches_do_not_pile_up_in_sqlites_log(tmp_path):
    letters = [reports.ReportedLetter(Content(b"x" * 1000), Error("Boom"))] * 1000
    with closing(Database(f"sqlite:///{tmp_path}/x.db")) as database:
        migrate.upgrade(database)
        for _ in range(6):
            reports.report(database, Caller("test"), "q", letters)
        assert (tmp_path / "x.db-wal").stat().st_size < 3_000_000
        with database.backend.engine.connect() as connection:
            assert connection.exec_driver_sql("PRAGMA wal_autocheckpoint").scalar() == 1000
    assert [path.name for path in tmp_path.iterdir()] == ["x.db"]


def test_a_key_names_one_death_apart_from_enqueues_keys(api):
    [enqueued] = api.enqueue(idempotency_key="k")
    (created, id), repeated = report(api, {"idempotency_key": "k"}, {"idempotency_key": "k"})
    assert (created, repeated) == (CREATED, (DUPLICATE, id))
    assert report(api, {"idempotency_key": "k"}) == [(DUPLICATE, id)]
    assert api.dead_ids() == [id] != [enqueued]


@pytest.mark.parametrize("outcome", [None, "done", "forwarded"])
def test_a_known_id_is_a_new_death_of_that_item(api, outcome):
    [id] = api.enqueue(payload=b"first")
    held = api.claim()
    if outcome:
        api.settle(held, **{outcome: {}})
    again = {"id": id, "payload": b"other", "envelope": b"new", "error": {"type": "Late"}}
    assert report(api, again, again) == [(DEAD_AGAIN, id), (DUPLICATE, id)]
    letter = api.letter(id)
    assert (letter.state, letter.payload, letter.envelope) == (DEAD, b"first", b"new")
    assert [failure.error.type for failure in letter.failures] == ["Late"]
    assert api.finish(held) == [held[0].receipt]


def test_repeating_an_old_report_does_not_kill_a_recovered_item(api):
    [id] = api.enqueue()
    api.finish(api.claim())
    death = {"id": id, "idempotency_key": "death-1"}
    report(api, death)
    api.Retry(ids=[id])
    api.finish(api.claim())
    assert report(api, death) == [(DUPLICATE, id)]
    assert api.dead_ids() == []


def test_an_item_that_is_waiting_is_left_alone(api):
    [id] = api.enqueue()
    assert report(api, {"id": id}) == [(DUPLICATE, id)]
    assert api.letter(id).state == PENDING


def test_an_unknown_id_or_one_from_another_queue_makes_a_new_letter(api):
    [elsewhere] = api.enqueue(queue="other")
    api.claim(queue="other")
    results = report(api, {"id": "nonsense\0"}, {"id": elsewhere})
    assert results == [(CREATED, id) for id in api.dead_ids(queue="q")]
    assert elsewhere not in api.dead_ids()


def test_one_refused_letter_does_not_fail_the_rest(api):
    bad = [{"payload": b"x" * (2**20 + 1)}, {"kind": 9}, {"failed_at": {"seconds": 2**60}}]
    results = api.Report(queue="q", letters=[{}, *bad, {}]).results
    assert [each.outcome for each in results] == [CREATED, REFUSED, REFUSED, REFUSED, CREATED]
    assert results[1].refusal.startswith("letters[1].payload: is 1,048,577 bytes")
    assert results[2].refusal.startswith("letters[2].kind: is the unknown value 9")
    assert results[3].refusal.startswith("letters[3].failed_at: is not a valid Timestamp")
    assert len(api.dead_ids()) == 2


def test_a_failure_time_in_the_future_counts_as_now(api):
    [id] = api.bury(failed_at=datetime.now(UTC) + timedelta(days=9))
    assert api.letter(id).failed_at.ToDatetime(UTC) < datetime.now(UTC) + timedelta(hours=1)


@pytest.mark.parametrize("outcome", [None, "done", "forwarded"])
def test_an_imported_copy_is_never_a_new_death(api, outcome):
    [id] = api.enqueue()
    held = api.claim()
    if outcome:
        api.settle(held, **{outcome: {}})
    before = api.letter(id)
    assert report(api, {"id": id, "import_key": "copy", "envelope": b"old"}) == [(DUPLICATE, id)]
    assert api.letter(id) == before


def test_imported_copies_are_told_apart_by_import_key_and_keep_their_own_key(api):
    copies = [{"import_key": name, "idempotency_key": "k"} for name in ("a", "b")]
    results = report(api, *copies)
    first, second = api.dead_ids()
    assert results == [(CREATED, first), (CREATED, second)]
    assert report(api, *copies) == [(DUPLICATE, first), (DUPLICATE, second)]
    assert api.letter(second).idempotency_key == "k"
    assert report(api, {"idempotency_key": "k"}) == [(DUPLICATE, first)]
    assert report(api, {"import_key": "x" * 256}) == [(REFUSED, "")]


def test_a_report_that_names_a_kind_leaves_other_kinds_alone(api):
    [message], [effect] = api.enqueue(), api.enqueue(kind=EFFECT)
    api.finish(api.claim())
    [(outcome, id), unnamed] = report(api, {"id": message, "kind": EFFECT}, {"id": effect})
    assert (outcome, unnamed) == (CREATED, (DEAD_AGAIN, effect)) and id != message
