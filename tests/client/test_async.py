import asyncio

import pytest

from redrive.client import AsyncClient, NonRetryableError, NotFoundError, Worker
from redrive.client.worker import runners


@pytest.fixture
def run(server):
    """Runs `scenario(client)` on a new event loop."""

    def run(scenario):
        # Made before there is a loop, as a module-level client would be.
        client = AsyncClient(server.address, token=server.token)

        async def main():
            async with client:
                await scenario(client)

        asyncio.run(main())

    return run


def test_a_recovery_from_start_to_end(run, bury):
    dead, handled = bury(30), []

    async def handler(delivery):
        await asyncio.sleep(0)
        handled.append(delivery.id)

    async def scenario(client):
        assert [letter.id async for letter in client.dead_letters.list(page_size=7)] == dead
        idle = await client.enqueue("idle", "x")
        assert [item.id async for item in client.dead_letters.list(state="pending")] == [idle]
        worker = Worker(client, "jobs", handler)
        working = asyncio.create_task(worker.run_async())
        task = await client.dead_letters.messages.redrive()
        snapshots = [snapshot async for snapshot in task.watch()]
        worker.stop()
        await working
        assert (snapshots[-1].state, (await task.refresh()).recovered) == ("completed", 30)

    run(scenario)
    assert sorted(handled) == sorted(dead)


def test_errors_are_typed_and_safe_calls_are_repeated(run, outage):
    async def scenario(client):
        with pytest.raises(NotFoundError) as missing:
            await client.queues.get("nowhere")
        assert missing.value.reason

    with outage() as pauses:
        run(scenario)
    assert pauses


def test_run_drives_an_async_handler_side_by_side(client):
    client.enqueue_many("jobs", [b""] * 50)
    together = asyncio.Barrier(50)

    async def handler(_):
        await asyncio.wait_for(together.wait(), 10)

    Worker(client, "jobs", handler, concurrency=50).run(until_idle=True)
    assert client.queues.get("jobs").counts.done == 50


def test_a_handler_that_never_suspends_leaves_the_loop_its_turns(client, monkeypatch):
    monkeypatch.setattr(runners, "_LOOP_TURN_SECONDS", 0)
    client.enqueue_many("jobs", [b""] * 50)
    order = []

    async def handler(_):
        order.append("handler")
        asyncio.get_running_loop().call_soon(order.append, "loop")

    Worker(client, "jobs", handler, concurrency=1).run(until_idle=True)
    assert order == ["handler", "loop"] * 50


def test_run_async_drives_a_plain_handler(client):
    client.enqueue("jobs", b"")
    asyncio.run(Worker(client, "jobs", lambda _: None).run_async(until_idle=True))
    assert client.queues.get("jobs").counts.done == 1


async def fail():
    raise NonRetryableError


async def cancelled_inside(_):
    raise asyncio.CancelledError


async def failed_task_group(_):
    async with asyncio.TaskGroup() as group:
        group.create_task(fail())


@pytest.mark.parametrize(
    ("handler", "error_type"),
    [(cancelled_inside, "CancelledError"), (failed_task_group, "NonRetryableError")],
)
def test_a_handlers_own_cancellations_fail_only_its_delivery(client, handler, error_type):
    client.queues.update("jobs", max_attempts=1)
    client.enqueue_many("jobs", [b""] * 3)
    Worker(client, "jobs", handler, concurrency=1).run(until_idle=True)
    assert [letter.error.type for letter in client.dead_letters.list()] == [error_type] * 3


@pytest.mark.parametrize(("cancels", "done"), [(1, 1), (2, 0)])
def test_one_cancel_is_graceful_and_a_second_is_not(client, cancels, done):
    client.enqueue("jobs", b"")

    async def scenario():
        started, finish = asyncio.Event(), asyncio.Event()

        async def handler(_):
            started.set()
            await finish.wait()

        working = asyncio.create_task(Worker(client, "jobs", handler).run_async())
        await started.wait()
        for _ in range(cancels):
            working.cancel()
            await asyncio.sleep(0)
        if done:
            finish.set()
        with pytest.raises(asyncio.CancelledError):
            await working

    asyncio.run(scenario())
    if done:
        assert client.queues.get("jobs").counts.done == 1
    else:
        assert client.claim("jobs", wait=10)[0].attempt == 1
