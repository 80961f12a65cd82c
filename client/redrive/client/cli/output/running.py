"""The log and the signals of a bridge or a relay, which runs until it is told to stop."""

import json
import logging
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = self.formatTime(record, "%Y-%m-%dT%H:%M:%S%z")
        return json.dumps(
            {"time": time, "level": record.levelname.lower(), "event": record.getMessage()}
        )


@contextmanager
def logging_to_stderr(*, as_json: bool) -> Iterator[None]:
    """Our own log alone: a broker's or a database's library may log payloads."""
    log = logging.getLogger("redrive.bridge")
    handler = logging.StreamHandler()
    plain = logging.Formatter("%(asctime)s %(levelname)s %(message)s")
    handler.setFormatter(_JsonLines() if as_json else plain)
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


@contextmanager
def stopping_on_signal(stop: Callable[[], None]) -> Iterator[None]:
    def handle(*_: object) -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)  # A second signal ends the process.
        # This may have interrupted a holder of the lock that stopping takes.
        threading.Thread(target=stop).start()

    before = {number: signal.signal(number, handle) for number in _STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
