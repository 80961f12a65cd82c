"""Where handlers run: on threads, or as tasks on an event loop."""

import asyncio
import threading
from collections.abc import Callable
from queue import SimpleQueue
from time import monotonic
from typing import Any

from redrive.client.worker.board import Board, Lane

# A handler that never suspends would otherwise keep the event loop to itself.
_LOOP_TURN_SECONDS = 0.005


class ThreadLanes:
    def __init__(self, board: Board, handler: Callable[[Any], object], count: int) -> None:
        self._board = board
        self._handler = handler
        self._bell: SimpleQueue[bool] = SimpleQueue()
        # Daemons, so that a second Ctrl-C ends the process even if a handler hangs.
        self._threads = [
            threading.Thread(target=self._work, name=f"redrive-lane-{number}", daemon=True)
            for number in range(count)
        ]
        for thread in self._threads:
            thread.start()

    def wake(self, jobs: int) -> None:
        for _ in range(min(jobs, len(self._threads) - self._bell.qsize())):
            self._bell.put(True)

    def close(self) -> None:
        """Each thread ends once its handler has returned."""
        for _ in self._threads:
            self._bell.put(False)

    def join(self) -> None:
        for thread in self._threads:
            thread.join()

    def _work(self) -> None:
        lane, handler = Lane(self._board), self._handler
        while self._bell.get():
            for argument in lane:
                try:
                    lane.returned = handler(argument)
                except BaseException as error:  # Even sys.exit() only fails the delivery.
                    lane.raised = error


class TaskLanes:
    def __init__(self, board: Board, handler: Callable[[Any], Any], count: int) -> None:
        self._board = board
        self._handler = handler
        self._loop = asyncio.get_running_loop()
        self._bell: asyncio.Queue[bool] = asyncio.Queue()
        self._closing = False
        self._tasks = [
            asyncio.create_task(self._work(), name=f"redrive-lane-{number}")
            for number in range(count)
        ]
        for task in self._tasks:
            # A loop that is shutting down cancels them all, and no job may wait for them then.
            task.add_done_callback(lambda _: board.stop())

    def wake(self, jobs: int) -> None:
        """Called from the pump's thread."""
        self._loop.call_soon_threadsafe(self._ring, jobs)

    async def close(self) -> None:
        self._closing = True
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)

    def _ring(self, jobs: int) -> None:
        for _ in range(min(jobs, len(self._tasks) - self._bell.qsize())):
            self._bell.put_nowait(True)

    async def _work(self) -> None:
        lane, handler = Lane(self._board), self._handler
        task = asyncio.current_task()
        assert task is not None
        while not task.cancelling() and await self._bell.get():
            turn_ends_at = monotonic() + _LOOP_TURN_SECONDS
            for argument in lane:
                try:
                    if monotonic() > turn_ends_at:
                        await asyncio.sleep(0)
                        turn_ends_at = monotonic() + _LOOP_TURN_SECONDS
                    lane.returned = await handler(argument)
                except BaseException as error:
                    lane.raised = error
                if task.cancelling():
                    if self._closing or isinstance(lane.raised, asyncio.CancelledError):
                        lane.interrupt()
                    else:
                        # Before Python 3.13, a handler's failed TaskGroup leaves this mark behind.
                        task.uncancel()
