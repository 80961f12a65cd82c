"""`whoami` and `console`."""

from typing import Annotated

import typer

from redrive.client.cli.command import command
from redrive.client.cli.session import Session
from redrive.client.cli.views.layout import facts
from redrive.text import safe, span_text
from redrive.text.records import record


@command
def whoami(
    session: Session,
    queue: Annotated[str | None, typer.Option(metavar="NAME", help="Ask about this queue.")] = None,
) -> None:
    """Show who the server takes you for, and what you may call."""
    caller = record(session.client.caller.get(queue=queue))
    session.emit(caller)
    lists = [(name, ", ".join(caller[name])) for name in ("queues", "sources", "kinds")]
    may_call = ", ".join(caller["allowed_methods"]) or "nothing here; try --queue"
    session.say(
        facts([("name", caller["name"]), ("role", caller["role"]), *lists, ("may call", may_call)])
    )


@command
def console(session: Session) -> None:
    """Print a link that signs your browser in to the web console."""
    link = session.client.caller.create_sign_in_link()
    session.emit(record(link))
    session.stdout.print(safe(link.url), soft_wrap=True)
    if link.HasField("valid_for") and not session.json:
        span = span_text(link.valid_for.ToTimedelta())
        session.stderr.print(f"It works once, within {span}, for whoever opens it.", style="dim")
