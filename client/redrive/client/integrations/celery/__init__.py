"""Makes Celery workers put each final failure in a queue on their own broker, the spool.

`redrive bridge celery` takes it from there, so a worker never talks to Redrive.
"""

from typing import Any

from celery import Celery, signals

from redrive.client.integrations.celery import errors
from redrive.client.integrations.celery.capture import is_captured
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

    signals.before_task_publish.connect(
        leave_expiry_to_workers, weak=False, dispatch_uid=f"redrive-{id(app)}"
    )
