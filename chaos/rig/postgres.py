"""A private PostgreSQL server in a temporary folder."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from chaos.rig.child import Child
from chaos.rig.link import Link

_START_SECONDS = 120
_SETTINGS = """
synchronous_standby_names = '*'
wal_retrieve_retry_interval = 50ms
wal_keep_size = 1GB
# No fault loses the kernel's memory.
fsync = off
"""


class PostgresError(Exception):
    """The cluster could not be made or started."""


def find_binaries() -> Path | None:
    return next((folder for folder in _likely_folders() if (folder / "postgres").exists()), None)


def _likely_folders() -> Iterator[Path]:
    if initdb := shutil.which("initdb"):
        yield Path(initdb).resolve().parent
    if pg_config := shutil.which("pg_config"):
        answer = subprocess.run([pg_config, "--bindir"], capture_output=True, text=True)
        if answer.returncode == 0:
            yield Path(answer.stdout.strip())
    yield from sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)


def url_at(*ports: int) -> str:
    hosts = ",".join(f"127.0.0.1:{port}" for port in ports)
    return f"postgresql://postgres@{hosts}/postgres"


class Postgres:
    def __init__(self, log_path: Path) -> None:
        if (binaries := find_binaries()) is None:
            raise PostgresError("found no initdb; install PostgreSQL, or give --database sqlite")
        self._binaries = binaries
        self._log_path = log_path
        self._folder = Path(tempfile.mkdtemp(prefix="redrive-chaos-postgres-"))
        self._options: dict[str, Any] = {"cwd": self._folder}
        self._child: Child | None = None
        self._links: list[Link] = []
        self.port = 0
        if os.getuid() == 0:  # PostgreSQL refuses to run as root.
            owner = pwd.getpwnam("nobody")
            os.chown(self._folder, owner.pw_uid, owner.pw_gid)
            self._options |= {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": []}

    def new_link(self) -> Link:
        """It leads here whenever this server is up."""
        self._links.append(Link())
        return self._links[-1]

    def create(self) -> None:
        settings = ["--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C"]
        self._run("initdb", *settings, "--no-sync")
        with (self._folder / "data/postgresql.conf").open("a") as file:
            file.write(_SETTINGS)

    def copy_from(self, primary: "Postgres") -> None:
        """Replaces its data, so that it next starts as a standby."""
        shutil.rmtree(self._folder / "data", ignore_errors=True)
        quick = ["--checkpoint=fast", "--no-sync", "--no-manifest", "--wal-method=fetch"]
        self._run("pg_basebackup", "--dbname", url_at(primary.port), *quick)
        (self._folder / "data/standby.signal").touch()

    def start(self, *options: str) -> None:
        """On a new port each time, because anyone may take the old one while it is free."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        child = self._launch("postgres", *address, *options)
        deadline = time.monotonic() + _START_SECONDS
        while not self._is_ready(child):
            if child.exit_code is not None or time.monotonic() > deadline:
                raise PostgresError(f"PostgreSQL did not start: {child.output_tail()}")
            time.sleep(0.02)
        for link in self._links:
            link.target_port = self.port

    def stop(self, *, immediate: bool) -> None:
        """An immediate stop writes nothing more, so the next start recovers as from a crash."""
        for link in self._links:
            link.target_port = None
        if self._child:
            self._child.end(signal.SIGQUIT if immediate else signal.SIGINT)

    def close(self) -> None:
        self.stop(immediate=True)
        for link in self._links:
            link.close()
        shutil.rmtree(self._folder)

    def _run(self, program: str, *arguments: str) -> None:
        child = self._launch(program, *arguments)
        deadline = time.monotonic() + _START_SECONDS
        while child.exit_code is None and time.monotonic() < deadline:
            time.sleep(0.02)
        if child.exit_code != 0:
            raise PostgresError(f"{program} failed: {child.output_tail()}")

    def _launch(self, program: str, *arguments: str) -> Child:
        command = [str(self._binaries / program), "-D", "data", *arguments]
        self._child = Child(command, self._log_path, ends_by=signal.SIGQUIT, **self._options)
        return self._child

    def _is_ready(self, child: Child) -> bool:
        with suppress(FileNotFoundError):
            words = (self._folder / "data/postmaster.pid").read_text().split()
            return words[:1] == [str(child.pid)] and words[-1] == "ready"
        return False
