"""Records that are small in a file and huge in memory."""

import subprocess

import pytest

from redrive.client import Letter
from redrive.server.testing import ThrowawayServer
from redrive.v1.dead_letters_pb2 import Failure
from tests.support.processes import BIN, clean_environment


@pytest.fixture(scope="module")
def lone_server():
    """These records never reach a database, so one sort is enough."""
    with ThrowawayServer() as server:
        yield server


@pytest.mark.parametrize(("layout", "piece"), [("%s\n", "[],"), ("[%s]", "[],")])
def test_a_record_of_millions_of_values_is_refused_under_a_cap(
    lone_server, tmp_path, layout, piece
):
    record = '{"queue":"q","error":"e","payload":[' + piece * (24_000_000 // len(piece)) + "0]}"
    (tmp_path / "huge.json").write_text(layout % record)
    capped = ["sh", "-c", 'ulimit -d 300000; ulimit -t 20; exec "$@"', "sh"]
    result = subprocess.run(
        [*capped, BIN / "redrive", "import", tmp_path / "huge.json"],
        env=clean_environment(REDRIVE_ADDRESS=lone_server.address, REDRIVE_TOKEN=lone_server.token),
        capture_output=True,
        text=True,
    )
    assert "over 1,000,000 values" in result.stdout + result.stderr


def test_punctuation_in_a_string_is_not_counted(load, line):
    assert load(line('\\"' + "," * 1_000_001)).counts == (1, 0, 0)


def test_a_report_is_split_by_its_earlier_failures(client, monkeypatch):
    monkeypatch.setattr("redrive.client.api.work._MOST_EARLIER_FAILURES", 5)
    sent, send = [], client._transport.start

    def noting(call):
        sent.append([len(each.earlier_failures) for each in call.request.letters])
        return send(call)

    monkeypatch.setattr(client._transport, "start", noting)
    letters = [Letter("p", "e", earlier_failures=[Failure()] * n) for n in (2, 3, 1, 6, 0, 5)]
    results = client.report("q", letters)
    assert sent == [[2, 3], [1], [0, 5]]
    assert [bool(each.refusal) for each in results] == [False] * 3 + [True] + [False] * 2
