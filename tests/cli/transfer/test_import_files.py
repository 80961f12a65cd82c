import gzip
import json
import os
import subprocess
import sys
import threading

import pytest

from redrive.client import Letter
from redrive.client.transfer.importer import Importer
from redrive.client.transfer.record_reader import RECORD_FIELDS
from redrive.server.testing import ThrowawayServer
from tests.support.processes import BIN

RECORDS = [
    {"queue": "q", "payload": {"n": [1, "é"]}, "error": "boom", "headers": {"a": "1", "b": "2"}},
    {"queue": "q", "payload": "twin", "error": "boom"},
    {"queue": "q", "payload": "twin", "error": "boom"},
]
LINES = "".join(json.dumps(each) + "\n" for each in RECORDS)
SAVED_AGAIN = {
    "unchanged": LINES,
    "windows": "\ufeff" + LINES.replace("\n", "\r\n"),
    "blank lines": "\n \n" + LINES.replace("\n", "\n\n\t\n"),
    "joined": "".join("\ufeff" + each for each in LINES.splitlines(keepends=True)),
    "reversed": "\n".join(reversed(LINES.splitlines())),
    "sorted keys": json.dumps(RECORDS, sort_keys=True, ensure_ascii=False),
    "indented array": "\ufeff" + json.dumps(RECORDS, indent=2).replace("\n", "\r\n"),
    "jq": "\n".join(json.dumps(each, indent=2) for each in RECORDS),
}


@pytest.mark.parametrize("form", SAVED_AGAIN)
def test_the_same_records_again_add_nothing_and_twins_stay_two(load, stored, form):
    assert load(SAVED_AGAIN[form]).counts == (3, 0, 0)
    again = load(LINES)
    assert (again.code, again.counts) == (0, (0, 3, 0))
    assert sorted(each.payload for each in stored()) == [b"twin", b"twin", '{"n":[1,"é"]}'.encode()]


def test_a_mended_file_adds_only_the_mended_record(load, line):
    assert load(line() + line(knid="effect") + line()).counts == (2, 0, 1)
    assert load(line() + line(kind="effect") + line()).counts == (1, 2, 0)


@pytest.mark.parametrize(
    ("bad", "mended", "other"),
    [
        ({"stream": "a"}, {"stream": "a", "position": 1}, {"stream": "b", "position": 1}),
        tuple({"stream": "a", "position": each} for each in ("1x", 1, 7)),
        tuple({"state": each} for each in ("daed", "dead", "discarded")),
        tuple({"replaced_payload_base64": each} for each in ("A", "AA==", "AQ==")),
    ],
)
def test_a_mended_record_is_not_taken_for_its_near_twin(load, stored, line, bad, mended, other):
    def letters(queue):
        found = stored(queue=queue) + stored(queue=queue, discarded=True)
        return sorted(
            (e.state, e.stream, e.position, e.failures[-1].replaced_payload) for e in found
        )

    assert load(line(**bad) + line(**other)).counts == (1, 0, 1)
    assert load(line(**mended) + line(**other)).counts == (1, 1, 0)
    load(line(**mended, queue="clean") + line(**other, queue="clean"))
    assert letters("q") == letters("clean") and len(set(letters("q"))) == 2


EARLIER = {"failed_at": "2020-01-01T00:00Z"}
DIFFERENCES = [
    {},
    {"queue": "other"},
    {"payload": "other"},
    {"error": "other"},
    {"error": {"message": "boom", "type": "other"}},
    {"error": {"message": "boom", "trace": "other"}},
    {"kind": "effect"},
    {"name": "n"},
    {"headers": {"a": "b"}},
    {"attempts": 2},
    {"fingerprint": "f"},
    {"envelope_base64": "AA=="},
    {"failed_at": "2020-01-01T00:00Z"},
    {"id": "1"},
    {"idempotency_key": "k"},
    {"state": "discarded"},
    {"stream": "a", "position": 1},
    {"stream": "a", "position": 2},
    {"stream": "b", "position": 1},
    {"stream": "b", "position": 1, "state": "discarded"},
    {"replaced_payload": "r"},
    {"replaced_payload": ""},
    {"replaced_payload": "", "state": "discarded"},
    {"replaced_payload_base64": "AA=="},
    {"earlier_failures": [EARLIER]},
    {"earlier_failures": [{"failed_at": "2019-01-01T00:00Z"}]},
    {"earlier_failures": [EARLIER | {"attempt": 1}]},
    {"earlier_failures": [EARLIER | {"error": "e"}]},
    {"earlier_failures": [EARLIER | {"replaced_payload": "r"}]},
    {"earlier_failures": [EARLIER | {"replaced_payload": ""}]},
]


