"""Spans as the real SDK exports them."""

import asyncio
import threading

import pytest
from opentelemetry import baggage, context, trace
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF
from opentelemetry.trace import SpanKind, StatusCode

from redrive.client import AsyncClient, InvalidArgumentError, Item, Letter, Worker, tracing
from redrive.v1.work_pb2 import ReportedLetter
from tests.support.databases import ONLY_ON_SQLITE

OWN_TRACE = 0x0AF7651916CD43DD8448EB211C80319C
OWN = f"00-{OWN_TRACE:032x}-b7ad6b7169203331-01"

pytestmark = ONLY_ON_SQLITE


@pytest.fixture
def set_up(monkeypatch):
    """A process may set its provider only once, so this goes around `set_tracer_provider`."""

    def set_up(provider):
        monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)
        monkeypatch.setattr(tracing._tracer, "_real_tracer", None)

    return set_up


@pytest.fixture
def spans(set_up):
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    set_up(provider)
    return lambda name="": [s for s in exporter.get_finished_spans() if s.name.startswith(name)]


def span(name):
    return trace.get_tracer("application").start_as_current_span(name)


def stored_headers(client):
    return [dict(each.headers) for each in client.claim("jobs", max_deliveries=10)]


def test_one_trace_holds_the_enqueue_each_attempt_and_the_redrive(client, server, spans, running):
    client.queues.update("jobs", max_attempts=2)
    mended = False

    def handle(delivery):
        if not mended:
            raise ValueError(f"cannot charge {delivery.text}")

    token = context.attach(baggage.set_baggage("user", "ann@example.com"))
    with span("checkout") as checkout:
        id = client.enqueue("jobs", "ann@example.com")
    context.detach(token)
    with running(Worker(client, "jobs", handle)):
        server.drain()
        assert list(client.dead_letters.get(id).headers) == ["traceparent"]
        mended = True
        client.dead_letters.redrive(queue="jobs").wait()

    [sent], attempts = spans("enqueue jobs"), spans("process jobs")
    assert (sent.kind, sent.parent) == (SpanKind.PRODUCER, checkout.get_span_context())
    assert {each.context.trace_id for each in spans()} == {sent.context.trace_id}
    for each in attempts:
        assert each.kind == SpanKind.CONSUMER
        assert each.parent.span_id == each.links[0].context.span_id == sent.context.span_id
    assert [
        (each.attributes["messaging.redrive.attempt"], each.status.status_code) for each in attempts
    ] == [(1, StatusCode.ERROR), (2, StatusCode.ERROR), (1, StatusCode.UNSET)]
    assert dict(attempts[0].attributes) == {
        "messaging.system": "redrive",
        "messaging.operation.name": "process",
        "messaging.operation.type": "process",
        "messaging.destination.name": "jobs",
        "messaging.message.id": id,
        "messaging.redrive.attempt": 1,
        "server.address": "127.0.0.1",
        "server.port": int(server.address.rpartition(":")[2]),
        "error.type": "ValueError",
    }
    assert not any("ann@" in each.to_json() for each in spans())


@pytest.mark.parametrize("timeout", [None, 30])
@pytest.mark.parametrize("is_async", [False, True])
def test_a_handlers_own_spans_join_its_items_trace(server, client, spans, is_async, timeout):
    def handle(delivery):
        with span(f"handle {delivery.text}"):
            pass

    async def handle_async(delivery):
        await asyncio.sleep(0.01)
        handle(delivery)

    async def produce():
        async def one(name):
            with span(f"produce {name}"):
                await producer.enqueue("jobs", name)

        async with AsyncClient(server.address, token=server.token) as producer:
            await asyncio.gather(*map(one, "abc"))

    asyncio.run(produce())
    Worker(client, "jobs", handle_async if is_async else handle, timeout=timeout).run(
        until_idle=True
    )

    by_id = {each.context.span_id: each for each in spans()}
    for name in "abc":
        line = spans(f"handle {name}")
        while line[-1].parent:
            line.append(by_id[line[-1].parent.span_id])
        assert [each.name for each in line[1:]] == [
            "process jobs",
            "enqueue jobs",
            f"produce {name}",
        ]


def test_an_attempt_that_hangs_ends_its_span_at_the_time_limit(client, spans):
    release = threading.Event()
    client.enqueue("jobs", "x")
    Worker(client, "jobs", lambda _: release.wait(), timeout=0.05).run(until_idle=True)
    assert [each.attributes["error.type"] for each in spans("process")] == ["HandlerTimeout"]
    release.set()


def test_a_batch_links_to_each_of_its_origins(client, spans):
    ids = [*client.enqueue_many("jobs", ["a", "b"]), client.enqueue("jobs", "c")]
    Worker(client, "jobs", lambda _: None, batch_size=3, concurrency=1).run(until_idle=True)

    [two, one], [batch] = spans("enqueue"), spans("process")
    assert two.attributes["messaging.batch.message_count"] == 2
    assert "messaging.batch.message_count" not in one.attributes
    assert (batch.parent, batch.attributes["messaging.batch.message_count"]) == (None, 3)
    assert {
        link.attributes["messaging.message.id"]: link.context.span_id for link in batch.links
    } == dict(zip(ids, [each.context.span_id for each in (two, two, one)], strict=True))


def test_an_event_and_a_reported_letter_are_followed_too(client, spans):
    client.streams.subscribe("balance-7", source="account-7", queue="jobs")
    client.append("account-7", "x")
    [result] = client.report("jobs", Letter("y", "boom"))
    client.dead_letters.retry(result.id)
    Worker(client, "jobs", lambda _: None).run(until_idle=True)

    names = {each.context.span_id: each.name for each in spans()}
    assert {
        names[each.parent.span_id]: each.attributes.get("messaging.destination.subscription.name")
        for each in spans("process")
    } == {"append": "balance-7", "report jobs": None}


