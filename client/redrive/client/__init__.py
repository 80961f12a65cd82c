"""The Python client. Applications import the names listed here, `settlements` and `bridges.stamps`.

The library is `api`, `worker`, `webhooks` and `integrations`, on `calls`, `values` and `errors`.
`cli`, `bridges` and `transfer` make up the `redrive` command, and the library never imports them.

Names load on first use, so that a command can start without importing gRPC.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from redrive.client.api.client import AsyncClient, Client
    from redrive.client.api.repairs import Repair
    from redrive.client.api.streams import StreamChange
    from redrive.client.api.tasks import AsyncTask, Pace, Task
    from redrive.client.errors import (
        AlreadyExistsError,
        DeadlineExceededError,
        FailedPreconditionError,
        HandlerTimeout,
        InvalidArgumentError,
        NonRetryableError,
        NotFoundError,
        PermissionDeniedError,
        RedriveError,
        ResourceExhaustedError,
        RetryableError,
        UnauthenticatedError,
        UnavailableError,
    )
    from redrive.client.values.delivery import Delivery
    from redrive.client.values.entries import Event, Item, Letter, Subscription
    from redrive.client.values.filters import DeadLetterFilter, StreamFilter
    from redrive.client.values.task_groups import TaskGroup
    from redrive.client.webhooks.handler import (
        NonRetryableWebhookError,
        Webhook,
        WebhookError,
        webhook,
    )
    from redrive.client.worker.worker import Worker

__all__ = [
    "AlreadyExistsError",
    "AsyncClient",
    "AsyncTask",
    "Client",
    "DeadLetterFilter",
    "DeadlineExceededError",
    "Delivery",
    "Event",
    "FailedPreconditionError",
    "HandlerTimeout",
    "InvalidArgumentError",
    "Item",
    "Letter",
    "NonRetryableError",
    "NonRetryableWebhookError",
    "NotFoundError",
    "Pace",
    "PermissionDeniedError",
    "RedriveError",
    "Repair",
    "ResourceExhaustedError",
    "RetryableError",
    "StreamChange",
    "StreamFilter",
    "Subscription",
    "Task",
    "TaskGroup",
    "UnauthenticatedError",
    "UnavailableError",
    "Webhook",
    "WebhookError",
    "Worker",
    "webhook",
]

_MODULES = {
    "AsyncClient": "api.client",
    "Client": "api.client",
    "Delivery": "values.delivery",
    "Event": "values.entries",
    "Item": "values.entries",
    "Letter": "values.entries",
    "Subscription": "values.entries",
    "AlreadyExistsError": "errors",
    "DeadlineExceededError": "errors",
    "FailedPreconditionError": "errors",
    "HandlerTimeout": "errors",
    "InvalidArgumentError": "errors",
    "NonRetryableError": "errors",
    "NotFoundError": "errors",
    "PermissionDeniedError": "errors",
    "RedriveError": "errors",
    "ResourceExhaustedError": "errors",
    "RetryableError": "errors",
    "UnauthenticatedError": "errors",
    "UnavailableError": "errors",
    "DeadLetterFilter": "values.filters",
    "StreamFilter": "values.filters",
    "Repair": "api.repairs",
    "StreamChange": "api.streams",
    "AsyncTask": "api.tasks",
    "Pace": "api.tasks",
    "Task": "api.tasks",
    "TaskGroup": "values.task_groups",
    "NonRetryableWebhookError": "webhooks.handler",
    "Webhook": "webhooks.handler",
    "WebhookError": "webhooks.handler",
    "webhook": "webhooks.handler",
    "Worker": "worker.worker",
}

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__():
        return __all__
