"""What `redrive` and `redrive-server` both ask of their flags."""

from collections import Counter
from typing import Annotated, Any

import typer


def _print_version(context: typer.Context, is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version  # Slow to import.

        print(context.info_name, version("redrive"))
        raise typer.Exit


Version = Annotated[
    bool,
    typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version."),
]


def refuse_repeats(command: Any) -> None:
    """In the command and all beneath it. Typer would keep a flag's last value and drop the rest."""
    parse = command.parse_args

    def parse_once_each(context: typer.Context, arguments: list[str]) -> Any:
        _, _, given = command.make_parser(context).parse_args(list(arguments))
        for flag, times in Counter(given).items():
            if times > 1 and not flag.multiple and (flag.secondary_opts or not flag.is_flag):
                context.fail(given_twice("/".join([flag.opts[0], *flag.secondary_opts])))
        return parse(context, arguments)

    command.parse_args = parse_once_each
    for subcommand in getattr(command, "commands", {}).values():
        refuse_repeats(subcommand)


def given_twice(flag: str) -> str:
    return f"{flag} takes one value, and was given more than once."
