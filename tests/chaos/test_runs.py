"""The real command, in its short form."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from chaos.rig.postgres import find_binaries

ROOT = Path(__file__).parents[2]

# Beyond the run's own limit, so that a run that is stuck gets to say why.
pytestmark = pytest.mark.timeout(300)


@pytest.fixture
def run_folder():
    """The run's TMPDIR. Under root, PostgreSQL runs as a user who cannot enter tmp_path."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


def need_postgres():
    if find_binaries() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")


@contextmanager
def chaos(run_folder, *options):
    with subprocess.Popen(
        [sys.executable, "-m", "chaos", "--short", *options],
        cwd=ROOT,
        env=os.environ | {"TMPDIR": str(run_folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def figure(output, name):
    return int(re.search(rf"^{name} +([\d,]+)$", output, re.MULTILINE)[1].replace(",", ""))


def children_of(pid):
    listing = subprocess.check_output(["ps", "-A", "-o", "pid=", "-o", "ppid="], text=True)
    pairs = (map(int, line.split()) for line in listing.splitlines())
    return [child for child, parent in pairs if parent == pid]


@pytest.mark.parametrize("database", ["postgres", "sqlite"])
def test_the_short_form_is_clean(run_folder, database):
    if database == "postgres":
        need_postgres()
    with chaos(run_folder, "--database", database) as process:
        output = process.communicate()[0]
    assert process.returncode == 0, output
    assert (figure(output, "faults"), figure(output, "items")) == (15, 2000)
    assert figure(output, "letters moved") and figure(output, "writes with an ambiguous outcome")
    assert figure(output, "previews") and figure(output, "  guarded")
    assert not list(run_folder.iterdir())


def plant(folder, part, module, sound, broken):
    """Copies a part of the product into the folder, with one piece of text replaced."""
    shutil.copytree(ROOT / part / "redrive", folder / "redrive")
    path = folder / "redrive" / part / module
    assert path.read_text().count(sound) == 1
    path.write_text(path.read_text().replace(sound, broken))


def test_a_server_that_stores_a_repeated_key_again_is_caught(run_folder, tmp_path):
    plant(tmp_path, "store", "work/enqueuing.py", " if first is None]", "]")
    sizes = ["--faults", "1", "--items", "400"]
    with chaos(run_folder, "--database", "sqlite", "--server-code", tmp_path, *sizes) as process:
        output = process.communicate()[0]
    assert process.returncode == 1, output
    assert re.search(r"FAIL  Nothing acknowledged .*\n +producer-\S+ is stored \d times", output)
    [kept] = run_folder.iterdir()
    assert (kept / "producers.journal").exists()


@pytest.mark.full_size
@pytest.mark.parametrize(
    "where",
    [("items/tries.py", "TRIES + 1", "TRIES"), ("rules/streams.py", "_TRIES + 1", "_TRIES")],
    ids=["letters", "streams"],
)
def test_rules_that_do_not_count_their_tries_are_caught(run_folder, tmp_path, where):
    plant(tmp_path, "store", *where)
    sizes = ["--faults", "1", "--items", "1500", "--rate", "40"]
    with chaos(run_folder, "--database", "sqlite", "--server-code", tmp_path, *sizes) as process:
        output = process.communicate()[0]
    print(output)
    assert process.returncode == 1 and "FAIL  No letter exceeds" in output


# By the kind of fault that shows each: where it goes, the other flags, and what is reported.
PLANTS = {
    "FREEZE_SERVER": (
        ("store", "db/postgres.py", "FROZEN_AFTER_SECONDS = 20", "FROZEN_AFTER_SECONDS = 600"),
        "--faults 1 --long-faults 1",
        "a transaction was silent",
    ),
    "FREEZE_BACKEND": (
        (
            "store",
            "db/postgres.py",
            "        _driver(connection).is_unwanted =",
            "        write and connection.exec_driver_sql('SELECT pg_advisory_xact_lock(1)')\n"
            "        _driver(connection).is_unwanted =",
        ),
        "--faults 1 --long-faults 1",
        r"probe of \S+ stalled",
    ),
    "FREEZE_WORKER": (
        (
            "store",
            "work/settlement.py",
            " or held.lease != receipt.lease or held.due_at <= self._now",
            "",
        ),
        "--faults 4 --long-faults 1 --items 6000",
        "FAIL  (Nothing acknowledged|Streams)",
    ),
    "SILENCE_DATABASE": (
        ("store", "db/postgres_link.py", "SILENCE_SECONDS = 10.0", "SILENCE_SECONDS = 600"),
        "--faults 1 --long-faults 1",
        r"(health check|probe) of \S+ stalled",
    ),
    "SILENCE_CLIENTS": (
        ("client", "worker/worker.py", "silence=silence", "silence=600"),
        "--faults 1 --long-faults 1",
        r"worker of \S+ stalled",
    ),
    "HANG_HANDLER": (
        ("client", "worker/time_limits.py", "get(timeout=self._limit)", "get()"),
        "--faults 2",
        "hung, and its worker waited",
    ),
    "FAIL_OVER": (
        (
            "store",
            "db/postgres.py",
            '"jit": "off",',
            '"jit": "off", "synchronous_commit": "local",',
        ),
        "--faults 3 --items 6000",
        "FAIL  Nothing acknowledged",
    ),
}


@pytest.mark.full_size
@pytest.mark.parametrize("kind", PLANTS)
def test_a_fault_that_only_silence_shows_is_caught(run_folder, tmp_path, kind):
    need_postgres()
    where, flags, finding = PLANTS[kind]
    plant(tmp_path, *where)
    code = "--server-code" if where[0] == "store" else "--worker-code"
    with chaos(
        run_folder, "--only", kind, "--time-limit", "150", code, tmp_path, *flags.split()
    ) as process:
        output = process.communicate()[0]
    print(output)
    assert process.returncode == 1 and re.search(finding, output)


def test_ctrl_c_leaves_no_process_and_no_file(run_folder):
    need_postgres()
    with chaos(run_folder) as process:
        assert any(line.startswith("1/15") for line in process.stdout)
        children = children_of(process.pid)
        process.send_signal(signal.SIGINT)
        output = process.communicate()[0]
    assert process.returncode == 130, output
    assert len(children) >= 3  # Of eleven, some of which faults have just killed.
    for pid in children:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)
    assert not list(run_folder.iterdir())
