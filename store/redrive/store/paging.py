"""Keyset paging: a token holds the last position sent, so every page costs the same."""

import base64
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, Select

from redrive.store.db.database import Transaction
from redrive.store.errors import InvalidArgument
from redrive.store.limits import MAX_ENTRIES, MAX_TEXT_BYTES, RESPONSE_BUDGET

T = TypeVar("T")
Position = TypeVar("Position", int, str)

DEFAULT_PAGE_SIZE = 100


@dataclass(frozen=True, slots=True)
class PageRequest:
    size: int = 0
    token: str = ""


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    entries: list[T]
    next_token: str


class Pager(Generic[Position]):
    """Reads and writes the tokens of the list called `name`, and cuts its pages."""

    def __init__(
        self, name: str, request: PageRequest, start: Position, most: int = MAX_ENTRIES
    ) -> None:
        if request.size < 0:
            raise InvalidArgument("page_size", f"is {request.size}; give 1 to {most:,}")
        self.name = name
        self.size = min(request.size or DEFAULT_PAGE_SIZE, most)
        self.after: Position = self._read(request.token, start) if request.token else start

    def fill(
        self,
        candidates: Iterable[tuple[Position, T]],
        weigh: Callable[[T], int] = lambda _: 0,
        stopped_at: Position | None = None,
    ) -> Page[T]:
        """Takes what fits. Offer one more than `size`, so that the last page can be told, or else
        say where the search for candidates stopped."""
        entries: list[T] = []
        room = RESPONSE_BUDGET
        last = self.after
        for position, entry in candidates:
            room -= weigh(entry)
            if len(entries) == self.size or (entries and room < 0):
                return Page(entries, self._token(last))
            entries.append(entry)
            last = position
        return Page(entries, "" if stopped_at is None else self._token(stopped_at))

    def _token(self, position: Position) -> str:
        text = json.dumps([self.name, position], ensure_ascii=False)
        return base64.urlsafe_b64encode(text.encode()).decode()

    def _read(self, token: str, like: Position) -> Position:
        try:
            name, position = json.loads(base64.urlsafe_b64decode(token[:MAX_TEXT_BYTES]))
            if name == self.name and type(position) is type(like) and _is_storable(position):
                return position
        except (ValueError, TypeError):
            pass
        raise InvalidArgument("page_token", "is not a next_page_token that this list returned")


def newest_first(
    tx: Transaction, query: Select[*tuple[Any, ...]], number: ColumnElement[int], pager: Pager[int]
) -> Iterator[Any]:
    """Rows below the pager's position, read a page at a time, as the caller may skip some."""
    a_page, below = query.order_by(number.desc()).limit(pager.size + 1), pager.after
    while rows := tx.execute(a_page.where(number < below)).all():
        below = rows[-1].number
        yield from rows


def _is_storable(position: int | str) -> bool:
    return 0 <= position < 2**63 if isinstance(position, int) else b"\0" not in position.encode()
