"""The data that failures happen to: seeded, and different every time."""

import random
import string
import uuid
from collections.abc import Callable
from dataclasses import dataclass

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


Execute = Callable[[str, dict[str, object]], object]
# The name of each cause, and what provokes it.
Causes = dict[str, Callable[[Data], object]]


HELD_OUT = "held out, "


def held_out(causes: Causes) -> Causes:
    return {HELD_OUT + name: provoke for name, provoke in causes.items()}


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
