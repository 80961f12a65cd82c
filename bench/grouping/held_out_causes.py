"""Causes written after the rules were fixed. Whoever tunes on them must write new ones."""

import datetime
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pydantic

from bench.grouping.data import Causes, Data, Execute


class Address(pydantic.BaseModel):
    street: str
    city: str


class Shipment(pydantic.BaseModel):
    to: Address | None = None
    weight: pydantic.StrictInt = 0
    boxes: int = pydantic.Field(0, multiple_of=10)
    reference: int | bool = 0
    size: tuple[int, int] = (0, 0)
    pickup: datetime.time | None = None
    sent: pydantic.FutureDate | None = None
    label: pydantic.FilePath | None = None
    limit: pydantic.ByteSize | None = None
    notes: str = pydantic.Field("", min_length=200)
    carrier: str = ""

    @pydantic.field_validator("carrier")
    @classmethod
    def _is_known(cls, carrier: str) -> str:
        raise ValueError(f"no contract with {carrier!r}")


def of_pydantic() -> Causes:
    changes: dict[str, Callable[[Data], dict[str, object]]] = {
        "no street": lambda d: {"to": d.record},
        "text as address": lambda d: {"to": d.city},
        "digits as weight": lambda d: {"weight": str(d.number)},
        "odd boxes": lambda d: {"boxes": d.number * 2 + 1},
        "fits no branch": lambda d: {"reference": d.name},
        "three sides": lambda d: {"size": [d.number] * 3},
        "text as pickup": lambda d: {"pickup": d.text},
        "past date": lambda d: {"sent": f"{1950 + d.number % 60}-01-01"},
        "no label": lambda d: {"label": f"data/labels/{d.slug}.zpl"},
        "text as limit": lambda d: {"limit": d.word},
        "short notes": lambda d: {"notes": d.text},
        "no contract": lambda d: {"carrier": d.word},
        "two faults": lambda d: {"weight": d.word, "notes": d.name},
    }
    return {
        name: lambda d, change=change: Shipment(**change(d)) for name, change in changes.items()
    }


def of_json(folder: Path) -> Causes:
    def cycle(d: Data) -> None:
        record = d.record
        record["parent"] = record
        json.dumps(record)

    return {
        "cycle": cycle,
        "bad code point": lambda d: json.loads(f'"{d.name}\\u12"'),
        "dump a date": lambda d: json.dumps({d.id: datetime.date.min}),
        "sort mixed keys": lambda d: json.dumps({d.word: 1, d.number: 2}, sort_keys=True),
        "null document": lambda d: json.loads("null")[d.word],
        "encoded twice": lambda d: json.loads(json.dumps(json.dumps(d.record))).get("id"),
        "short list": lambda d: json.loads(json.dumps(d.text.split()))[9],
        "no key tax_rate": lambda d: json.loads(json.dumps(d.record))["tax_rate"],
        "no batch": lambda d: json.load((folder / "batch" / f"{d.slug}.ndjson").open()),
    }


def of_sql(execute: Execute, is_postgres: bool) -> Causes:
    statements = {
        "uneven union": "SELECT '{d.word}' UNION SELECT 1, {d.number}",
        "sum in where": "SELECT 1 FROM users WHERE sum(age) > {d.number}",
        "no alias": "SELECT u.city FROM users WHERE id = '{d.id}'",
        "bare apostrophe": "SELECT 1 FROM users WHERE name = 'O'{d.word}'",
        "no conflict target": "INSERT INTO users (city) VALUES ('{d.city}')"
        " ON CONFLICT (city) DO NOTHING",
        "no index": "DROP INDEX by_city",
    }
    if is_postgres:
        statements |= {
            "text as inet": "SELECT CAST('{d.slug}' AS inet)",
            "text as float": "SELECT CAST('{d.city}' AS double precision)",
            "month 13": "SELECT CAST('2020-13-{d.number}' AS date)",
            "two rows as one": "SELECT (SELECT {d.number} UNION SELECT 0)",
            "negative limit": "SELECT 1 LIMIT -{d.number}",
            "not grouped": "SELECT name FROM users WHERE id = '{d.id}' GROUP BY city",
        }
    return {
        name: lambda d, sql=sql: execute(sql.format(d=d), {}) for name, sql in statements.items()
    }


def of_http(get: Callable[..., Any], port: int) -> Causes:
    routes = {
        "400 from tax": "tax.example:{port}/v3/rates?city={d.city}",
        "500 from tax": "tax.example:{port}/v3/rates?city={d.city}",
        "404 from git": "git.example:{port}/repos/{d.word}/{d.slug}/issues/{d.number}",
        "403 from blobs": "blobs.example:{port}/invoices/{d.id}.pdf?signature={d.id}",
        "503 from search-1": "search-1.example:{port}/orders/_doc/{d.id}",
        "503 from search-2": "search-2.example:{port}/orders/_doc/{d.id}",
        "409 from teams": "teams.example:{port}/groups/{d.slug}/members/{d.email}",
        "412 from parcels": "parcels.example:{port}/track/{d.id}/events",
        "502 from weather": "weather.example:{port}/cities/{d.city}/forecast",
    }

    def call(d: Data, name: str) -> None:
        url = "http://" + routes[name].format(d=d, port=port)
        get(url, headers={"X-Fail": name[:3]}, timeout=30).raise_for_status()

    return {
        **{name: lambda d, name=name: call(d, name) for name in routes},
        "number as header": lambda d: get(f"http://tax.example:{port}", headers={"A": d.number}),
    }


def of_boto3(s3: Any, sqs: Any, queue: str) -> Causes:
    return {
        "no cors": lambda d: s3.get_bucket_cors(Bucket="docs"),
        "no bucket to list": lambda d: s3.list_objects_v2(Bucket="gone", Prefix=d.word),
        "no upload to abort": lambda d: s3.abort_multipart_upload(
            Bucket="docs", Key=d.slug, UploadId=d.id
        ),
        "already there": lambda d: s3.put_object(Bucket="docs", Key="a", IfNoneMatch="*"),
        "empty key": lambda d: s3.put_object(Bucket="docs", Key="", Body=d.text),
        "foreign metadata": lambda d: s3.put_object(
            Bucket="docs", Key=d.id, Metadata={"by": f"{d.word} Å"}
        ),
        "bytes as message": lambda d: sqs.send_message(QueueUrl=queue, MessageBody=d.text.encode()),
        "long delay": lambda d: sqs.send_message(
            QueueUrl=queue, MessageBody=d.text, DelaySeconds=d.number + 900
        ),
        "long wait": lambda d: sqs.receive_message(QueueUrl=queue, WaitTimeSeconds=d.number + 20),
        "no such attribute": lambda d: sqs.get_queue_attributes(
            QueueUrl=queue, AttributeNames=["Depth"]
        ),
    }
