"""Millions of dead letters, written by SQL in the form that Report gives them, only sooner."""

import time

from sqlalchemy import Executable, select, text

from bench.harness import CAUSES, PAYLOAD, QUEUE, settle_down
from redrive.store.counts import changes, recounting
from redrive.store.db import schema
from redrive.store.db.database import Database, Transaction
from redrive.store.values import HOUR, ItemState

_PARTS = 100
_NIGHT = 8 * HOUR
# As in calls of 1,000: each takes that many numbers for its items, and then for its failures.
_LETTERS = f"""
WITH RECURSIVE places (n) AS (
    SELECT CAST(:first AS bigint) UNION ALL SELECT n + 1 FROM places WHERE n < :last
), letters AS (
    SELECT n / 1000 * 2000 + n % 1000 + 1 AS item, n / 1000 * 2000 + n % 1000 + 1001 AS death,
        n % {CAUSES} AS cause, :began + n * :apart AS failed_at
    FROM places
)
"""
_HEX = {"postgresql": "to_hex(item)", "sqlite": "printf('%x', item)"}
_ITEMS = """
INSERT INTO redrive_items (number, id, queue, kind, state, size, attempts, due_at, death, failure,
    failed_at, fingerprint, parked, redriven, isolated, shared)
SELECT item, {hex} || '-0123456789ab', :queue, 1, 3, 300, 1, failed_at, death, death,
    failed_at, 'cause' || (1000000 + cause), false, false, false, false FROM letters
"""
_CONTENTS = """
INSERT INTO redrive_contents (item, name, idempotency_key, envelope, payload)
SELECT item, :nothing, :nothing, :nothing, :payload FROM letters
"""
_FAILURES = """
INSERT INTO redrive_failures (number, item, failed_at, attempt, size, error_type, error_message,
    error_trace)
SELECT death, item, failed_at, 1, 10, :error, :error, :nothing FROM letters
"""
_QUEUE = """
INSERT INTO redrive_queues (name, max_attempts, backoff_initial, backoff_max, paused,
    stream_failure)
VALUES (:queue, 5, 1000000, 60000000, false, 1)
"""
_NUMBERS_TAKEN = {
    "postgresql": "SELECT setval('redrive_numbers', :taken)",
    "sqlite": "UPDATE redrive_installation SET {column} = :taken",
}


def write(database: Database, count: int, *, counted: bool = True) -> None:
    """They failed evenly over the last eight hours, and were counted as the night went on.

    Without the counting, it is for schema revision 0001.
    """
    dialect = database.backend.engine.name
    values = {"queue": QUEUE, "payload": PAYLOAD, "nothing": b"", "error": b"Boom"}
    values |= {"began": time.time_ns() // 1000 - _NIGHT, "apart": _NIGHT // count}

    def run(statement: Executable, **more: int) -> None:
        database.run(
            lambda tx: tx.execute(statement, (values | more) if more else None), write=True
        )

    run(text(_QUEUE).bindparams(queue=QUEUE))
    column = "numbers_taken" if counted else "last_number"
    run(text(_NUMBERS_TAKEN[dialect].format(column=column)), taken=2 * count)
    at_once = max(count // _PARTS, 1000)
    for first in range(0, count, at_once):
        beyond = first + at_once
        for insert in (_ITEMS.format(hex=_HEX[dialect]), _CONTENTS, _FAILURES):
            run(text(_LETTERS + insert), first=first, last=beyond - 1)
        if counted:
            database.clock_offset = _NIGHT * (beyond - count) // count
            new = schema.items.c.death.between(2 * first, 2 * beyond)
            run(changes.noting(schema.item_is(ItemState.DEAD), new))
            while recounting.step(database):
                pass
    settle_down(database)


def wait_until_counted(database: Database) -> None:
    def is_behind(tx: Transaction) -> bool:
        return tx.execute(select(schema.changed_blocks).limit(1)).first() is not None

    while database.run(is_behind, write=False):
        time.sleep(0.1)
