"""Against moto. What moto never does by itself is added to its answers by botocore's hooks."""

from datetime import timedelta

import pytest
from botocore.exceptions import ClientError

from redrive.client.bridges.sqs import Sqs
from tests.bridges.sqs_site import answer_with, text
from tests.bridges.watching import (
    PAST_THE_WATCH,
    bodies,
    dead_letters,
    finishes,
    observed,
    reaches,
    redrive_all,
    says,
    watch_lasts,
)
from tests.support.waiting import eventually

DENIED = {"Error": {"Code": "AccessDenied"}, "ResponseMetadata": {"HTTPStatusCode": 403}}
TRACE = "Root=1-5759e988-bd862e3fe1be46a994272793;Sampled=1"


def on(site, event, operation, hook):
    site.bridge_api.meta.events.register(f"{event}.sqs.{operation}", hook)


def batches_sent(site):
    batches = []
    hook = lambda params, **_: batches.append(list(params["Entries"]))  # noqa: E731
    on(site, "provide-client-params", "SendMessageBatch", hook)
    return batches


def fail_entry_once(site, body, **failure):
    """Withholds that message from moto, and answers for it as a partly failed batch does."""
    withheld, pending = [], [body]

    def before(params, **_):
        entries = params["Entries"]
        for entry in [each for each in entries if each["MessageBody"] in pending]:
            assert len(entries) > 1
            entries.remove(entry)
            withheld.append({"Id": entry["Id"], **failure})
            pending.clear()

    def after(parsed, **_):
        parsed["Failed"] = withheld.copy()
        withheld.clear()

    on(site, "provide-client-params", "SendMessageBatch", before)
    on(site, "after-call", "SendMessageBatch", after)


@pytest.fixture
def send_back(client, bridging):
    def send_back(broker, letters, *, sent=None, **options):
        with bridging(broker, **options):
            reaches(client, dead=letters)
            client.queues.update("q", paused=True)
            task = redrive_all(client).wait()
            client.queues.update("q", paused=False)
            reaches(client, forwarded=letters if sent is None else sent, pending=0, processing=0)
        return task

    return send_back


def test_typed_attributes_the_body_and_the_trace_are_kept(sqs, send_back):
    attributes = {
        "price": {"DataType": "Number.cents", "StringValue": "1050"},
        "signature": {"DataType": "Binary", "BinaryValue": b"\x00\xff"},
        "note": text("café"),
    }
    trace = {"AWSTraceHeader": text(TRACE)}
    sqs.publish(" 🧾\r\n<&>", MessageAttributes=attributes, MessageSystemAttributes=trace)
    sqs.fail(1)
    batches = batches_sent(sqs)
    send_back(sqs.broker(), 1)
    [message] = sqs.receive(1)
    assert message["MessageAttributes"].pop("redrive-stamp")
    assert (message["Body"], message["MessageAttributes"]) == (" 🧾\r\n<&>", attributes)
    assert batches[0][0]["MessageSystemAttributes"] == trace  # moto drops it from a batch.


@pytest.mark.parametrize("full_of", ["attributes", "bytes"])
def test_a_full_message_goes_unstamped_and_is_still_known(sqs, client, bridging, full_of):
    attributes = {f"a{n}": text("v") for n in range(10 if full_of == "attributes" else 1)}
    sqs.api.set_queue_attributes(QueueUrl=sqs.work, Attributes={"MaximumMessageSize": "2048"})
    sqs.publish("x" * (2030 if full_of == "bytes" else 1), MessageAttributes=attributes)
    sqs.fail(1)
    with bridging(sqs.broker()):
        [first] = dead_letters(client, 1)
        task = redrive_all(client)
        reaches(client, forwarded=1)
        assert sqs.receive(1, reject=True)[0]["MessageAttributes"] == attributes
        assert [each.id for each in dead_letters(client, 1)] == [first.id]
    assert task.refresh().failed_again == 1


def test_a_message_that_was_never_deleted_says_where(sqs, client, stored):
    stored(sqs, 1)
    [letter] = dead_letters(client, 1)
    assert letter.error.message == f"received from {sqs.prefix}work and never deleted"


