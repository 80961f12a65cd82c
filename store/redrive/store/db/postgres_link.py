"""Connections to PostgreSQL: only to a primary, and never waiting for an answer without a bound.

TCP's keepalives miss a frozen proxy or backend, whose kernel still answers. Only the database can
tell a slow statement from a lost one, so after a silence it is asked, on a new connection.
"""

import math
import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from typing import Any

import psycopg
from sqlalchemy import URL, create_engine, event
from sqlalchemy.exc import DisconnectionError

from redrive.store.db.waits import LONGEST_LOCK_WAIT
from redrive.store.values import SECOND

SILENCE_SECONDS = 10.0

# The URL may override these.
_DEFAULTS = {
    "application_name": "redrive",
    "client_encoding": "utf8",
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "target_session_attrs": "primary",
    "tcp_user_timeout": "10000",
}
_IS_AT_WORK = """
SELECT FROM pg_stat_activity
WHERE pid = %s AND state = 'active' AND wait_event_type IS DISTINCT FROM 'Client'
"""


class Link:
    def __init__(self, url: URL, connections: int) -> None:
        self.engine = create_engine(
            url.set(drivername="postgresql+psycopg", query={**_DEFAULTS, **url.query}),
            pool_size=connections,
            max_overflow=0,
            pool_timeout=LONGEST_LOCK_WAIT / SECOND,
            pool_use_lifo=True,
            hide_parameters=True,
            use_native_hstore=False,
        )
        self.interrupted = False
        self._distrusted_until = -math.inf
        self._options = self.engine.dialect.create_connect_args(self.engine.url)[1]
        event.listen(self.engine, "do_connect", lambda *_: self._connect())
        event.listen(self.engine, "checkout", self._check_out)

    def distrust_open_connections(self) -> None:
        """What befell one has likely befallen all, and each would cost a call to find out."""
        self._distrusted_until = time.monotonic()

    def may_be_at_work(self, pid: int) -> bool:
        try:
            with closing(self._connect()) as other:
                return bool(other.execute(_IS_AT_WORK, (pid,)).rowcount)
        except psycopg.Error:
            return True  # As when it has no connection to spare.

    def _connect(self) -> "Connection":
        # A transaction sends its own BEGIN along with its limits, so none is ever without them.
        connection = Connection.connect(**self._options, prepare_threshold=None, autocommit=True)
        connection.link, connection.opened_at = self, time.monotonic()
        # A transaction pooler lends out the session that LISTEN ran on, and psycopg keeps every
        # notice that a connection has no handler for.
        connection.add_notify_handler(ignore_notice)
        return connection

    def _check_out(self, connection: "Connection", *_: object) -> None:
        connection.pid = connection.is_unwanted = None
        if connection.opened_at <= self._distrusted_until:
            raise DisconnectionError  # The pool opens another in its place.


class Connection(psycopg.Connection[Any]):
    link: Link
    opened_at: float
    # These three describe the transaction under way.
    pid: int | None = None
    longest_statement: float = 0
    is_unwanted: Callable[[], bool] | None = None

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        return super().wait(self._bounded(gen), *arguments, **options)

    def _bounded(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """psycopg resumes it when the socket is ready, and with nothing every tenth of a second."""
        heard_at = asked_at = time.monotonic()
        lost = False
        try:
            wanted = next(steps)
            while True:
                ready = yield wanted
                now = time.monotonic()
                if ready:
                    heard_at, asked_at, lost = now, now, False
                elif self.link.interrupted:
                    raise self._dropped("the server is shutting down")
                elif self.is_unwanted and self.is_unwanted():
                    with suppress(psycopg.Error):
                        self.cancel_safe(timeout=1)
                    raise self._dropped("the caller has left")
                elif lost:
                    # One round later, in case the answer was on its way while we asked.
                    self.link.distrust_open_connections()
                    raise self._dropped(f"it has not answered for {now - heard_at:.0f} s")
                elif now - asked_at >= SILENCE_SECONDS:
                    in_time = now - heard_at < self.longest_statement
                    lost = not (self.pid and in_time and self.link.may_be_at_work(self.pid))
                    asked_at = now
                wanted = steps.send(ready)
        except StopIteration as end:
            return end.value

    def _dropped(self, why: str) -> psycopg.OperationalError:
        self.pgconn.finish()
        return psycopg.OperationalError(why)


def ignore_notice(notice: psycopg.Notify) -> None:
    pass
