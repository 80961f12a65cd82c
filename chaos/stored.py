"""What happened: the database's rows after a run, read without going through a server."""

import json
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import select

from chaos.records import digest
from redrive.store.db import schema
from redrive.store.db.database import Database, Transaction
from redrive.store.values import ItemState, Kind, RedriveResult, RedriveState


@dataclass(slots=True)
class Failure:
    attempt: int
    type: str
    message: str
    failed_at: int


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
    started_at: int


@dataclass(slots=True)
class Outcome:
    task: str
    item: str
    result: str


@dataclass(slots=True)
class AuditRow:
    action: str
    identity: str
    subject: str
    reason: str
    detail: dict[str, Any]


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
    events = select(schema.events).order_by(schema.events.c.position)
    audit = select(schema.audit_events).order_by(schema.audit_events.c.number)
    return Stored(
        _items(tx),
        [
            Event(row.source, row.position, row.idempotency_key, _digest("message", row))
            for row in tx.execute(events)
        ],
        [Stream(row.name, row.source, row.watermark) for row in tx.execute(select(schema.streams))],
        [_task(row) for row in tx.execute(select(schema.redrives))],
        _outcomes(tx),
        [
            AuditRow(r.action, r.identity, r.subject, r.reason, json.loads(r.detail or "{}"))
            for r in tx.execute(audit)
        ],
    )


def _items(tx: Transaction) -> list[Item]:
    histories = defaultdict(list)
    for row in tx.execute(select(schema.failures).order_by(schema.failures.c.number)):
        failure = Failure(row.attempt, row.error_type, row.error_message, row.failed_at)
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
        for row in tx.execute(whole)
    ]


def _digest(kind: str, row: Any) -> str:
    return digest(kind, row.name, row.headers or {}, bytes(row.payload))


def _task(row: Any) -> Task:
    state, limit = RedriveState(row.state).name.lower(), row.selection["limit"]
    return Task(row.id, state, row.moved, limit, row.unguarded, row.reason, row.started_at)


def _outcomes(tx: Transaction) -> list[Outcome]:
    tasks, items, outcomes = schema.redrives, schema.items, schema.outcomes
    decided = select(tasks.c.id, outcomes.c.item_id, outcomes.c.result).join(
        outcomes, outcomes.c.redrive == tasks.c.number
    )
    in_flight = select(tasks.c.id, items.c.id).join(items, items.c.redrive == tasks.c.number)
    return [
        *(
            Outcome(t, i, RedriveResult(result).name.lower())
            for t, i, result in tx.execute(decided)
        ),
        *(Outcome(task, item, "in_flight") for task, item in tx.execute(in_flight)),
    ]
