"""Today's `redrive import`, against what the release's own command stored in its own server."""

import json
import subprocess
import sys

from redrive.client.cli.app import run
from tests.support.processes import clean_environment
from tests.upgrade import release

FULL = {
    "payload": {"é": [1.5, None, True, "\n"]},
    "error": {"type": "E", "message": "m" * 5_000, "trace": "t"},
    "kind": "Effect",
    "name": "n",
    "headers": {"b": "é", "a": 1, "cookie": "c"},
    "attempts": 2,
    "fingerprint": "f",
    "failed_at": "2020-01-01T01:00:00.25+01:00",
    "earlier_failures": [{"failed_at": "2019-01-01T00:00Z", "error": "e", "replaced_payload": "r"}],
}
BARE = {"payload_base64": "AP8=", "envelope_base64": "AA==", "headers": {}, "failed_at": ""}
RECORDS = [FULL, FULL, BARE, FULL | {"id": 7}, BARE | {"idempotency_key": "k"}, {"payload": None}]
RECORDS += [
    {"payload": "dead", "state": "dead", "position": 3, "failures_omitted": 1},
    {"payload": "no edit", "earlier_failures": [{"failed_at": "2019-01-01T00:00Z", "attempt": 1}]},
    {"payload": "exported", "id": "x", "state": "discarded", "stream": "s", "position": 1},
    {"payload": "keyed", "idempotency_key": "p", "state": "discarded"},
]


def test_its_imports_are_recognized_and_its_server_stores_no_dry_run(tmp_path, monkeypatch, capsys):
    file, home = tmp_path / "letters.json", tmp_path / "home"
    file.write_text(json.dumps(RECORDS))
    home.mkdir()
    with release.serving(release.unpack(tmp_path), home, f"sqlite:///{home}/db") as api:
        address = api.address
        settings = {
            "REDRIVE_ADDRESS": address,
            "REDRIVE_TOKEN": (home / "admin.token").read_text().strip(),
        }
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        command = ["import", str(file), "--queue", "q"]

        assert run([*command, "--dry-run"]) == 1
        assert "needs a newer server" in capsys.readouterr().err and not api.ListQueues().queues

        subprocess.run(
            [sys.executable, "-c", "from redrive.client.cli.app import main; main()", *command],
            env=clean_environment(**settings, **release.import_path(tmp_path)),
            check=True,
        )
        assert run(command) == 0
        assert "0 imported, 10 already there" in capsys.readouterr().out
