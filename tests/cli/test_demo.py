import re
import subprocess
import sys
from pathlib import Path

import pytest

from examples.demo.terminal import last_frame
from tests.support.processes import clean_environment

# Each command, and what it must print.
STORY = [
    ("groups", r"^1,265 dead letters"),
    ("start", r"^held +0 +0 +780 +payments \(1 cause\)\n.*card gateway"),
    ("start", r"^Paused"),
    ("resume", r"^All recovered: 1,265 "),
    ("streams unblock", r"^Unblocked 1 "),
    ("rules\n", r"^failed, .* 300 +0 +gateway"),
    ("tasks", r" completed +299 +0 +0 .* by rule:gateway"),
    ("status", r"^Nothing is dead or blocked"),
]


def missing_steps(said):
    runs = re.split(r"^\$ redrive ", said, flags=re.MULTILINE)
    return [
        f"`redrive {command.strip()}` did not print: {pattern}"
        for command, pattern in STORY
        if not any(
            run.startswith(command) and re.search(pattern, run, re.MULTILINE) for run in runs
        )
    ]


def run_demo(temporary, *flags):
    done = subprocess.run(
        [sys.executable, "-m", "examples.demo", *flags],
        cwd=Path(__file__).parents[2],
        env=clean_environment(TMPDIR=temporary),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    assert not list(temporary.iterdir())
    return done.stdout


def test_the_demo_pauses_recovers_and_cleans_up(tmp_path):
    said = run_demo(tmp_path)
    if missing := missing_steps(said):
        # Unlike an assertion's operands, this is never cut short.
        pytest.fail("\n".join([*missing, "", "The demo said:", said]), pytrace=False)


def test_a_step_counts_only_under_its_own_command():
    said = "$ redrive groups\n\n$ redrive status\n1,265 dead letters\nNothing is dead or blocked."
    missing = "\n".join(missing_steps(said))
    assert "`redrive groups`" in missing
    assert "`redrive tasks`" in missing
    assert "`redrive status`" not in missing


def test_practice_says_what_to_paste_and_stops_by_itself(tmp_path):
    said = run_demo(tmp_path, "--practice", "--minutes", "0")
    assert "export REDRIVE_ADDRESS=127.0.0.1:" in said
    assert re.search(r"export GATEWAY_OUTAGE=(\S+)\n.*\n  rm \1\n", said, re.DOTALL)
    assert re.search(r"\n  http://127.0.0.1:\d+/sign-in\?link=[\w-]{43}\n", said)


def test_the_picture_keeps_only_the_last_frame_of_a_live_bar():
    assert last_frame("top\nbar 1\ncounts 1\r\x1b[2K\x1b[1A\x1b[2Kbar 2\ncounts 2") == (
        "top\nbar 2\ncounts 2"
    )
