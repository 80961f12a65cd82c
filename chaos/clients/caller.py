"""What producers and operators share: a client, a journal, and numbered calls."""

import itertools
import os
import threading
import time
import traceback
from collections.abc import Callable
from typing import TypeVar

from chaos.journal import Journal
from chaos.plan import Plan
from chaos.records import Failed
from redrive.client import Client, RedriveError

T = TypeVar("T")

_PAUSE_AFTER_FAILURE = 0.05
# Short, so that callers give up on a frozen server, which then makes their changes late.
_CALL_SECONDS = 5.0


def in_thread(work: Callable[..., None], *arguments: object) -> threading.Thread:
    def run_or_end_the_process() -> None:
        try:
            work(*arguments)
        except BaseException:
            traceback.print_exc()
            os._exit(1)

    thread = threading.Thread(target=run_or_end_the_process)
    thread.start()
    return thread


class Caller:
    def __init__(
        self,
        name: str,
        plan: Plan,
        journal: Journal,
        addresses: list[str] | None = None,
        timeout: float = _CALL_SECONDS,
    ) -> None:
        self.name = name
        self.plan = plan
        self.journal = journal
        self.chance = plan.random_for(name)
        addresses = addresses or os.environ["REDRIVE_ADDRESS"].split(",")
        self.chance.shuffle(addresses)
        # No hidden repeats: every ambiguous outcome must reach the journal.
        self.client = Client(addresses, timeout=timeout, retry_for=0)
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
