"""Failures of pydantic, on claims and policies."""

import json
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    TypeAdapter,
    field_validator,
    model_validator,
)

from bench.grouping.data import Causes, Data


class Claimant(BaseModel):
    name: str
    email: str
    mobile: str = Field(default="+4712345678", pattern=r"^\+\d{8,15}$")
    landline: str = Field(default="+4712345678", pattern=r"^\+\d{8,15}$")


class Damage(BaseModel):
    part: str
    estimate: Decimal


class Claim(BaseModel):
    reference: str
    claimant: Claimant
    damages: list[Damage] = []
    reserves: dict[str, int] = {}
    occurred_on: date | None = None
    reported_on: date | None = None
    assessor_id: UUID | None = None
    headline: str = Field(default="", max_length=40)
    injured: StrictBool = False
    peril: Literal["fire", "flood", "theft"] = "fire"


class Policy(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    holder: str
    broker: str = ""
    premium: int = 1
    excess: int = 0
    plate: str = ""

    @field_validator("broker")
    @classmethod
    def _is_licensed(cls, broker: str) -> str:
        raise ValueError(f"broker {broker} holds no licence")

    @field_validator("plate")
    @classmethod
    def _is_registered(cls, plate: str) -> str:
        raise ValueError(f"plate {plate!r} is not in the vehicle register")

    @model_validator(mode="after")
    def _excess_fits(self) -> Self:
        if self.excess > self.premium:
            raise ValueError(f"excess {self.excess} is above the premium of {self.holder}")
        return self


class Motor(BaseModel):
    line: Literal["motor"]
    vin: str


class Home(BaseModel):
    line: Literal["home"]
    floor_area: float


_COVER = TypeAdapter(Annotated[Motor | Home, Field(discriminator="line")])


def _body(d: Data) -> dict[str, object]:
    return {"reference": d.id, "claimant": {"name": d.name, "email": d.email}}


def _claim(d: Data, **fields: object) -> Claim:
    return Claim.model_validate(_body(d) | fields)


def _claimant(d: Data, **fields: object) -> Claim:
    return _claim(d, claimant={"name": d.name, "email": d.email} | fields)


def _european(d: Data) -> str:
    return f"{d.number % 28 + 1:02}.{d.number % 12 + 1:02}.{2020 + d.number % 7}"


def causes() -> Causes:
    return {
        "claimant without email": lambda d: _claim(d, claimant={"name": d.name, "city": d.city}),
        "claimant with null email": lambda d: _claimant(d, email=None),
        "claimant sent as a json string": lambda d: _claim(d, claimant=json.dumps(d.record)),
        "mobile without country code": lambda d: _claimant(d, mobile=f"0{d.number}"),
        "landline without country code": lambda d: _claimant(d, landline=f"(0) {d.number}"),
        "european date of loss": lambda d: _claim(d, occurred_on=_european(d)),
        "european date of report": lambda d: _claim(d, reported_on=_european(d)),
        "assessor by name, not id": lambda d: _claim(d, assessor_id=d.name),
        "whole story as headline": lambda d: _claim(d, headline=f"{d.name}: {d.text}. " * 4),
        "yes or no as injured": lambda d: _claim(d, injured="YN"[d.number % 2]),
        "peril in capitals": lambda d: _claim(d, peril=("FIRE", "FLOOD", "THEFT")[d.number % 3]),
        "every estimate with a decimal comma": lambda d: _claim(
            d, damages=[{"part": part, "estimate": f"{d.number},50"} for part in d.text.split()]
        ),
        "one damage without part": lambda d: _claim(
            d,
            damages=[{"part": d.word, "estimate": 5}] * (d.number % 6) + [{"estimate": d.number}],
        ),
        "null reserve for a branch": lambda d: _claim(d, reserves={d.word: None}),
        "still in its sns envelope": lambda d: Claim.model_validate(
            {"Type": "Notification", "MessageId": d.id, "Message": json.dumps(_body(d))}
        ),
        "bytes not parsed first": lambda d: Claim.model_validate(json.dumps(_body(d)).encode()),
        "unlicensed broker": lambda d: Policy(holder=d.name, broker=d.email),
        "unregistered plate": lambda d: Policy(
            holder=d.name, plate=f"{d.word[:2].upper()} {d.number}"
        ),
        "excess above premium": lambda d: Policy(holder=d.name, excess=d.number),
        "row lacks holder": lambda d: Policy.model_validate(d),
        "motor cover without vin": lambda d: _COVER.validate_python({"line": "motor"} | d.record),
        "floor area with its unit": lambda d: _COVER.validate_python(
            {"line": "home", "floor_area": f"{d.number % 400} m²"}
        ),
    }
