"""Never run: mypy checks that both clients keep their types, and that mistakes are caught.

Under --strict, an ignore comment that silences nothing is itself an error.
"""

from typing import assert_type

from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import Session

from redrive.client import AsyncClient, AsyncTask, Client, Delivery, Task, Worker, webhook
from redrive.client.integrations.sqlalchemy import Outbox
from redrive.v1.dead_letters_pb2 import DeadLetter


def blocking(client: Client) -> None:
    assert_type(client.enqueue("jobs", b""), str)
    assert_type(next(client.dead_letters.effects.list(queue="jobs")), DeadLetter)
    task = client.dead_letters.redrive(queue="jobs", limit=5)
    assert_type(task, Task)
    assert task.groups[0].state != "hold"  # type: ignore[comparison-overlap]
    assert_type(next(task.watch()).cancel(), Task)
    client.dead_letters.redrive(quue="jobs")  # type: ignore[call-arg]
    client.streams.unblock(queue=5)  # type: ignore[arg-type]
    client.redrives.list(state="runing")  # type: ignore[arg-type]


async def awaiting(client: AsyncClient) -> None:
    assert_type(await client.enqueue("jobs", b""), str)
    task = await client.dead_letters.effects.redrive()
    async for snapshot in task.watch():
        assert_type(await snapshot.cancel(), AsyncTask)
    client.enqueue("jobs", b"")  # type: ignore[unused-coroutine]


def workers(client: Client) -> None:
    async def one(delivery: Delivery) -> None: ...
    def many(deliveries: list[Delivery]) -> None: ...

    Worker(client, "jobs", one)
    Worker(client, "jobs", many, batch_size=10)
    Worker(client, "jobs", webhook("http://127.0.0.1/"))
    Worker(client, "jobs", many)  # type: ignore[arg-type]


async def outboxes(outbox: Outbox, session: Session, async_session: AsyncSession) -> None:
    outbox.enqueue(session, "jobs", b"", kind="effect")
    outbox.enqueue(session, "jobs", b"", knid="effect")  # type: ignore[call-overload]
    await outbox.append(async_session, "ann", [b""])
    outbox.enqueue(async_session, "jobs", b"")  # type: ignore[unused-coroutine]