@pytest.mark.parametrize("name", ["traceparent", "Traceparent"])
def test_a_messages_own_context_is_kept_and_followed(client, spans, name):
    seen = []
    client.enqueue("jobs", "x", headers={name: OWN})
    Worker(client, "jobs", lambda each: seen.append(dict(each.headers))).run(until_idle=True)
    assert seen == [{name: OWN}]
    assert spans("enqueue")[0].links[0].context.trace_id == OWN_TRACE
    assert spans("process")[0].context.trace_id == OWN_TRACE


def test_a_broken_traceparent_is_kept_and_starts_a_new_trace(client, spans):
    seen = []
    client.enqueue("jobs", "x", headers={"traceparent": "nonsense"})
    Worker(client, "jobs", lambda each: seen.append(dict(each.headers))).run(until_idle=True)
    assert seen == [{"traceparent": "nonsense"}]
    assert [(each.parent, each.links) for each in spans("process")] == [(None, ())]


ROOM = 64 * 1024 - len("traceparent" + OWN + "a")


@pytest.mark.parametrize(
    ("headers", "fits"),
    [
        ({str(number): "" for number in range(99)}, True),
        ({str(number): "" for number in range(100)}, False),
        ({"a": "x" * ROOM}, True),
        ({"a": "x" * (ROOM - 1) + "é"}, False),
    ],
)
def test_headers_at_the_limit_are_still_accepted(client, spans, headers, fits):
    client.enqueue("jobs", "x", headers=headers)
    [stored] = stored_headers(client)
    assert (stored.pop("traceparent", None) is not None, stored) == (fits, headers)


def test_a_repeat_is_one_item_in_the_first_trace(client, spans):
    item = Item("x", idempotency_key="order-1", headers={})
    assert client.enqueue_many("jobs", [item]) == client.enqueue_many("jobs", [item])
    [stored] = stored_headers(client)
    assert f"{spans()[0].context.trace_id:032x}" in stored["traceparent"]
    assert item.headers == {}


def test_letters_of_bridges_and_imports_and_the_callers_messages_stay_as_they_are(client, spans):
    own = ReportedLetter(payload=b"x", error={"message": "boom"})
    letters = [Letter("x", "boom", envelope=b"{}"), Letter("x", "boom", import_key="1"), own]
    results = client.report("jobs", letters)
    stored = [list(client.dead_letters.get(each.id).headers) for each in results]
    assert (stored, dict(own.headers)) == ([[], [], ["traceparent"]], {})


def test_a_send_that_fails_or_is_cancelled_says_so(client, server, spans):
    async def cancel():
        async with AsyncClient(server.address, token=server.token) as producer:
            call = asyncio.create_task(producer.enqueue("jobs", "x"))
            await asyncio.sleep(0)
            call.cancel()
            await asyncio.wait([call])
            return [each.attributes["error.type"] for each in spans()]

    with pytest.raises(InvalidArgumentError):
        client.enqueue("", "x")
    assert asyncio.run(cancel()) == ["InvalidArgumentError", "CancelledError"]


@pytest.mark.timeout(15)
@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("step", ["should_sample", "on_end"])
def test_an_sdk_that_raises_stops_no_work(client, set_up, caplog, monkeypatch, step, is_async):
    def fail(*_, **__):
        raise RuntimeError("ann@example.com")

    def handle(delivery):
        seen.append(delivery.text)

    async def handle_async(delivery):
        handle(delivery)

    # Alone, a processor is not guarded by the SDK, as in older releases none is.
    seen, processor = [], SpanProcessor()
    provider = TracerProvider(active_span_processor=processor, shutdown_on_exit=False)
    client.enqueue("jobs", "before")
    monkeypatch.setattr(processor if step == "on_end" else provider.sampler, step, fail)
    set_up(provider)
    Worker(client, "jobs", handle_async if is_async else handle).run(until_idle=True)
    client.enqueue("jobs", "after", headers={"traceparent": OWN})
    assert seen + [each.text for each in client.claim("jobs")] == ["before", "after"]
    assert "RuntimeError" in caplog.text
    assert "ann@" not in caplog.text


def test_a_decision_not_to_sample_is_passed_on(client, set_up):
    set_up(TracerProvider(sampler=ALWAYS_OFF, shutdown_on_exit=False))
    client.enqueue("jobs", "x")
    [stored] = stored_headers(client)
    assert int(stored["traceparent"][-2:], 16) & 1 == 0


def test_add_trace_context_takes_the_current_span(spans):
    outside, inside = {}, {}
    tracing.add_trace_context(outside)
    with span("checkout") as checkout:
        tracing.add_trace_context(inside)
    assert outside == {}
    assert f"{checkout.get_span_context().span_id:016x}" in inside["traceparent"]


def test_without_an_sdk_nothing_is_added_or_made_current(client):
    seen, headers = [], {}
    with trace.use_span(trace.NonRecordingSpan(trace.SpanContext(OWN_TRACE, 1, is_remote=True))):
        client.enqueue("jobs", "x")
        tracing.add_trace_context(headers)
    client.enqueue("jobs", "y", headers={"traceparent": OWN})

    def handle(delivery):
        seen.append((dict(delivery.headers), trace.get_current_span()))

    Worker(client, "jobs", handle, concurrency=1).run(until_idle=True)
    assert seen == [({}, trace.INVALID_SPAN), ({"traceparent": OWN}, trace.INVALID_SPAN)]
    assert headers == {}
