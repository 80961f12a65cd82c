from datetime import timedelta
from threading import Thread

import pytest
from sqlalchemy import inspect, text

from redrive.limits import outbox_key
from redrive.server.testing import ThrowawayServer
from redrive.store import submissions
from tests.support import notices
from tests.support.api import Api
from tests.support.waiting import eventually


def row_counts(server):
    def count(tx):
        tables = inspect(tx.connection).get_table_names()
        return {name: tx.execute(text(f"SELECT count(*) FROM {name}")).scalar() for name in tables}

    return server.database.run(count, write=False)


def test_reset_misses_no_table(api, server):
    server.create_token("extra", "viewer")
    api.bury(idempotency_key="k")
    [edited] = api.bury()
    api.Edit(edits=[{"id": edited, "payload": b"new"}])
    api.Erase(ids=api.bury())
    api.SetGroupNote(fingerprint="f", note="n")
    api.task_when(api.start(filter={"error_contains": "broke"}, request_id="r"), moved=2)
    api.finish(api.claim(1))
    api.settle(api.claim(1), forwarded={"destination": "there"})
    api.bury(queue="again")
    api.task_when(api.start(filter={"queue": "again"}, unguarded=True), moved=1)
    api.fail(api.claim(queue="again"), non_retryable=True)
    api.subscribe(events=1)
    api.subscribe("blocked", queue="ledger", events=1)
    api.fail(api.claim(queue="ledger"), non_retryable=True)
    api.bury(queue="ledger")
    notices.make_due(server)
    api.bury(queue="ledger", error={"type": "Other"})  # It waits out the last notice's rest.
    notices.look(server)
    # The supervisor would fold a real tally away before it could be counted.
    counts = "redrive, recovered, forwarded, failed_again, passed, failed, heard_at"
    tally = f"INSERT INTO redrive_tallies ({counts}, errors) VALUES (0, 0, 0, 0, 0, 0, 0, '[]')"
    server.database.run(lambda tx: tx.execute(text(tally)), write=True)
    api.Append(source="trimmed", events=[{"idempotency_key": outbox_key("0" * 32)}])
    api.TrimSource(source="trimmed", through_position=1)
    api.CreateSignInLink()
    api.PutRule(name="r", filter={"all": True})
    eventually(lambda: api.ListRules().rules[0].causes)
    submissions.begin(server.database, "a form")
    eventually(lambda: row_counts(server)["redrive_block_counts"])
    api.bury(queue="again")
    # The supervisor may have counted that one already.
    assert {t for t, count in row_counts(server).items() if not count} <= {"redrive_changed_blocks"}

    server.reset()
    kept = ("redrive_schema_version", "redrive_installation", "redrive_tokens")
    assert {table: n for table, n in row_counts(server).items() if n} == dict.fromkeys(kept, 1)
    assert api.ListQueues().queues == []


def test_drain_skips_backoff_and_waits_for_the_workers(api, server):
    api.UpdateQueue(name="q", max_attempts=3, backoff={"max": timedelta(days=1)})
    ids = api.enqueue(delay=timedelta(days=1))
    with pytest.raises(TimeoutError, match="queue 'q'"):
        server.drain(timeout=0)

    def fail_three_times():
        for _ in range(3):
            api.fail(api.claim(wait=timedelta(seconds=30)), retry_after=timedelta(hours=1))

    worker = Thread(target=fail_three_times)
    worker.start()
    server.drain()
    assert api.dead_ids() == ids
    worker.join()


def test_a_database_that_holds_real_work_is_refused(database_url):
    with ThrowawayServer(database_url) as server, Api(server.address, server.token) as api:
        api.bury()
    with pytest.raises(ValueError, match="holds Redrive data"), ThrowawayServer(database_url):
        pass
