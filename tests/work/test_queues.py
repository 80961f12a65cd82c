from datetime import timedelta

import pytest
from google.protobuf.json_format import MessageToDict

from redrive.v1 import queues_pb2, queues_pb2_grpc
from tests.support.api import refused


@pytest.fixture(scope="module")
def grpc_stub_cls():
    return queues_pb2_grpc.QueueServiceStub


def test_a_new_queue_has_the_defaults_and_shows_its_zeros(api, grpc_stub):
    api.enqueue()
    response = grpc_stub.GetQueue(queues_pb2.GetQueueRequest(name="q"), metadata=api.metadata)
    zeros = ("processing", "dead", "done", "forwarded", "discarded", "erased", "blockedStreams")
    assert "update" in response.queue.allowed_actions
    response.queue.ClearField("allowed_actions")
    assert response.queue.HasField("longest_wait")
    response.queue.ClearField("longest_wait")
    assert MessageToDict(response.queue) == {
        "name": "q",
        "maxAttempts": 10,
        "backoff": {"initial": "1s", "max": "60s"},
        "paused": False,
        "streamFailure": "STREAM_FAILURE_BLOCK",
        "counts": {"pending": 1, "due": 1, "redrivenFailing": 0, **dict.fromkeys(zeros, 0)},
        "unclaimed": False,
    }


def test_update_sets_only_what_is_given_and_is_audited(api):
    api.UpdateQueue(name="q", max_attempts=3, paused=True)
    queue = api.UpdateQueue(name="q", backoff={"max": timedelta(seconds=5)}, reason="why").queue
    assert (queue.max_attempts, queue.paused) == (3, True)
    assert (queue.backoff.initial.seconds, queue.backoff.max.seconds) == (1, 5)
    row = api.audit("queue.update")[-1]
    assert (row.subject, row.reason, row.detail) == ("q", "why", '{"backoff_max": "5s"}')


def test_counts_follow_every_state(api):
    api.enqueue(15)
    api.claim(2)
    api.finish(api.claim(3))
    api.settle(api.claim(4), forwarded={})
    api.Discard(ids=api.bury(6)[:1])
    counts = api.counts()
    assert (counts.pending, counts.processing, counts.done) == (6, 2, 3)
    assert (counts.forwarded, counts.dead, counts.discarded) == (4, 5, 1)


def test_queues_are_listed_in_byte_order_across_pages(api):
    names = ["B", "a", "a b", "é", "_"]
    for name in names:
        api.enqueue(queue=name)
    assert [queue.name for queue in api.all_of("ListQueues", page_size=2)] == sorted(names)
    with refused("NOT_FOUND"):
        api.GetQueue(name="missing")
