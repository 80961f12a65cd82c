"""Failures of json, in reading field crews' reports and writing statements."""

import json
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.grouping.data import Causes, Data

from .meters import address, amount, pick, read_at, serial


@dataclass
class Tariff:
    name: str


def _visit(d: Data, **more: object) -> dict[str, Any]:
    return {"job": d.id, "engineer": d.name, "site": address(d), "meter": serial(d)} | more


def _text(d: Data, **more: object) -> str:
    return json.dumps(_visit(d, **more), ensure_ascii=False, indent=pick(d, None, None, 2))


def _unescaped(d: Data, field: str, value: str) -> object:
    return json.loads(_text(d, **{field: "<>"}).replace("<>", value))


def _statement(d: Data, **more: object) -> str:
    return json.dumps({"account": d.id, "holder": d.name} | more, allow_nan=False)


def _substation(d: Data) -> str:
    feeder: dict[str, object] = {"name": d.slug}
    feeder["substation"] = {"city": d.city, "feeders": [feeder]}
    return json.dumps(feeder)


def _read(message: dict[str, Any]) -> object:
    body: Any = message.get("body")
    return json.loads(body)


def _loaded_by_name(d: Data) -> object:
    file: Any = Path("visits") / f"{d.id}.json"
    return json.load(file)


def causes() -> Causes:
    # The decoder's messages name no field, so each of them is given to one cause only.
    return {
        "login page for visit": lambda d: json.loads(f"<html>Sign in, {d.name}</html>"),
        "visit cut off in notes": lambda d: json.loads(_text(d, notes=d.text)[:-6]),
        "visits one to a line": lambda d: json.loads(
            "\n".join(json.dumps(_visit(d, step=n)) for n in range(2 + d.number % 4))
        ),
        "visit as Python repr": lambda d: json.loads(str(_visit(d))),
        "line break in notes": lambda d: _unescaped(d, "notes", f"{d.text}\n{d.name}"),
        "Windows path of photo": lambda d: _unescaped(d, "photo", rf"D:\DCIM\{d.slug}.jpg"),
        "inches in parts": lambda d: _unescaped(d, "parts", f'{d.number % 9 + 1}" {d.word} duct'),
        "visit with byte order mark": lambda d: json.loads(_text(d).encode("utf-8-sig").decode()),
        "visit in Windows-1252": lambda d: json.loads(
            _text(d, notes=pick(d, "£40 paid", "fuse at 70°C", "café shut")).encode("cp1252")
        ),
        "message without body": lambda d: _read({"id": d.id}),
        "body already parsed": lambda d: _read({"id": d.id, "body": _visit(d)}),
        "path for open file": _loaded_by_name,
        "Decimal balance": lambda d: _statement(d, balance=amount(d)),
        "date due": lambda d: _statement(d, due=read_at(d).date()),
        "UUID of mandate": lambda d: _statement(d, mandate=uuid.uuid5(uuid.NAMESPACE_OID, d.id)),
        "set of discounts": lambda d: _statement(d, discounts=set(d.text.split())),
        "tariff object": lambda d: _statement(d, tariff=Tariff(d.slug)),
        "use keyed by time": lambda d: _statement(d, use={read_at(d): d.number}),
        "average of no days": lambda d: _statement(d, daily_average=float("nan")),
        "feeder holds its substation": _substation,
    }
