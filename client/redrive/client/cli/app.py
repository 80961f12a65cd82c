"""Puts the commands together, and ends every failure in one line."""

import sys
from collections.abc import Sequence

import typer

from redrive.client.cli.command import group
from redrive.client.cli.exits import CommandError, ExitCode
from redrive.client.cli.text import safe

app = group("See what failed and why, and bring it back safely.")


def run(arguments: Sequence[str]) -> int:
    """Runs one command line, and returns its exit code."""
    try:
        return app(arguments, prog_name="redrive", standalone_mode=False) or ExitCode.OK
    except CommandError as error:
        return _fail(str(error), error.exit_code)
    except typer.TyperException as error:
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
    # An ASCII-only terminal gets escapes in place of a crash.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(run(sys.argv[1:]))


def _fail(message: str, code: int = ExitCode.ERROR) -> int:
    print(f"redrive: {safe(message)}", file=sys.stderr)
    return code
