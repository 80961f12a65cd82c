"""However a handler ends, its work is done only if it ran, and only the guilty are blamed."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from redrive.client import NonRetryableError, Worker
from redrive.client.worker.in_flight import InFlightCall


def counts(client):
    return client.queues.get("jobs").counts


class Later:
    def __await__(self):
        yield from asyncio.sleep(0).__await__()
        raise KeyError("it ran")


async def async_generator():
    yield


def failing_future():
    with ThreadPoolExecutor(1) as executor:
        return executor.submit({}.pop, "it ran")


@pytest.mark.parametrize("timeout", [None, 30])
@pytest.mark.parametrize("is_async", [False, True])
def test_work_that_is_returned_and_not_run_is_not_done(client, is_async, timeout):
    endings = {
        "awaitable": (Later, "KeyError" if is_async else "TypeError"),
        "future": (failing_future, "KeyError"),
        "generator": (lambda: (each for each in [1]), "TypeError"),
        "async generator": (async_generator, "TypeError"),
        "map": (lambda: map(print, [1]), "TypeError"),
        "value": (lambda: iter([1]), None),
    }

    def handler(delivery):
        return endings[delivery.text][0]()

    async def async_handler(delivery):
        return handler(delivery)

    client.queues.update("jobs", max_attempts=1)
    client.enqueue_many("jobs", list(endings))
    chosen = async_handler if is_async else handler
    Worker(client, "jobs", chosen, concurrency=1, timeout=timeout).run(until_idle=True)
    stored = {each.payload.decode(): each.error.type for each in client.dead_letters.export()}
    assert stored == {name: error for name, (_, error) in endings.items() if error}
    assert counts(client).done == 1


@pytest.mark.parametrize("timeout", [None, 30])
def test_a_handler_that_cancels_its_own_task_does_not_stop_the_worker(client, timeout):
    async def handler(delivery):
        if delivery.text != "fine":
            asyncio.current_task().cancel()
        if delivery.text != "returns":
            await asyncio.sleep(0)

    client.queues.update("jobs", max_attempts=1)
    ids = client.enqueue_many("jobs", ["waits", "fine", "returns", "fine"])
    Worker(client, "jobs", handler, concurrency=1, timeout=timeout).run(until_idle=True)
    assert ([each.id for each in client.dead_letters.list()], counts(client).done) == (ids[:1], 3)


def test_a_loop_that_shuts_down_blames_nothing(client):
    client.enqueue("jobs", b"")

    async def main():
        started = asyncio.Event()

        async def handler(_):
            started.set()
            await asyncio.Event().wait()

        working = asyncio.create_task(Worker(client, "jobs", handler).run_async())
        await started.wait()
        return working

    asyncio.run(main())
    assert client.claim("jobs", wait=10)[0].attempt == 1


@pytest.mark.parametrize("ordered", [False, True])
def test_poison_in_a_large_batch_is_found_in_few_calls(client, monkeypatch, ordered):
    payloads = [str(number) for number in range(1_000)]
    if ordered:
        client.queues.update("jobs", stream_failure="park")
        client.streams.subscribe("stream", source="source", queue="jobs")
        client.append("source", payloads)
    else:
        client.enqueue_many("jobs", payloads)
    calls, batches, handled, send = [], [], [], InFlightCall.send
    monkeypatch.setattr(InFlightCall, "send", lambda *args: calls.append(send(*args)))

    def handler(batch):
        batches.append([delivery.text for delivery in batch])
        if "637" in batches[-1]:
            raise NonRetryableError
        handled.extend(batches[-1])

    Worker(client, "jobs", handler, batch_size=1_000, concurrency=1).run(until_idle=True)
    assert handled == [each for each in payloads if each != "637"]
    assert [each.payload for each in client.dead_letters.export()] == [b"637"]
    assert len(batches) <= 21
    assert len(calls) < 100


def test_a_split_batch_keeps_the_leases_of_its_rest(client):
    client.enqueue_many("jobs", ["poison", "slow", "c", "d"])
    receipts = set()

    def handler(batch):
        receipts.update(delivery.receipt for delivery in batch)
        if batch[0].text == "poison":
            raise NonRetryableError
        if batch[0].text == "slow":
            time.sleep(1.8)  # Past a renewal, which must leave the settled poison out.

    Worker(client, "jobs", handler, batch_size=4, concurrency=1, lease=3).run(until_idle=True)
    assert (len(receipts), counts(client).done) == (4, 3)


def test_a_result_that_awaits_to_itself_is_done(client):
    class Model:  # As Tortoise's are.
        awaited = 0

        def __await__(self):
            self.awaited += 1
            assert self.awaited < 100
            return self
            yield

    async def handler(_):
        return Model()

    client.enqueue("jobs", b"")
    Worker(client, "jobs", handler).run(until_idle=True)
    assert counts(client).done == 1
