"""`relay`: moves an application's outbox to Redrive."""

from contextlib import ExitStack, closing
from typing import Annotated

import typer

from redrive.client.cli.command import command
from redrive.client.cli.exits import CommandError, UsageError
from redrive.client.cli.output.running import logging_to_stderr, stopping_on_signal
from redrive.client.cli.session import Session
from redrive.text import counted


@command
def relay(
    session: Session,
    url: Annotated[
        str,
        typer.Option(
            "--from",
            metavar="URL",
            envvar="REDRIVE_OUTBOX_URL",
            help="The application's database, as SQLAlchemy takes it.",
        ),
    ],
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="Or SCHEMA.NAME. Default: redrive_outbox.")
    ] = None,
    until_idle: Annotated[
        bool, typer.Option("--until-idle", help="Stop once no row can be moved.")
    ] = False,
    metrics_listen: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Serve /health and Prometheus's /metrics here."),
    ] = None,
) -> None:
    """Move an application's outbox to Redrive, until Ctrl-C or SIGTERM."""
    from redrive.client.bridges.broker import log
    from redrive.client.integrations.sqlalchemy.table import DEFAULT_NAME
    from redrive.client.relay.database import Database, DatabaseOutage
    from redrive.client.relay.relay import MissingTable, Relay
    from redrive.client.relay.rows import Rows

    with logging_to_stderr(as_json=session.json), ExitStack() as running:
        session.client = running.enter_context(session.connection.open(retry_for=0))
        try:
            rows = Rows(running.enter_context(closing(Database(url))), table or DEFAULT_NAME)
            mover = Relay(session.client, rows)
            if metrics_listen:
                served = running.enter_context(mover.health.served_on(metrics_listen))
                log.info("serving /health and /metrics at %s", served)
        except ImportError as error:
            raise CommandError(
                f"the driver for --from cannot be loaded ({error}); install it, or name another,"
                " as in postgresql+psycopg:// or mariadb+pymysql://"
            ) from None
        except ValueError as error:
            raise UsageError(str(error)) from None
        running.enter_context(stopping_on_signal(mover.stop))
        try:
            if not until_idle:
                return mover.run()
            refused = mover.run_until_idle()
        except MissingTable:
            raise CommandError(
                f"there is no table {rows.name}; run the application's migration, or give --table"
            ) from None
        except DatabaseOutage as error:
            raise CommandError(f"cannot use {rows.name}: {error}") from None
    session.say(f"Moved {counted(mover.moved, 'row')}.")
    session.emit({"moved": mover.moved, "refused": refused})
    if refused:
        raise CommandError(
            f"Redrive refused {counted(refused, 'row')}; the table's refusal column says why"
        )
    return None
