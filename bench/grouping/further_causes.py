"""More causes of the tuning part, for each Python library."""

import datetime
import decimal
import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic

from bench.grouping.data import Causes, Data, Execute


class Card(pydantic.BaseModel):
    kind: Literal["card"]
    last4: str


class Bank(pydantic.BaseModel):
    kind: Literal["bank"]
    iban: str


class Payout(pydantic.BaseModel):
    payee: str
    method: Annotated[Card | Bank, pydantic.Field(discriminator="kind")] | None = None
    amount: decimal.Decimal = pydantic.Field(0, le=1)
    at: pydantic.AwareDatetime | None = None
    wait: datetime.timedelta | None = None
    origin: pydantic.IPvAnyAddress | None = None
    tags: list[str] = pydantic.Field([], max_length=1)
    fees: dict[str, int] = {}
    shares: list[int] = []


def of_pydantic() -> Causes:
    changes: dict[str, Callable[[Data], dict[str, object]]] = {
        "null payee": lambda d: {"payee": None},
        "card without last4": lambda d: {"method": {"kind": "card", **d.record}},
        "bank without iban": lambda d: {"method": {"kind": "bank", **d.record}},
        "unknown kind": lambda d: {"method": {"kind": d.word}},
        "no kind": lambda d: {"method": d.record},
        "amount too large": lambda d: {"amount": d.number},
        "text as amount": lambda d: {"amount": d.city},
        "no time zone": lambda d: {"at": f"2020-01-{d.number % 18 + 10}T10:00"},
        "text as wait": lambda d: {"wait": d.text},
        "text as origin": lambda d: {"origin": d.slug},
        "too many tags": lambda d: {"tags": d.text.split()},
        "text as a fee": lambda d: {"fees": {d.word: d.city}},
        "text as shares": lambda d: {"shares": d.text.split()},
    }
    return {
        name: lambda d, change=change: Payout(**{"payee": d.name} | change(d))
        for name, change in changes.items()
    }


def of_json(folder: Path) -> Causes:
    return {
        "byte-order mark": lambda d: json.loads("\ufeff" + json.dumps(d.record)),
        "no colon": lambda d: json.loads(f'{{"{d.name}" 1}}'),
        "load a record": lambda d: json.loads(d.record),
        "dump bytes": lambda d: json.dumps({d.word: d.id.encode()}),
        "tuple as key": lambda d: json.dumps({(d.name, d.city): 1}),
        "infinity": lambda d: json.dumps({d.word: float("inf")}, allow_nan=False),
        "list, not record": lambda d: json.loads(json.dumps([d.record]))["id"],
        "no key postcode": lambda d: json.loads(json.dumps(d.record))["postcode"],
        "no export": lambda d: json.loads((folder / "exports" / d.id / "a.json").read_text()),
    }


def of_sql(execute: Execute, is_postgres: bool) -> Causes:
    statements = {
        "ambiguous city": "SELECT city FROM users, depots WHERE name = '{d.word}'",
        "no function": "SELECT slugify('{d.text}')",
        "misspelt keyword": "SELECT id FROM users WHERE city = '{d.city}' ORDER id",
        "too few values": "INSERT INTO users (id, city) VALUES ('{d.id}')",
        "table exists": "CREATE TABLE depots (city text DEFAULT '{d.city}')",
        "same depot": "INSERT INTO depots VALUES ('{d.city}'), ('{d.city}')",
    }
    if is_postgres:
        statements |= {
            "text as array": "SELECT CAST('{d.text}' AS int[])",
            "text as interval": "SELECT CAST('{d.city}' AS interval)",
            "numeric overflow": "SELECT CAST({d.number}00 AS numeric(2, 1))",
            "text equals number": "SELECT 1 FROM users WHERE id = {d.number}",
            "unknown zone": "SELECT now() AT TIME ZONE 'Mars/{d.word}'",
            "raised": "DO $$ BEGIN RAISE 'order % is closed', '{d.id}'; END $$",
        }
    return {
        name: lambda d, sql=sql: execute(sql.format(d=d), {}) for name, sql in statements.items()
    }


def of_http(get: Callable[..., Any], port: int) -> Causes:
    routes = {
        "401 from crm": "crm.example:{port}/api/v2/contacts/{d.email}",
        "403 from crm": "crm.example:{port}/api/v2/contacts/{d.email}",
        "500 from geo": "geo.example:{port}/lookup?city={d.city}&ref={d.id}",
        "502 from eu1": "eu1.erp.example:{port}/tenants/{d.word}/invoices/{d.number}",
        "502 from eu2": "eu2.erp.example:{port}/tenants/{d.word}/invoices/{d.number}",
        "409 from stock": "wms.example:{port}/skus/{d.id}/reserve",
        "410 from hooks": "hooks.example:{port}/t/{d.id}",
        "504 from media": "media.example:{port}/thumbs/{d.number}/{d.slug}.webp",
        "422 from wiki": "wiki.example:{port}/pages/{d.name}",
    }

    def call(d: Data, name: str) -> None:
        url = "http://" + routes[name].format(d=d, port=port)
        get(url, headers={"X-Fail": name[:3]}, timeout=30).raise_for_status()

    return {
        **{name: lambda d, name=name: call(d, name) for name in routes},
        "ftp": lambda d: get(f"ftp://drop.example:{port}/in/{d.slug}.csv"),
    }


def of_boto3(s3: Any, sqs: Any, queue: str) -> Causes:
    return {
        "bucket not empty": lambda d: s3.delete_bucket(Bucket="docs"),
        "no policy": lambda d: s3.get_bucket_policy(Bucket="docs"),
        "no version": lambda d: s3.get_object(Bucket="docs", Key="a", VersionId=d.id),
        "no source": lambda d: s3.copy_object(Bucket="docs", Key=d.id, CopySource=f"docs/{d.slug}"),
        "bad class": lambda d: s3.put_object(Bucket="docs", Key=d.id, StorageClass=d.word),
        "unknown parameter": lambda d: s3.put_object(Bucket="docs", Key=d.id, Owner=d.name),
        "number as metadata": lambda d: s3.put_object(
            Bucket="docs", Key=d.id, Metadata={"size": d.number}
        ),
        "no file to upload": lambda d: s3.upload_file(f"data/scans/{d.slug}.tiff", "docs", d.id),
        "too many messages": lambda d: sqs.receive_message(
            QueueUrl=queue, MaxNumberOfMessages=d.number + 10
        ),
        "empty batch": lambda d: sqs.send_message_batch(QueueUrl=queue, Entries=[]),
    }
