"""Finds the transaction that a row must join, and sees that the row cannot commit before it."""

from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Engine, Table, event
from sqlalchemy.orm import Session

# SQLite transactions with a row in a savepoint, and whether each is sure to stay open.
_stays_open: WeakKeyDictionary[Any, bool] = WeakKeyDictionary()


def join(given: Session | Connection, table: Table) -> Connection:
    connection = given if isinstance(given, Connection) else _connection_for(given, table)
    if not connection.in_transaction():
        connection.begin()  # As any statement would. The application's hook may send BEGIN.
    if _autocommits(connection):
        raise RuntimeError(
            "the connection is in autocommit, so a rollback would leave the outbox's row;"
            " give it another isolation_level"
        )
    if connection.dialect.name == "sqlite" and connection.in_nested_transaction():
        _stays_open.setdefault(connection.get_transaction(), False)
        if not event.contains(connection, "release_savepoint", _before_release):
            event.listen(connection, "release_savepoint", _before_release)
    return connection


def _connection_for(session: Session, table: Table) -> Connection:
    """SQLAlchemy applies the bind of a declarative base to its classes, but not to a bare table."""
    # Public from SQLAlchemy 2.1.
    binds: dict[Any, Engine] = vars(session).get("binds") or vars(session).get(
        "_Session__binds", {}
    )
    bases = [key for key in binds if isinstance(key, type) and "metadata" in vars(key)]
    bind = next((binds[base] for base in bases if vars(base)["metadata"] is table.metadata), None)
    return session.connection({"bind": binds.get(table, bind), "clause": table.insert()})


def _autocommits(connection: Connection) -> bool:
    """The driver is asked, because `connect_args` can turn it on unknown to SQLAlchemy."""
    driver: Any = connection.connection.driver_connection
    if connection.dialect.name == "sqlite":
        is_on = driver.isolation_level is None or getattr(driver, "autocommit", None) is True
        return is_on and not driver.in_transaction
    if hasattr(driver, "get_autocommit"):
        return bool(driver.get_autocommit())
    return getattr(connection.connection.dbapi_connection, "autocommit", None) is True


def _before_release(connection: Connection, name: str, _: object) -> None:
    """Python's sqlite3 sends no BEGIN before a SAVEPOINT, and then releasing that one commits.

    So a second savepoint of the same name is released in place of the outermost.
    """
    transaction = connection.get_transaction()
    savepoint: Any = connection.get_nested_transaction()
    if _stays_open.get(transaction) is False and savepoint._previous_nested is None:
        connection.dialect.do_savepoint(connection, name)
        _stays_open[transaction] = True
