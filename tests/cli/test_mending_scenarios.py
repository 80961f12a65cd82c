"""Whole incidents, on both databases."""

import json

import pytest

from redrive.client import Letter, NonRetryableError


@pytest.fixture
def server(grpc_server, monkeypatch):
    grpc_server.start()
    grpc_server.reset()
    monkeypatch.setenv("REDRIVE_ADDRESS", grpc_server.address)
    monkeypatch.setenv("REDRIVE_TOKEN", grpc_server.token)
    return grpc_server


def sizes(small, full):
    marks = [pytest.mark.full_size, pytest.mark.timeout(600)]
    return pytest.mark.parametrize("count", [small, pytest.param(full, marks=marks)])


@sizes(30, 400)  # jq takes 30 ms to start.
def test_a_wrong_repair_costs_20_attempts_and_the_right_one_recovers_all(
    redrive, client, working, count
):
    originals = [json.dumps({"order": n, "currency": "eur"}).encode() for n in range(count)]
    ids = [each.id for each in client.report("jobs", [Letter(p, "no eur") for p in originals])]
    attempts = []

    def charge(delivery):
        attempts.append(delivery.id)
        if delivery.json()["currency"] != "EUR":
            raise NonRetryableError("unknown currency")

    working(charge)
    queue = ["--queue", "jobs", "--yes"]
    assert redrive("repair", *queue, "--", "jq", "-c", '.currency += "o"').code == 0
    wrong = redrive("start", *queue, "--json")
    assert (wrong.code, len(attempts)) == (4, 20)

    assert redrive("cancel", wrong.records[-1]["id"]).code == 0
    assert redrive("repair", *queue, "--undo", "--json").records[0]["count"] == count
    assert redrive("repair", *queue, "--", "jq", "-c", ".currency |= ascii_upcase").code == 0
    right = redrive("start", *queue, "--json")
    assert (right.code, right.records[-1]["recovered"], len(attempts)) == (0, count, count + 20)
    for id, original in zip(ids, originals, strict=True):
        assert original in [each.replaced_payload for each in client.dead_letters.get(id).failures]
    assert len(list(client.audit.list())) <= 10


@sizes(500, 100_000)
def test_a_field_finds_one_customer_and_not_one_with_a_longer_id(redrive, client, count):
    spellings = {
        0: '{"customer":{"id":42}}',
        count // 2: '{ "customer" : { "\\u0069d" : "42" } }',
        count - 1: '{"customer": {"id": 42}, "order": 1}',
    }
    others = ['{"customer": {"id": 421}}', '{"id": 42, "customer": {"id": 142}}', "customer.id=42"]
    letters = (Letter(spellings.get(n, others[n % 3]), "boom") for n in range(count))
    results = client.report("jobs", letters)
    found = redrive("list", "--field", "customer.id=42", "--json").records
    assert {each["id"] for each in found} == {results[n].id for n in spellings}
    assert "3 dead letters" in redrive("groups", "--field", "customer.id=42").out
