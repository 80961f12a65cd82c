import json
import re
import subprocess
from pathlib import Path
from urllib.request import urlopen

import pytest
from sqlalchemy import make_url

from redrive.client.cli.app import run
from tests.support.outbox import drained, events, on_sqlite, payloads, start_relay
from tests.support.waiting import eventually


@pytest.fixture
def relay(server, monkeypatch, capsys):
    monkeypatch.setenv("REDRIVE_ADDRESS", server.address)
    monkeypatch.setenv("REDRIVE_TOKEN", server.token)

    def relay(url, *flags):
        return run(["relay", "--until-idle", "--from", url, *flags]), *capsys.readouterr()

    return relay


@on_sqlite
def test_it_serves_health_and_metrics_and_stops_on_sigterm(app, server, client):
    app.enqueue("jobs", "1")
    flags = ["--metrics-listen", "127.0.0.1:0"]
    with start_relay(server, app.url, *flags, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stderr.readline().split()[-1]

            def get(path):
                with urlopen(url + path) as response:
                    return response.read().decode()

            drained(app)
            eventually(lambda: 'redrive_relay_up{part="relay"} 1.0' in get("/metrics"))
            assert "redrive_relay_moved_total 1.0" in get("/metrics")
            assert json.loads(get("/health")) == {"down": []}
        finally:
            process.terminate()
        assert process.wait() == 0
    assert payloads(client, "jobs") == ["1"]


@on_sqlite
def test_until_idle_fails_if_rows_are_refused(app, relay, server, monkeypatch):
    app.enqueue("jobs", "1")
    app.enqueue("secrets", "2")
    monkeypatch.setenv("REDRIVE_TOKEN", server.create_token("shop", "worker", ["jobs"]))
    code, out, err = relay(app.url, "--json")
    assert (code, json.loads(out)) == (1, {"moved": 1, "refused": 1})
    assert "for queue 'secrets' stays in the outbox" in err
    monkeypatch.setenv("REDRIVE_TOKEN", server.token)
    assert relay(app.url)[:2] == (0, "Moved 1 row.\n")


def test_a_missing_table_is_named(app, relay):
    code, _, err = relay(app.url, "--table", "outbocks")
    assert code == 1
    assert "there is no table outbocks in" in err


@pytest.mark.parametrize(
    ("url", "problem"),
    [
        ("shop:hunter2@127.0.0.1/shop", "not a database URL"),
        ("postgresql://shop:hunter2/shop", "not a database URL"),
        ("postgresql://shop:a@hunter2@127.0.0.1/shop", "%40"),
        ("postgresql://shop:a@b/hunter2@127.0.0.1/shop", "%40"),
        ("postgresql+nope://shop:hunter2@127.0.0.1/shop", "unknown driver"),
        ("postgresql+pg8000://shop:hunter2@127.0.0.1/shop", "pg8000"),
        ("oracle://shop:hunter2@127.0.0.1/shop", "SQLite, PostgreSQL or MariaDB"),
        ("sqlite:///missing.db", "no SQLite file"),
        ("sqlite://", "no SQLite file"),
        ("postgresql+a+b://shop:hunter2@127.0.0.1/shop", "unknown driver"),
        ("mysql+pymysql://shop:hunter2@127.0.0.1/shop?connect_timeout=x", "--from has an option"),
        ("postgresql+psycopg://shop:hunter2@/shop?host=127.0.0.1&port=x", "--from has an option"),
    ],
)
def test_a_url_that_cannot_work_is_refused_without_its_password(relay, url, problem):
    code, out, err = relay(url)
    assert code != 0
    assert problem in err
    assert "hunter2" not in out + err


@pytest.mark.parametrize("app", ["postgres", "mariadb"], indirect=True)
def test_a_failed_login_is_told_without_the_password(app, relay):
    for text in (app.url, app.async_url):
        url = make_url(text).set(username="nobody_here")
        for wrong in (url.set(password="hunter2"), url.set(query={"password": "hunter2"})):
            code, out, err = relay(wrong.render_as_string(hide_password=False))
            assert code == 1
            assert err.count("nobody_here") >= 2
            assert "hunter2" not in out + err


def test_the_manuals_code_runs(relay, client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manual = (Path(__file__).parents[2] / "docs/outbox.md").read_text()
    names = {}
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names)
    names["engine"].dispose()
    assert relay(re.search(r"redrive relay --from (\S+)", manual)[1])[0] == 0
    assert len(payloads(client, "invoices")) == len(events(client, "customer-7")) == 1
