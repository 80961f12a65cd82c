import re
import subprocess
import sys
from pathlib import Path

from examples.demo.terminal import last_frame
from tests.support.processes import clean_environment


def run_demo(temporary, *flags):
    done = subprocess.run(
        [sys.executable, "-m", "examples.demo", *flags],
        cwd=Path(__file__).parents[2],
        env=clean_environment(TMPDIR=temporary),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert not list(temporary.iterdir())
    return done.stdout


def test_the_demo_pauses_recovers_and_cleans_up(tmp_path):
    story = (
        r"1,265 dead letters.*held +0 +0 +780 +payments \(1 cause\)\n[^\n]*card gateway"
        ".*Paused.*All recovered: 1,265.*Unblocked 1"
        ".*failed, .* 300 +0 +gateway.*completed.*299.*Nothing is dead"
    )
    assert re.search(story, run_demo(tmp_path), re.DOTALL)


def test_practice_says_what_to_paste_and_stops_by_itself(tmp_path):
    said = run_demo(tmp_path, "--practice", "--minutes", "0")
    assert "export REDRIVE_ADDRESS=127.0.0.1:" in said
    assert re.search(r"export GATEWAY_OUTAGE=(\S+)\n.*\n  rm \1\n", said, re.DOTALL)
    assert re.search(r"\n  http://127.0.0.1:\d+/sign-in\?link=[\w-]{43}\n", said)


def test_the_picture_keeps_only_the_last_frame_of_a_live_bar():
    assert last_frame("top\nbar 1\ncounts 1\r\x1b[2K\x1b[1A\x1b[2Kbar 2\ncounts 2") == (
        "top\nbar 2\ncounts 2"
    )
