"""Failures of pydantic, on messages about readings, moves and solar panels."""

import json
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, validate_call

from bench.grouping.data import Causes, Data

from .meters import address, amount, pick, read_at, serial, supply_point


class Interval(BaseModel):
    kwh: float = Field(ge=0)
    voltage: float


class MeterReport(BaseModel):
    serial: str
    supply_point: str
    taken_at: AwareDatetime
    register_total: int
    unit: Literal["kWh", "kVArh"]
    intervals: list[Interval] = Field(min_length=1)


class Premises(BaseModel):
    street: str
    postcode: str = Field(pattern=r"^[A-Z]{1,2}\d{1,2} \d[A-Z]{2}$")


class MoveIn(BaseModel):
    model_config = ConfigDict(extra="forbid")
    account: str
    occupant: str
    email: str
    premises: Premises
    starts: date
    deposit: Decimal = Field(decimal_places=2)


class Solar(BaseModel):
    kind: Literal["solar"]


class Wind(BaseModel):
    kind: Literal["wind"]


class Installation(BaseModel):
    owner: str
    plant: Annotated[Solar | Wind, Field(discriminator="kind")]


@validate_call
def text_customer(account: str, body: Annotated[str, Field(max_length=160)]) -> str:
    return f"{account}: {body}"


def _intervals(d: Data) -> list[dict[str, Any]]:
    return [
        {"kwh": d.number * n % 2300 / 1000 + 0.125, "voltage": 225 + d.number * n % 15}
        for n in range(1, pick(d, 4, 8, 24, 48) + 1)
    ]


def _report(d: Data, without: str = "", **more: object) -> MeterReport:
    fields = {
        "serial": serial(d),
        "supply_point": supply_point(d),
        "taken_at": read_at(d).isoformat(),
        "register_total": d.number % 100_000,
        "unit": "kWh",
        "intervals": _intervals(d),
    } | more
    fields.pop(without, None)
    return MeterReport.model_validate(fields)


def _spoiled(d: Data, field: str, value: object) -> MeterReport:
    """The fault shows in one to three of a report's intervals."""
    intervals = _intervals(d)
    for n in range(pick(d, 1, 1, 2, 3)):
        intervals[(d.number + n) % len(intervals)][field] = value
    return _report(d, intervals=intervals)


def _move(d: Data, **more: object) -> dict[str, object]:
    return {
        "account": d.id,
        "occupant": d.name,
        "email": d.email,
        "premises": {"street": address(d), "postcode": _postcode(d)},
        "starts": f"{read_at(d):%F}",
        "deposit": str(amount(d)),
    } | more


def _postcode(d: Data) -> str:
    return f"{d.word[:2].upper()}{d.number % 30 + 1} {d.number % 9}{d.slug[:2].upper()}"


def causes() -> Causes:
    def move(d: Data, **more: object) -> MoveIn:
        return MoveIn.model_validate(_move(d, **more))

    return {
        "report without serial": lambda d: _report(d, without="serial"),
        "report without unit": lambda d: _report(d, without="unit"),
        "supply point as number": lambda d: _report(d, supply_point=int(supply_point(d))),
        "meter clock without zone": lambda d: _report(d, taken_at=f"{read_at(d):%FT%T}"),
        "register with fraction": lambda d: _report(d, register_total=d.number % 99_999 + 0.25),
        "unit in wrong case": lambda d: _report(d, unit=pick(d, "KWH", "kwh", "KVARH", "Kwh")),
        "export as negative use": lambda d: _spoiled(d, "kwh", -float(amount(d) / 100)),
        "report of no intervals": lambda d: _report(d, intervals=[]),
        "gap in use": lambda d: _spoiled(d, "kwh", None),
        "voltage not measured": lambda d: _spoiled(d, "voltage", None),
        "occupant unknown": lambda d: move(d, occupant=None),
        "email unknown": lambda d: move(d, email=None),
        "postcode in lower case": lambda d: move(
            d, premises={"street": address(d), "postcode": _postcode(d).lower()}
        ),
        "premises as one line": lambda d: move(d, premises=address(d)),
        "start date day first": lambda d: move(d, starts=f"{read_at(d):%d/%m/%Y}"),
        "deposit not rounded": lambda d: move(d, deposit=str(amount(d) + Decimal("0.005"))),
        "new referrer field": lambda d: move(d, referrer=d.slug),
        "move encoded twice": lambda d: MoveIn.model_validate_json(
            json.dumps(json.dumps(_move(d)))
        ),
        "battery is no known plant": lambda d: Installation.model_validate(
            {"owner": d.name, "plant": {"kind": "battery", "serial": serial(d)}}
        ),
        "outage text too long": lambda d: text_customer(
            d.id,
            body=f"Dear {d.name}, we must turn the power off at {address(d)} on {read_at(d):%d %B}"
            " to mend a cable. Please unplug anything delicate, and keep your freezer shut until"
            f" we are done. Reference {d.id}",
        ),
    }