def test_records_that_differ_in_any_stored_field_are_different_letters(load, line):
    assert RECORD_FIELDS.keys() - set().union(*DIFFERENCES) == {
        "payload_base64",
        "failures_omitted",
    }
    assert [each for each in DIFFERENCES if load(line(**each)).counts != (1, 0, 0)] == []
    together = "".join(line(**each) for each in reversed(DIFFERENCES))
    assert load(together).counts == (0, len(DIFFERENCES), 0)


def test_the_name_of_a_record_never_changes_between_releases(load, client, line):
    client.report("q", Letter("p", "boom", import_key="import:a4782b075ede7faab4e774c089883124:1"))
    for same in ({}, {"state": "dead"}, {"stream": "", "position": 3}, {"replaced_payload": None}):
        assert load(line(**same)).counts == (0, 1, 0), same


def test_parked_twins_stay_two_however_they_are_spelt(load, line):
    assert load(line(stream="s", position=1) * 2).counts == (2, 0, 0)
    assert load(line(stream="s", position="1", state="dead") * 3).counts == (1, 2, 0)


def test_a_key_alone_names_one_death(load, client, line):
    client.report("q", Letter("p", "reported by a bridge", idempotency_key="k"))
    assert load(line(idempotency_key="k") + line(idempotency_key="new")).counts == (1, 1, 0)


def test_another_systems_plain_ids_do_not_merge_letters(load, line):
    load(line("first file", id=1))
    assert load(line("second file", id=1)).counts == (1, 0, 0)


def test_many_batches_keep_each_queues_order_and_count_twins_across_them(load, stored, line):
    content = "".join(line(number % 1200, queue=f"q{number % 2}") for number in range(2400))
    assert load(content).counts == (2400, 0, 0)
    assert [int(each.payload) for each in stored(queue="q1")] == [*range(1, 1200, 2)] * 2


def test_twins_are_numbered_by_how_many_came_before(load, client, line):
    key = "import:a4782b075ede7faab4e774c089883124"
    client.report("q", [Letter("p", "boom", import_key=f"{key}:{n}") for n in (1, 2, 3)])
    timed = line(failed_at="2020-01-01T00:00Z")
    assert load((line() + timed) * 4).counts == (5, 3, 0)


def test_a_bad_record_in_an_array_is_named_by_line_and_place(redrive, tmp_path):
    path = tmp_path / "array.json"
    path.write_text('[\n {"payload": 1}, 7,\n {\n  "payload": tru\n },\n {"payload": 2}\n]')
    result = redrive("import", path, "--queue", "q")
    assert result.err.splitlines()[:2] == [
        "line 2, record 2: a record must be a JSON object",
        "line 3, record 3: not valid JSON: "
        "Expecting value at character 16 of the record, on line 4",
    ]
    assert (result.code, result.out.splitlines()[0]) == (
        1,
        "2 imported, 0 already there, 2 refused.",
    )


def test_an_array_cut_short_keeps_what_came_before_and_fails(load):
    whole = json.dumps(RECORDS, indent=1)
    result = load(whole[:-10])
    assert (result.code, result.counts, result.summary["finished"]) == (1, (2, 0, 0), False)
    assert "line 21: record 3 never ends" in result.err
    assert load(whole).counts == (1, 2, 0)


def test_stray_text_and_look_alike_queues_are_named(load, line):
    result = load("// a comment\n" + line().rstrip() + ",\n" + line(queue="q ") + line())
    assert result.counts == (2, 0, 3)
    assert "remove comments" in result.refusals[1] and "commas" in result.refusals[2]
    assert "white space around it" in result.refusals[3]


