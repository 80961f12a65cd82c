"""Which of several bridges sends. Two that sent side by side would mix up a key's letters.

It is the one that reads partition 0 of the first source, so Kafka's own group elects it.
"""

import threading

_LONGEST_HANDOVER = 15.0


class Turn:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._ours = False
        self._in_use = False

    def begin(self) -> None:
        with self._changed:
            self._ours = True

    def end(self) -> None:
        """Waits until the sender has settled or given back what it had claimed."""
        with self._changed:
            self._ours = False
            self._changed.wait_for(lambda: not self._in_use, _LONGEST_HANDOVER)

    @property
    def is_ours(self) -> bool:
        return self._ours

    def use(self) -> bool:
        """The sender calls this with nothing in hand, and claims only if it is true."""
        with self._changed:
            self._in_use = self._ours
            self._changed.notify_all()
            return self._in_use

    def put_down(self) -> None:
        with self._changed:
            self._in_use = False
            self._changed.notify_all()
