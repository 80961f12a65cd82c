"""`confirm`."""

from typing import Annotated

import typer

from redrive.client.cli.command import command
from redrive.client.cli.session import Session
from redrive.text import counted


@command
def confirm(
    session: Session,
    ids: Annotated[
        list[str],
        typer.Argument(metavar="ID", help="A message's redrive-stamp, up to the first dot."),
    ],
    queue: Annotated[str, typer.Option(metavar="NAME", help="The Redrive queue they are in.")],
) -> None:
    """Say that a broker's consumer handled these letters."""
    count = session.client.confirm(queue, ids)
    session.emit({"count": count})
    session.say(f"Confirmed {counted(count, 'letter')}.")
    if rest := len(set(ids)) - count:
        session.say(f"Passed over {counted(rest, 'id')}: not in that queue, or not forwarded.")
