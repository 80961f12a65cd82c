"""Hooks the capture into a worker as it starts, when every task has been defined."""

import atexit
from collections.abc import Callable
from functools import partial
from typing import Any

from celery import bootsteps
from celery.utils.imports import symbol_by_name
from celery.worker import state
from kombu import Message

from redrive.client.integrations.celery import errors
from redrive.client.integrations.celery.capture import Capture
from redrive.client.integrations.celery.link import driver_of
from redrive.client.integrations.celery.request import CapturingRequest
from redrive.client.integrations.celery.spool import Spool, log
from redrive.v1.common_pb2 import Error


class CaptureStep(bootsteps.Step):  # type: ignore[misc]
    def __init__(self, consumer: Any, **options: Any) -> None:
        super().__init__(consumer, **options)
        app = consumer.app
        if (driver := driver_of(app.connection_for_write())) not in ("amqp", "redis"):
            log.error("No failure is captured: the broker is %s, not RabbitMQ or Redis", driver)
            return
        spool = Spool(app.connection_for_write, app.redrive_spool)
        atexit.register(spool.close)
        capture = Capture(consumer, spool)
        consumer.update_strategies = partial(_hook_tasks, app, capture, consumer.update_strategies)
        _hook_refusals(consumer, capture)


def _hook_tasks(app: Any, capture: Capture, update_strategies: Callable[[], None]) -> None:
    """Celery calls this at each connection."""
    for task in app.tasks.values():
        base = symbol_by_name(task.Request)
        if issubclass(base, CapturingRequest):
            base.redrive_capture = capture
        else:
            task.Request = type(
                base.__name__, (CapturingRequest, base), {"redrive_capture": capture}
            )
    update_strategies()
    for task in app.tasks.values():
        task.__trace__ = partial(_trace, task.__trace__)


def _trace(trace: Callable[..., Any], task_id: str, *args: Any, **options: Any) -> Any:
    """Pools that do not fork tell nobody of what escapes here, such as a result backend's error."""
    try:
        return trace(task_id, *args, **options)
    except (Exception, SystemExit) as error:
        request = state.requests.get(task_id)
        if isinstance(request, CapturingRequest) and request.acknowledged:
            request.redrive_fail(partial(errors.described, error))
        raise


def _hook_refusals(consumer: Any, capture: Capture) -> None:
    """These messages never become requests. Celery's handlers drop them, so they run second."""
    unknown_task, invalid_task = consumer.on_unknown_task, consumer.on_invalid_task
    unknown_message, decode_error = consumer.on_unknown_message, consumer.on_decode_error

    def on_unknown_task(body: Any, message: Message, error: KeyError) -> None:
        capture.failed(message, lambda: Error(type="NotRegistered", message=str(error.args[0])))
        unknown_task(body, message, error)

    def on_invalid_task(body: Any, message: Message, error: Exception) -> None:
        capture.failed(message, partial(errors.described, error))
        invalid_task(body, message, error)

    def on_unknown_message(body: Any, message: Message) -> None:
        capture.failed(message, lambda: Error(type="NotATask", message="it names no task"))
        unknown_message(body, message)

    def on_decode_error(message: Message, error: Exception) -> None:
        capture.failed(message, partial(errors.described, error))
        decode_error(message, error)

    consumer.on_unknown_task, consumer.on_invalid_task = on_unknown_task, on_invalid_task
    consumer.on_unknown_message, consumer.on_decode_error = on_unknown_message, on_decode_error
