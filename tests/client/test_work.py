from datetime import UTC, datetime, timedelta

import pytest

from redrive.client import (
    Client,
    InvalidArgumentError,
    Item,
    Letter,
    NotFoundError,
    PermissionDeniedError,
    UnauthenticatedError,
    UnavailableError,
    settlements,
)
from redrive.v1 import common_pb2, queues_pb2, work_pb2

MIB = 1024 * 1024


def test_a_delivery_carries_what_was_enqueued(client):
    id = client.enqueue("jobs", '{"é": 1}', kind="effect", name="charge", headers={"a": "b"})
    [delivery] = client.claim("jobs")
    assert (delivery.id, delivery.kind, delivery.name) == (id, "effect", "charge")
    assert (delivery.text, delivery.json(), delivery.attempt) == ('{"é": 1}', {"é": 1}, 1)
    assert delivery.headers == {"a": "b"}
    assert "é" not in repr(delivery)
    with pytest.raises(KeyError):
        delivery.headers["missing"]
    with pytest.raises(AttributeError):
        delivery.payload = b"other"


def test_a_delay_holds_an_item_back(client, server):
    client.enqueue("jobs", b"", delay=timedelta(hours=1))
    assert client.claim("jobs") == []
    server.advance(timedelta(hours=1, seconds=1))
    assert len(client.claim("jobs")) == 1


def test_batches_are_split_by_count_and_keep_their_order(client):
    ids = client.enqueue_many("jobs", (str(number) for number in range(2_001)))
    assert len(set(ids)) == 2_001
    assert [client.dead_letters.get(ids[n]).payload for n in (999, 2_000)] == [b"999", b"2000"]
    assert client.enqueue_many("jobs", []) == []


def test_batches_are_split_by_size(client):
    assert len(client.enqueue_many("jobs", [bytes(MIB)] * 17)) == 17


def test_an_error_says_how_much_of_a_split_batch_was_taken(client):
    with pytest.raises(InvalidArgumentError) as refusal:
        client.enqueue_many("jobs", [b"fine"] * 1_001 + [Item(b"", name="x" * 300)])
    assert "name" in refusal.value.field
    assert refusal.value.completed == client.queues.get("jobs").counts.pending == 1_000


@pytest.mark.parametrize(
    "mistake",
    [
        lambda client: client.enqueue_many("jobs", "one payload"),
        lambda client: client.enqueue("jobs", 5),
        lambda client: client.enqueue("jobs", {"not": "encoded"}),
        lambda client: client.append("source", {"not": "encoded"}),
        lambda client: client.report("jobs", "letter"),
    ],
)
def test_values_that_python_would_quietly_convert_are_refused(client, mistake):
    with pytest.raises(TypeError):
        mistake(client)
    assert list(client.queues.list()) == []


def test_a_payload_that_cannot_be_encoded_stays_out_of_the_error(client):
    with pytest.raises(InvalidArgumentError) as refusal:
        client.enqueue("jobs", "card 4242 \ud800")
    assert refusal.value.field == "payload"
    assert refusal.value.__context__ is None


def test_a_report_keeps_broken_text(client):
    moment = datetime(2020, 1, 2, tzinfo=UTC)
    letter = Letter("\ud800", ValueError("bad \ud800"), headers={"h": "\ud800"}, failed_at=moment)
    [result] = client.report("jobs", letter)
    stored = client.dead_letters.get(result.id)
    assert stored.payload.decode(errors="surrogatepass") == "\ud800"
    assert (stored.error.type, stored.error.message) == ("ValueError", r"bad \ud800")
    assert stored.headers["h"] == r"\ud800"
    assert stored.failed_at.ToDatetime(UTC) == moment


def test_oversized_letters_are_refused_without_failing_the_rest(client):
    sizes = [1, MIB + 1, 1, 17 * MIB, 1]
    results = client.report("jobs", [Letter(bytes(size), "boom") for size in sizes])
    created, refused = work_pb2.REPORT_OUTCOME_CREATED, work_pb2.REPORT_OUTCOME_REFUSED
    assert [result.outcome for result in results] == [created, refused, created, refused, created]


def test_claim_extend_and_the_four_settlements(client):
    client.enqueue_many("jobs", ["a", "b", "c", "d"])
    claimed = done, failed, released, forwarded = client.claim("jobs", max_deliveries=4)
    assert client.extend(claimed, lease=60) == []
    rejected = client.settle(
        [
            settlements.done(done),
            settlements.failure(failed, KeyError("k"), non_retryable=True),
            settlements.release(released),
            settlements.forwarded(forwarded, watch_for=5),
        ]
    )
    assert rejected == []
    assert [client.dead_letters.get(each.id).state for each in claimed] == [
        common_pb2.ITEM_STATE_DONE,
        common_pb2.ITEM_STATE_DEAD,
        common_pb2.ITEM_STATE_PENDING,
        common_pb2.ITEM_STATE_FORWARDED,
    ]
    assert client.extend(done) == client.settle(settlements.done(done)) == [done.receipt]


