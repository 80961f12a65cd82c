"""Runs the code of a release, taken from the git history, with the installed dependencies."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support.api import Api
from tests.support.processes import clean_environment

ROOT = Path(__file__).parents[2]
VERSION, COMMIT, REVISION = "0.1.0", "7114564", "0001"

_FOLDERS = ["proto", "store", "server", "client"]
# `redrive` is a namespace package, so the installed code could stand in for the release unnoticed.
_SERVE = """
import sys
from redrive.server.cli import main

files = [m.__file__ for name, m in sys.modules.items() if name.startswith("redrive.")]
assert all(file.startswith(sys.argv[1]) for file in files), files
del sys.argv[1]
main()
"""


def missing(what):
    """Skips the test on a laptop, and fails it in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def unpack(folder):
    if int(version("protobuf").partition(".")[0]) < 7:
        pytest.skip("the release's generated code needs protobuf 7")
    try:
        archive = subprocess.check_output(
            ["git", "archive", COMMIT, *_FOLDERS, "tests/support"], cwd=ROOT
        )
    except (OSError, subprocess.CalledProcessError):
        missing(f"git and commit {COMMIT}")
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


def import_path(folder):
    paths = [*(folder / name for name in _FOLDERS), folder, ROOT]
    return {"PYTHONPATH": os.pathsep.join(map(str, paths))}


@contextmanager
def serving(folder, home, database_url):
    """Yields the server's API. Its log is `server.log` in its home."""
    options = ["--home", home, "--database", database_url, "--listen", "127.0.0.1:0"]
    with (
        (home / "server.log").open("w") as log,
        subprocess.Popen(
            [sys.executable, "-c", _SERVE, folder, "serve", *options],
            cwd=home,
            env=clean_environment(**import_path(folder)),
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process,
    ):
        try:
            banner = re.search(r"serving on (\S+)\. ", process.stdout.readline())
            assert banner, (home / "server.log").read_text()
            with Api(banner[1], (home / "admin.token").read_text().strip()) as api:
                yield api
        finally:
            process.kill()
