"""Runs the handler slots: on threads, or as tasks on an event loop."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from time import monotonic
from typing import Any

from redrive.client.worker.endings import finish, finish_async
from redrive.client.worker.slot import HandlerSlot
from redrive.client.worker.state import WorkerState
from redrive.client.worker.time_limits import TimedThread, timed_task

# A handler that never suspends would otherwise keep the event loop to itself.
_LOOP_TURN_SECONDS = 0.005


class ThreadRunner:
    def __init__(
        self,
        state: WorkerState,
        handler: Callable[[Any], object],
        count: int,
        timeout: float | None,
    ) -> None:
        self._state = state
        timed = [TimedThread(state, handler, timeout) for _ in range(count)] if timeout else []
        self._wakeups: SimpleQueue[bool] = SimpleQueue()
        # Daemons, so that a second Ctrl-C ends the process even if a handler hangs.
        self._threads = [
            threading.Thread(
                target=self._work, args=(each,), name=f"redrive-handler-{number}", daemon=True
            )
            for number, each in enumerate(timed or [handler] * count)
        ]
        for thread in self._threads:
            thread.start()

    def wake(self, jobs: int) -> None:
        for _ in range(min(jobs, len(self._threads) - self._wakeups.qsize())):
            self._wakeups.put(True)

    def close(self) -> None:
        """Each thread ends once its handler has returned."""
        for _ in self._threads:
            self._wakeups.put(False)

    def join(self) -> None:
        for thread in self._threads:
            thread.join()

    def _work(self, handler: Callable[[Any], object]) -> None:
        slot = HandlerSlot(self._state)
        while self._wakeups.get():
            for argument in slot:
                try:
                    if (returned := handler(argument)) is not None:
                        finish(returned)
                except BaseException as error:  # Even sys.exit() only fails the delivery.
                    slot.raised = error
        if isinstance(handler, TimedThread):
            handler.close()


class TaskRunner:
    def __init__(
        self, state: WorkerState, handler: Callable[[Any], Any], count: int, timeout: float | None
    ) -> None:
        self._state = state
        self._handler = timed_task(state, handler, timeout) if timeout else handler
        self._loop = asyncio.get_running_loop()
        self._wakeups: asyncio.Queue[bool] = asyncio.Queue()
        # A handler may cancel its own task. Only `close`, or a loop that is shutting down and
        # cancels every task, reaches this one.
        self._open = asyncio.create_task(asyncio.Event().wait(), name="redrive-worker")
        self._tasks = [
            asyncio.create_task(self._work(), name=f"redrive-handler-{number}")
            for number in range(count)
        ]
        for task in self._tasks:
            # A loop that is shutting down cancels them all, and no job may wait for them then.
            task.add_done_callback(lambda _: state.stop())

    def wake(self, jobs: int) -> None:
        """Called from the coordinator's thread."""
        self._loop.call_soon_threadsafe(self._wake_tasks, jobs)

    async def close(self) -> None:
        for task in (self._open, *self._tasks):
            task.cancel()
        await asyncio.wait([self._open, *self._tasks])

    def _wake_tasks(self, jobs: int) -> None:
        for _ in range(min(jobs, len(self._tasks) - self._wakeups.qsize())):
            self._wakeups.put_nowait(True)

    async def _work(self) -> None:
        slot, handler = HandlerSlot(self._state), self._handler
        task = asyncio.current_task()
        assert task is not None
        while not self._open.cancelling():
            try:
                await self._wakeups.get()
            except asyncio.CancelledError:
                task.uncancel()
                continue
            turn_ends_at = monotonic() + _LOOP_TURN_SECONDS
            for argument in slot:
                try:
                    if monotonic() > turn_ends_at:
                        await asyncio.sleep(0)
                        turn_ends_at = monotonic() + _LOOP_TURN_SECONDS
                    if (returned := await handler(argument)) is not None:
                        await finish_async(returned)
                except BaseException as error:
                    slot.raised = error
                if task.cancelling():
                    await _forget_cancellations(task)
                    if self._open.cancelling():
                        slot.interrupt()


async def _forget_cancellations(task: asyncio.Task[None]) -> None:
    """Keeps what one handler left behind, as a failed TaskGroup does, from reaching the next."""
    with suppress(asyncio.CancelledError):
        await asyncio.sleep(0)
    while task.uncancel():
        pass
