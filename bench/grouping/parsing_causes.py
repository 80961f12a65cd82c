"""Failures of pydantic, json and the rest of the standard library."""

import datetime
import decimal
import enum
import ipaddress
import json
import subprocess
import uuid
from pathlib import Path
from typing import Literal

import pydantic

from bench.grouping.data import Causes, Data


class Currency(enum.Enum):
    EUR = "EUR"
    NOK = "NOK"


class Line(pydantic.BaseModel):
    sku: str
    quantity: int = pydantic.Field(gt=0)


class Order(pydantic.BaseModel, extra="forbid"):
    id: str
    name: str
    city: str
    count: int
    price: float = 0
    paid: bool = False
    due: datetime.date | None = None
    token: uuid.UUID | None = None
    site: pydantic.HttpUrl | None = None
    currency: Currency = Currency.EUR
    speed: Literal["slow", "fast"] = "slow"
    code: str = pydantic.Field("", max_length=3)
    zip: str = pydantic.Field("0000", pattern=r"^\d{4}$")
    lines: list[Line] = []
    email: str = ""

    @pydantic.field_validator("email")
    @classmethod
    def _is_ours(cls, email: str) -> str:
        raise ValueError(f"{email} is not a company address")


def _order(d: Data, *without: str, **changes: object) -> Order:
    return Order(**{key: each for key, each in d.record.items() if key not in without} | changes)


def _lines(d: Data, last: dict[str, object]) -> Order:
    return _order(d, lines=[*[{"sku": d.id, "quantity": 1}] * (d.number % 5), last])


def validation() -> Causes:
    return {
        **{f"no {key}": lambda d, key=key: _order(d, key) for key in ("id", "name", "city")},
        "no name or city": lambda d: _order(d, "name", "city"),
        **{
            f"text as {key}": lambda d, key=key: _order(d, **{key: d.name})
            for key in ("count", "price", "paid", "due", "site", "currency", "speed", "code", "zip")
        },
        "text as lines": lambda d: _order(d, lines=d.text),
        "slug as token": lambda d: _order(d, token=d.slug),
        "record as name": lambda d: _order(d, name=d.record),
        "list as city": lambda d: _order(d, city=d.text.split()),
        "fraction as count": lambda d: _order(d, count=d.number + 0.5),
        "extra coupon": lambda d: _order(d, coupon=d.word),
        "extra note": lambda d: _order(d, note=d.text),
        "validator": lambda d: _order(d, email=d.email),
        "line without sku": lambda d: _lines(d, {"quantity": d.number, "label": d.word}),
        "line below zero": lambda d: _lines(d, {"sku": d.id, "quantity": -d.number}),
        "cut json": lambda d: Order.model_validate_json(json.dumps(d.record)[:-1]),
        "list as order": lambda d: Order.model_validate([d.name, d.city]),
    }


def documents() -> Causes:
    return {
        "html": lambda d: json.loads(f"<p>{d.text}</p>"),
        "cut in a string": lambda d: json.loads(json.dumps({"id": d.id, "a": d.text})[:-3]),
        "single quotes": lambda d: json.loads(str(d.record)),
        "two documents": lambda d: json.loads(json.dumps(d.record) * 2),
        "raw newline": lambda d: json.loads(f'["{d.text}\n"]'),
        "no comma": lambda d: json.loads(f'["{d.word}" "{d.city}"]'),
        "bad escape": lambda d: json.loads(f'["{d.word}\\q"]'),
        "latin-1": lambda d: json.loads(f'["{d.word}{"éüøñ"[d.number % 4]}"]'.encode("latin-1")),
        "dump a set": lambda d: json.dumps({d.word: {d.id}}),
        "dump a decimal": lambda d: json.dumps({d.word: decimal.Decimal(d.number)}),
        **{
            f"no key {key}": lambda d, key=key: json.loads(json.dumps(d.record))[key]
            for key in ("amount", "currency", "address_line1", "address_line2", "shippingAddressId")
        },
        "unknown id": lambda d: json.loads("{}")[d.id],
    }


def standard(folder: Path) -> Causes:
    def run(d: Data, status: int) -> None:
        subprocess.run(["sh", "-c", f"exit {status}", f"/srv/in/{d.word}.pdf"], check=True)

    def write_twice(path: Path) -> None:
        path.touch()
        path.open("x")

    def wrapped(d: Data, key: str) -> None:
        try:
            d.record[key]
        except KeyError as error:
            raise RuntimeError(f"cannot bill order {d.id}") from error

    return {
        "int": lambda d: int(d.name),
        "float": lambda d: float(d.city),
        "date": lambda d: datetime.date.fromisoformat(d.text),
        "strptime": lambda d: datetime.datetime.strptime(d.name, "%d.%m.%Y %z"),
        "enum": lambda d: Currency(d.name),
        "address": lambda d: ipaddress.ip_address(d.word),
        "not in list": lambda d: ["a"].index(d.city),
        "ascii": lambda d: f"{d.word}{'é€ø語'[d.number % 4]}".encode("ascii"),
        "no file": lambda d: (folder / "in" / f"{d.slug}.csv").read_text(),
        "no folder": lambda d: (folder / "users" / d.word / "avatar.png").write_text(""),
        "file exists": lambda d: write_twice(folder / f"{d.id}.lock"),
        **{f"exit {code}": lambda d, code=code: run(d, code) for code in (1, 2, 137)},
        **{f"no .{key}": lambda d, key=key: getattr(d.record, key) for key in ("total", "sku")},
        **{f"wrapped {key}": lambda d, key=key: wrapped(d, key) for key in ("iban", "vat")},
    }
