"""The options that several commands share, and how they become `Settings`."""

import functools
import inspect
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from redrive.server.access import role_policy
from redrive.server.settings import DEFAULT_LISTEN, Settings, default_home
from redrive.server.tls import Tls
from redrive.spans import microseconds_in
from redrive.store.errors import InvalidArgument, quoted
from redrive.store.redrives.pace import DEFAULT_PACE, Pace
from redrive.store.retention import Retention
from redrive.store.values import Micros


def option(name: str, help: str, metavar: str | None = None) -> Any:
    variable = f"REDRIVE_{name.upper().replace('-', '_')}"
    return typer.Option(f"--{name}", envvar=variable, help=help, metavar=metavar)


Home = Annotated[
    Path | None,
    option("home", "Holds admin.token and the SQLite file. Default: your user data folder."),
]
DatabaseUrl = Annotated[
    str | None,
    option("database", "postgresql://... or sqlite:///PATH. Default: SQLite in the home.", "URL"),
]


def storage_settings(home: Home = None, database: DatabaseUrl = None) -> Settings:
    return Settings(home=_home(home), database_url=database)


def server_settings(
    listen: Annotated[str, option("listen", "Where to serve.", "HOST:PORT")] = DEFAULT_LISTEN,
    home: Home = None,
    database: DatabaseUrl = None,
    tls_cert: Annotated[Path | None, option("tls-cert", "The server's PEM certificate.")] = None,
    tls_key: Annotated[Path | None, option("tls-key", "Its key. Default: in --tls-cert.")] = None,
    tls_client_ca: Annotated[
        Path | None, option("tls-client-ca", "Require client certificates that this CA signed.")
    ] = None,
    behind_tls_proxy: Annotated[
        bool, option("behind-tls-proxy", "Allow plain text beyond loopback: a proxy adds TLS.")
    ] = False,
    keep_finished: Annotated[
        str, option("keep-finished", "How long done and forwarded items are kept.", "SPAN")
    ] = "7d",
    keep_discarded: Annotated[
        str, option("keep-discarded", "How long discarded letters are kept.", "SPAN")
    ] = "30d",
    keep_outcomes: Annotated[
        str, option("keep-outcomes", "How long an ended redrive's outcomes are kept.", "SPAN")
    ] = "30d",
    keep_old_outcomes: Annotated[
        str | None,
        option("keep-old-outcomes", "The same for redrives of 0.1.0. Default: for good.", "SPAN"),
    ] = None,
    keep_notices: Annotated[
        str, option("keep-notices", "How long notices are kept.", "SPAN")
    ] = "30d",
    metrics_listen: Annotated[
        str | None, option("metrics-listen", "Serve Prometheus metrics here.", "HOST:PORT")
    ] = None,
    http_listen: Annotated[
        str | None, option("http-listen", "Serve the console and the HTTP API here.", "HOST:PORT")
    ] = None,
    console_url: Annotated[
        str | None, option("console-url", "Where browsers reach the console, for links.", "URL")
    ] = None,
    batch_size: Annotated[
        int | None, option("batch-size", "Letters that a redrive moves at once, by default.")
    ] = DEFAULT_PACE.batch_size,
    batch_pause: Annotated[
        str, option("batch-pause", "The rest between batches, by default.", "SPAN")
    ] = "50ms",
    policy: Annotated[
        str | None, option("policy", "Your own access policy.", "MODULE:FUNCTION")
    ] = None,
    identity: Annotated[
        str | None, option("identity", "Your own way to name callers.", "MODULE:FUNCTION")
    ] = None,
) -> Settings:
    if tls_cert is None and (tls_key or tls_client_ca):
        raise InvalidArgument("tls-cert", "is missing; the other TLS options need it")
    return Settings(
        home=_home(home),
        tls=Tls(tls_cert, tls_key or tls_cert, tls_client_ca) if tls_cert else None,
        behind_tls_proxy=behind_tls_proxy,
        retention=Retention(
            parse_span("keep-finished", keep_finished),
            parse_span("keep-discarded", keep_discarded),
            parse_span("keep-outcomes", keep_outcomes),
            parse_span("keep-old-outcomes", keep_old_outcomes) if keep_old_outcomes else None,
            parse_span("keep-notices", keep_notices),
        ),
        listen=listen,
        database_url=database,
        metrics_listen=metrics_listen,
        http_listen=http_listen,
        console_url=console_url,
        pace=Pace(batch_size, parse_span("batch-pause", batch_pause)),
        policy=_load("policy", policy) if policy else role_policy,
        identify=_load("identity", identity) if identity else None,
    )


def with_settings(
    build: Callable[..., Settings],
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command the options of `build`, and passes it the result as its first argument."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        shared = inspect.signature(build).parameters
        own = list(inspect.signature(command).parameters.values())[1:]

        @functools.wraps(command)
        def run(**values: Any) -> None:
            command(build(**{name: values.pop(name) for name in shared}), **values)

        run.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in (*own, *shared.values())}
        return run

    return decorate


def parse_span(setting: str, text: str) -> Micros:
    span = microseconds_in(text)
    if span is None:
        raise InvalidArgument(setting, f"is {quoted(text)}; give a span such as 50ms, 30s or 7d")
    return span


def _home(given: Path | None) -> Path:
    return (given or default_home()).expanduser().absolute()


def _load(setting: str, name: str) -> Any:
    try:
        function = pkgutil.resolve_name(name)
    except Exception as error:
        raise InvalidArgument(setting, f"cannot load {quoted(name)}: {error}") from None
    if not callable(function) or inspect.iscoroutinefunction(function):
        raise InvalidArgument(setting, f"{quoted(name)} must be a plain function")
    return function
