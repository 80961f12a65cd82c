"""`serve` and `migrate`."""

import asyncio
import gc
import logging
import os
import shlex
import signal
import sys
import threading
from contextlib import closing
from pathlib import Path
from typing import Annotated

from redrive.server import logs
from redrive.server.app import Server
from redrive.server.cli.options import option, server_settings, storage_settings, with_settings
from redrive.server.logs import LogFormat
from redrive.server.settings import DEFAULT_LISTEN, Settings, default_home
from redrive.store.db.migrate import upgrade

log = logging.getLogger(__name__)

_EXIT_SECONDS = 20


@with_settings(server_settings)
def serve(
    settings: Settings,
    log_format: Annotated[
        LogFormat, option("log-format", "auto is text on a terminal, and JSON otherwise.")
    ] = LogFormat.AUTO,
) -> None:
    """Serve until SIGTERM or Ctrl-C, bringing the schema up to date first."""
    logs.configure(log_format)
    asyncio.run(_serve_until_signalled(settings))


@with_settings(storage_settings)
def migrate(settings: Settings) -> None:
    """Bring the database's schema up to date."""
    with closing(settings.open_database()) as database:
        print(f"{database.address} is at revision {upgrade(database)}.")


async def _serve_until_signalled(settings: Settings) -> None:
    stopping = asyncio.Event()
    loop = asyncio.get_running_loop()

    def stop(*_: object) -> None:
        # Not a handler on the loop, which a policy that blocks would keep from running.
        deadline = threading.Timer(_EXIT_SECONDS, _exit_now)
        deadline.daemon = True
        deadline.start()

    for signal_number in (signal.SIGTERM, signal.SIGINT):
        # This one wakes the loop, whichever thread the signal reaches.
        loop.add_signal_handler(signal_number, stopping.set)
        signal.signal(signal_number, stop)
    async with Server(settings) as server:
        _tune_interpreter()
        database = server.parts.database.address
        settings = server.parts.settings
        addresses = {
            "address": server.address,
            "http": settings.http_listen,
            "metrics": server.metrics_address,
        }
        log.info("serving", extra={**addresses, "database": database})
        print(f"Redrive is serving on {server.address}. Try:\n", flush=True)
        print(f"  {_grpcurl_line(settings, server.address)}\n", flush=True)
        if settings.http_listen:
            where = settings.console_url or settings.http_listen
            print(f"The console is at {where}. For a link that signs you in:\n", flush=True)
            print(f"  {_console_line(settings, server.address)}\n", flush=True)
        await stopping.wait()
        log.info("stopping")


def _exit_now() -> None:
    """Every transaction is atomic, so this loses nothing."""
    log.error("exiting without waiting for work that is stuck")
    logging.shutdown()
    os._exit(1)


def _tune_interpreter() -> None:
    # A thread back from the database waits this long for a busy one, at every statement.
    sys.setswitchinterval(0.0005)
    # A batch makes thousands of short-lived tuples, which would keep the collector walking
    # everything that was imported.
    gc.freeze()
    gc.set_threshold(20_000)


def _console_line(settings: Settings, address: str) -> str:
    beside_this_one = Path(sys.executable).with_name("redrive")
    words = [str(beside_this_one) if beside_this_one.exists() else "redrive", "console"]
    if address != DEFAULT_LISTEN:
        words += ["--address", address]
    if settings.home != default_home():
        words += ["--token-file", str(settings.admin_token_path)]
    return shlex.join(words)


def _grpcurl_line(settings: Settings, address: str) -> str:
    # The shell reads the token, so that it never reaches a log.
    header = f'"authorization: Bearer $(cat {shlex.quote(str(settings.admin_token_path))})"'
    call = "redrive.v1.RecoveryService/GroupDeadLetters"
    transport = "-plaintext"
    if settings.tls is not None:
        client_files = (
            " -cert YOUR_CLIENT.pem -key YOUR_CLIENT.key" if settings.tls.client_ca else ""
        )
        transport = f"-cacert YOUR_CA.pem{client_files}"
    return f"grpcurl {transport} -H {header} {shlex.quote(address)} {call}"
