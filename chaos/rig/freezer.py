"""Freezes processes, and thaws each on time whatever the run is then busy with."""

import signal
import threading
from collections.abc import Callable

Send = Callable[[signal.Signals], None]


class Freezer:
    def __init__(self) -> None:
        self._timers: dict[threading.Timer, Send] = {}

    def freeze(self, send: Send, seconds: float) -> threading.Timer:
        """Returns the timer that will thaw it."""
        timer = threading.Timer(seconds, send, [signal.SIGCONT])
        self._timers = {t: s for t, s in self._timers.items() if t.is_alive()} | {timer: send}
        send(signal.SIGSTOP)
        timer.start()
        return timer

    def thaw_all(self) -> None:
        for timer, send in self._timers.items():
            if not timer.finished.is_set():
                timer.cancel()
                send(signal.SIGCONT)
