"""What producers and operators share: a client, a journal, and numbered calls."""

import itertools
import os
import time
from collections.abc import Callable
from typing import TypeVar

from chaos.journal import Journal
from chaos.plan import Plan
from chaos.records import Failed
from redrive.client import Client, RedriveError

T = TypeVar("T")

_PAUSE_AFTER_FAILURE = 0.05


class Caller:
    def __init__(self, name: str, plan: Plan, journal: Journal) -> None:
        self.name = name
        self.plan = plan
        self.journal = journal
        self.chance = plan.random_for(name)
        addresses = os.environ["REDRIVE_ADDRESS"].split(",")
        self.chance.shuffle(addresses)
        # No hidden repeats: every ambiguous outcome must reach the journal.
        self.client = Client(addresses, retry_for=0)
        self._numbers = itertools.count(1)

    def new_call(self) -> str:
        return f"{self.name}/{next(self._numbers)}"

    def attempt(self, call: str, send: Callable[[], T]) -> T | Failed:
        try:
            return send()
        except RedriveError as error:
            failure = Failed(call, error.code, error.reason, str(error))
            self.journal.write(failure)
            time.sleep(_PAUSE_AFTER_FAILURE)
            return failure

    def repeat(self, call: str, send: Callable[[], T]) -> T | Failed:
        """Repeats the call until it is answered or refused."""
        while isinstance(answer := self.attempt(call, send), Failed) and answer.ambiguous:
            pass
        return answer

    def read(self, fetch: Callable[[], T]) -> T:
        if isinstance(answer := self.repeat(f"{self.name}/read", fetch), Failed):
            raise RuntimeError(f"a read was refused: {answer.message}")
        return answer
