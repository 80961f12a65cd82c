"""Letters and streams in every state, with one marker in all that may be private."""

from datetime import timedelta

from sqlalchemy import select

from redrive.store.db import schema
from tests.support.api import COMPLETED, PAUSED

MARKER = "purple otter"
ERROR = {"type": "Declined", "message": f"HTTP 502 for {MARKER}", "trace": f"at {MARKER}"}
CONTENT = {"payload": f'{{"who": "{MARKER}"}}'.encode(), "headers": {"customer": MARKER}}
SEARCHES = [
    {"error_contains": MARKER},
    {"headers": {"customer": MARKER}},
    {"idempotency_key": f"{MARKER} keyed"},
    {"payload_contains": MARKER},
    {"payload_fields": {"who": MARKER}},
]


def plant(api):
    """Returns the ids of the items and of the tasks."""
    ids, tasks, long = [], [], timedelta(hours=1)

    def bury(queue, count=1, **fields):
        new = api.bury(count, queue, error=ERROR, envelope=MARKER.encode(), **CONTENT, **fields)
        ids.extend(new)
        return new

    def fail(deliveries, **how):
        api.settle(deliveries, failure={"error": ERROR, **how})

    def start(queue, letters, search=None, **fields):
        bury(queue, letters, **({"idempotency_key": f"{MARKER} keyed"} if letters == 1 else {}))
        tasks.append(api.start(filter={"queue": queue, **(search or {})}, **fields))
        api.task_when(tasks[-1], moved=min(letters, 20))
        return tasks[-1]

    bury("dead", idempotency_key=f"{MARKER} keyed", earlier_failures=[{"error": ERROR}])
    api.Edit(edits=[{"id": id, "payload": b"edited away"} for id in bury("dead")])
    for search in SEARCHES[:2] + SEARCHES[3:]:
        bury("discarded")
        api.Discard(filter={"queue": "discarded", **search})
    api.Retry(ids=bury("live", 5))
    done, forwarded, backing_off, _processing = api.claim(4, "live", lease=long)
    api.finish([done])
    api.settle([forwarded], forwarded={})
    fail([backing_off], retry_after=long)

    held = start("held", 30, SEARCHES[0])
    fail(api.claim(queue="held"))
    api.task_when(held, state=PAUSED)
    for number, search in enumerate(SEARCHES):
        ended = start(f"ended{number}", 1, search, unguarded=number % 2 == 0)
        fail(api.claim(queue=f"ended{number}"), non_retryable=True)
        api.task_when(ended, state=COMPLETED, failed_again=1)
    cancelled = start("cancelled", 30, SEARCHES[4])
    fail(api.claim(queue="cancelled"))
    api.task_when(cancelled, state=PAUSED)
    api.Cancel(id=cancelled)
    start("running", 2, SEARCHES[3])

    api.Append(source="log", events=[{"idempotency_key": MARKER, **CONTENT}])
    for name in ("blocked", "backing_off", "skipped"):
        api.subscribe(name, "log", name)
        fail(api.claim(queue=name), non_retryable=name != "backing_off", retry_after=long)
    ids.append(api.Skip(name="skipped", position=1).dead_letter_id)
    return ids, tasks


def tables_holding(server, text):
    def read(tx):
        tables = schema.metadata.tables.items()
        return {name for name, table in tables if text in repr(tx.execute(select(table)).all())}

    return server.database.run(read, write=False)
