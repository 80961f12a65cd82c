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


def test_the_relay_adds_nothing_when_it_sends_a_row_twice(client, database, run_example):
    run_example("outbox_relay.py")
    rows = [(1, "ann", "Paid", b"a1"), (2, "bob", "Paid", b"b1"), (3, "ann", "Paid", b"a2")]
    database.executemany("INSERT INTO outbox VALUES (?, ?, ?, ?)", rows[:2])
    run_example("outbox_relay.py")
    # As if the relay had died after appending the first two rows and before deleting them.
    database.executemany("INSERT INTO outbox VALUES (?, ?, ?, ?)", rows)
    run_example("outbox_relay.py")
    assert database.execute("SELECT * FROM outbox").fetchall() == []
    client.streams.subscribe("ann", source="ann", queue="check")
    assert [each.payload for each in client.claim("check", max_deliveries=9)] == [b"a1", b"a2"]
    assert client.streams.event("bob", 1).idempotency_key == "outbox-2"
