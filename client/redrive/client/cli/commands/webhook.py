"""`webhook`: a worker that POSTs each delivery to one URL."""

import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from redrive.client.cli.command import command
from redrive.client.cli.exits import UsageError
from redrive.client.cli.flags.filters import parse_headers
from redrive.client.cli.flags.times import parse_span
from redrive.client.cli.session import Session
from redrive.text import safe

if TYPE_CHECKING:
    from redrive.client import Delivery
    from redrive.client.webhooks.handler import Webhook

_SECRET_VARIABLE = "REDRIVE_WEBHOOK_SECRET"

SecretFile = Annotated[
    str | None, typer.Option(metavar="PATH", help=f"Signing secrets. Default: ${_SECRET_VARIABLE}.")
]
Header = Annotated[
    list[str] | None, typer.Option(metavar="K=V", help="Send this header. Repeatable.")
]
Timeout = Annotated[str, typer.Option(metavar="SPAN", help="For each request.")]
CaFile = Annotated[str | None, typer.Option(metavar="PATH", help="Certificates to trust.")]


@command
def webhook(
    session: Session,
    queue: Annotated[str, typer.Option(metavar="NAME", help="The queue to deliver.")],
    url: Annotated[
        str, typer.Option(metavar="URL", envvar="REDRIVE_WEBHOOK_URL", help="Where to POST.")
    ],
    secret_file: SecretFile = None,
    header: Header = None,
    timeout: Timeout = "15s",
    concurrency: Annotated[int, typer.Option(metavar="N", help="Requests at once.")] = 8,
    ca_file: CaFile = None,
    until_idle: Annotated[
        bool, typer.Option("--until-idle", help="Stop once nothing is due.")
    ] = False,
) -> None:
    """POST a queue's work to a URL, until Ctrl-C or SIGTERM."""
    from redrive import client

    hook, signing = handler_for(url, secret_file, header, timeout, ca_file)
    printing, pipe_closed = threading.Lock(), threading.Event()

    def report(delivery: "Delivery", error: str | None) -> None:
        try:
            with printing:
                session.emit(
                    {
                        "id": delivery.id,
                        "attempt": delivery.attempt,
                        "delivered": error is None,
                        "error": error,
                    }
                )
                outcome = f"failed: {safe(error)}" if error else "delivered"
                session.say(f"{delivery.id} attempt {delivery.attempt} {outcome}")
        except BrokenPipeError:
            # Raised from the handler, it would fail a request that succeeded.
            pipe_closed.set()
            worker.stop()

    def deliver(delivery: "Delivery") -> None:
        try:
            hook(delivery)
        except (client.WebhookError, client.NonRetryableWebhookError) as error:
            report(delivery, str(error))
            raise
        report(delivery, None)

    with hook:
        worker = client.Worker(session.client, queue, deliver, concurrency=concurrency)
        address = session.client.settings.address
        session.stderr.print(safe(f"Delivering queue {queue} of {address}, {signing}."))
        worker.run(until_idle=until_idle)
    if pipe_closed.is_set():
        raise BrokenPipeError


def handler_for(
    url: str, secret_file: str | None, header: list[str] | None, timeout: str, ca_file: str | None
) -> tuple["Webhook", str]:
    """Also says whether its requests are "signed" or "unsigned"."""
    from redrive import client

    secrets = _secrets(secret_file)
    hook = client.webhook(
        url,
        secret=secrets,
        headers=parse_headers(header or []),
        timeout=parse_span(timeout, "--timeout"),
        ca_file=ca_file,
    )
    return hook, "signed" if secrets else "unsigned"


def _secrets(path: str | None) -> list[str] | None:
    text = Path(path).expanduser().read_text() if path else os.environ.get(_SECRET_VARIABLE)
    if text is not None and not text.split():
        raise UsageError(f"{path or _SECRET_VARIABLE} is empty, so requests would go unsigned")
    return text.split() if text else None
