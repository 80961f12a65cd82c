"""What a power supplier's jobs carry, made from a sample's data."""

import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import TypeVar

from bench.grouping.data import Data

Choice = TypeVar("Choice")


def _rng(d: Data, field: str) -> random.Random:
    """A job's field is the same each time it is asked for."""
    return random.Random(f"{field} {d.id}")


def pick(d: Data, *choices: Choice) -> Choice:
    return _rng(d, repr(choices)).choice(choices)


def supply_point(d: Data) -> str:
    return str(_rng(d, "supply point").randrange(10**12, 24 * 10**11))


def serial(d: Data) -> str:
    rng = _rng(d, "serial")
    year, maker = rng.randint(15, 26), rng.choice("KLMZ")
    return f"{year}{maker}{rng.randrange(10**7):07}"


def read_at(d: Data) -> datetime:
    half_hours = _rng(d, "read at").randrange(17_000)
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=30 * half_hours)


def amount(d: Data) -> Decimal:
    return Decimal(_rng(d, "amount").randrange(150, 90_000)).scaleb(-2)


def address(d: Data) -> str:
    street = pick(d, "Road", "Lane", "Street", "Court")
    return f"{d.number % 180 + 1} {d.word.title()} {street}, {d.city}"


def statement_key(d: Data) -> str:
    return f"statements/{read_at(d):%Y/%m}/{d.id}.pdf"
