"""Runs any broker's bridge as a command, until it is told to stop."""

import json
import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from redrive.client.cli.commands.bridge.options import BridgeOptions
from redrive.client.cli.exits import CommandError, UsageError
from redrive.client.cli.flags.times import parse_span
from redrive.client.cli.session import Session

if TYPE_CHECKING:
    from redrive.client.bridges.broker import Broker
    from redrive.client.bridges.core.bridge import Bridge

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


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
    with _logging(as_json=session.json), ExitStack() as running:
        with setting_up(broker.name):
            bridge = Bridge(session.client, broker, settings)
            if options.metrics_listen:
                url = running.enter_context(bridge.status.served_on(options.metrics_listen))
                log.info("serving /health and /metrics at %s", url)
        running.enter_context(_stopping_on_signal(bridge))
        try:
            bridge.run()
        except BrokerRefusal as refusal:
            raise CommandError(str(refusal)) from None


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = self.formatTime(record, "%Y-%m-%dT%H:%M:%S%z")
        return json.dumps(
            {"time": time, "level": record.levelname.lower(), "event": record.getMessage()}
        )


@contextmanager
def _logging(*, as_json: bool) -> Iterator[None]:
    """The bridge's own log alone: a broker's library may log payloads."""
    log = logging.getLogger("redrive.bridge")
    handler = logging.StreamHandler()
    plain = logging.Formatter("%(asctime)s %(levelname)s %(message)s")
    handler.setFormatter(_JsonLines() if as_json else plain)
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


@contextmanager
def _stopping_on_signal(bridge: "Bridge") -> Iterator[None]:
    def stop(*_: object) -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)  # A second signal ends the process.
        # This may have interrupted a holder of the lock that stopping takes.
        threading.Thread(target=bridge.stop).start()

    before = {number: signal.signal(number, stop) for number in _STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
