import json
from datetime import timedelta

from redrive.client import Letter
from redrive.client.values.credentials import is_credential
from redrive.store import retention
from redrive.store.retention import Retention

# As release 7114564 wrote it.
RELEASED = (
    '{"id":"old","queue":"q","kind":"message","state":"discarded",'
    '"failed_at":"2026-03-01T09:30:00Z","attempts":1,"fingerprint":"5c1079bb970f",'
    '"error":{"type":"E","message":"boom","trace":""},"payload":"p",'
    '"headers":{"Authorization":"Bearer x"},"stream":"s","position":5000000000}\n'
)


def test_a_released_export_keeps_its_state_and_its_headers(load, client, stored):
    assert load(RELEASED).counts == (1, 0, 0)
    [letter] = stored(discarded=True)
    assert (letter.stream, letter.position) == ("s", 5_000_000_000)
    assert (dict(letter.headers), letter.envelope) == ({"Authorization": "Bearer x"}, b"")
    client.dead_letters.restore(letter.id)
    assert client.dead_letters.preview(all=True).parked_left_out == 1


def test_an_edited_letter_keeps_its_original(redrive, load, server, client, bury, stored):
    [id] = bury()
    before = redrive("export").out
    client.dead_letters.edit({id: "edited"})
    after = redrive("export").out
    server.reset()
    assert load(after + before).counts == (1, 1, 0)
    [letter] = stored()
    assert (letter.payload, letter.failures[-1].replaced_payload) == (b"edited", b"0")
    client.dead_letters.revert(letter.id)
    [letter] = stored()
    assert (letter.payload, letter.failures[-1].HasField("replaced_payload")) == (b"0", False)


def test_a_file_imported_again_after_retention_is_already_there(load, line, server, client, api):
    file = line("a", id="1") + line("b", idempotency_key="k") + line("c") + line("erased")
    assert load(file).counts == (4, 0, 0)
    client.dead_letters.erase(payload_contains="erased")
    client.dead_letters.retry_many(each.id for each in client.dead_letters.list())
    api.finish(api.claim(3))
    server.advance(timedelta(days=400))
    for queue, state in retention.overdue(server.database, Retention()):
        retention.delete_batch(server.database, Retention(), queue, state)
    assert not any(count for _, count in api.counts().ListFields())
    assert load(file).counts == (0, 4, 0)


def test_a_key_still_matches_what_an_older_import_stored(load, line, client):
    client.report("q", Letter("p", "boom", idempotency_key="k"))
    assert load(line(idempotency_key="k")).counts == (0, 1, 0)


def test_credentials_go_to_the_envelope_and_still_reach_a_handler(redrive, load, line, client):
    headers = {"X-API-Key": "secret", "Set-Cookie": "secret", "token-count": "3"}
    assert load(line(headers=headers)).counts == (1, 0, 0)
    exported = json.loads(redrive("export").out)
    assert exported["headers"] == {"token-count": "3"}
    client.dead_letters.retry(exported["id"])
    assert client.claim("q")[0].headers == headers


def test_credentials_are_known_in_camel_case_too():
    assert all(map(is_credential, ["clientSecret", "userApiKey", "xAuthToken"]))
    assert not any(map(is_credential, ["topsecret", "tokenCount"]))
