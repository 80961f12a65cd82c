"""The database's rows after a run, read without a server. Times are on the journals' clock."""

import json
import math
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import select

from chaos.records import BYSTANDER, RULED, cause_and_receipt, digest
from redrive.store.db import schema
from redrive.store.db.database import Database, Transaction
from redrive.store.items import passes
from redrive.store.values import (
    NOTICES_SOURCE,
    SECOND,
    ItemState,
    Kind,
    RedriveResult,
    RedriveState,
)

# A delay between the two reads makes the offset larger, so the least of several is the truest.
_CLOCK_OFFSET = min(-time.monotonic() + time.time() for _ in range(10))
# What rules do is judged from the journals alone.
_BY_PEOPLE = schema.redrives.c.rule.is_(None)


@dataclass(slots=True)
class Failure:
    attempt: int
    type: str
    cause: str
    receipt: str
    failed_at: float


@dataclass(slots=True)
class Item:
    id: str
    queue: str
    key: str
    digest: str
    state: str
    history: list[Failure] = field(default_factory=list)


@dataclass(slots=True)
class Event:
    source: str
    position: int
    key: str
    digest: str


@dataclass(slots=True)
class Stream:
    name: str
    source: str
    watermark: int


@dataclass(slots=True)
class Task:
    id: str
    state: str
    moved: int
    limit: int | None
    unguarded: bool
    reason: str
    started_at: float


@dataclass(slots=True)
class Outcome:
    task: str
    item: str
    result: str
    decided_at: float = math.inf


@dataclass(slots=True)
class AuditRow:
    action: str
    identity: str
    subject: str
    reason: str
    detail: dict[str, Any]
    at: float = 0


@dataclass(slots=True)
class Stored:
    items: list[Item]
    events: list[Event]
    streams: list[Stream]
    tasks: list[Task]
    outcomes: list[Outcome]
    audit: list[AuditRow]


def read_database(url: str) -> Stored:
    with closing(Database(url)) as database:
        return database.run(_read, write=False)


def _read(tx: Transaction) -> Stored:
    events = select(schema.events).where(schema.events.c.source != NOTICES_SOURCE)
    events = events.where(~schema.events.c.source.startswith(RULED)).order_by(
        schema.events.c.position
    )
    streams = select(schema.streams).where(schema.streams.c.queue != RULED)
    audit = select(schema.audit_events).where(schema.audit_events.c.queue.is_distinct_from(RULED))
    audit = audit.order_by(schema.audit_events.c.number)
    return Stored(
        _items(tx),
        [
            Event(row.source, row.position, row.idempotency_key, _digest("message", row))
            for row in tx.execute(events)
        ],
        [Stream(row.name, row.source, row.watermark) for row in tx.execute(streams)],
        [_task(row) for row in tx.execute(select(schema.redrives).where(_BY_PEOPLE))],
        _outcomes(tx),
        [_audit_row(row) for row in tx.execute(audit)],
    )


def _moment(micros: int) -> float:
    return micros / SECOND - _CLOCK_OFFSET


def _audit_row(row: Any) -> AuditRow:
    detail, at = json.loads(row.detail or "{}"), _moment(row.occurred_at)
    return AuditRow(row.action, row.identity, row.subject, row.reason, detail, at)


def _items(tx: Transaction) -> list[Item]:
    histories = defaultdict(list)
    for row in tx.execute(select(schema.failures).order_by(schema.failures.c.number)):
        cause, receipt = cause_and_receipt(row.error_type, row.error_message)
        failure = Failure(row.attempt, row.error_type, cause, receipt, _moment(row.failed_at))
        histories[row.item].append(failure)
    items, contents = schema.items, schema.contents
    whole = select(items, contents).join(contents, contents.c.item == items.c.number)
    return [
        Item(
            row.id,
            row.queue,
            row.idempotency_key,
            _digest(Kind(row.kind).name.lower(), row),
            ItemState(row.state).name.lower(),
            histories[row.number],
        )
        for row in tx.execute(whole.where(~items.c.queue.startswith(BYSTANDER)))
    ]


def _digest(kind: str, row: Any) -> str:
    return digest(kind, row.name, row.headers or {}, bytes(row.payload))


def _task(row: Any) -> Task:
    state, limit = RedriveState(row.state).name.lower(), row.selection["limit"]
    return Task(row.id, state, row.moved, limit, row.unguarded, row.reason, _moment(row.started_at))


def _outcomes(tx: Transaction) -> list[Outcome]:
    tasks, items, outcomes = schema.redrives, schema.items, schema.outcomes
    decided = select(tasks.c.id, outcomes.c.item_id, outcomes.c.result, outcomes.c.decided_at).join(
        outcomes, outcomes.c.redrive == tasks.c.number
    )
    in_flight = select(tasks.c.id, items.c.id).join(items, items.c.redrive == tasks.c.number)
    passed = select(tasks.c.id, schema.passes).join(
        schema.passes, schema.passes.c.redrive == tasks.c.number
    )
    return [
        *(
            Outcome(row.id, each.id, each.result.name.lower(), _moment(each.decided_at))
            for row in tx.execute(passed.where(_BY_PEOPLE))
            for each in passes.unpack(row)
        ),
        *(
            Outcome(task, item, RedriveResult(result).name.lower(), _moment(at))
            for task, item, result, at in tx.execute(decided.where(_BY_PEOPLE))
        ),
        *(
            Outcome(task, item, "in_flight")
            for task, item in tx.execute(in_flight.where(_BY_PEOPLE))
        ),
    ]
