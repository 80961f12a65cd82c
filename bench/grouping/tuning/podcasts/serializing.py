"""Failures of json, in reading and writing episodes' metadata."""

import json
import uuid
from datetime import timedelta
from decimal import Decimal
from pathlib import PurePosixPath
from typing import Any

from bench.grouping.data import Causes, Data

from .episodes import audio_path, published, title


def _episode(d: Data, **more: object) -> dict[str, Any]:
    return {"guid": d.id, "title": title(d), "host": d.name, "plays": d.number} | more


def _text(d: Data, **more: object) -> str:
    return json.dumps(_episode(d, **more), ensure_ascii=False)


def _pasted(d: Data, field: str, value: str) -> object:
    """Each sender pastes one field into a template of its own, unescaped."""
    return json.loads(_text(d, **{field: "VALUE"}).replace("VALUE", value))


def _parsed_twice(d: Data) -> object:
    return json.loads(json.loads(_text(d)))


def _with_its_show(d: Data) -> str:
    episode = _episode(d)
    episode["show"] = {"slug": d.slug, "episodes": [episode]}
    return json.dumps(episode)


def causes() -> Causes:
    return {
        "feed XML for JSON": lambda d: json.loads(f"<rss><title>{title(d)}</title></rss>"),
        "cut-off transcript": lambda d: json.loads(
            _text(d, speech=d.text * 40)[: -3 - len(d.slug)]
        ),
        "one listen a line": lambda d: json.loads("\n".join([_text(d)] * (2 + d.number % 9))),
        "repr for JSON": lambda d: json.loads(str(_episode(d))),
        "raw newline in notes": lambda d: _pasted(d, "notes", f"{d.text}\nRecorded in {d.city}"),
        "raw quote in review": lambda d: _pasted(d, "review", f'{d.name} reads "{d.text}"'),
        "raw backslash in source": lambda d: _pasted(d, "source", f"D:\\Masters\\{d.slug}.wav"),
        "byte order mark": lambda d: json.loads("\ufeff" + _text(d)),
        "Windows encoding": lambda d: json.loads(
            _text(d, studio=f"{d.city}, {('Café', 'Bühne', 'Sjøhus')[d.number % 3]}").encode(
                "cp1252"
            )
        ),
        "null chapters column": lambda d: json.loads(_episode(d, chapters=None)["chapters"]),
        "parsed twice": _parsed_twice,
        "datetime in episode": lambda d: _text(d, published_at=published(d)),
        "timedelta in episode": lambda d: _text(d, duration=timedelta(seconds=d.number % 7200)),
        "Decimal in ad rate": lambda d: _text(d, cpm=Decimal(d.number % 5000) / 100),
        "path in episode": lambda d: _text(d, audio=PurePosixPath(audio_path(d))),
        "set of keywords": lambda d: _text(d, keywords=set(d.text.split())),
        "plays keyed by date": lambda d: json.dumps({published(d).date(): d.number}),
        "plays keyed by UUID": lambda d: json.dumps({uuid.uuid5(uuid.NAMESPACE_URL, d.id): 1}),
        "loudness of silence": lambda d: json.dumps(
            _episode(d, loudness=float("-inf")), allow_nan=False
        ),
        "episode holds its show": _with_its_show,
    }
