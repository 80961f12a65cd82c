"""Handlers wrapped in a time limit. The call runs apart from its slot, which can then leave it."""

import asyncio
import sys
import threading
import traceback
from collections.abc import Callable
from contextvars import Context, copy_context
from queue import Empty, SimpleQueue
from typing import Any, TypeAlias

from redrive.client.errors import HandlerTimeout
from redrive.client.worker.endings import finish, finish_async
from redrive.client.worker.state import WorkerState

# How long a cancelled handler has for its `finally` blocks.
_CLEANUP_SECONDS = 5.0

_Call: TypeAlias = tuple[object, Context]


class TimedThread:
    """One slot's handler. Not an executor, because Python waits for those at exit."""

    def __init__(self, state: WorkerState, handler: Callable[[Any], object], limit: float) -> None:
        self._state = state
        self._handler = handler
        self._limit = limit
        self._start()

    def __call__(self, argument: object) -> None:
        self._arguments.put((argument, copy_context()))  # With the current span.
        try:
            error = self._errors.get(timeout=self._limit)
        except Empty:
            error = self._abandon(argument)
        if error is not None:
            raise error

    def close(self) -> None:
        """The thread ends once its handler has returned."""
        self._arguments.put(None)

    def _start(self) -> None:
        self._arguments: SimpleQueue[_Call | None] = SimpleQueue()
        self._errors: SimpleQueue[BaseException | None] = SimpleQueue()
        self._thread = threading.Thread(
            target=self._work,
            args=(self._arguments, self._errors),
            name="redrive-timed-handler",
            daemon=True,
        )
        self._thread.start()

    def _work(
        self, arguments: SimpleQueue[_Call | None], errors: SimpleQueue[BaseException | None]
    ) -> None:
        while (call := arguments.get()) is not None:
            argument, context = call
            try:
                finish(context.run(self._handler, argument))
            except BaseException as error:
                errors.put(error)
            else:
                errors.put(None)

    def _abandon(self, argument: object) -> HandlerTimeout:
        error = _timeout(self._limit, still_running=True)
        if frame := sys._current_frames().get(self._thread.ident or 0):
            error.add_note("It was at:\n" + "".join(traceback.format_stack(frame)))
        self.close()
        self._state.abandon(self._thread.is_alive, argument)
        try:
            self._start()
        except RuntimeError:
            self._state.give_up("no more threads can be started")
        return error


def timed_task(
    state: WorkerState, handler: Callable[[Any], object], limit: float
) -> Callable[[object], Any]:
    async def attempt(argument: object, errors: list[BaseException]) -> None:
        try:
            await finish_async(handler(argument))
        except BaseException as error:  # Left to the task, SystemExit would end the loop.
            errors.append(error)

    async def timed(argument: object) -> None:
        errors: list[BaseException] = []
        task = asyncio.create_task(attempt(argument, errors), name="redrive-timed-handler")
        try:
            await asyncio.wait([task], timeout=limit)
        finally:
            if overdue := task.cancel():
                await asyncio.wait([task], timeout=_CLEANUP_SECONDS)
        if not task.done():
            state.abandon(lambda: not task.done(), argument)
        if overdue:
            raise _timeout(limit, still_running=not task.done()) from next(iter(errors), None)
        if errors:
            raise errors[0]

    return timed


def _timeout(limit: float, *, still_running: bool) -> HandlerTimeout:
    fate = "could not be stopped" if still_running else "was cancelled"
    return HandlerTimeout(
        f"the handler ran for over {limit:g} s and {fate}", still_running=still_running
    )
