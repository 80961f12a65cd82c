"""Failures of pydantic."""

import datetime
import decimal
import enum
import json
import uuid
import zoneinfo
from collections.abc import Callable
from typing import Annotated, Literal

import pydantic

from bench.grouping.data import Causes, Data

_Changes = dict[str, Callable[[Data], dict[str, object]]]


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


def _refuse(template: str) -> pydantic.AfterValidator:
    def refuse(value: str) -> None:
        raise ValueError(template.format(value, upper=value.upper()))

    return pydantic.AfterValidator(refuse)


class Profile(pydantic.BaseModel, frozen=True):
    handle: Annotated[str, _refuse("{} is taken")] = ""
    town: Annotated[str, _refuse("we do not deliver to {}")] = ""
    plan: Annotated[str, _refuse("no plan called {upper}")] = ""
    bio: Annotated[str, _refuse("cannot publish {!r}: not reviewed")] = ""
    age: Annotated[str, pydantic.AfterValidator(int)] = ""
    zone: zoneinfo.ZoneInfo | None = None
    key: pydantic.Base64Bytes | None = None
    extra: pydantic.Json[dict[str, int]] | None = None
    network: pydantic.IPvAnyNetwork | None = None
    database: pydantic.PostgresDsn | None = None
    seen: datetime.datetime | None = None
    price: decimal.Decimal = pydantic.Field(0, decimal_places=2)
    scores: dict[int, float] = {}
    roles: set[Literal["admin", "staff"]] = set()
    quota: pydantic.ByteSize | None = None
    hook: pydantic.ImportString | None = None


def _order(d: Data, *without: str, **changes: object) -> Order:
    return Order(**{key: each for key, each in d.record.items() if key not in without} | changes)


def _lines(d: Data, last: dict[str, object]) -> Order:
    return _order(d, lines=[*[{"sku": d.id, "quantity": 1}] * (d.number % 5), last])


def _of_orders() -> Causes:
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


def _of_payouts() -> Causes:
    changes: _Changes = {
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


def _of_shipments() -> Causes:
    changes: _Changes = {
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


def _of_profiles() -> Causes:
    changes: _Changes = {
        "handle taken": lambda d: {"handle": d.slug},
        "town out of reach": lambda d: {"town": d.city},
        "no such plan": lambda d: {"plan": d.word},
        "bio not reviewed": lambda d: {"bio": f"{d.name}: {d.text}"},
        "text as age": lambda d: {"age": d.word},
        "unknown zone": lambda d: {"zone": f"Europe/{d.word}"},
        "bad base64": lambda d: {"key": d.word[:4] + "a"},
        "bad nested json": lambda d: {"extra": f"{{{d.word}: 1}}"},
        "text as network": lambda d: {"network": d.city},
        "other scheme": lambda d: {"database": f"mysql://{d.word}@db/shop"},
        "text as seen": lambda d: {"seen": d.id + "?"},
        "too many places": lambda d: {"price": f"{d.number}.125"},
        "text as a key": lambda d: {"scores": {d.name: 1}},
        "unknown roles": lambda d: {"roles": d.text.split()},
        "unknown unit": lambda d: {"quota": f"{d.number} {d.word}"},
        "no module hooks": lambda d: {"hook": "shop_hooks.run"},
    }
    return {
        **{name: lambda d, each=each: Profile(**each(d)) for name, each in changes.items()},
        "frozen": lambda d: setattr(Profile(), "town", d.city),
        "text as a list": lambda d: pydantic.TypeAdapter(list[int]).validate_python(d.text),
        "text as json": lambda d: Profile.model_validate_json(d.text),
    }


def causes() -> Causes:
    return _of_orders() | _of_payouts() | _of_shipments() | _of_profiles()
