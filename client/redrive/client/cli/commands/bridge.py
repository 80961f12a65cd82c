"""`redrive bridge`: runs a bridge to a broker until it is told to stop."""

import json
import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from redrive.client.cli.command import command, group
from redrive.client.cli.exits import CommandError, UsageError
from redrive.client.cli.flags.times import parse_span
from redrive.client.cli.session import Session

if TYPE_CHECKING:
    from redrive.client.bridges.broker import Broker
    from redrive.client.bridges.core.bridge import Bridge

app = group("Bring in a broker's dead letters, and send redriven ones back.")

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@dataclass(frozen=True, kw_only=True)
class RedriveSide:
    queue: Annotated[
        str, typer.Option(metavar="NAME", help="The Redrive queue that keeps the letters.")
    ]
    kind: Annotated[
        Literal["message", "effect", "broadcast"] | None,
        typer.Option("--kind", metavar="KIND", help="message (the default), effect or broadcast."),
    ] = None
    watch_for: Annotated[
        str | None,
        typer.Option(
            metavar="SPAN",
            help="How long a message's return counts against its redrive."
            " Default: 60s, plus the retries that the broker tells of.",
        ),
    ] = None
    trust_watch: Annotated[
        bool,
        typer.Option(
            "--trust-watch",
            help="Start each watch at the send, with no evidence that anyone is consuming.",
        ),
    ] = False


@app.command()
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
    source: Annotated[str, typer.Option("--from", metavar="QUEUE", help="The dead-letter queue.")],
    side: RedriveSide,
    to: Annotated[
        str | None,
        typer.Option(metavar="QUEUE", help="Send every letter here, not to where it failed."),
    ] = None,
) -> None:
    """Bridge a RabbitMQ dead-letter queue."""
    with _setting_up("rabbitmq"):
        from redrive.client.bridges.rabbitmq import RabbitMQ

        broker = RabbitMQ(url, source, to)
    _run(session, broker, side)


@app.command()
@command
def sqs(
    session: Session,
    source: Annotated[str, typer.Option("--from", metavar="URL", help="The dead-letter queue.")],
    side: RedriveSide,
    to: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Send every letter here, not to where it failed."),
    ] = None,
    endpoint_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Call this in place of AWS's own endpoint.")
    ] = None,
) -> None:
    """Bridge an Amazon SQS dead-letter queue."""
    with _setting_up("sqs"):
        from redrive.client.bridges.sqs import Sqs, client_for

        broker = Sqs(client_for(source, endpoint_url), source, to)
    _run(session, broker, side)


@contextmanager
def _setting_up(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        missing = (error.name or "").partition(".")[0]
        raise CommandError(f"{missing} is not installed; add Redrive's [{extra}] extra") from None
    except ValueError as error:
        raise UsageError(str(error)) from None


def _run(session: Session, broker: "Broker", side: RedriveSide) -> None:
    from redrive.client.bridges.broker import BrokerRefusal
    from redrive.client.bridges.core.bridge import Bridge
    from redrive.client.bridges.core.outbound import LONGEST_WATCH

    watch_for = None if side.watch_for is None else parse_span(side.watch_for, "--watch-for")
    if watch_for and watch_for > LONGEST_WATCH:
        raise UsageError(f"--watch-for may be up to {LONGEST_WATCH.days} days")
    bridge = Bridge(
        session.client,
        broker,
        side.queue,
        kind=side.kind,
        watch_for=watch_for,
        trust_watch=side.trust_watch,
    )
    try:
        with _logging(as_json=session.json), _stopping_on_signal(bridge):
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
