"""The `redrive-server` command."""

import sys

import typer

from redrive.flags import Version, refuse_repeats
from redrive.server.cli import doctor, serve, token
from redrive.store.errors import StoreError

app = typer.Typer(
    help="Runs and looks after a Redrive server. Each option is also a REDRIVE_* variable.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(serve.serve)
app.command()(serve.migrate)
app.command()(doctor.doctor)
app.add_typer(token.app, name="token")


@app.callback()
def _before_any_command(version: Version = False) -> None:
    pass


def main() -> None:
    command = typer.main.get_command(app)
    refuse_repeats(command)
    try:
        command(prog_name="redrive-server")
    except (StoreError, OSError) as error:
        sys.exit(f"redrive-server: {error}")
