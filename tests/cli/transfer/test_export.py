import json
import stat

import pytest

from redrive.client import Letter
from redrive.client.cli.output import exporting
from redrive.client.transfer.export_file import atomic_private_file
from redrive.v1.dead_letters_pb2 import Failure
from tests.support.api import DONE


def without_ids(letters):
    for letter in letters:
        letter.ClearField("id")
    return letters


def test_an_export_imports_elsewhere_with_nothing_lost(redrive, load, server, client, api, stored):
    [id] = api.enqueue(payload=b"\xff first", kind=2, name="n", headers={"a": "é", "": ""})
    for replacement in (b"", b'{ "n": 1.10 }\r\n'):
        api.fail(api.claim(), "line one\nline two", non_retryable=True)
        client.dead_letters.retry(id, payload=replacement)
    api.fail(api.claim(), "\0" + "long " * 2000, non_retryable=True)
    for payload in (b"", b"null", b"\xef\xbb\xbfmark", bytes(range(256)), b"\0" * 2**20):
        api.bury(payload=payload, envelope=b"\0\xfe", fingerprint="mine", attempts=7)
    api.bury(2, error={})
    before = without_ids(stored())
    assert [each.replaced_payload for each in before[0].failures] == [b"\xff first", b"", b""]

    exported = redrive("export")
    assert exported.err == "Exported 8 letters.\n"
    server.reset()
    assert load(exported.out).counts == (8, 0, 0)
    assert without_ids(stored()) == before
    assert load(exported.out).counts == (0, 8, 0)


def test_letters_that_share_a_key_stay_two(redrive, load, server, api, stored):
    api.enqueue(payload=b"x", idempotency_key="k")
    api.fail(api.claim(), non_retryable=True)
    api.bury(idempotency_key="k")
    exported = redrive("export").out
    server.reset()
    assert load(exported).counts == (2, 0, 0)
    assert [letter.idempotency_key for letter in stored()] == ["k", "k"]


def test_an_export_changes_nothing_on_the_server_it_came_from(redrive, load, api):
    handled, held, waiting, discarded, _ = ids = api.bury(5)
    exported = redrive("export").out
    api.Retry(ids=[handled])
    api.finish(api.claim())
    api.Retry(ids=[held])
    api.claim()
    api.Retry(ids=[waiting])
    api.Discard(ids=[discarded])
    before = [api.letter(id) for id in ids]
    assert load(exported).counts == (0, 5, 0)
    assert [api.letter(id) for id in ids] == before and before[0].state == DONE


def test_a_later_export_of_the_same_letter_is_already_there(redrive, load, server, api):
    [id] = api.bury()
    earlier = redrive("export").out
    api.Retry(ids=[id], payload=b"corrected")
    api.fail(api.claim(), non_retryable=True)
    later = redrive("export").out
    server.reset()
    assert load(earlier + later).counts == (1, 1, 0)


def test_both_commands_warn_of_what_cannot_carry_over(redrive, load, server, client, api):
    api.subscribe(events=1)
    api.fail(api.claim(), non_retryable=True)
    api.Skip(name="s", position=1)
    history = [Failure(replaced_payload=b"x" * 2**20)] * 5
    client.report("q", Letter("p", "boom", earlier_failures=history))
    api.Discard(filter={"all": True})
    exported = redrive("export", "--discarded")
    server.reset()
    imported = load(exported.out)
    assert [imported.summary[n] for n in ("discarded", "parked", "shortened_history")] == [2, 1, 1]
    for warning in ("Discarded letters: 2", "Parked events: 1", "too long to export whole: 1"):
        assert warning in exported.err and warning in imported.err


def test_filters_apply_and_standard_output_holds_only_safe_records(redrive, api):
    payload = "é\x1b[2J\x9b\u2028\u202e"
    api.bury(payload=payload.encode())
    api.bury(queue="other")
    result = redrive("export", "--queue", "q", "--json")
    assert [record["payload"] for record in result.records] == [payload]
    assert result.out.rstrip("\n").isprintable()
    assert json.loads(result.err)["exported"] == 1


def test_the_bar_counts_up_to_the_matching_letters(redrive, bury, tmp_path, monkeypatch):
    bury(3)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert "100%" in redrive("export", tmp_path / "out").err


def test_a_file_is_private_and_replaced_only_with_force(redrive, bury, tmp_path):
    bury(2)
    path = tmp_path / "out.jsonl"
    path.write_text("precious")
    refused = redrive("export", path)
    assert (refused.code, path.read_text()) == (1, "precious") and "--force" in refused.err
    assert redrive("export", path, "--force", "--json").records[0]["exported"] == 2
    assert len(path.read_text().splitlines()) == 2
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert "not a regular file" in redrive("export", tmp_path, "--force").err
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_that_appears_meanwhile_is_not_replaced(tmp_path):
    path = tmp_path / "out.jsonl"
    with pytest.raises(FileExistsError), atomic_private_file(path, overwrite=False):
        path.write_text("precious")
    assert path.read_text() == "precious"


def test_an_interrupted_export_leaves_the_old_file_alone(redrive, bury, tmp_path, monkeypatch):
    def interrupt(letter):
        raise KeyboardInterrupt

    bury()
    path = tmp_path / "out.jsonl"
    path.write_text("old")
    monkeypatch.setattr(exporting, "caveats_of", interrupt)
    assert redrive("export", path, "--force").code == 130
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_a_mistyped_queue_or_a_viewer_gets_no_file(redrive, server, bury, tmp_path, monkeypatch):
    bury()
    assert redrive("export", tmp_path / "out", "--queue", "jbos").code == 1
    monkeypatch.setenv("REDRIVE_TOKEN", server.create_token("v", "viewer"))
    assert redrive("export", tmp_path / "out").code == 1
    assert list(tmp_path.iterdir()) == []
