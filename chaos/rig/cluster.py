"""A primary and its synchronous standby, which swap places at each failover."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import psycopg

from chaos.rig.freezer import Freezer
from chaos.rig.postgres import Postgres, url_at

_AIMING_SECONDS = 0.5
# A preview takes a transaction id too, but no lock on a row.
_WRITERS = (
    "pg_stat_activity WHERE application_name = 'redrive' AND backend_xid IS NOT NULL AND pid IN"
    " (SELECT pid FROM pg_locks WHERE mode IN ('RowShareLock', 'RowExclusiveLock'))"
)
_WRITING = f"SELECT pid FROM {_WRITERS}"
_SILENCES = (
    f"SELECT pid, extract(epoch FROM now() - state_change), left(query, 80) FROM {_WRITERS}"
    " AND wait_event_type = 'Client'"
)


class Cluster:
    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        self.nodes = [
            cleanup.enter_context(closing(Postgres(folder / f"postgres-{name}.log")))
            for name in "ab"
        ]
        self.primary, self._standby = self.nodes
        self._replication = {node: node.new_link() for node in self.nodes}
        self._own = {node: node.new_link() for node in self.nodes}
        self._freezer = Freezer()
        cleanup.callback(self._freezer.thaw_all)
        self._frozen_for_long: set[int] = set()
        self.primary.create()

    def start(self) -> None:
        self.primary.start()
        self._rebuild_standby()

    def query(self, statement: str) -> list[Any]:
        """On the primary, over a link that no fault touches."""
        with psycopg.connect(url_at(self._own[self.primary].port), autocommit=True) as connection:
            return connection.execute(statement).fetchall()

    def commit(self) -> None:
        """Returns once the standby has this commit, and so all before it."""
        self.query("SELECT pg_logical_emit_message(true, 'chaos', '')")

    def longest_silence(self) -> tuple[float, str]:
        """Of a transaction that holds rows, with its last statement.

        Raises ConnectionError unless the cluster takes a commit.
        """
        try:
            self.commit()
            ages = self.query(_SILENCES)
        except psycopg.Error as error:
            raise ConnectionError from error
        found = (
            (float(age), query) for pid, age, query in ages if pid not in self._frozen_for_long
        )
        return max(found, default=(0, ""))

    def restart(self, *, immediate: bool) -> None:
        self._freezer.thaw_all()
        self.primary.stop(immediate=immediate)
        self.primary.start()

    def fail_over(self, seconds: float) -> None:
        """The primary is first cut off from its standby, so it dies with commits of its own."""
        self._freezer.thaw_all()
        # After a restart, a primary shows commits that its standby has yet to fetch.
        self.commit()
        self._replication[self.primary].cut(seconds + 1)
        time.sleep(seconds)
        self.primary.stop(immediate=True)
        self.primary, self._standby = self._standby, self.primary
        self.query("SELECT pg_promote()")
        self._rebuild_standby()

    def freeze_backend(self, seconds: float, *, long: bool) -> bool:
        """Freezes one that has written and not yet committed. False if none was caught."""
        deadline = time.monotonic() + _AIMING_SECONDS
        with psycopg.connect(url_at(self.primary.port), autocommit=True) as connection:
            while time.monotonic() < deadline:
                for (pid,) in connection.execute(_WRITING).fetchall()[:1]:
                    if not long:
                        self._freezer.freeze(partial(_send, pid), seconds)
                        return True
                    if self._freeze_between_statements(pid, seconds, connection.execute):
                        return True
                time.sleep(0.001)
        return False

    def _freeze_between_statements(
        self, pid: int, seconds: float, execute: Callable[..., Any]
    ) -> bool:
        """Elsewhere it may hold a lock of PostgreSQL's own, which no client can get around."""
        send = partial(_send, pid)
        # The question may itself wait for such a lock.
        began = time.monotonic()
        trial = self._freezer.freeze(send, _AIMING_SECONDS)
        holds_only_rows = execute(f"{_WRITING} AND pid = %s AND wait_event = 'ClientRead'", [pid])
        trial.cancel()
        if not (holds_only_rows.rowcount and time.monotonic() < began + _AIMING_SECONDS):
            send(signal.SIGCONT)
            return False
        self._frozen_for_long.add(pid)
        self._freezer.freeze(send, seconds)
        return True

    def _rebuild_standby(self) -> None:
        """Commits wait until it is back, so no failover can lose one."""
        source = self._replication[self.primary]
        self._standby.copy_from(self.primary)
        self._standby.start("-c", f"primary_conninfo={url_at(source.port)}")


def _send(pid: int, number: signal.Signals) -> None:
    with suppress(ProcessLookupError):
        os.kill(pid, number)
