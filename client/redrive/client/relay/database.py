"""The application's database, reached by the application's own URL and driver."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from redrive.client.integrations.sqlalchemy.table import MARIADB

Result = TypeVar("Result")

_TIMEOUT = 20.0
_MOST_ABANDONED = 8


class DatabaseOutage(Exception):
    """Its message is safe to show."""


class Database:
    """Each statement commits by itself, so that a frozen relay holds no lock."""

    def __init__(self, url: str) -> None:
        """Raises ValueError if the URL cannot work, and ImportError if its driver is missing."""
        self._url = _parse(url)
        try:
            self._link = _Link(self._url)
        except (ArgumentError, ValueError) as error:
            raise ValueError(
                f"--from has an option that is wrong: {self._describe(error)}"
            ) from None
        self._abandoned: list[Future[Any]] = []
        self.name = self._url.set(query={}).render_as_string(hide_password=True)

    def run(self, work: Callable[[Connection], Result]) -> Result:
        """On a thread, because drivers share no way to give up on a silent connection."""
        self._abandoned = [each for each in self._abandoned if not each.done()]
        if len(self._abandoned) >= _MOST_ABANDONED:
            raise DatabaseOutage("the database has left too many statements unanswered")
        link, result = self._link, Future[Result]()

        def attempt() -> None:
            try:
                result.set_result(link.run(work))
            except Exception as error:
                result.set_exception(error)

        threading.Thread(target=attempt, daemon=True).start()
        if not wait([result], _TIMEOUT).done:
            self._link = _Link(self._url)
            self._abandoned.append(result)
            result.add_done_callback(lambda _: link.close())
            raise DatabaseOutage(f"no answer in {_TIMEOUT:g} s")
        if (error := result.exception()) is not None:
            # Not only DBAPIError: an async driver's own errors come through as it connects.
            raise DatabaseOutage(self._describe(error)) from None
        return result.result()

    def close(self) -> None:
        self._link.close()

    def _describe(self, error: BaseException) -> str:
        cause = error.orig if isinstance(error, DBAPIError) else error
        text = f"{type(cause).__name__}: {cause}"
        # Not `normalized_query`, which raises in early releases of SQLAlchemy 2.0.
        query = {key: [it] if isinstance(it, str) else it for key, it in self._url.query.items()}
        in_query = [value for key in query if "pass" in key.lower() for value in query[key]]
        for secret in filter(None, [self._url.password, *in_query]):
            text = text.replace(secret, "***")
        return text.splitlines()[0]


class _Link:
    """An engine, with an event loop if its driver needs one. One thread uses it at a time."""

    def __init__(self, url: URL) -> None:
        options: dict[str, Any] = {"isolation_level": "AUTOCOMMIT", "hide_parameters": True}
        self._loop = None
        if url.get_dialect().is_async:
            from sqlalchemy.ext.asyncio import create_async_engine

            self._async_engine = create_async_engine(url, **options)
            self._engine = self._async_engine.sync_engine
            self._loop = asyncio.new_event_loop()
        else:
            self._engine = create_engine(url, **options)
        if url.get_backend_name() in MARIADB:
            event.listen(self._engine, "connect", _lock_only_named_rows)

    def run(self, work: Callable[[Connection], Result]) -> Result:
        async def run_async() -> Result:
            async with self._async_engine.connect() as connection:
                return await connection.run_sync(work)

        if self._loop:
            return self._loop.run_until_complete(run_async())
        with self._engine.connect() as connection:
            return work(connection)

    def close(self) -> None:
        if self._loop:
            self._loop.run_until_complete(self._async_engine.dispose())
            self._loop.close()
        else:
            self._engine.dispose()


def _lock_only_named_rows(connection: Any, _: object) -> None:
    cursor = connection.cursor()
    # REPEATABLE READ also locks the gaps between rows, where the application inserts.
    cursor.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
    # This makes a write use the key. A scan would wait for each row that is not yet committed.
    cursor.execute("SET SESSION sql_safe_updates = 1")
    cursor.close()


def _parse(text: str) -> URL:
    """No message quotes the URL, which may hold a password where none is expected."""
    url = None
    with suppress(ArgumentError, ValueError):
        url = make_url(text)
    if url is None:
        raise ValueError("--from is not a database URL, such as postgresql+psycopg://HOST/NAME")
    if url.drivername == "postgres":
        url = url.set(drivername="postgresql")
    if url.get_backend_name() == "sqlite":
        # Connecting would create it.
        if "uri" not in url.query and not Path(url.database or "").is_file():
            raise ValueError(f"--from names no SQLite file that exists: {url.database or ''}")
    elif url.get_backend_name() not in ("postgresql", *MARIADB):
        raise ValueError("--from must be a URL of SQLite, PostgreSQL or MariaDB")
    elif "@" in f"{url.host}{url.database}{list(url.query)}":
        raise ValueError("--from has a second @; in a password, write it as %40")
    try:
        url.get_dialect()
    except (ArgumentError, ValueError):
        raise ValueError(f"--from names an unknown driver, {url.drivername}") from None
    return url
