"""Column types and expressions that mean the same on every database."""

import json
from collections.abc import Mapping, Sequence
from json.encoder import encode_basestring_ascii as _quoted
from typing import Any, TypeAlias

from sqlalchemy import (
    JSON,
    BigInteger,
    ColumnElement,
    Dialect,
    Integer,
    LargeBinary,
    Table,
    Text,
    TypeDecorator,
    bindparam,
    cast,
    func,
    literal_column,
)
from sqlalchemy.sql.functions import FunctionElement

# New rows, as the values of each column.
Columns: TypeAlias = Mapping[str, Sequence[Any]]

# SQLite's INTEGER is 64 bits wide, and only that spelling makes a primary key the rowid.
Number = BigInteger().with_variant(Integer, "sqlite")
# Byte order, as on SQLite, so that lists page alike everywhere.
Name = Text().with_variant(Text(collation="C"), "postgresql")


class AnyText(TypeDecorator[str]):
    """Text kept as UTF-8 bytes, because PostgreSQL's text type rejects NUL."""

    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> bytes | None:
        return None if value is None else value.encode()

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> str | None:
        return None if value is None else value.decode()


class Headers(TypeDecorator[Mapping[str, str]]):
    """A JSON object with each entry on its own line, so that a filter is a substring search."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Mapping[str, str] | None, dialect: Dialect) -> str | None:
        if not value:
            return None
        return "{" + ",".join(map(header_line, value, value.values())) + "}"

    def process_result_value(self, value: str | None, dialect: Dialect) -> Mapping[str, str]:
        return read_headers(value)


def read_headers(stored: str | None) -> Mapping[str, str]:
    return json.loads(stored) if stored else {}


def header_line(key: str, value: str) -> str:
    # JSON escapes every newline inside a string, so this can only match a whole entry.
    return f"\n{_quoted(key)}:{_quoted(value)}"


def stored_columns(table: Table, columns: Columns, dialect: Dialect) -> Columns:
    return {
        table.c[key].name: _stored_form(table.c[key], values, dialect)
        for key, values in columns.items()
    }


def _stored_form(
    column: ColumnElement[Any], values: Sequence[Any], dialect: Dialect
) -> Sequence[Any]:
    """One column's values as the driver takes them, for writes that go around SQLAlchemy."""
    if isinstance(column.type, AnyText) and None not in values:
        return list(map(str.encode, values))
    if isinstance(column.type, TypeDecorator):
        convert = column.type.process_bind_param
        return [convert(value, dialect) for value in values]
    if isinstance(column.type, JSON):
        null = None if column.type.none_as_null else "null"
        return [null if value is None else json.dumps(value) for value in values]
    return values


class _NumberList(TypeDecorator[Sequence[int]]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Sequence[int] | None, dialect: Dialect) -> str:
        return json.dumps(value)[1:-1]


class Among(FunctionElement[Any]):
    """A column is one of a comma-separated list of numbers. Each database spells it its own way."""

    inherit_cache = True


class _AddressList(TypeDecorator[Sequence[object]]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Sequence[object] | None, dialect: Dialect) -> str:
        return ", ".join(map(str, value or ()))


class Address(FunctionElement[object]):
    """Where the row with this primary key lies. It holds while the row is locked and unchanged."""

    inherit_cache = True


class AtAddresses(FunctionElement[Any]):
    """Like `Among`, for a list of `Address` values. It needs no index."""

    inherit_cache = True


class Find(FunctionElement[int]):
    """The position of the second argument in the first, from 1; 0 when it is absent."""

    type = Integer()
    inherit_cache = True


class _NumbersByText(TypeDecorator[Mapping[str, int]]):
    """Keys are in hexadecimal, because a path into SQLite's JSON cannot hold every character."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Mapping[str, int] | None, dialect: Dialect) -> str:
        return json.dumps({key.encode().hex(): number for key, number in (value or {}).items()})


class LookUp(FunctionElement[int]):
    """The number that a bound mapping has for a column's text, or NULL."""

    type = Integer()
    inherit_cache = True


def look_up(mapping: str, column: ColumnElement[str]) -> LookUp:
    """Cheaper than a subquery for each row, or than compiling a CASE for each mapping."""
    return LookUp(bindparam(mapping, type_=_NumbersByText()), column)


def among(
    column: ColumnElement[int], numbers: Sequence[int] | None = None, *, name: str = "numbers"
) -> Among:
    """Like IN, with one parameter however long the list. Left out, it is bound by `name`."""
    if numbers is None:
        return Among(column, bindparam(name, type_=_NumberList()))
    return Among(column, bindparam(None, list(numbers), type_=_NumberList()))


def at_addresses(key: ColumnElement[int]) -> AtAddresses:
    """Bind them as `addresses`."""
    return AtAddresses(Address(key), bindparam("addresses", type_=_AddressList()))


def total(column: ColumnElement[int]) -> ColumnElement[int]:
    """PostgreSQL's sum is a decimal."""
    return cast(func.coalesce(func.sum(column), 0), BigInteger)


def constant(value: int) -> ColumnElement[int]:
    """Written into the SQL, because a planner matches a partial index only against a literal."""
    return literal_column(str(int(value)), Integer)