@pytest.mark.parametrize("content", ["", "\ufeff\r\n", "[ ]"])
def test_an_empty_file_succeeds_with_a_warning(load, content):
    result = load(content)
    assert (result.code, result.err) == (0, "The input holds no records.\n")


def test_another_encoding_is_named_as_the_cause(load, line):
    latin = load(line().encode() + '{"queue": "q", "payload": "é"}'.encode("latin-1"))
    assert latin.counts == (1, 0, 1) and "not UTF-8" in latin.refusals[2]
    wide = load(LINES.encode("utf-16"))
    assert (wide.counts, wide.err.count("--encoding utf-16")) == ((0, 0, 0), 1)
    assert load(LINES.encode("utf-16"), "--encoding", "utf-16").counts == (3, 0, 0)
    assert load(LINES).counts == (0, 3, 0)


def test_a_gzipped_file_reads_like_the_plain_one_unless_it_is_cut_short(load):
    packed = gzip.compress(LINES.encode())
    cut = load(packed[:-12])
    assert (cut.code, cut.summary["finished"]) == (1, False) and "cut short" in cut.err
    assert load(packed).counts == (3, 0, 0)
    assert load(LINES).counts == (0, 3, 0)


def test_a_queue_that_the_server_refuses_does_not_stop_the_others(load, server, line, monkeypatch):
    monkeypatch.setenv("REDRIVE_TOKEN", server.create_token("t", "worker", queues=["q*"]))
    result = load(line(queue="theirs") + line(queue="q\x1b") + "oops\n" + line())
    assert (result.counts, list(result.refusals)) == ((1, 0, 3), [1, 2, 3])


def test_a_file_cannot_drive_the_terminal_or_flood_it(redrive, tmp_path, line):
    path = tmp_path / "hostile.jsonl"
    path.write_text(line(**{"\x1b[2J\x9b[red]" + "x" * 999: 1}) * 150)
    result = redrive("import", path)
    assert r'"\u001b[2J\u009b[red]x' in result.err
    assert all(each.isprintable() and len(each) < 300 for each in result.err.splitlines())
    assert len(result.err.splitlines()) == 2 and "; and 139 more." in result.err
    assert "150 refused" in result.out


def test_losing_the_server_leaves_an_exact_account(load, line, monkeypatch):
    content = "".join(line(number) for number in range(1500))
    with ThrowawayServer() as server:
        monkeypatch.setenv("REDRIVE_ADDRESS", server.address)
        monkeypatch.setenv("REDRIVE_TOKEN", server.token)

        def report_then_stop(self, queue, letters, send=Importer._report):
            results = send(self, queue, letters)
            server.stop()
            return results

        with monkeypatch.context() as patch:
            patch.setattr(Importer, "_report", report_then_stop)
            result = load(content)
        assert (result.code, result.counts) == (1, (1000, 0, 0))
        assert (result.summary["unconfirmed"], result.summary["finished"]) == (500, False)
        server.start()
        assert load(content).counts == (500, 1000, 0)


def test_an_import_leaves_no_thread_for_the_command_to_wait_for():
    before = set(threading.enumerate())
    importer = Importer(lambda queue, letters: [], print, lambda: None)
    [sender] = (each for each in set(threading.enumerate()) - before if "import" in each.name)
    importer.run([])
    sender.join(60)
    assert not sender.is_alive()


def test_a_pipe_is_read_with_a_progress_bar_on_standard_error(server):
    result = subprocess.run(
        [BIN / "redrive", "import", "-", "--json"],
        input=LINES,
        env=os.environ | {"FORCE_COLOR": "1", "TERM": "xterm"},
        capture_output=True,
        text=True,
    )
    assert json.loads(result.stdout)["imported"] == 3
    assert "3 imported" in result.stderr


def test_a_missing_file_or_unknown_zone_is_one_line(redrive, tmp_path):
    missing = redrive("import", tmp_path / "none")
    assert (missing.code, missing.err) == (
        1,
        f"redrive: {tmp_path}/none: No such file or directory\n",
    )
    assert redrive("import", "-", "--timezone", "../Mars").code == 2


def test_help_loads_neither_grpc_nor_sqlalchemy():
    script = (
        "import sys; from redrive.client.cli.app import run; run(['import', '--help']);"
        "assert not {'grpc', 'sqlalchemy'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
