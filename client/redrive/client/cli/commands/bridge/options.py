"""The flags that every bridge takes."""

from dataclasses import dataclass
from typing import Annotated, Literal

import typer


@dataclass(frozen=True, kw_only=True)
class BridgeOptions:
    queue: Annotated[
        str, typer.Option(metavar="NAME", help="The Redrive queue that keeps the letters.")
    ]
    kind: Annotated[
        Literal["message", "effect", "broadcast"] | None,
        typer.Option("--kind", metavar="KIND", help="message (the default), effect or broadcast."),
    ] = None
    watch_for: Annotated[
        str | None,
        typer.Option(
            metavar="SPAN",
            help="How long a message's return counts against its redrive."
            " Default: 60s, plus the retries that the broker tells of.",
        ),
    ] = None
    trust_watch: Annotated[
        bool,
        typer.Option(
            "--trust-watch",
            help="Start each watch at the send, with no evidence that anyone is consuming.",
        ),
    ] = False
    metrics_listen: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Serve /health and Prometheus's /metrics here."),
    ] = None
