"""Ids and receipts. Each holds its row's number, so looking one up needs no index of its own."""

import re
import secrets
from collections.abc import Sequence
from typing import NamedTuple

_ID = re.compile(r"([0-9a-f]{1,15})-[0-9a-f]{12}")
_EVENT_ID = re.compile(r"s[0-9a-f]{1,16}-[0-9]{1,19}")
_ITEM_RECEIPTS = re.compile(r"(?:[0-9a-f]{1,15}+\.[0-9a-f]{1,15}+ )++")
_RECEIPT = re.compile(r"([0-9a-f]{1,15})\.([0-9a-f]{1,15})(?:\.([0-9]{1,18}))?")


def new_id(number: int) -> str:
    return new_ids([number])[0]


def new_ids(numbers: Sequence[int]) -> list[str]:
    """The random half keeps ids apart across installations and after a restore from backup."""
    halves = secrets.token_bytes(6 * len(numbers)).hex(" ", 6).split()
    return [f"{number:x}-{half}" for number, half in zip(numbers, halves, strict=True)]


def number_in(id: str) -> int | None:
    match = _ID.fullmatch(id)
    return int(match[1], 16) if match else None


def new_nonce() -> int:
    return secrets.randbits(60)


def event_id(epoch: int, position: int) -> str:
    """The id of a stream's delivery, which the event keeps if it is parked."""
    return f"s{epoch:x}-{position}"


def is_event_id(id: str) -> bool:
    return _EVENT_ID.fullmatch(id) is not None


class Receipt(NamedTuple):
    number: int
    lease: int
    position: int | None
    """Set when `number` is a stream's rather than an item's."""


def item_receipts(numbers: Sequence[int], lease: int) -> list[str]:
    ending = f".{lease:x}"
    return [f"{number:x}{ending}" for number in numbers]


def parse_item_receipts(texts: Sequence[str]) -> tuple[list[int], list[int]] | None:
    """Their numbers and their leases, if all of them are receipts of items."""
    joined = " ".join([*texts, ""])
    if joined.count(" ") != len(texts) or not _ITEM_RECEIPTS.fullmatch(joined):
        return None
    parts = [int(part, 16) for part in joined.replace(".", " ").split()]
    return parts[::2], parts[1::2]


def event_receipt(stream: int, lease: int, position: int) -> str:
    return f"{stream:x}.{lease:x}.{position}"


def parse_receipt(text: str) -> Receipt | None:
    match = _RECEIPT.fullmatch(text)
    if match is None:
        return None
    number, lease, position = match.groups()
    parts = int(number, 16), int(lease, 16), None if position is None else int(position)
    return tuple.__new__(Receipt, parts)  # Twice as fast as the constructor.
