"""`redrive import` of a million letters, beside the last release's client and server."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench.harness import BACKENDS, CAUSES, QUEUE, show
from tests.support.databases import empty_database
from tests.support.processes import clean_environment
from tests.upgrade import release

LETTERS = int(os.environ.get("REDRIVE_BENCH_LETTERS", 1_000_000))
_FIRST_FAILURE = datetime(2026, 3, 1, 9, 30, tzinfo=UTC)
_BETWEEN_FAILURES = timedelta(milliseconds=7)
_CLIENT = "from redrive.client.cli.app import main; main()"
_SERVER = "from redrive.server.cli import main; main()"


class Run(NamedTuple):
    seconds: float
    client_cpu: float
    server_cpu: float
    client_mib: float
    server_mib: float


def write_letters(path: Path, count: int) -> None:
    """With no ids or keys, so each is known by its digest, and no two errors or times alike."""
    with path.open("w") as file:
        for number in range(count):
            record = {
                "queue": QUEUE,
                "payload": {"order": number, "amount": 12.5, "note": "x" * 60},
                "error": {"type": f"Error{number % CAUSES}", "message": f"order {number} failed"},
                "headers": {"tenant": f"t{number % 50}"},
                "failed_at": (_FIRST_FAILURE + number * _BETWEEN_FAILURES).isoformat(),
                "attempts": 1 + number % 5,
            }
            file.write(json.dumps(record) + "\n")


def _cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _peak_mib(pid: int) -> float:
    """0 once it has ended. A child's rusage would count the memory of this process too."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def one_import(backend: str, file: Path, count: int, code: dict[str, str]) -> Run:
    """`code` is the environment that chooses whose code runs."""
    with empty_database(backend) as url, tempfile.TemporaryDirectory() as home:
        serve = ["serve", "--home", home, "--database", url, "--listen", "127.0.0.1:0"]
        with subprocess.Popen(
            [sys.executable, "-c", _SERVER, *serve],
            env=clean_environment(**code),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        ) as server:
            try:
                address = re.search(r"serving on (\S+)\. ", server.stdout.readline())[1]
                token = (Path(home) / "admin.token").read_text().strip()
                began, idle, client_mib = time.perf_counter(), _cpu_seconds(server.pid), 0.0
                with subprocess.Popen(
                    [sys.executable, "-c", _CLIENT, "import", file, "--json"],
                    env=clean_environment(REDRIVE_ADDRESS=address, REDRIVE_TOKEN=token, **code),
                    stdout=subprocess.PIPE,
                ) as client:
                    while peak := _peak_mib(client.pid):
                        client_mib = peak
                        time.sleep(0.05)
                    seconds, client_cpu = time.perf_counter() - began, _cpu_seconds(client.pid)
                    assert json.load(client.stdout)["imported"] == count
                server_cpu = _cpu_seconds(server.pid) - idle
                return Run(seconds, client_cpu, server_cpu, client_mib, _peak_mib(server.pid))
            finally:
                server.kill()


def _show(label: str, runs: list[Run]) -> float:
    seconds, client_cpu, server_cpu, client_mib, server_mib = map(median, zip(*runs, strict=True))
    client = f"client {client_cpu:.1f} s of CPU, {client_mib:.0f} MiB"
    show(label, f"{seconds:.1f} s; {client}; server {server_cpu:.1f} s, {server_mib:.0f} MiB")
    return seconds


def run(runs: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        released = release.import_path(release.unpack(folder))
        small, large = folder / "small.jsonl", folder / "large.jsonl"
        write_letters(small, LETTERS // 100)
        write_letters(large, LETTERS)
        for backend in BACKENDS:
            # For memory, which should be the same at both sizes.
            _show(
                f"{backend}: {LETTERS // 100:,}", [one_import(backend, small, LETTERS // 100, {})]
            )
            pairs = [
                [one_import(backend, large, LETTERS, code) for code in (released, {})]
                for _ in range(runs)
            ]
            before = _show(f"{backend}: {LETTERS:,}, {release.VERSION}", [old for old, _ in pairs])
            now = _show(f"{backend}: {LETTERS:,}", [new for _, new in pairs])
            show(f"{backend}: times as fast", f"{before / now:.1f}")
