"""The data that failures happen to: seeded, and different every time."""

import random
import string
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psycopg
import requests
import sqlalchemy as sa

_NAMES = "Ida Bob Ada Zoë Chen Priya Olu Mateo Søren Yuki Amir Noor Ivan Lea Tom Åsa Kofi Mei"
_SURNAMES = "Berg O'Neil Müller Okafor Li Silva Kowalski Haddad Novak Smith-Jones Ito Dubois"
_CITIES = "Oslo,Lagos,São Paulo,New York,Kyoto,Lyon,Pune,Kraków,Cape Town,Lima,Perth,Tromsø"
_WORDS = (
    "prices stock ledger returns north spring draft summary vendors rates maple harbor quartz"
    " velvet orbit lantern meadow copper falcon juniper tundra pepper willow ember"
)


@dataclass(frozen=True)
class Data:
    name: str
    city: str
    word: str
    slug: str
    email: str
    id: str
    number: int
    text: str

    @property
    def record(self) -> dict[str, object]:
        return {"id": self.id, "name": self.name, "city": self.city, "count": self.number}


# The name of each cause, and what provokes it.
Causes = dict[str, Callable[[Data], object]]


@dataclass(frozen=True)
class Services:
    """What the libraries fail against. All of it is on this machine, and starts empty."""

    folder: Path
    # Of the web server, and one that refuses connections.
    port: int
    closed: int
    httpx: httpx.Client
    requests: requests.Session
    # Makes a client from a service's name, and an endpoint if it is not moto's.
    aws: Callable[..., Any]
    psycopg: psycopg.Connection
    postgres: sa.Engine
    sqlite: sa.Engine


def samples(cause: str, count: int) -> list[Data]:
    """One system makes its ids one way, so each cause keeps to one alphabet."""
    rng = random.Random(cause)
    make_id = rng.choice(_IDS)
    return [_sample(rng, make_id(rng)) for _ in range(count)]


def _sample(rng: random.Random, id: str) -> Data:
    words = rng.sample(_WORDS.split(), 8)
    return Data(
        name=f"{rng.choice(_NAMES.split())} {rng.choice(_SURNAMES.split())}",
        city=rng.choice(_CITIES.split(",")),
        word=words[0],
        slug="-".join(words[1 : rng.randint(2, 4)]),
        email=f"{words[0]}.{words[1]}@{words[2]}.example",
        id=id,
        number=rng.randint(2, 10 ** rng.randint(2, 8)),
        text=" ".join(words[: rng.randint(2, 8)]),
    )


def _of(alphabet: str, length: int, prefix: str = "") -> Callable[[random.Random], str]:
    return lambda rng: prefix + "".join(rng.choices(alphabet, k=length))


_BASE62 = string.ascii_letters + string.digits
_IDS = [
    lambda rng: str(uuid.UUID(int=rng.getrandbits(128), version=4)),
    lambda rng: f"blk_{rng.randint(-(10**12), 10**12)}",
    _of("0123456789abcdef", 24),
    _of("0123456789ABCDEFGHJKMNPQRSTVWXYZ", 26),
    _of(_BASE62, 14, "cus_"),
    _of(_BASE62 + "_-", 21),
    _of(string.ascii_letters, 16),
    _of(string.ascii_lowercase + "234567", 20),
    _of(string.digits, 6, "ORD-"),
]
