"""The dead-letter filter: its checks, its stored form and its SQL."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from sqlalchemy import ColumnElement, LargeBinary, cast, exists, literal, or_, select

from redrive.store import ids
from redrive.store.callers import Scope
from redrive.store.db.schema import contents, failures, item_is, item_keys, items
from redrive.store.db.sql import Find, among, header_line
from redrive.store.errors import InvalidArgument
from redrive.store.limits import MAX_TEXT_BYTES, check_headers, check_name, check_span, check_text
from redrive.store.values import DAY, ItemState, Kind, Micros

_LONGEST_WINDOW = 100 * 365 * DAY
_MOST_IDS = 10_000
_MOST_FIELDS = 20
_SEARCHED_TEXTS = ("error_contains", "idempotency_key", "payload_contains")
_COUNTED = {"queue", "kind", "fingerprint", "failed_after", "failed_before", "failed_within"}
HIDDEN = "(hidden)"


@dataclass(frozen=True, slots=True)
class DeadLetterFilter:
    queue: str | None = None
    kind: Kind | None = None
    name: str | None = None
    fingerprint: str | None = None
    error_contains: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    idempotency_key: str | None = None
    failed_after: Micros | None = None
    failed_before: Micros | None = None
    failed_within: Micros | None = None
    discarded: bool | None = None
    all: bool = False
    ids: Sequence[str] = ()
    payload_contains: str | None = None
    payload_fields: Mapping[str, str] = field(default_factory=dict)
    found: Sequence[int] | None = field(default=None, repr=False)
    """The death numbers that its payload search found, in order. See `search.run`."""

    @property
    def searches_payloads(self) -> bool:
        return self.payload_contains is not None or bool(self.payload_fields)

    @property
    def searches_errors(self) -> bool:
        """Or headers or keys, which go with errors."""
        return (self.error_contains, self.idempotency_key) != (None, None) or bool(self.headers)

    @property
    def is_search(self) -> bool:
        """It holds values that may be as private as a payload."""
        return self.searches_payloads or self.searches_errors

    def with_searches_hidden(self) -> "DeadLetterFilter":
        """Not left out, which would make a filter that matches more."""
        texts: dict[str, Any] = {name: getattr(self, name) and HIDDEN for name in _SEARCHED_TEXTS}
        paths = {HIDDEN: HIDDEN} if self.payload_fields else {}
        headers = dict.fromkeys(self.headers, HIDDEN)
        return replace(self, **texts, headers=headers, payload_fields=paths)

    def without_searches(self) -> "DeadLetterFilter":
        """It matches more."""
        texts: dict[str, Any] = dict.fromkeys(_SEARCHED_TEXTS)
        return replace(self, **texts, headers={}, payload_fields={}, found=None)

    @property
    def scope(self) -> Scope:
        return Scope(self.queue, self.kind)

    @property
    def state(self) -> ItemState:
        return ItemState.DISCARDED if self.discarded else ItemState.DEAD

    def narrowing(self) -> dict[str, Any]:
        """The fields that leave letters out. Equal filters give equal results."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        values["headers"] = dict(self.headers) or None
        values["payload_fields"] = dict(self.payload_fields) or None
        values["ids"] = sorted(set(self.ids)) or None
        del values["discarded"], values["all"], values["found"]
        return {name: value for name, value in values.items() if value is not None}

    def to_json(self) -> dict[str, Any]:
        return self.narrowing() | ({"all": True} if self.all else {})

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "DeadLetterFilter":
        return cls(**{**stored, "kind": stored.get("kind") and Kind(stored["kind"])})

    def check(self) -> None:
        for name in ("queue", "fingerprint"):
            if (value := getattr(self, name)) is not None:
                check_name(f"filter.{name}", value)
        for name in ("name", *_SEARCHED_TEXTS):
            if (value := getattr(self, name)) == "":
                raise InvalidArgument(f"filter.{name}", "is empty; give text or leave it out")
            check_text(f"filter.{name}", value or "", MAX_TEXT_BYTES)
        check_headers("filter.headers", self.headers)
        if "" in self.headers or "" in self.headers.values():
            raise InvalidArgument("filter.headers", "has an empty name or value; give text")
        for name, most in (("ids", _MOST_IDS), ("payload_fields", _MOST_FIELDS)):
            if (count := len(getattr(self, name))) > most:
                raise InvalidArgument(
                    f"filter.{name}", f"has {count:,} entries; give {most:,} at most"
                )
        for index, id in enumerate(self.ids):
            check_name(f"filter.ids[{index}]", id)
        for path, value in self.payload_fields.items():
            if not value or "" in path.split("."):
                raise InvalidArgument(
                    "filter.payload_fields", 'needs a path and a value, as in "customer.id": "42"'
                )
            check_text("filter.payload_fields", max(path, value, key=len), MAX_TEXT_BYTES)
        if self.failed_within is not None:
            check_span("filter.failed_within", self.failed_within, 1, _LONGEST_WINDOW)
        after, before = self.failed_after, self.failed_before
        if after is not None and before is not None and after >= before:
            raise InvalidArgument("filter.failed_before", "must be later than failed_after")

    def check_for_change(self, state: ItemState) -> None:
        """For a call that changes letters in `state`: nothing may widen by accident."""
        self.check()
        if self.discarded is not None and self.state is not state:
            raise InvalidArgument(
                "filter.discarded",
                f"must be left out: this call takes {state.name.lower()} letters",
            )
        self.check_narrowed()

    def check_narrowed(self) -> None:
        if not self.narrowing() and not self.all:
            raise InvalidArgument(
                "filter", "is empty; narrow it, as with `queue`, or set `all` to take every letter"
            )

    @property
    def is_indexed(self) -> bool:
        """Whether `indexed_conditions` are all that it asks."""
        return self.narrowing().keys() <= {"queue"}

    @property
    def is_counted(self) -> bool:
        """Whether the stored counts tell apart all that it asks."""
        return not self.discarded and self.narrowing().keys() <= _COUNTED

    def counted_part(self) -> "DeadLetterFilter":
        """It matches more."""
        return DeadLetterFilter(**{name: getattr(self, name) for name in _COUNTED})

    def failed_between(self, now: Micros) -> tuple[Micros | None, Micros | None]:
        """From the first moment on, and before the second."""
        starts = (self.failed_after, self.failed_within and now - self.failed_within)
        return max((each for each in starts if each is not None), default=None), self.failed_before

    def indexed_conditions(self) -> list[ColumnElement[bool]]:
        """The part of `conditions` that an index answers in order of death."""
        in_queue = [] if self.queue is None else [items.c.queue == self.queue]
        return [item_is(self.state), *in_queue]

    def conditions(self, now: Micros) -> list[ColumnElement[bool]]:
        found = [item_is(self.state), *self.apart_from_payloads(now)]
        if self.searches_payloads:
            assert self.found is not None, "the payload search has not been run"
            found.append(among(items.c.death, self.found))
        return found

    def apart_from_payloads(
        self, now: Micros, *, any_failure: bool = False
    ) -> list[ColumnElement[bool]]:
        """For items in any state."""
        found = self.apart_from_searches(now)
        if self.idempotency_key is not None:
            found.append(_has_key(self.idempotency_key))
        if self.error_contains is not None:
            found.append(_error_holds(self.error_contains, any_failure))
        if self.headers:
            content = contents.alias()
            lines = (literal(header_line(*each)) for each in self.headers.items())
            has_them = (Find(content.c.headers, line) > 0 for line in lines)
            found.append(exists().where(content.c.item == items.c.number, *has_them))
        return found

    def apart_from_searches(self, now: Micros) -> list[ColumnElement[bool]]:
        """For items in any state."""
        found = [] if self.queue is None else [items.c.queue == self.queue]
        if self.kind is not None:
            found.append(items.c.kind == self.kind)
        if self.fingerprint is not None:
            found.append(items.c.fingerprint == self.fingerprint)
        since, before = self.failed_between(now)
        if since is not None:
            found.append(items.c.failed_at >= since)
        if before is not None:
            found.append(items.c.failed_at < before)
        if self.name is not None:
            content = contents.alias()
            found.append(
                exists().where(content.c.item == items.c.number, content.c.name == self.name)
            )
        if self.ids:
            found += _has_one_of(self.ids)
        return found


