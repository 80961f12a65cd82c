"""Reads what a dead record says of itself, and makes a record of a letter again."""

import base64
import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from redrive.client.bridges import stamps
from redrive.client.bridges.broker import DeadMessage, Envelope, Identity, Restored, Undeliverable
from redrive.client.bridges.kafka import dialects
from redrive.client.bridges.kafka.dialects import Header, as_text
from redrive.client.values.credentials import credentials_in
from redrive.client.values.delivery import Delivery

TOPIC = re.compile(r"(?!\.\.?$)[\w.-]{1,249}", re.ASCII)

_YEAR_3000 = 32_503_680_000_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    key: bytes | None = field(repr=False)
    value: bytes | None = field(repr=False)
    headers: Sequence[Header] = field(repr=False)
    topic: str = ""
    partition: int = -1
    offset: int = -1
    timestamp: int = -1
    flaw: str = ""
    """Why this is not an exact copy of the record in the broker."""

    @property
    def identity(self) -> Identity:
        return self.key or b"", self.value or b""

    @property
    def stamp(self) -> str:
        return as_text(dict(self.headers).get(stamps.HEADER))

    @property
    def failure(self) -> dialects.Failure:
        return dialects.read_failure(self.headers, self.timestamp)

    @property
    def own_headers(self) -> list[Header]:
        """Those that its producer gave it."""
        return [
            (name, value)
            for name, value in self.headers
            if name != stamps.HEADER and not dialects.is_about_the_failure(name)
        ]


@dataclass(frozen=True, slots=True)
class Resend:
    record: Record
    """Its topic and partition are those where it failed."""
    group: str = ""
    time_to_fail: timedelta = timedelta(0)


def describe(dead: Record, original: Record | None = None) -> DeadMessage:
    """`original` is the record that failed, if that had to be read from its own topic."""
    failure = dead.failure
    record = replace(
        dead,
        key=dialects.undecoded(dead.headers, "key") if dead.key is None else dead.key,
        value=dialects.undecoded(dead.headers, "value") if dead.value is None else dead.value,
    )
    sent = original or record
    origin = failure.topic if TOPIC.fullmatch(failure.topic) else ""
    group = failure.group if failure.group.isprintable() and len(failure.group) <= 255 else ""
    facts = {
        "key": as_text(record.key),
        "topic": origin,
        "group": group,
        "tombstone": "true" if record.value is None else "",
        "source": f"{dead.topic}[{dead.partition}]@{dead.offset}",
    }
    headers = sent.own_headers
    texts = {name: as_text(value) for name, value in headers}
    # No header may pass for one of the facts, which say where the letter will go.
    readable = {f"kafka.{name}": value for name, value in facts.items() if value}
    readable |= {k: v for k, v in texts.items() if k and not k.startswith("kafka.")}
    dated = 0 < dead.timestamp < _YEAR_3000
    return DeadMessage(
        handle=dead,
        origin=origin,
        identity=sent.identity,
        stamp=sent.stamp,
        body=record.value or b"",
        envelope={
            "key": _pack(record.key),
            "null": record.value is None,
            "headers": [(name, _pack(value)) for name, value in headers],
            "topic": origin,
            "partition": -1 if failure.partition is None else failure.partition,
            "group": group,
            "seconds_to_fail": failure.time_to_fail.total_seconds(),
            "flaw": dead.flaw,
        },
        headers=readable,
        error=failure.error,
        name=texts.get("ce_type") or texts.get("__TypeId__") or origin,
        failed_at=datetime.fromtimestamp(dead.timestamp / 1000, UTC) if dated else None,
        attempts=failure.attempts,
        unique_id=_unique_id(dead),
    )


def restore(delivery: Delivery, envelope: Envelope | None) -> Restored:
    """Its content is a `Resend`."""
    if envelope is None:
        texts = {**delivery.headers, **credentials_in(delivery.envelope)}
        headers = [(name, value.encode()) for name, value in texts.items()]
        resend = Resend(Record(key=None, value=delivery.payload, headers=headers))
    elif envelope["flaw"]:
        raise Undeliverable("InexactCopy", str(envelope["flaw"]))
    else:
        record = Record(
            key=_unpack(envelope["key"]),
            value=None if envelope["null"] and not delivery.payload else delivery.payload,
            headers=[(_text(name), _unpack(value)) for name, value in envelope["headers"]],
            topic=_text(envelope["topic"]),
            partition=operator.index(envelope["partition"]),
        )
        seconds = min(max(0, envelope["seconds_to_fail"]), 2**31)
        resend = Resend(record, _text(envelope["group"])[:255], timedelta(seconds=seconds))
    return Restored(content=resend, origin=resend.record.topic, identity=resend.record.identity)


def _unique_id(record: Record) -> str:
    """A topic that is made again, or loses its newest records, uses the same offsets again.

    The topic's id would do for the first, but a dump does not hold it.
    """
    headers = (part for name, value in record.headers for part in (name.encode(), value or b""))
    place = f"{record.topic}:{record.timestamp}".encode()
    digest = stamps.digest(place, *record.identity, *headers)
    return f"{record.partition}:{record.offset}:{digest}"


def _pack(value: bytes | None) -> str | None:
    return None if value is None else base64.b64encode(value).decode()


def _unpack(text: str | None) -> bytes | None:
    return None if text is None else base64.b64decode(text)


def _text(value: str) -> str:
    """Raises unless it is a string that can be sent."""
    return value.encode().decode()