def test_it_never_guesses_between_source_queues(sqs, client, send_back):
    other = sqs.declare("other")
    sqs.kill([b"order"])
    send_back(sqs.broker(), 1, sent=0)
    assert dead_letters(client, 1)[0].error.type == "NoDestination"
    send_back(sqs.broker(), 1, to=other)
    assert (sqs.depth(), sqs.depth(other)) == (0, 1)


def test_the_source_arn_decides_between_them(sqs, send_back):
    other = sqs.declare("other")
    arn = sqs.arn(other)

    def name_the_source(parsed, **_):
        for message in parsed.get("Messages", []):
            message["Attributes"]["DeadLetterQueueSourceArn"] = arn

    on(sqs, "after-call", "ReceiveMessage", name_the_source)
    sqs.publish("order", other)
    sqs.receive(1, other, reject=True)
    send_back(sqs.broker(), 1)
    assert (sqs.depth(), sqs.depth(other)) == (0, 1)


def test_a_deleted_queue_leaves_its_letters_dead_with_the_reason(sqs, client, bridging, send_back):
    sqs.kill([b"order"])
    with bridging(sqs.broker()):
        reaches(client, dead=1)
    sqs.delete_work_queue()
    send_back(sqs.broker(), 1, sent=0)
    assert "NonExistentQueue" in dead_letters(client, 1)[0].error.type


def test_the_watch_outlasts_the_queues_retries(sqs, server, send_back):
    slow = sqs.declare("slow", receives=5, VisibilityTimeout=600, DelaySeconds=900)
    sqs.kill([b"order"])
    task = send_back(sqs.broker(), 1, to=slow, watch_for=None, trust_watch=True)
    watch_lasts(server, task, 900 + 5 * 600 + 60)


def test_the_watch_allows_for_the_wait_in_a_fifo_group(fifo, server, send_back):
    slow = fifo.declare("slow", receives=5, VisibilityTimeout=600)
    for body in ("first", "second"):
        fifo.publish(body)
    fifo.fail(2)
    task = send_back(fifo.broker(), 2, to=slow, watch_for=None, trust_watch=True)
    server.advance(timedelta(seconds=3060))
    eventually(lambda: task.refresh().forwarded == 1)
    server.advance(timedelta(seconds=2700))
    assert task.refresh().in_flight == 1


def test_large_messages_are_split_across_batches(sqs, send_back):
    for letter in "abcd":
        sqs.publish(letter * 300_000)
    sqs.fail(4)
    batches = batches_sent(sqs)
    send_back(sqs.broker(), 4)
    assert [len(batch) for batch in batches] == [1, 1, 1, 1]


def test_a_message_that_fails_the_whole_call_is_singled_out(sqs, client, send_back):
    small = sqs.declare("small", MaximumMessageSize=1024)
    sqs.kill([b"one", b"x" * 2000, b"two"])
    send_back(sqs.broker(), 3, to=small, sent=2)
    assert dead_letters(client, 1)[0].error.type == "InvalidParameterValue"
    assert sqs.depth(small) == 2


def test_a_refused_entry_fails_alone(sqs, client, send_back):
    sqs.kill(bodies(3))
    fail_entry_once(sqs, "order 1", SenderFault=True, Code="InvalidMessageContents", Message="no")
    send_back(sqs.broker(), 3, sent=2)
    [letter] = dead_letters(client, 1)
    assert (letter.payload, letter.error.type) == (b"order 1", "InvalidMessageContents")


def test_a_partly_failed_batch_keeps_fifo_order_and_uses_no_attempt(fifo, client, send_back):
    client.queues.update("q", max_attempts=1)
    for body in ("a1", "b1", "a2", "b2", "a3"):
        fifo.publish(body, fifo.dlq, group=body[0])  # moto's own move does not keep the order.
    fail_entry_once(fifo, "a1", SenderFault=False, Code="InternalError")
    send_back(fifo.broker(), 5, to=fifo.work)
    arrived = [message["Body"] for message in fifo.receive(5)]
    assert sorted(arrived, key=lambda body: body[0]) == ["a1", "a2", "a3", "b1", "b2"]


