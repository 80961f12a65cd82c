"""Runs any broker's bridge as a command, until it is told to stop."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from redrive.client.cli.commands.bridge.options import BridgeOptions
from redrive.client.cli.exits import CommandError, UsageError
from redrive.client.cli.flags.times import parse_span
from redrive.client.cli.output.running import logging_to_stderr, stopping_on_signal
from redrive.client.cli.session import Session

if TYPE_CHECKING:
    from redrive.client.bridges.broker import Broker


@contextmanager
def setting_up(extra: str) -> Iterator[None]:
    """Import and make the adapter inside this, so that --help needs no broker's library."""
    try:
        yield
    except ModuleNotFoundError as error:
        missing = (error.name or "").partition(".")[0]
        raise CommandError(f"{missing} is not installed; add Redrive's [{extra}] extra") from None
    except ValueError as error:
        raise UsageError(str(error)) from None


def run_bridge(
    session: Session,
    broker: "Broker",
    options: BridgeOptions,
    *,
    to: str | None = None,
    to_original: bool = True,
) -> None:
    """`to` and `to_original` are as in `Settings`."""
    from redrive.client.bridges.broker import BrokerRefusal, log
    from redrive.client.bridges.core.bridge import Bridge
    from redrive.client.bridges.core.settings import LONGEST_WATCH, Settings

    watch_for = None if options.watch_for is None else parse_span(options.watch_for, "--watch-for")
    if watch_for and watch_for > LONGEST_WATCH:
        raise UsageError(f"--watch-for may be up to {LONGEST_WATCH.days} days")
    settings = Settings(
        queue=options.queue,
        to=to,
        to_original=to_original,
        kind=options.kind,
        watch_for=watch_for,
        trust_watch=options.trust_watch,
    )
    with logging_to_stderr(as_json=session.json), ExitStack() as running:
        with setting_up(broker.name):
            bridge = Bridge(session.client, broker, settings)
            if options.metrics_listen:
                url = running.enter_context(bridge.status.served_on(options.metrics_listen))
                log.info("serving /health and /metrics at %s", url)
        running.enter_context(stopping_on_signal(bridge.stop))
        try:
            bridge.run()
        except BrokerRefusal as refusal:
            raise CommandError(str(refusal)) from None
