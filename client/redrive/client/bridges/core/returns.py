"""How far the dead-letter queue has been read and stored, in the server's time."""

from collections import deque
from datetime import datetime

from redrive.client.bridges.broker import BrokerRefusal, Receiver
from redrive.client.bridges.core.marks import Marks


class Returns:
    """The observer calls `ask` and reads the attributes. The inbound thread does the rest."""

    def __init__(self) -> None:
        self.reported_through: datetime | None = None
        self.problem = ""
        self._asked: deque[datetime] = deque(maxlen=1)
        self._checking: datetime | None = None
        self._marks = Marks()

    def ask(self, now: datetime) -> None:
        self._asked.append(now)

    def reconnected(self) -> None:
        """What was in hand has gone back to the queue, so earlier counts no longer hold."""
        self._marks, self.problem = Marks(), ""

    def before_take(self) -> None:
        self._checking = self._asked.pop() if self._asked else None

    def after_store(self, receiver: Receiver, count: int) -> None:
        self._marks.take(count)
        if self._checking:
            try:
                if unread := receiver.unread():
                    self._marks.add(self._checking - unread.lag, unread.messages)
                self.problem = ""
            except BrokerRefusal as refusal:
                self.problem = f"the dead-letter queue cannot be counted: {refusal}"
        if passed := self._marks.passed:
            self.reported_through = max(passed, self.reported_through or passed)
