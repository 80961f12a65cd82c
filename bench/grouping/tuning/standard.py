"""Failures of json and the rest of Python's standard library."""

import base64
import datetime
import decimal
import fractions
import ipaddress
import json
import shutil
import subprocess
import urllib.parse
import uuid
import zipfile
import zoneinfo
from pathlib import Path

from bench.grouping.data import Causes, Data
from bench.grouping.tuning.validation import Currency


def of_json(folder: Path) -> Causes:
    def cycle(d: Data) -> None:
        record = d.record
        record["parent"] = record
        json.dumps(record)

    return {
        "html": lambda d: json.loads(f"<p>{d.text}</p>"),
        "cut in a string": lambda d: json.loads(json.dumps({"id": d.id, "a": d.text})[:-3]),
        "single quotes": lambda d: json.loads(str(d.record)),
        "two documents": lambda d: json.loads(json.dumps(d.record) * 2),
        "raw newline": lambda d: json.loads(f'["{d.text}\n"]'),
        "no comma": lambda d: json.loads(f'["{d.word}" "{d.city}"]'),
        "bad escape": lambda d: json.loads(f'["{d.word}\\q"]'),
        "latin-1": lambda d: json.loads(f'["{d.word}{"éüøñ"[d.number % 4]}"]'.encode("latin-1")),
        "dump a set": lambda d: json.dumps({d.word: {d.id}}),
        "dump a decimal": lambda d: json.dumps({d.word: decimal.Decimal(d.number)}),
        **{
            f"no key {key}": lambda d, key=key: json.loads(json.dumps(d.record))[key]
            for key in ("amount", "currency", "address_line1", "address_line2", "shippingAddressId")
        },
        "unknown id": lambda d: json.loads("{}")[d.id],
        "byte-order mark": lambda d: json.loads("\ufeff" + json.dumps(d.record)),
        "no colon": lambda d: json.loads(f'{{"{d.name}" 1}}'),
        "load a record": lambda d: json.loads(d.record),
        "dump bytes": lambda d: json.dumps({d.word: d.id.encode()}),
        "tuple as key": lambda d: json.dumps({(d.name, d.city): 1}),
        "infinity": lambda d: json.dumps({d.word: float("inf")}, allow_nan=False),
        "list, not record": lambda d: json.loads(json.dumps([d.record]))["id"],
        "no key postcode": lambda d: json.loads(json.dumps(d.record))["postcode"],
        "no export": lambda d: json.loads((folder / "exports" / d.id / "a.json").read_text()),
        "cycle": cycle,
        "bad code point": lambda d: json.loads(f'"{d.name}\\u12"'),
        "dump a date": lambda d: json.dumps({d.id: datetime.date.min}),
        "sort mixed keys": lambda d: json.dumps({d.word: 1, d.number: 2}, sort_keys=True),
        "null document": lambda d: json.loads("null")[d.word],
        "encoded twice": lambda d: json.loads(json.dumps(json.dumps(d.record))).get("id"),
        "short list": lambda d: json.loads(json.dumps(d.text.split()))[9],
        "no key tax_rate": lambda d: json.loads(json.dumps(d.record))["tax_rate"],
        "no batch": lambda d: json.load((folder / "batch" / f"{d.slug}.ndjson").open()),
    }


def of_python(folder: Path) -> Causes:
    def run(d: Data, status: int) -> None:
        subprocess.run(["sh", "-c", f"exit {status}", f"/srv/in/{d.word}.pdf"], check=True)

    def write_twice(path: Path) -> None:
        path.touch()
        path.open("x")

    def wrapped(d: Data, key: str) -> None:
        try:
            d.record[key]
        except KeyError as error:
            raise RuntimeError(f"cannot bill order {d.id}") from error

    return {
        "int": lambda d: int(d.name),
        "float": lambda d: float(d.city),
        "date": lambda d: datetime.date.fromisoformat(d.text),
        "strptime": lambda d: datetime.datetime.strptime(d.name, "%d.%m.%Y %z"),
        "enum": lambda d: Currency(d.name),
        "address": lambda d: ipaddress.ip_address(d.word),
        "not in list": lambda d: ["a"].index(d.city),
        "ascii": lambda d: f"{d.word}{'é€ø語'[d.number % 4]}".encode("ascii"),
        "no file": lambda d: (folder / "in" / f"{d.slug}.csv").read_text(),
        "no folder": lambda d: (folder / "users" / d.word / "avatar.png").write_text(""),
        "file exists": lambda d: write_twice(folder / f"{d.id}.lock"),
        **{f"exit {code}": lambda d, code=code: run(d, code) for code in (1, 2, 137)},
        **{f"no .{key}": lambda d, key=key: getattr(d.record, key) for key in ("total", "sku")},
        **{f"wrapped {key}": lambda d, key=key: wrapped(d, key) for key in ("iban", "vat")},
        "fraction": lambda d: fractions.Fraction(d.city),
        "uuid": lambda d: uuid.UUID(d.slug),
        "ipv4": lambda d: ipaddress.IPv4Address(d.slug),
        "host bits": lambda d: ipaddress.ip_network(f"10.0.{d.number % 255}.1/24"),
        "zone": lambda d: zoneinfo.ZoneInfo(f"Europe/{d.word}"),
        "encoding": lambda d: d.text.encode(d.word),
        "left over": lambda d: datetime.datetime.strptime(f"2020Z {d.text}", "%Y%z"),
        "port": lambda d: urllib.parse.urlsplit(f"http://shop.example:{d.word}").port,
        "query": lambda d: urllib.parse.parse_qs(d.slug, strict_parsing=True),
        "base32": lambda d: base64.b32decode(d.word * 8),
        "unpack": lambda d: dict([d.text]),
        "not a zip": lambda d: zipfile.ZipFile(folder / "in" / f"{d.name}.zip"),
        "move": lambda d: shutil.move(folder / "new" / f"{d.city}.xml", folder / "done"),
        "not beneath": lambda d: Path(f"/srv/{d.slug}.txt").relative_to("/home"),
    }
