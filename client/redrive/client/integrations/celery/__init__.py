"""Makes Celery workers put each final failure in a queue on their own broker, the spool.

`redrive bridge celery` takes it from there, so a worker never talks to Redrive.
"""

from typing import Any

from celery import Celery, signals

from redrive.client.integrations.celery import errors
from redrive.client.integrations.celery.capture import is_captured
from redrive.client.integrations.celery.link import driver_of
from redrive.client.integrations.celery.records import DEFAULT_SPOOL
from redrive.client.integrations.celery.step import CaptureStep

__all__ = ["install"]


def install(app: Celery, *, spool: str = DEFAULT_SPOOL) -> None:
    """Call it where the app is made, before or after its tasks. It connects to nothing.

    Args:
        app: Its workers capture the failures of every task that has no `redrive=False`.
        spool: The queue's name, which the bridge takes as `--from`.
    """
    if not spool:
        raise ValueError("the spool needs a name")
    app.redrive_spool = spool
    app.steps["consumer"].add(CaptureStep)
    signals.task_failure.connect(errors.attach_description)

    def leave_expiry_to_workers(
        sender: str, headers: dict[str, Any], properties: dict[str, Any], **_: Any
    ) -> None:
        # RabbitMQ would drop the message unseen. The header still keeps the task from running.
        if headers.get("expires") and is_captured(app.tasks.get(sender)):
            properties.pop("expiration", None)

    def declare_its_exchange(exchange: str, declare: object, **_: Any) -> None:
        # On Redis, kombu takes an exchange that this process has not declared for a direct one, and
        # so drops a retry to a topic exchange. Celery declares only the default queue for a retry.
        if not (exchange and isinstance(declare, list) and app.current_worker_task):
            return
        if driver_of(app.pool.connection) == "redis":
            declare += [each for each in _exchanges(app, exchange) if each not in declare]

    for hook in (leave_expiry_to_workers, declare_its_exchange):
        uid = f"redrive-{hook.__name__}-{id(app)}"
        signals.before_task_publish.connect(hook, weak=False, dispatch_uid=uid)


def _exchanges(app: Celery, name: str) -> list[Any]:
    """The app's exchange of that name, if it has one."""
    bindings = (each for queue in app.amqp.queues.values() for each in (queue, *queue.bindings))
    return [each.exchange for each in bindings if each.exchange and each.exchange.name == name][:1]
