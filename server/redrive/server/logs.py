"""Structured logs, on standard error."""

import logging
import sys
import traceback
from enum import StrEnum

import structlog


class LogFormat(StrEnum):
    AUTO = "auto"
    JSON = "json"
    TEXT = "text"


def configure(format: LogFormat) -> None:
    as_text = format is LogFormat.TEXT or (format is LogFormat.AUTO and sys.stderr.isatty())
    # Both renderers escape values, so a caller's text cannot forge a line or drive a terminal.
    text = structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty(), repr_native_str=True)
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processor=text if as_text else structlog.processors.JSONRenderer(),
            foreign_pre_chain=[
                structlog.stdlib.add_log_level,
                structlog.stdlib.ExtraAdder(),
                structlog.processors.TimeStamper(fmt="iso"),
            ],
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("redrive").setLevel(logging.INFO)


def where_it_failed(error: BaseException) -> dict[str, object]:
    """An unexpected error's type and frames. Its message is left out: it may quote a payload."""
    frames = traceback.extract_tb(error.__traceback__)
    return {
        "error": type(error).__name__,
        "frames": [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames],
    }