def test_throttling_and_stale_credentials_use_no_attempt(sqs, client, send_back, caplog):
    client.queues.update("q", max_attempts=1)
    sqs.kill([b"order"])
    statuses = {"RequestThrottled": 400, "ExpiredToken": 403, "Whatever": 503}
    answers = [answer_with(status, code) for code, status in statuses.items()]
    on(sqs, "before-send", "SendMessageBatch", lambda **_: answers.pop() if answers else None)
    send_back(sqs.broker(), 1)
    assert all(code in caplog.text for code in statuses)
    assert "dummy-session-token" not in caplog.text


def test_each_redrive_has_a_deduplication_id_of_its_own(fifo, send_back):
    fifo.kill([b"order"])
    batches = batches_sent(fifo)
    send_back(fifo.broker(), 1)
    fifo.fail(1)
    send_back(fifo.broker(), 1)
    assert len({entry["MessageDeduplicationId"] for [entry] in batches}) == 2


def test_a_payload_that_is_not_text_stays_dead(sqs, client, bridging):
    client.enqueue("q", b"\xff")
    with bridging(sqs.broker(), to=sqs.work):
        assert dead_letters(client, 1)[0].error.type == "InvalidMessageContents"


@pytest.mark.parametrize(
    ("size", "count", "added"),
    [
        (1, 8, {"traceparent", "redrive-stamp"}),
        (1, 9, {"redrive-stamp"}),
        (1, 10, set()),
        (920, 0, {"redrive-stamp"}),
        (1_000, 0, set()),
    ],
)
def test_trace_context_gives_way_to_a_messages_headers_and_its_stamp(
    sqs, client, bridging, size, count, added
):
    small = sqs.declare("small", MaximumMessageSize=1_024)
    own = {f"header-{number}": "x" for number in range(count)}
    traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
    client.enqueue("q", "x" * size, headers=own | {"traceparent": traceparent})
    with bridging(sqs.broker(), to=small):
        [message] = sqs.receive(1, small)
    assert message.get("MessageAttributes", {}).keys() == own.keys() | added


def test_a_fifo_redrive_inside_the_deduplication_window_arrives(fifo, client, bridging):
    # moto deduplicates only against messages it still holds, hence the second with this body.
    fifo.publish("order", group="customer-7")
    fifo.fail(1)
    with bridging(fifo.broker()):
        [letter] = dead_letters(client, 1)
        fifo.publish("order", group="other")
        client.dead_letters.retry(letter.id)
        reaches(client, forwarded=1)
    groups = [message["Attributes"]["MessageGroupId"] for message in fifo.receive(2)]
    assert groups == ["other", "customer-7"]


def test_a_failed_refresh_of_credentials_uses_no_attempt(sqs, client, send_back, caplog):
    def refresh(**_):
        if errors:
            raise errors.pop()

    errors = [
        ClientError(DENIED, "AssumeRoleWithWebIdentity"),
        ClientError(DENIED, "GetRoleCredentials"),
        RuntimeError(
            "Credentials were refreshed, but the refreshed credentials are still expired."
        ),
    ]
    client.queues.update("q", max_attempts=1)
    sqs.kill([b"order"])
    on(sqs, "before-sign", "SendMessageBatch", refresh)
    send_back(sqs.broker(), 1)
    assert "credentials could not be refreshed" in caplog.text


def test_no_watch_ends_while_a_slow_consumer_has_the_letters_in_flight(
    sqs, server, client, bridging
):
    sqs.kill(bodies(2))
    with bridging(sqs.broker()):
        reaches(client, dead=2)
        task = client.dead_letters.redrive(queue="q")
        reaches(client, forwarded=2)
        held = sqs.api.receive_message(
            QueueUrl=sqs.work, MaxNumberOfMessages=2, VisibilityTimeout=3_600
        )["Messages"]
        for _ in range(4):
            server.advance(PAST_THE_WATCH)
            observed(client, unless=lambda: task.refresh().forwarded)
        assert task.refresh().forwarded == 0
        says(task, "a backlog of 2")
        for message in held:
            sqs.api.delete_message(QueueUrl=sqs.work, ReceiptHandle=message["ReceiptHandle"])
        finishes(server, client, lambda: task.refresh().forwarded == 2)


def test_sources_in_several_regions_are_refused():
    urls = [f"https://sqs.{region}.amazonaws.com/1/dlq" for region in ("eu-west-1", "us-east-1")]
    with pytest.raises(ValueError, match="several regions"):
        Sqs(None, urls)
