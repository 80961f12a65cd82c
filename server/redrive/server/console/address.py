"""A page's address. Every page sits at one level and links are relative, so any prefix works."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias
from urllib.parse import parse_qsl, quote, urlencode

from redrive.store.errors import InvalidArgument, quoted

Value: TypeAlias = str | int | list[str] | None

_MOST_FIELDS = 2_000


@dataclass(frozen=True, slots=True)
class Fields:
    """A query or a form. An empty value is one that was left out, as a form's blank box is."""

    pairs: tuple[tuple[str, str], ...] = ()

    @classmethod
    def parse(cls, encoded: bytes) -> "Fields":
        try:
            return cls(
                tuple(parse_qsl(encoded.decode(), errors="strict", max_num_fields=_MOST_FIELDS))
            )
        except ValueError:
            problem = f"must be UTF-8, with at most {_MOST_FIELDS:,} fields"
            raise InvalidArgument("request", problem) from None

    def all(self, name: str) -> list[str]:
        return [value for each, value in self.pairs if each == name]

    def get(self, name: str) -> str | None:
        if len(values := set(self.all(name))) > 1:
            raise InvalidArgument(name, "is given twice; give one value")
        return next(iter(values), None)

    def __getitem__(self, name: str) -> str:
        return self.get(name) or ""

    def __contains__(self, name: str) -> bool:
        return bool(self.all(name))

    def number(self, name: str, most: int = 2**31 - 1) -> int | None:
        if (text := self.get(name)) is None:
            return None
        digits = text.strip()
        if not (digits.isascii() and digits.isdigit() and len(digits) < 20 and int(digits) <= most):
            raise InvalidArgument(name, f"is {quoted(text)}; give a whole number up to {most:,}")
        return int(digits)

    def only(self, names: Iterable[str]) -> "Fields":
        kept = set(names)
        return Fields(tuple(pair for pair in self.pairs if pair[0] in kept))

    def changed(self, **changes: Value) -> "Fields":
        """None takes a field out."""
        added = (
            (name, str(each))
            for name, value in changes.items()
            for each in (value if isinstance(value, list) else [value])
            if each not in (None, "")
        )
        return Fields((*(pair for pair in self.pairs if pair[0] not in changes), *added))

    def edited(self, name: str) -> bool:
        """Whether a box differs from what its form first showed. See `forms.as_shown`."""
        return self[name] != self[f"was_{name}"]

    def required(self, name: str) -> str:
        if (value := self.get(name)) is None:
            raise InvalidArgument(name, "is empty; give a value")
        return value

    def check_among(self, known: Iterable[str]) -> None:
        """A misspelt filter must not widen a view, or the change that starts from it."""
        accepted = sorted(known)
        for name, _ in self.pairs:
            if name not in accepted:
                problem = f"has no parameter {quoted(name)}; it takes {', '.join(accepted)}"
                raise InvalidArgument("this page", problem)


NOTHING = Fields()


def link(page: str, query: Fields = NOTHING, /, **changes: Value) -> str:
    encoded = urlencode(query.changed(**changes).pairs, quote_via=quote)
    return f"./{page}?{encoded}" if encoded else f"./{page}"
