"""`redrive bridge kafka`."""

from pathlib import Path
from typing import Annotated

import typer

from redrive.client.cli.command import command
from redrive.client.cli.commands.bridge.options import BridgeOptions
from redrive.client.cli.commands.bridge.runner import run_bridge, setting_up
from redrive.client.cli.exits import UsageError
from redrive.client.cli.session import Session


@command
def kafka(
    session: Session,
    sources: Annotated[
        list[str],
        typer.Option("--from", metavar="TOPIC", help="A dead-letter topic. May be repeated."),
    ],
    options: BridgeOptions,
    brokers: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT,...", help="Default: bootstrap.servers in --properties."),
    ] = None,
    properties: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="SASL and TLS settings, as in client.properties."),
    ] = None,
    to: Annotated[str | None, typer.Option(metavar="TOPIC", help="Send every letter here.")] = None,
    to_original: Annotated[
        bool,
        typer.Option(
            "--to-original",
            help="Send each letter to the topic where it failed. Every group there gets it again.",
        ),
    ] = False,
    consumer_group: Annotated[
        str | None,
        typer.Option(
            metavar="GROUP",
            help="Whose offsets show that a letter was consumed. Default: its headers say.",
        ),
    ] = None,
    group: Annotated[
        str | None,
        typer.Option("--group", metavar="GROUP", help="The bridge's own. Default: redrive.QUEUE."),
    ] = None,
) -> None:
    """Bridge Kafka dead-letter topics."""
    if bool(to) == to_original:
        raise UsageError(
            "give either --to TOPIC or --to-original;"
            " a record that is sent back reaches every consumer group of its topic"
        )
    with setting_up("kafka"):
        from redrive.client.bridges.kafka.broker import Kafka
        from redrive.client.bridges.kafka.properties import read_properties

        settings = read_properties(properties) if properties else {}
        if brokers:
            settings["bootstrap.servers"] = brokers
        if not settings.get("bootstrap.servers"):
            raise UsageError("give --brokers, or bootstrap.servers in --properties")
        broker = Kafka(
            settings,
            sources,
            group or f"redrive.{options.queue}",
            consumer_group=consumer_group or "",
            named_topic=to or "",
        )
    run_bridge(session, broker, options, to=to, to_original=to_original)