def test_confirm_takes_one_id_or_many_and_may_be_repeated(client, outage):
    ids = client.enqueue_many("jobs", ["a"] * 1_002)
    while claimed := client.claim("jobs", max_deliveries=1_000):
        client.settle(map(settlements.forwarded, claimed))
    assert client.confirm("other", ids[0]) == client.confirm("jobs", []) == 0
    with outage():
        assert client.confirm("jobs", ids[0]) == 1
    assert client.confirm("jobs", iter(ids)) == 1_001
    assert client.dead_letters.get(ids[-1]).state == common_pb2.ITEM_STATE_DONE


def test_a_letter_with_a_destination_is_watched_on_evidence(client, bury):
    bury()
    task = client.dead_letters.redrive(queue="jobs")
    [delivery] = client.claim("jobs", wait=30)
    client.settle(settlements.forwarded(delivery, watch_for=0.001, destination="there"))
    assert client.observe_broker("jobs").destinations == ["there"]
    while (answer := client.observe_broker("jobs")).destinations:
        seen = work_pb2.Observation(
            destination="there", consumed_through=answer.now, returns_reported_through=answer.now
        )
        client.observe_broker("jobs", [seen])
    assert task.wait().forwarded == 1


def test_a_long_poll_may_outlast_the_timeout(server):
    with Client(server.address, token=server.token, timeout=2) as client:
        assert client.claim("jobs", wait=2.1) == []


def test_a_queue_update_sets_only_what_it_is_given(client):
    client.queues.update("jobs", max_attempts=3, backoff_max=5, stream_failure="park", paused=True)
    queue = client.queues.update("jobs", paused=False)
    assert (queue.max_attempts, queue.backoff.max.seconds, queue.paused) == (3, 5, False)
    assert queue.stream_failure == queues_pb2.STREAM_FAILURE_PARK
    client.queues.update("other")
    assert [queue.name for queue in client.queues.list(page_size=1)] == ["jobs", "other"]


def test_statuses_become_typed_errors(client, server):
    with pytest.raises(NotFoundError) as missing:
        client.queues.get("nowhere")
    assert missing.value.code == "NOT_FOUND"
    assert missing.value.reason
    with pytest.raises(InvalidArgumentError) as refusal:
        client.queues.update("jobs", max_attempts=0)
    assert refusal.value.field == "max_attempts"
    with Client(server.address, token="wrong") as stranger, pytest.raises(UnauthenticatedError):
        stranger.queues.get("jobs")
    viewer = Client(server.address, token=server.create_token("eve", "viewer"))
    with viewer, pytest.raises(PermissionDeniedError):
        viewer.enqueue("jobs", b"")


def test_a_write_with_a_key_waits_out_a_restart(client, outage):
    with outage() as pauses:
        id = client.enqueue("jobs", b"", idempotency_key="once")
    assert pauses
    assert [delivery.id for delivery in client.claim("jobs", max_deliveries=9)] == [id]


@pytest.mark.parametrize(
    "unsafe",
    [
        lambda client: client.enqueue_many("jobs", [Item(b"", idempotency_key="k"), b"no key"]),
        lambda client: client.report("jobs", Letter(b"", "boom")),
        lambda client: client.append("source", b""),
        lambda client: client.dead_letters.retry("1"),
        lambda client: client.streams.unblock(),
    ],
)
def test_a_call_that_is_unsafe_to_repeat_is_not_repeated(client, outage, unsafe):
    with outage() as pauses, pytest.raises(UnavailableError):
        unsafe(client)
    assert pauses == []


def test_repeats_end(server):
    server.stop()
    try:
        impatient = Client(server.address, token=server.token, retry_for=0.1)
        with impatient, pytest.raises(UnavailableError):
            impatient.queues.get("jobs")
    finally:
        server.start()


def test_a_letter_that_is_sent_again_while_a_person_decides_is_not_lost(client, bury):
    def forward(ids):
        for id in ids:
            client.dead_letters.retry(id)
        client.settle(
            settlements.forwarded(each) for each in client.claim("jobs", max_deliveries=2)
        )

    def confirm(shown):
        assert client.dead_letters.mark_lost(shown[:1]) == ids[:1]
        forward(ids[:1])
        return True

    forward(ids := bury(2))
    assert client.dead_letters.mark_lost(ids, confirm=lambda _: False) == []
    assert client.dead_letters.mark_lost(ids, confirm=confirm) == ids[1:]
