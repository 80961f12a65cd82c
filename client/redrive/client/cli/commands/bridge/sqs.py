"""`redrive bridge sqs`."""

from typing import Annotated

import typer

from redrive.client.cli.command import command
from redrive.client.cli.commands.bridge.options import BridgeOptions
from redrive.client.cli.commands.bridge.runner import run_bridge, setting_up
from redrive.client.cli.session import Session


@command
def sqs(
    session: Session,
    sources: Annotated[
        list[str],
        typer.Option("--from", metavar="URL", help="A dead-letter queue. May be repeated."),
    ],
    options: BridgeOptions,
    to: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Send every letter here, not to where it failed."),
    ] = None,
    endpoint_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Call this in place of AWS's own endpoint.")
    ] = None,
) -> None:
    """Bridge Amazon SQS dead-letter queues."""
    with setting_up("sqs"):
        from redrive.client.bridges.sqs import Sqs, client_for, require_url

        if to:
            require_url("--to", to)
        broker = Sqs(client_for(sources[0], endpoint_url), sources)
    run_bridge(session, broker, options, to=to)
