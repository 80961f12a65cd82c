"""What the tables are declared with."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    Index,
    MetaData,
)

from redrive.store.db.sql import Number

metadata = MetaData()


def required(name: str, type: Any, **options: Any) -> Column[Any]:
    return Column(name, type, nullable=False, **options)


def key(name: str, type: Any = Number) -> Column[Any]:
    return Column(name, type, primary_key=True, autoincrement=False)


def counts(*names: str, **options: Any) -> list[Column[Any]]:
    return [required(name, BigInteger, **options) for name in names]


def index(name: str, *columns: Any, where: Any = None, unique: bool = False) -> None:
    Index(f"redrive_{name}", *columns, unique=unique, sqlite_where=where, postgresql_where=where)
