"""Failures of pydantic, on messages about episodes, shows and listens."""

import uuid
from email.utils import format_datetime
from typing import Annotated, Literal

from pydantic import (
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    IPvAnyAddress,
    field_validator,
)

from bench.grouping.data import Causes, Data

from .episodes import audio_path, clock, published, title


class Enclosure(BaseModel):
    url: HttpUrl
    length: int = Field(gt=0)
    type: Literal["audio/mpeg", "audio/mp4"]


class Chapter(BaseModel):
    heading: str
    start: float


class Transcript(BaseModel):
    url: HttpUrl
    words: int


class Episode(BaseModel):
    guid: str
    title: str
    subtitle: str = Field("", max_length=120)
    published_at: AwareDatetime
    duration: int
    season: int = 1
    keywords: list[str] = []
    enclosure: Enclosure
    chapters: list[Chapter] = []
    transcripts: dict[str, Transcript] = {}


class Show(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    owner_email: str
    language: str = Field("en", pattern=r"^[a-z]{2}(-[A-Z]{2})?$")

    @field_validator("owner_email")
    @classmethod
    def bare_address(cls, value: str) -> str:
        if " " in value:
            raise ValueError(f"{value} is not a bare address")
        return value


class Download(BaseModel):
    kind: Literal["download"]
    address: IPvAnyAddress


class Play(BaseModel):
    kind: Literal["play"]
    session: uuid.UUID


class Listens(BaseModel):
    events: list[Annotated[Download | Play, Field(discriminator="kind")]]


def _enclosure(d: Data, **changes: object) -> dict[str, object]:
    url = f"https://media.example/{audio_path(d)}"
    return {"url": url, "length": d.number, "type": "audio/mpeg"} | changes


def _episode(d: Data, without: str = "", **changes: object) -> Episode:
    fields = {
        "guid": d.id,
        "published_at": published(d).isoformat(),
        "duration": d.number % 7200,
        "enclosure": _enclosure(d),
        "title": title(d),
    } | changes
    fields.pop(without, None)
    return Episode.model_validate(fields)


def _show(d: Data, **changes: object) -> Show:
    return Show.model_validate({"name": d.text.title(), "owner_email": d.email} | changes)


def _listens(d: Data, **last: object) -> Listens:
    sound = [{"kind": "download", "address": f"192.0.2.{n}"} for n in range(d.number % 40)]
    return Listens.model_validate({"events": [*sound, last]})


def _chapters_by_clock(d: Data) -> Episode:
    chapters = [
        {"heading": word.title(), "start": clock(n * (60 + d.number % 500))}
        for n, word in enumerate(d.text.split()[: 1 + d.number % 4])
    ]
    return _episode(d, chapters=chapters)


def _transcript_without_count(d: Data) -> Episode:
    language = ("en", "de", "pt-BR", "ja", "nb", "fr")[d.number % 6]
    return _episode(d, transcripts={language: {"url": f"https://media.example/{d.id}.vtt"}})


def causes() -> Causes:
    return {
        "episode without guid": lambda d: _episode(d, without="guid"),
        "episode without enclosure": lambda d: _episode(d, without="enclosure"),
        "null title": lambda d: _episode(d, title=None),
        "long subtitle": lambda d: _episode(d, subtitle=f"{title(d)}. " * 12 + f"With {d.name}."),
        "RSS date": lambda d: _episode(d, published_at=format_datetime(published(d))),
        "date without zone": lambda d: _episode(d, published_at=f"{published(d):%Y-%m-%dT%X}"),
        "duration as clock": lambda d: _episode(d, duration=clock(d.number)),
        "season by name": lambda d: _episode(d, season=f"{d.word.title()} {published(d).year}"),
        "keywords not split": lambda d: _episode(d, keywords=d.text.replace(" ", ", ")),
        "relative audio URL": lambda d: _episode(d, enclosure=_enclosure(d, url=audio_path(d))),
        "unknown audio length": lambda d: _episode(d, enclosure=_enclosure(d, length=0)),
        "video enclosure": lambda d: _episode(
            d, enclosure=_enclosure(d, type=f"video/{('mp4', 'quicktime', 'webm')[d.number % 3]}")
        ),
        "chapter starts as clock": _chapters_by_clock,
        "transcript without word count": _transcript_without_count,
        "new field funding": lambda d: _show(d, funding=f"https://tips.example/{d.slug}"),
        "new field location": lambda d: _show(d, location=d.city),
        "owner with display name": lambda d: _show(d, owner_email=f"{d.name} <{d.email}>"),
        "new kind of listen": lambda d: _listens(d, kind="skip", episode=d.id, at=d.number % 3600),
        "forwarded addresses": lambda d: _listens(
            d, kind="download", address=f"203.0.113.{d.number % 250}, 198.51.100.{d.number % 97}"
        ),
        "locale as language": lambda d: _show(
            d, language=("en_US", "de_DE", "pt_BR", "nb_NO", "ja_JP")[d.number % 5]
        ),
    }
