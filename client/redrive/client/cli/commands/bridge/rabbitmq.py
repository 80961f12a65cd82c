"""`redrive bridge rabbitmq`."""

from typing import Annotated

import typer

from redrive.client.cli.command import command
from redrive.client.cli.commands.bridge.options import BridgeOptions
from redrive.client.cli.commands.bridge.runner import run_bridge, setting_up
from redrive.client.cli.session import Session


@command
def rabbitmq(
    session: Session,
    url: Annotated[
        str,
        typer.Option(
            "--url",
            envvar="REDRIVE_RABBITMQ_URL",
            metavar="URL",
            help="An amqp or amqps URL. The variable keeps its password out of `ps`.",
        ),
    ],
    sources: Annotated[
        list[str],
        typer.Option("--from", metavar="QUEUE", help="A dead-letter queue. May be repeated."),
    ],
    options: BridgeOptions,
    to: Annotated[
        str | None,
        typer.Option(metavar="QUEUE", help="Send every letter here, not to where it failed."),
    ] = None,
) -> None:
    """Bridge RabbitMQ dead-letter queues."""
    with setting_up("rabbitmq"):
        from redrive.client.bridges.rabbitmq import RabbitMQ

        broker = RabbitMQ(url, sources)
    run_bridge(session, broker, options, to=to)
