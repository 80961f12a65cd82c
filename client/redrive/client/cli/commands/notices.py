"""`notices` and `notify`."""

import hashlib
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from redrive.client.cli.command import command, within
from redrive.client.cli.commands.webhook import CaFile, Header, SecretFile, Timeout, handler_for
from redrive.client.cli.exits import CommandError, UsageError
from redrive.client.cli.flags.times import parse_span
from redrive.client.cli.session import Session
from redrive.client.cli.times import local_time
from redrive.client.errors import RedriveError
from redrive.limits import NOTICES_SOURCE
from redrive.text import safe
from redrive.text.records import moment, record

if TYPE_CHECKING:
    from redrive.client import Delivery
    from redrive.client.webhooks.handler import Webhook

_SHOWN_FIRST = 10
# Slack takes one message a second.
_SECONDS_BETWEEN_POSTS = 1.0
_LONGEST_BACKOFF_SECONDS = 60
_CLAIM_WAIT_SECONDS = 20
_LEASE_BEYOND_TIMEOUT = timedelta(seconds=30)


@command
def notices(
    session: Session,
    after: Annotated[
        int | None,
        typer.Option(metavar="POSITION", help="Start after this one. 0 starts at the oldest."),
    ] = None,
    latest: Annotated[
        int | None,
        typer.Option(
            "--latest",
            "-n",
            callback=within(0, 50),
            metavar="N",
            help=f"Start with this many of the newest. Default: {_SHOWN_FIRST}.",
        ),
    ] = None,
    no_follow: Annotated[bool, typer.Option("--no-follow", help="Stop at the newest.")] = False,
) -> None:
    """Follow what begins, ends or needs a person, until Ctrl-C."""
    if after is not None and latest is not None:
        raise UsageError("give --after or --latest, not both")
    if after is None and latest is None:
        latest = _SHOWN_FIRST
    notice = None
    if not (no_follow or session.json):
        session.stderr.print("Following notices. Ctrl-C stops.", style="dim")
    for notice in session.client.notices.watch(
        after=after, latest=latest or 0, follow=not no_follow
    ):
        session.emit(record(notice))
        line = f"{local_time(moment(notice.made_at))}  {notice.type:<16}  {notice.text}"
        session.stdout.print(safe(line), soft_wrap=True)
    if notice is None:
        session.say("No notices.")


@command
def notify(
    session: Session,
    url: Annotated[
        str,
        typer.Option(
            metavar="URL", envvar="REDRIVE_NOTIFY_URL", help="Such as a Slack incoming webhook."
        ),
    ],
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="NAME", help="Of its stream and queue. Default: made from the URL."
        ),
    ] = None,
    secret_file: SecretFile = None,
    header: Header = None,
    timeout: Timeout = "15s",
    ca_file: CaFile = None,
    until_idle: Annotated[
        bool, typer.Option("--until-idle", help="Stop once nothing is left to post.")
    ] = False,
    unsubscribe: Annotated[
        bool, typer.Option("--unsubscribe", help="Remove its stream, and post nothing.")
    ] = False,
) -> None:
    """POST each new notice to a URL, until Ctrl-C or SIGTERM."""
    from redrive.client.calls.retries import Backoff, Retry, when_to_retry

    # Two URLs that shared a stream would each get some of the notices.
    name = name or f"notify-{hashlib.sha256(url.encode()).hexdigest()[:8]}"
    if unsubscribe:
        count = session.client.streams.unsubscribe(name)
        session.emit({"count": count})
        session.say(safe(f"Removed stream {name}." if count else f"There is no stream {name}."))
        return
    hook, signing = handler_for(url, secret_file, header, timeout, ca_file)
    lease = parse_span(timeout, "--timeout") + _LEASE_BEYOND_TIMEOUT
    backoff = Backoff(2 * _SECONDS_BETWEEN_POSTS, _LONGEST_BACKOFF_SECONDS)
    with hook, _until_stopped():
        client = session.client
        client.streams.subscribe(name, source=NOTICES_SOURCE, queue=name, start_at_end=True)
        address = client.settings.address
        session.stderr.print(safe(f"Posting notices of {address} as stream {name}, {signing}."))
        while True:
            try:
                wait = 0 if until_idle else _CLAIM_WAIT_SECONDS
                if claimed := client.claim(name, lease=lease, wait=wait):
                    if (retry_after := _post(session, hook, claimed[0])) is None:
                        backoff.reset()
                        time.sleep(_SECONDS_BETWEEN_POSTS)
                    else:
                        time.sleep(max(retry_after, backoff.next_pause()))
                elif until_idle:
                    return
            except RedriveError as error:
                if until_idle or when_to_retry(error) is Retry.NEVER:
                    raise
                session.stderr.print(safe(f"Waiting for the server: {error}"))
                time.sleep(backoff.next_pause())


def _post(session: Session, hook: "Webhook", delivery: "Delivery") -> float | None:
    """Returns None once it is delivered, or else the seconds that the receiver asks to wait.

    A failure gives the attempt back: a stream that blocked would leave nobody to tell of it.
    """
    from redrive import client
    from redrive.client import settlements
    from redrive.client.values.fields import seconds

    failure, settlement = None, settlements.release(delivery)
    try:
        hook(delivery)
        settlement = settlements.done(delivery)
    except (client.WebhookError, client.NonRetryableWebhookError) as error:
        failure = error
    finally:
        session.client.settle(settlement)
    problem = failure and str(failure)
    session.emit({"position": delivery.position, "delivered": not failure, "error": problem})
    session.say(f"Notice {delivery.position} {f'failed: {problem}' if problem else 'delivered'}")
    if isinstance(failure, client.NonRetryableWebhookError):
        raise CommandError(
            f"{problem}. The notices wait; mend the URL and add --name {delivery.stream}"
        )
    return seconds(failure.retry_after or 0) if failure else None


@contextmanager
def _until_stopped() -> Iterator[None]:
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        signal.signal(signal.SIGTERM, before)
