"""Reads where and why a message failed from its headers, which any publisher may have written."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from redrive.client.bridges import frameworks
from redrive.client.bridges.rabbitmq.properties import EXCHANGE_PREFIX, MAX_NAME_BYTES, as_text
from redrive.v1.common_pb2 import Error

_BROKER_PREFIXES = ("x-first-death-", "x-last-death-")
COUNTERS = ("x-delivery-count", "x-acquired-count")
"""In which a quorum queue counts deliveries."""
_BROKER_HEADERS = ("x-death", *COUNTERS)
_CONSUMER_FAILURES = ("rejected", "delivery_limit")
_EXPLANATIONS = {
    "rejected": "rejected by a consumer of {}",
    "delivery_limit": "reached the delivery limit of {}",
    "expired": "expired in {}",
    "maxlen": "pushed out of {}, which was full",
}
_YEAR_IN_MS = 365 * 86_400_000


@dataclass(frozen=True, slots=True)
class _Death:
    """One entry of `x-death`."""

    queue: bytes
    reason: str
    count: int
    time: datetime | None
    exchange: bytes | None
    routing_key: bytes | None
    expiration: bytes | None


@dataclass(frozen=True, slots=True, kw_only=True)
class History:
    error: Error
    queue: bytes | None = None
    exchange: bytes | None = None
    routing_key: bytes | None = None
    expiration: bytes | None = None
    """What the broker took off the message when `queue` dead-lettered it."""
    failed_at: datetime | None = None
    attempts: int = 0
    time_in_retries: timedelta = timedelta()


def is_about_the_failure(header: str) -> bool:
    """Sent back, these would use up a consumer's retries, or look like a dead-letter cycle."""
    return (
        header in _BROKER_HEADERS
        or header.startswith(_BROKER_PREFIXES)
        or frameworks.is_failure_header(header)
    )


def read_history(headers: Mapping[str, Any], dead_letter_queue: bytes) -> History:
    texts = {name: as_text(value) for name, value in headers.items()}
    deaths = [death for death in _deaths(headers) if death.queue != dead_letter_queue]
    described = frameworks.error_in(texts)
    exchange = _name(headers.get("x-original-exchange"))
    routing_key = _name(headers.get("x-original-routingKey"))
    queue = _queue_name(frameworks.failed_queue_in(texts))
    if queue is None and exchange == b"":
        queue = _queue_name(headers.get("x-original-routingKey"))
    elif queue is None and as_text(exchange).startswith(EXCHANGE_PREFIX):
        queue = _queue_name(as_text(exchange).removeprefix(EXCHANGE_PREFIX))
    in_waits = sum(_milliseconds_waited(death, deaths) for death in deaths)
    waited = timedelta(milliseconds=min(in_waits, _YEAR_IN_MS))

    # Newest first. An expiry is often just a retry loop's wait, so a consumer's failure outranks
    # it, and it never explains a message that a framework has moved.
    candidates = [death for death in deaths if death.reason in _CONSUMER_FAILURES]
    if not candidates and described is None:
        candidates = deaths
    death = next((each for each in candidates if not queue or each.queue == queue), None)
    if death is None:
        unexplained = Error(type="unknown", message="dead-lettered with no reason given")
        return History(
            error=described or unexplained,
            queue=queue if queue != dead_letter_queue else None,
            exchange=exchange,
            routing_key=routing_key,
            failed_at=frameworks.failed_at_in(texts),
            time_in_retries=waited,
        )
    explanation = _EXPLANATIONS.get(death.reason, "dead-lettered by {}")
    return History(
        error=described
        or Error(type=death.reason, message=explanation.format(as_text(death.queue))),
        queue=death.queue,
        exchange=death.exchange,
        routing_key=death.routing_key,
        expiration=death.expiration,
        failed_at=frameworks.failed_at_in(texts) if described else _last(deaths, death, waited),
        attempts=death.count,
        time_in_retries=waited,
    )


def _deaths(headers: Mapping[str, Any]) -> list[_Death]:
    entries = headers.get("x-death")
    deaths = []
    for entry in entries if isinstance(entries, list) else []:
        if not isinstance(entry, dict) or not (queue := _queue_name(entry.get("queue"))):
            continue
        count, time, keys = entry.get("count"), entry.get("time"), entry.get("routing-keys")
        expiration = _name(entry.get("original-expiration"))
        deaths.append(
            _Death(
                queue,
                reason=as_text(entry.get("reason", "unknown")),
                count=max(count, 1) if isinstance(count, int) else 1,
                time=time if isinstance(time, datetime) else None,
                exchange=_name(entry.get("exchange")),
                routing_key=_name(keys[0]) if isinstance(keys, list) and keys else None,
                expiration=expiration if expiration and expiration.isdigit() else None,
            )
        )
    return deaths


def _last(deaths: list[_Death], cause: _Death, waited: timedelta) -> datetime | None:
    """An entry keeps the time of its first death, however many it counts."""
    if deaths[0].count == 1:
        return deaths[0].time
    with suppress(OverflowError):
        return cause.time + waited if cause.time and waited else None
    return None


def _milliseconds_waited(death: _Death, deaths: list[_Death]) -> int:
    """A wait queue's own TTL shows as the time from a consumer's failure to the first expiry."""
    if death.reason != "expired":
        return 0
    if death.expiration or not death.time:
        return int(death.expiration or 0) * death.count
    failures = (each.time for each in deaths if each.reason in _CONSUMER_FAILURES and each.time)
    began = max((time for time in failures if time <= death.time), default=death.time)
    return (death.time - began) // timedelta(milliseconds=1) * death.count


def _name(value: object) -> bytes | None:
    encoded = value.encode() if isinstance(value, str) else value
    return encoded if isinstance(encoded, bytes) and len(encoded) <= MAX_NAME_BYTES else None


def _queue_name(value: object) -> bytes | None:
    """Unlike a routing key, it is always UTF-8 and never empty."""
    return _name(value) if value and isinstance(value, str) else None
