"""Turns a function into a command that has the shared flags.

    @command
    def count(session: Session, filter: LetterFilter, yes: Yes = False) -> None: ...

The first parameter gets the `Session`. A parameter whose type is a dataclass becomes one flag for
each field.
"""

import functools
import inspect
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import is_dataclass
from typing import Annotated, Any

import typer

from redrive.client.cli.exits import ExitCode, UsageError
from redrive.client.cli.failures.explain import explain
from redrive.client.cli.flags.connection import PANEL, Connection
from redrive.client.cli.session import Session
from redrive.client.errors import RedriveError
from redrive.flags import Version, given_twice

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would change, and stop.")]
Reason = Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the audit trail.")]
_Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines.", rich_help_panel=PANEL)]

HELP_FLAGS = ["--help", "-h"]

_KEYWORD = inspect.Parameter.KEYWORD_ONLY
_CONTEXT = inspect.Parameter("context", _KEYWORD, annotation=typer.Context)
_VERSION = inspect.Parameter("version", _KEYWORD, annotation=Version, default=False)
_SHARED = [
    *inspect.signature(Connection).parameters.values(),
    inspect.Parameter("json", _KEYWORD, annotation=_Json, default=False),
]


def within(low: int, high: int = 2**31 - 1) -> Callable[[int | None], int | None]:
    """A flag's callback. Typer's own `min` and `max` would crowd the help with their digits."""

    def check(value: int | None) -> int | None:
        if value is not None and not low <= value <= high:
            raise typer.BadParameter(f"give a number from {low} to {high}.")
        return value

    return check


def command(function: Callable[..., None]) -> Callable[..., None]:
    own = list(inspect.signature(function).parameters.values())[1:]
    bundles: dict[str, Any] = {
        each.name: each.annotation for each in own if is_dataclass(each.annotation)
    }

    @functools.wraps(function)
    def run(context: typer.Context, **values: Any) -> None:
        shared = _take_shared(context, values, _shared_beside(own))
        for name, bundle in bundles.items():
            values[name] = bundle(**{each.name: values.pop(each.name) for each in _flags(bundle)})
        json = shared.pop("json", False)
        connection = Connection(**shared)
        cleanup = ExitStack()
        session = Session(connection, json, cleanup)
        try:
            with cleanup:
                function(session, **values)
        except RedriveError as error:
            flags = [flag for each in context.command.params for flag in each.opts]
            raise explain(error, session.settings, flags) from error
        except BrokenPipeError:
            # Python flushes once more on its way out, and would complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(ExitCode.PIPE_CLOSED) from None

    spread = [_flags(bundles[each.name]) if each.name in bundles else [each] for each in own]
    return _with_parameters(run, [each for flags in spread for each in flags])


def group(help: str, default: str | None = None, *, is_root: bool = False) -> typer.Typer:
    """A set of commands that also accepts their shared flags before the command's name."""

    def remember(context: typer.Context, **values: Any) -> None:
        _take_shared(context, values, _SHARED)
        if context.invoked_subcommand is None and default:
            chosen = context.command.commands[default]  # type: ignore[attr-defined]
            chosen.invoke(chosen.make_context(default, [], parent=context))
        elif context.invoked_subcommand is None:
            typer.echo(context.get_help())

    return typer.Typer(
        help=help,
        callback=_with_parameters(remember, [_VERSION] if is_root else []),
        invoke_without_command=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": HELP_FLAGS},
    )


def _flags(bundle: Any) -> list[inspect.Parameter]:
    return list(inspect.signature(bundle).parameters.values())


def _shared_beside(own: list[inspect.Parameter]) -> list[inspect.Parameter]:
    """A command's own flag wins: after `webhook`, --ca-file is for the URL, not the server."""
    taken = {each.name for each in own}
    return [each for each in _SHARED if each.name not in taken]


def _with_parameters(run: Any, own: list[inspect.Parameter]) -> Callable[..., None]:
    parameters = [each.replace(kind=_KEYWORD) for each in (_CONTEXT, *own, *_shared_beside(own))]
    run.__signature__ = inspect.Signature(parameters)
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run  # type: ignore[no-any-return]


def _take_shared(
    context: typer.Context, values: dict[str, Any], flags: list[inspect.Parameter]
) -> dict[str, Any]:
    """The shared flags given so far, at this level of the command line or an earlier one."""
    _refuse_unusable(context, values)
    shared: dict[str, Any] = context.meta.setdefault("shared_flags", {})
    for each in flags:
        if (value := values.pop(each.name)) and shared.setdefault(each.name, value) != value:
            context.fail(given_twice(f"--{each.name.replace('_', '-')}"))
    return dict(shared)


def _refuse_unusable(context: typer.Context, values: dict[str, Any]) -> None:
    for parameter in context.command.params:
        if parameter.name == "program":  # Its arguments are its own business, as in `tr -d " "`.
            continue
        value = values.get(parameter.name or "")
        label = parameter.opts[0] if parameter.opts[0].startswith("-") else "an argument"
        for text in value if isinstance(value, list) else [value]:
            if not isinstance(text, str):
                continue
            # Most likely an unset shell variable. Ignoring it would widen the command.
            if not text.strip():
                raise UsageError(f"{label} is empty; give a value or leave it out")
            if text.encode(errors="ignore").decode() != text:
                raise UsageError(f"{label} is not valid UTF-8")
