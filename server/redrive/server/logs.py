"""Structured logs, on standard error."""

import logging
import queue
import sys
import threading
import traceback
from contextlib import suppress
from enum import StrEnum

import structlog


class LogFormat(StrEnum):
    AUTO = "auto"
    JSON = "json"
    TEXT = "text"


class _Writer(logging.Handler):
    """Writes on its own thread and drops what does not fit, so a stuck reader stops nothing."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: queue.Queue[str | None] = queue.Queue(10_000)
        self._thread = threading.Thread(target=self._write, name="redrive-log", daemon=True)
        self._thread.start()

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(self.format(record))

    def close(self) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(None)
        self._thread.join(1)

    def _write(self) -> None:
        # Not sys.stderr, whose lock Python needs at exit.
        with open(sys.stderr.fileno(), "w", 1, "utf-8", "backslashreplace", closefd=False) as out:
            for line in iter(self._lines.get, None):
                with suppress(OSError):
                    out.write(f"{line}\n")


def configure(format: LogFormat) -> None:
    as_text = format is LogFormat.TEXT or (format is LogFormat.AUTO and sys.stderr.isatty())
    # Both renderers escape values, so a caller's text cannot forge a line or drive a terminal.
    text = structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty(), repr_native_str=True)
    handler = _Writer()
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
