"""Puts the commands together, and ends every failure in one line."""

import functools
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import typer

from redrive.client.cli.command import HELP_FLAGS, group
from redrive.client.cli.commands import (
    audit,
    bridge,
    callers,
    confirm,
    letters,
    mending,
    notices,
    queues,
    redrives,
    relay,
    rules,
    streams,
    transfer,
    webhook,
)
from redrive.client.cli.exits import CommandError, ExitCode
from redrive.flags import refuse_repeats
from redrive.text import safe

_HELP = """See what failed and why, and bring it back safely.

In an incident:
  redrive groups             what broke, and since when?
  redrive start --group ID   bring a group back, a canary first
  redrive streams unblock    get stopped streams going
"""
_LAST_THREADS_SECONDS = 1.0
# Click's UsageError, which Typer does not name, whether it depends on Click or has its own copy.
_BadCommandLine: Any = typer.BadParameter.__base__
_PANELS = {
    "See what broke": [queues.status, letters.groups, letters.list_letters, letters.show],
    "Redrive many letters": [
        redrives.start,
        redrives.watch,
        redrives.pause,
        redrives.resume,
        redrives.pace,
        redrives.cancel,
        redrives.tasks,
        redrives.receipt,
    ],
    "Handle letters one by one, or set them aside": [
        letters.retry,
        letters.discard,
        letters.restore,
        confirm.confirm,
        confirm.lost,
    ],
    "Mend and erase": [mending.repair, mending.note, mending.erase],
    "Queues and streams": [queues.queues, audit.audit, webhook.webhook, relay.relay],
    "Hear of trouble": [notices.notices, notices.notify],
    "Access": [callers.console, callers.whoami],
    "Files": [transfer.import_letters, transfer.export_letters],
}

app = group(_HELP, is_root=True)
for panel, commands in _PANELS.items():
    for each in commands:
        app.command(each.__name__.removesuffix("_letters"), rich_help_panel=panel)(each)
app.add_typer(rules.app, name="rules", rich_help_panel="Redrive many letters")
app.add_typer(streams.app, name="streams", rich_help_panel="Queues and streams")
app.add_typer(bridge.app, name="bridge", rich_help_panel="Queues and streams")


def run(arguments: Sequence[str]) -> int:
    """Runs one command line, and returns its exit code."""
    try:
        return _parser().main(arguments, "redrive", standalone_mode=False) or ExitCode.OK
    except CommandError as error:
        return _fail(str(error), error.exit_code)
    except _BadCommandLine as error:
        context = getattr(error, "ctx", None)
        problem = " ".join(error.format_message().split())
        return _fail(
            f"{problem} See `{context.command_path if context else 'redrive'} --help`.",
            ExitCode.USAGE,
        )
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except Exception as error:
        return _fail(f"unexpected {type(error).__name__}: {error}")


def main() -> None:
    # gRPC reads this as it loads. Its own log would bury our one line about a failed handshake.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # An ASCII-only terminal gets escapes in place of a crash.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    # A thread that is back from the server would wait 5 ms for a busy one, several times a call.
    sys.setswitchinterval(0.0005)
    # An import holds thousands of records, and the collector would keep walking them.
    gc.set_threshold(20_000)
    code = run(sys.argv[1:])
    _let_threads_end()
    sys.exit(code)


def _interrupt(*_: object) -> None:
    # A call that is interrupted as it starts makes gRPC's own thread fail, with a traceback.
    threading.excepthook = lambda _: None
    raise KeyboardInterrupt


def _let_threads_end() -> None:
    """A thread that is still inside gRPC while the interpreter shuts down can abort the process."""
    deadline = time.monotonic() + _LAST_THREADS_SECONDS
    for thread in threading.enumerate():
        if thread is not threading.current_thread():
            # One that never quite started, or that Python did not start, cannot be joined.
            with suppress(AssertionError, RuntimeError):
                thread.join(max(deadline - time.monotonic(), 0))


@functools.cache
def _parser() -> Any:
    root = typer.main.get_command(app)
    _hide_switch_types(root)
    refuse_repeats(root)
    return root


def _hide_switch_types(command: Any) -> None:
    """Typer's help shows `--yes <bool>`, as though a switch took a value."""
    for parameter in command.get_params(typer.Context(command, help_option_names=HELP_FLAGS)):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for subcommand in getattr(command, "commands", {}).values():
        _hide_switch_types(subcommand)


def _fail(message: str, code: int = ExitCode.ERROR) -> int:
    print(f"redrive: {safe(message)}", file=sys.stderr)
    return code
