"""A JSON body may be changed. Any other goes back only as it came."""

import base64
import json
import pickle

from redrive.client import Letter
from redrive.client.bridges.celery.seals import digest_of
from redrive.client.cli.app import run
from tests.bridges.watching import dead_letters, reaches, redrive_all
from tests.celery_tasks.deployment import on_one_broker
from tests.support.waiting import eventually

CHANGED = pickle.dumps((["changed"], {}, {}))


def envelope_of(client, letter):
    return json.loads(client.dead_letters.get(letter.id).envelope)


def errors_after_a_redrive(client, number):
    task = redrive_all(client)
    eventually(lambda: task.refresh().failed_again == number)
    return [each.error.type for each in dead_letters(client, number)]


@on_one_broker
def test_an_edited_json_body_runs_and_a_malformed_one_is_not_sent(shop, client):
    shop["plain"].apply_async(("typo",), compression="gzip")
    [letter] = dead_letters(client, 1)
    shop.mend("plain")
    for bad in (b"{", b'{"args": []}', b"[[], [], {}]", b'[[], {}, {"chain": 1}]', CHANGED):
        client.dead_letters.edit({letter.id: bad})
        assert errors_after_a_redrive(client, 1) == ["BadPayload"]
    mended = b"\xef\xbb\xbf" + letter.payload.replace(b"typo", "zoë".encode()) + b"\r\n"
    client.dead_letters.edit({letter.id: mended})
    assert client.dead_letters.redrive(queue="q").wait().recovered == 1
    assert [run["args"] for run in shop.runs("passed")] == ["['zoë']"]


@on_one_broker
def test_a_pickle_is_refused_after_an_edit_and_runs_after_a_revert(shop, client):
    shop["autoretried"].apply_async(("real",), serializer="pickle", retries=2)
    [letter] = dead_letters(client, 1)
    # It comes back with another body, from a retry, while the letter keeps the first.
    assert errors_after_a_redrive(client, 1) == ["ConnectionError"]
    shop.mend("autoretried")
    for changed in (CHANGED, b"[[], {}, {}]"):
        client.dead_letters.retry(letter.id, payload=changed)
        assert dead_letters(client, 1)[0].error.type == "ChangedBody"
    client.dead_letters.edit({letter.id: letter.payload})
    client.dead_letters.edit({letter.id: CHANGED})
    assert errors_after_a_redrive(client, 1) == ["ChangedBody"]
    client.dead_letters.revert(letter.id)
    assert client.dead_letters.redrive(queue="q").wait().recovered == 1
    assert [run["args"] for run in shop.runs("passed")] == ["['real']"]


def test_no_envelope_that_a_caller_can_write_gets_a_pickle_through(shop, client):
    shop["plain"].apply_async(("real",), serializer="pickle")
    [letter] = dead_letters(client, 1)
    real = envelope_of(client, letter)
    [format] = real["formats"]
    client.dead_letters.discard(letter.id)
    shop.mend("plain")
    matching = format | {"digest": digest_of(CHANGED)}
    as_json = matching | {"content_type": "application/json"}
    forged = [
        (CHANGED, {}),
        (CHANGED, {"formats": [matching]}),
        (CHANGED, {"formats": [matching | {"seal": ""}]}),
        (CHANGED, {"formats": [matching | {"seal": None}]}),
        (CHANGED, {"formats": [as_json | {"compression": "application/x-gzip"}]}),
        (letter.payload, {"headers": real["headers"] | {"task": "fine"}}),
        (CHANGED, {"formats": [as_json], "properties": {"content_type": format["content_type"]}}),
        (b"[[], {}, {}]", {"formats": [as_json], "queue": f"{shop.spool}.key"}),
        (b"[[], {}, {}]", {"formats": [as_json], "queue": shop.spool}),
        (b"[[], {}, {}]", {"formats": []}),
    ]
    client.report(
        "q", [Letter(body, "x", envelope=json.dumps(real | it).encode()) for body, it in forged]
    )
    assert sorted(errors_after_a_redrive(client, 10)) == [
        *("BadEnvelope", "BadPayload"),
        *["ChangedBody"] * 6,
        *("NoDestination", "Refused"),
    ]
    assert shop.runs("passed") == []


@on_one_broker
def test_an_exported_pickle_runs_only_if_it_is_imported_unchanged(
    shop, server, client, tmp_path, monkeypatch
):
    monkeypatch.setenv("REDRIVE_ADDRESS", server.address)
    monkeypatch.setenv("REDRIVE_TOKEN", server.token)
    shop["plain"].apply_async(("real",), serializer="pickle")
    dead_letters(client, 1)
    file = tmp_path / "letters.jsonl"
    assert run(["export", "--queue", "q", str(file)]) == 0
    [record] = [each for each in map(json.loads, file.read_text().splitlines()) if "error" in each]
    changed = record | {"id": "", "payload_base64": base64.b64encode(CHANGED).decode()}
    file.write_text(f"{json.dumps(record)}\n{json.dumps(changed)}\n")
    server.reset()
    assert run(["import", str(file)]) == 0
    shop.mend("plain")
    task = client.dead_letters.redrive(queue="q").wait()
    assert (task.recovered, task.failed_again) == (1, 1)
    assert dead_letters(client, 1)[0].error.type == "ChangedBody"
    assert [run["args"] for run in shop.runs("passed")] == ["['real']"]


def test_a_key_outlives_its_bridge_and_another_key_is_refused(running_shop, client, bridging):
    shop = running_shop
    shop.reset()
    shop["plain"].apply_async(serializer="pickle")
    with bridging(shop.broker()):
        reaches(client, dead=1)
    shop.mend("plain")
    with bridging(shop.broker(key="k" * 32)):
        assert errors_after_a_redrive(client, 1) == ["ChangedBody"]
    with bridging(shop.broker()):
        assert client.dead_letters.redrive(queue="q").wait().recovered == 1
