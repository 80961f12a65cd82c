"""Failures of pydantic and json, on messages about parcels."""

import json
import uuid
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, HttpUrl

from bench.grouping.data import Causes, Data


class Address(BaseModel):
    name: str
    city: str
    postcode: str = Field(pattern=r"^\d{4,5}$")
    country: str = Field(max_length=2)


class Parcel(BaseModel):
    weight_grams: int = Field(gt=0, le=31500)
    length_cm: int


class Shipment(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tracking_number: str
    service: Literal["standard", "express", "economy"]
    sender: Address
    recipient: Address
    parcels: list[Parcel]
    deliver_on: date | None = None
    booked_at: AwareDatetime | None = None
    merchant_id: uuid.UUID | None = None
    callback_url: HttpUrl | None = None


def _moment(d: Data) -> datetime:
    return datetime(2025, 1, 1, tzinfo=UTC) + timedelta(seconds=d.number * 7919 % 30_000_000)


def _address(d: Data, **changes: object) -> dict[str, object]:
    postcode = str(1000 + d.number % 9000)
    return {"name": d.name, "city": d.city, "postcode": postcode, "country": "NO"} | changes


def _parcel(d: Data, **changes: object) -> dict[str, object]:
    return {"weight_grams": 50 + d.number % 20000, "length_cm": 10 + d.number % 90} | changes


def _shipment(d: Data, **changes: object) -> dict[str, object]:
    return {
        "tracking_number": d.id,
        "service": "standard",
        "sender": _address(d),
        "recipient": _address(d),
        "parcels": [_parcel(d)],
    } | changes


def _without(record: dict[str, object], field: str) -> dict[str, object]:
    return {key: value for key, value in record.items() if key != field}


def of_pydantic() -> Causes:
    def book(d: Data, **changes: object) -> None:
        Shipment.model_validate(_shipment(d, **changes))

    def last_parcel(d: Data, **changes: object) -> None:
        book(d, parcels=[*[_parcel(d)] * (d.number % 4), _parcel(d, **changes)])

    return {
        "no tracking number": lambda d: Shipment(**_without(_shipment(d), "tracking_number")),
        "no service": lambda d: Shipment(**_without(_shipment(d), "service")),
        "no recipient postcode": lambda d: book(d, recipient=_without(_address(d), "postcode")),
        "no sender postcode": lambda d: book(d, sender=_without(_address(d), "postcode")),
        "null recipient city": lambda d: book(d, recipient=_address(d, city=None)),
        "postcode as number": lambda d: book(d, recipient=_address(d, postcode=d.number % 9999)),
        "British postcode": lambda d: book(
            d, recipient=_address(d, postcode=f"{d.word[:2]}{d.number % 20} 4{d.slug[:2]}".upper())
        ),
        "city in country": lambda d: book(d, recipient=_address(d, country=d.city)),
        "unknown service": lambda d: book(d, service=d.slug),
        "too heavy": lambda d: last_parcel(d, weight_grams=31501 + d.number % 40000),
        "weight with unit": lambda d: last_parcel(d, weight_grams=f"{d.number % 300 / 10} kg"),
        "length with unit": lambda d: last_parcel(d, length_cm=f"{d.number % 120} cm"),
        "fractional length": lambda d: last_parcel(d, length_cm=d.number % 120 + 0.5),
        "one parcel for a list": lambda d: book(d, parcels=_parcel(d)),
        "local date format": lambda d: book(d, deliver_on=f"{_moment(d):%d/%m/%Y}"),
        "no time zone": lambda d: book(d, booked_at=f"{_moment(d):%Y-%m-%dT%H:%M:%S}"),
        "merchant name for id": lambda d: book(d, merchant_id=f"shop-{d.slug}"),
        "callback without scheme": lambda d: book(d, callback_url=f"{d.word}.example/{d.slug}"),
        "new field": lambda d: book(d, delivery_note=d.text),
        "cut-off message": lambda d: Shipment.model_validate_json(
            json.dumps(_shipment(d))[: -3 - d.number % 2 * 18].rsplit(":", 1)[0] + ":"
        ),
    }


def of_json() -> Causes:
    def scan(d: Data) -> dict[str, object]:
        return {"parcel": d.id, "depot": d.city, "signed_by": d.name, "grams": d.number}

    def text(d: Data) -> str:
        return json.dumps(scan(d), ensure_ascii=False)

    def with_note(d: Data, note: str) -> object:
        return json.loads(f'{text(d)[:-1]}, "note": "{note}"}}')

    def circular(d: Data) -> None:
        parcel = scan(d)
        parcel["route"] = {"name": d.slug, "parcels": [parcel]}
        json.dumps(parcel)

    return {
        "error page for a body": lambda d: json.loads(f"<html>{d.text}</html>"),
        "cut off in a string": lambda d: json.loads(text(d).rsplit('", "grams"')[0]),
        "repr for JSON": lambda d: json.loads(str(scan(d))),
        "several lines": lambda d: json.loads("\n".join([text(d)] * (2 + d.number % 3))),
        "line break in note": lambda d: with_note(d, f"{d.text}\n{d.name}"),
        "quote in note": lambda d: with_note(d, f'ring "{d.name}" at {d.word}'),
        "backslash in note": lambda d: with_note(d, f"{d.text} c\\o {d.name}"),
        "byte order mark": lambda d: json.loads(f"\ufeff{text(d)}"),
        "Latin-1 manifest": lambda d: json.loads(
            f'{{"parcel": "{d.id}", "street": "{d.word.title()}{"øü"[d.number % 2]}y"}}'.encode(
                "latin-1"
            )
        ),
        "no body": lambda d: json.loads(scan(d).get("body")),
        "decoded twice": lambda d: json.loads(json.loads(text(d))),
        "encoded twice": lambda d: json.loads(json.dumps(text(d)))["parcel"],
        "datetime": lambda d: json.dumps(scan(d) | {"at": _moment(d)}),
        "Decimal": lambda d: json.dumps(scan(d) | {"duty": Decimal(d.number) / 100}),
        "UUID": lambda d: json.dumps(scan(d) | {"route": uuid.UUID(int=d.number)}),
        "label as bytes": lambda d: json.dumps(scan(d) | {"label": d.text.encode()}),
        "date as key": lambda d: json.dumps({_moment(d).date(): [scan(d)]}),
        "circular route": circular,
        "no status key": lambda d: json.loads(text(d))["status"],
        "no courier key": lambda d: json.loads(text(d))["courier_id"],
    }
