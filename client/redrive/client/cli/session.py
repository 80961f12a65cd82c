"""One run of a command: its client, and its ways of talking to a person or a program."""

import json
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from rich.console import Console, RenderableType
from rich.text import Text

from redrive.client.cli.exits import Declined, UsageError
from redrive.client.cli.flags.connection import Connection
from redrive.text import shell_word
from redrive.text.hidden import HOW_TO_SEE, holds_hidden

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from redrive.client import Client
    from redrive.client.calls.settings import Settings
    from redrive.v1.queues_pb2 import Queue


class PlainConsole(Console):
    """Reads no markup or emoji codes in strings. Control characters are left to `text.safe`."""

    def __init__(self, *, stderr: bool = False, quiet: bool = False) -> None:
        super().__init__(stderr=stderr, quiet=quiet, markup=False, emoji=False, highlight=False)

    def on_broken_pipe(self) -> None:
        # rich would exit with 1, which here means that the command failed.
        raise BrokenPipeError


class Session:
    """A command both `say`s and `emit`s its results, and `--json` decides which is printed."""

    def __init__(self, connection: Connection, json: bool, cleanup: ExitStack) -> None:
        self.connection = connection
        self.json = json
        self.stdout = PlainConsole(quiet=json)
        self.stderr = PlainConsole(stderr=True)
        self._cleanup = cleanup
        self._explained = False

    @cached_property
    def client(self) -> "Client":
        return self._cleanup.enter_context(self.connection.open())

    @cached_property
    def queues(self) -> list["Queue"]:
        """Every queue that the token may see, as they were when first asked for."""
        return list(self.client.queues.list())

    @property
    def settings(self) -> "Settings | None":
        """None until the client has been made."""
        return self.client.settings if "client" in vars(self) else None

    def emit(self, record: Mapping[str, object]) -> None:
        if self.json:
            print(json.dumps(record), flush=True)

    def say(self, *lines: RenderableType, style: str | None = None) -> None:
        """Stored text must have been through `text.safe`."""
        for line in lines:
            self.stdout.print(line, style=style)

    def suggest(self, purpose: str, *words: str, console: Console | None = None) -> None:
        """Prints a command to paste. It is broken only between words, as a shell allows."""
        console = console or self.stdout
        # Flags must come before the "--" that protects a name which starts with a dash.
        split = words.index("--") if "--" in words else len(words)
        lines = ["  redrive"]
        for word in map(shell_word, [*words[:split], *self.connection.words(), *words[split:]]):
            if len(lines[-1]) + len(word) + 3 > console.width:
                lines[-1] += " \\"
                lines.append("   ")
            lines[-1] += f" {word}"
        console.print(f"{purpose}:", style="dim")
        console.print(Text("\n".join(lines), "bold cyan"), soft_wrap=True)

    def confirm(self, question: str, *preview: RenderableType, yes: bool) -> None:
        """Shows the preview, and returns only if the operator agrees or already has."""
        if yes:
            self.say(*preview)
            return
        # Beside the question, where it is seen even if standard output goes to a program.
        for part in preview:
            self.stderr.print(part)
        self.require_terminal()
        self.stderr.print(f"{question} [y/N] ", style="bold", end="")
        answer = ""
        try:
            answer = sys.stdin.readline()
        finally:
            if not answer:  # Ctrl-C and Ctrl-D leave the cursor on the question's line.
                self.stderr.print()
        if answer.strip().lower() not in ("y", "yes"):
            raise Declined("nothing was changed")

    def require_terminal(self) -> None:
        if not (sys.stdin and sys.stdin.isatty()):
            raise UsageError("there is no terminal to ask on; add --yes to go ahead")

    def explain_hidden(self, *shown: "Message") -> None:
        """If the server left error text out of these, says how to get it: once, at the end."""
        if not (self.json or self._explained) and any(map(holds_hidden, shown)):
            self._explained = True
            self._cleanup.callback(self.stderr.print, HOW_TO_SEE, style="dim")

    def require_queue(self, name: str | None) -> None:
        """A mistyped queue matches nothing, and must not be mistaken for a healthy one."""
        if name is not None:
            self.client.queues.get(name)
