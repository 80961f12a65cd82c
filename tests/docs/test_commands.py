"""Runs the pages' shell and Python blocks, in order, against a real server.

A `console` block's commands are its lines that start with "$ ". Other languages are not run.
"""

import os
import pty
import re
import shlex
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from examples.demo import incident
from redrive.client import Client
from redrive.server.testing import ThrowawayServer
from tests.support.processes import BIN, clean_environment

ROOT = Path(__file__).parents[2]
FENCE = re.compile(r"^( *)```(\w*)[^\n]*\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
SETUP_LINE = re.compile(r"^(?:make|pip)\b(?:.*\\\n)*.*$", re.MULTILINE)


def script_of(markdown):
    steps = []
    for indent, language, body in FENCE.findall(markdown):
        body = re.sub(f"(?m)^{indent}", "", body)
        if language == "console":
            body = "\n".join(re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)$", body))
        if language in ("sh", "bash", "shell", "console"):
            steps.append(SETUP_LINE.sub("", body))
        elif language in ("python", "py"):
            steps.append(f"python -W error -c {shlex.quote(body)}")
    return "\n".join(steps)


def require_tools(script):
    for tool in ("grpcurl", "jq", "curl"):
        if re.search(rf"\b{tool} ", script) and not shutil.which(tool):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{tool} is not on PATH")


def run_blocks(markdown, server, folder, **variables):
    """As one shell session, at a terminal where every question is answered with yes."""
    script = script_of(markdown)
    require_tools(script)
    environment = clean_environment(
        PATH=f"{BIN}{os.pathsep}{os.environ['PATH']}",
        REDRIVE_ADDRESS=server.address,
        REDRIVE_TOKEN=server.token,
        REDRIVE_HOME=server.settings.home,
        **variables,
    )
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n" * 50)
    with subprocess.Popen(
        ["bash", "-euo", "pipefail", "-c", f"trap 'echo \"failed: $BASH_COMMAND\"' ERR\n{script}"],
        cwd=folder,
        env=environment,
        stdin=terminal,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as shell:
        try:
            output, _ = shell.communicate(timeout=90)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
            os.close(keyboard)
            os.close(terminal)
    assert shell.returncode == 0, output[-3_000:]
    return output


@pytest.fixture
def shop(monkeypatch):
    """The incident of `make practice`."""
    monkeypatch.setattr(incident, "_SECONDS_PER_CALL", 0)
    with incident.shop_in_trouble() as shop:
        shop.fixed.set()
        yield shop


@pytest.fixture
def empty_server():
    with ThrowawayServer(http_listen="127.0.0.1:0") as server:
        yield server


def test_the_readme(shop, tmp_path):
    run_blocks((ROOT / "README.md").read_text(), shop.server, tmp_path)


@pytest.mark.parametrize("form", ["With the CLI", "With grpcurl"])
def test_the_runbook_recovers_the_incident(form, shop, tmp_path):
    sections = (ROOT / "docs/runbook.md").read_text().split("\n## ")
    [section] = [each for each in sections if each.startswith(form)]
    assert not shop.is_recovered()
    shop.fix_all_but_the_gateway()
    output = run_blocks(section, shop.server, tmp_path, GATEWAY_OUTAGE=shop.outage)
    shop.server.drain()
    assert shop.is_recovered()
    assert re.search("held +0 +0 +780 +payments|payments.*GROUP_STATE_HELD", output)
    assert "no exchange rate for CHF" in output


def test_the_rules_page(shop, tmp_path):
    run_blocks((ROOT / "docs/rules.md").read_text().split("\n## ")[0], shop.server, tmp_path)
    assert [rule.name for rule in shop.client.rules.list()] == ["gateway", "stock"]


def test_the_grpcurl_cookbook(empty_server, tmp_path):
    run_blocks((ROOT / "docs/grpcurl.md").read_text(), empty_server, tmp_path)
    with Client(empty_server.address, token=empty_server.token) as client:
        actions = {event.action for event in client.audit.list()}
    assert {"dead_letter.retry", "redrive.start", "redrive.cancel", "queue.update"} <= actions


def test_the_curl_lines(empty_server, tmp_path):
    address = f"http://{empty_server.settings.http_listen}"
    page = (ROOT / "docs/http.md").read_text()
    output = run_blocks(page, empty_server, tmp_path, REDRIVE_HTTP=address)
    assert '{"state":"REDRIVE_STATE_COMPLETED","moved":1,"remaining":0}' in output
    assert "filter.queu: is not a field" in output


@pytest.mark.parametrize(
    "block",
    [
        "```sh\nfalse | cat\ntrue\n```",
        "```python\nraise SystemExit('it\\'s broken')\n```",
        "1. In a list:\n   ```console\n   $ false\n   output\n   ```",
    ],
)
def test_a_broken_block_fails_its_page(block, empty_server, tmp_path):
    with pytest.raises(AssertionError, match="failed: "):
        run_blocks(block, empty_server, tmp_path)


def test_only_commands_are_run():
    page = "```sh\nmake run\npip install \\\n  .\necho a\n```\n"
    page += "```text\nb\n```\n```console\n$ c\nd\n```"
    assert script_of(page).split() == ["echo", "a", "c"]
