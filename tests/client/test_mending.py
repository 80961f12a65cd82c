import asyncio
import json

import pytest

from redrive.client import AsyncClient, Client, DeadlineExceededError, InvalidArgumentError, Letter
from redrive.v1.mending_pb2 import EDIT_OUTCOME_EDITED, EDIT_OUTCOME_OUTDATED


def payloads(client):
    return [each.payload for each in client.dead_letters.export()]


def test_an_empty_list_of_ids_matches_nothing(client, bury):
    [id] = bury()
    letters = client.dead_letters
    letters.edit({id: "edited"})
    assert list(letters.list(ids=[])) == []
    assert letters.redrive(ids=iter(()), queue="jobs").wait().moved == 0
    assert letters.discard(ids=[]) == letters.discard(ids=[], queue="jobs") == 0
    assert letters.revert([]) == letters.erase(ids=[], all=True).count == 0
    assert letters.repair(bytes.upper, ids=[]).matched == 0
    assert payloads(client) == [b"edited"]


@pytest.mark.parametrize(
    "filter",
    [{}, {"all": False}, {"discarded": False}, {"payload_fields": {}}, {"payload_contains": ""}],
)
def test_a_filter_that_says_nothing_changes_nothing(client, bury, filter):
    bury()
    with pytest.raises(InvalidArgumentError):
        client.dead_letters.repair(lambda _: "new", **filter)
    with pytest.raises(InvalidArgumentError):
        client.dead_letters.erase(**filter)
    assert payloads(client) == [b"0"]


def test_an_edit_of_an_outdated_reading_is_refused_alone(client, bury):
    ids = bury(2)
    letters = client.dead_letters
    versions = {each.id: each.payload_version for each in letters.export()}
    letters.edit({ids[0]: "theirs"})
    results = letters.edit(dict.fromkeys(ids, "ours"), versions=versions)
    assert [each.outcome for each in results] == [EDIT_OUTCOME_OUTDATED, EDIT_OUTCOME_EDITED]
    assert letters.revert(ids[1]) == 1
    assert payloads(client) == [b"theirs", b"1"]


def test_a_repair_accounts_for_every_letter(client, bury):
    ids = bury(6)
    results = {b"0": "new", b"1": b"1", b"2": None, b"3": b"x" * (2**20 + 1), b"4": 4}
    letters = client.dead_letters
    assert letters.repair(results.__getitem__, queue="jobs", dry_run=True).edited == 0
    repair = letters.repair(results.__getitem__, queue="jobs")
    assert (repair.matched, repair.edited, repair.unchanged, repair.failed) == (6, 1, 1, 4)
    assert list(repair.problems) == ids[2:] and repair.samples == [(ids[0], b"0", b"new")]
    assert payloads(client) == [b"new", b"1", b"2", b"3", b"4", b"5"]


def test_the_async_client_mends_too(server, client):
    client.report("jobs", [Letter(json.dumps({"n": n, "ok": True}), "boom") for n in (4, 42)])

    async def mend():
        async with AsyncClient(server.address, token=server.token) as client:
            letters = client.dead_letters
            with pytest.raises(TypeError):
                await letters.repair(mend, all=True)
            repair = await letters.repair(bytes.upper, payload_fields={"n": 4, "ok": True})
            found = await letters.erase(payload_contains='"N"', dry_run=True)
            return repair.edited, (await letters.erase_previewed(found.preview_token)).count

    assert asyncio.run(mend()) == (1, 1)
    assert payloads(client) == [b'{"n": 42, "ok": true}']


def test_a_search_and_its_token_outlast_the_deadline(server, bury):
    bury()
    with Client(server.address, token=server.token, timeout=1e-9) as hasty:
        with pytest.raises(DeadlineExceededError):
            hasty.dead_letters.preview(queue="jobs")
        preview = hasty.dead_letters.preview(payload_contains="0")
        assert hasty.dead_letters.discard_previewed(preview.preview_token) == 1
        assert hasty.dead_letters.erase(queue="jobs").count == 1