def _has_one_of(wanted: Sequence[str]) -> list[ColumnElement[bool]]:
    """An id holds its item's number, unless it is a parked event's."""
    found: ColumnElement[bool] = among(
        items.c.number, list(filter(None, map(ids.number_in, wanted)))
    )
    if any(map(ids.is_event_id, wanted)):
        found = or_(found, items.c.parked.is_(True))
    return [found, items.c.id.in_(wanted)]


def _has_key(key: str) -> ColumnElement[bool]:
    # A parked event's key belongs to its source, and is not among the queue's.
    parked, content = items.alias(), contents.alias()
    parked_with_it = (
        select(parked.c.number)
        .join(content, content.c.item == parked.c.number)
        .where(parked.c.parked.is_(True), content.c.idempotency_key == key)
    )
    keyed = select(item_keys.c.item).where(item_keys.c.key == key)
    return items.c.number.in_(keyed.union_all(parked_with_it))


def _error_holds(text: str, any_failure: bool) -> ColumnElement[bool]:
    last = failures.alias()
    written = last.c.error_type.op("||")(literal(b": ")).op("||")(last.c.error_message)
    holds = Find(cast(written, LargeBinary), literal(text.encode())) > 0
    which = last.c.item == items.c.number if any_failure else last.c.number == items.c.failure
    return exists().where(which, holds)
