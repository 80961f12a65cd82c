import json
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "app.db", isolation_level=None)) as database:
        yield database


@pytest.fixture
def run_example(server, tmp_path):
    def run_example(name):
        subprocess.run(
            [sys.executable, EXAMPLES / name, tmp_path / "app.db", "--once"],
            env=os.environ | {"REDRIVE_ADDRESS": server.address, "REDRIVE_TOKEN": server.token},
            check=True,
        )

    return run_example


def test_the_projection_blocks_on_a_bad_event_and_survives_a_replay(client, database, run_example):
    def balances():
        return dict(database.execute("SELECT account, cents FROM balances"))

    for account, events in {"ann": [500, -200], "bob": [100, "lots", 50]}.items():
        client.streams.subscribe(f"balance-{account}", source=account, queue="balances")
        client.append(account, [json.dumps({"cents": cents}) for cents in events])
    run_example("projection.py")
    assert balances() == {"ann": 300, "bob": 100}
    [blocked] = client.streams.blocked()
    client.streams.skip(blocked.name, blocked.blocked_position)
    client.streams.reset("balance-ann")
    run_example("projection.py")
    assert balances() == {"ann": 300, "bob": 150}


def test_the_manuals_code_runs(client, server, monkeypatch, capsys):
    monkeypatch.setenv("REDRIVE_ADDRESS", server.address)
    monkeypatch.setenv("REDRIVE_TOKEN", server.token)
    manual = (EXAMPLES.parent / "docs" / "client.md").read_text()
    for code in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(code, {"client": client})
    assert "gateway is back" in capsys.readouterr().out
    assert client.queues.get("payments").counts.done == 2
