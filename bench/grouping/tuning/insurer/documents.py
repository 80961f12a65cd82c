"""Failures in reading and writing JSON documents."""

import gzip
import json
import uuid
from dataclasses import dataclass
from typing import Any

from bench.grouping.data import Causes, Data, Services


@dataclass
class Reminder:
    id: str
    name: str


def _echo(value: object) -> Any:
    return json.loads(json.dumps(value))


def causes(services: Services) -> Causes:
    def cut_off(d: Data) -> object:
        whole = json.dumps([d.record] * 3, indent=2)
        return json.loads(whole[: whole.rindex('"city": "') + 10])

    def bordereau(d: Data) -> None:
        path = services.folder / f"{d.word}-{d.slug}.json"
        path.write_text("")
        try:
            json.loads(path.read_text())
        except ValueError as error:
            raise RuntimeError(f"cannot load bordereau {path}: {error}") from error

    return {
        "export cut off in a string": cut_off,
        "empty bordereau": bordereau,
        "body still gzipped": lambda d: json.loads(gzip.compress(json.dumps(d.record).encode())),
        "quotes not escaped by a template": lambda d: json.loads(
            f'{{"holder": "{d.name}", "remark": "said "{d.text}" twice"}}'
        ),
        "dump a uuid": lambda d: json.dumps({d.word: uuid.uuid5(uuid.NAMESPACE_URL, d.id)}),
        "dump a reminder": lambda d: json.dumps([Reminder(d.id, d.name)]),
        "no key policyNumber": lambda d: _echo(d.record)["policyNumber"],
        "no key claimNumber": lambda d: _echo(d.record)["claimNumber"],
        "number keys came back as text": lambda d: _echo({d.number: d.name})[d.number],
        "tariff lacks the town": lambda d: _echo({"Bergen": 1.2})[d.city],
        "producer added channel": lambda d: Reminder(
            **_echo({"id": d.id, "name": d.name, "channel": d.word})
        ),
        "producer added locale": lambda d: Reminder(
            **_echo({"id": d.id, "name": d.name, "locale": d.word})
        ),
        "producer dropped name": lambda d: Reminder(**_echo({"id": d.id})),
        "half an emoji": lambda d: json.loads(f'"{d.text} \\ud83d"').encode(),
    }
