"""`redrive bridge celery`."""

import json
from typing import Annotated, Any

import typer

from redrive.client.cli.command import command
from redrive.client.cli.commands.bridge.options import BridgeOptions
from redrive.client.cli.commands.bridge.runner import run_bridge, setting_up
from redrive.client.cli.exits import UsageError
from redrive.client.cli.session import Session


@command
def celery(
    session: Session,
    url: Annotated[
        str,
        typer.Option(
            "--broker",
            envvar="CELERY_BROKER_URL",
            metavar="URL",
            help="The app's Redis or RabbitMQ. The variable keeps its password out of `ps`.",
        ),
    ],
    options: BridgeOptions,
    spools: Annotated[
        list[str] | None,
        typer.Option(
            "--from",
            metavar="QUEUE",
            help="The spool that install() was given. May be repeated. Default: redrive.spool.",
        ),
    ] = None,
    to: Annotated[
        str | None,
        typer.Option(metavar="QUEUE", help="Send every task here, not to where it failed."),
    ] = None,
    transport_options: Annotated[
        str,
        typer.Option(
            metavar="JSON",
            help="The app's broker_transport_options, if it sets global_keyprefix or master_name.",
        ),
    ] = "{}",
    key: Annotated[
        str | None,
        typer.Option(
            "--key",
            envvar="REDRIVE_CELERY_KEY",
            metavar="SECRET",
            help="Proves that a pickle is unchanged. Default: a key kept in the broker.",
        ),
    ] = None,
) -> None:
    """Bridge the failed tasks of Celery workers."""
    with setting_up("celery"):
        from redrive.client.bridges.celery import CeleryBroker

        broker = CeleryBroker(
            url, spools or (), transport_options=_object_in(transport_options), key=key
        )
    run_bridge(session, broker, options, to=to)


def _object_in(text: str) -> dict[str, Any]:
    try:
        options = json.loads(text)
    except json.JSONDecodeError as error:
        raise UsageError(f"--transport-options is not JSON: {error}") from None
    if not isinstance(options, dict):
        raise UsageError('--transport-options must be an object, as {"global_keyprefix": "shop:"}')
    return options
