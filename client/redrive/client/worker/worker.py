"""`Worker`: its settings, and how it starts and stops."""

import asyncio
import inspect
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, overload

from redrive.client import tracing
from redrive.client.api.client import AsyncClient, Client
from redrive.client.calls.batches import MAX_ENTRIES
from redrive.client.calls.settings import SILENCE_SECONDS
from redrive.client.calls.transports import SyncTransport
from redrive.client.errors import InvalidArgumentError
from redrive.client.values.delivery import Delivery
from redrive.client.values.fields import Span, positive_seconds
from redrive.client.worker.coordinator import Coordinator
from redrive.client.worker.runners import TaskRunner, ThreadRunner
from redrive.client.worker.state import WorkerState

# With less, a busy machine would pass for a frozen one.
_LEAST_SILENCE_SECONDS = 0.5


class Worker:
    """Runs a handler on a queue's items and stream events.

    Returning means done. Raising means retry. Raising NonRetryableError means dead, or for a
    stream blocked, at once. A stream's events run one after another; all else runs side by side.

    Args:
        client: Gives the address, token and timeout. The worker opens its own connection.
        handler: A function or an `async def`, taking a Delivery or, with `batch_size`, a list.
        concurrency: How many calls of the handler may run at once.
        batch_size: The most deliveries in one call. A batch holds items or one stream's events.
        lease: How long work stays held after the worker dies. It is renewed while work runs.
        timeout: The longest that one call of the handler may run. An async handler is then
            cancelled and retried. A thread cannot be stopped, so its work dies or blocks.
        is_permanent: Says which other exceptions count as non-retryable.
    """

    @overload
    def __init__(
        self,
        client: Client | AsyncClient,
        queue: str,
        handler: Callable[[Delivery], object],
        *,
        concurrency: int = ...,
        batch_size: None = None,
        lease: Span = ...,
        timeout: Span | None = None,
        is_permanent: Callable[[BaseException], bool] | None = None,
    ) -> None: ...
    @overload
    def __init__(
        self,
        client: Client | AsyncClient,
        queue: str,
        handler: Callable[[list[Delivery]], object],
        *,
        concurrency: int = ...,
        batch_size: int,
        lease: Span = ...,
        timeout: Span | None = None,
        is_permanent: Callable[[BaseException], bool] | None = None,
    ) -> None: ...
    def __init__(
        self,
        client: Client | AsyncClient,
        queue: str,
        handler: Callable[[Any], object],
        *,
        concurrency: int = 8,
        batch_size: int | None = None,
        lease: Span = 30,
        timeout: Span | None = None,
        is_permanent: Callable[[BaseException], bool] | None = None,
    ) -> None:
        if not callable(handler):
            raise TypeError(f"handler must be callable, not {type(handler).__name__}")
        if _handler_is(inspect.isgeneratorfunction, handler) or _handler_is(
            inspect.isasyncgenfunction, handler
        ):
            raise TypeError("handler is a generator, so calling it would do none of its work")
        if is_permanent is not None and (
            inspect.isclass(is_permanent)
            or not callable(is_permanent)
            or _handler_is(inspect.iscoroutinefunction, is_permanent)
        ):
            # An exception or a coroutine is always truthy: every error would be permanent.
            raise TypeError("is_permanent must be a plain function from an exception to a bool")
        if concurrency < 1:
            raise InvalidArgumentError("concurrency must be at least 1", field="concurrency")
        if batch_size is not None and not 1 <= batch_size <= MAX_ENTRIES:
            raise InvalidArgumentError("batch_size must be from 1 to 1,000", field="batch_size")
        self._queue = queue
        self._handler = handler
        self._is_async = _handler_is(inspect.iscoroutinefunction, handler)
        self._concurrency = concurrency
        self._batch_size = batch_size
        self._lease = positive_seconds(lease, "lease")
        # Noticing a frozen server takes three of these, and half a lease is left after a renewal.
        silence = min(max(self._lease / 10, _LEAST_SILENCE_SECONDS), SILENCE_SECONDS)
        self._settings = replace(client.settings, silence=silence)
        self._timeout = None if timeout is None else positive_seconds(timeout, "timeout")
        self._is_permanent = is_permanent
        self._states: list[WorkerState] = []
        self._stopped = False

    def run(self, *, until_idle: bool = False) -> None:
        """Works until stopped or, with `until_idle`, until nothing is due.

        On the main thread, SIGTERM and SIGINT call `stop`, and a second signal has its usual
        effect. Outages are waited out. A refusal, such as a bad token, is raised.
        """
        with _stop_on_signals(self.stop):
            if self._is_async:
                asyncio.run(self.run_async(until_idle=until_idle))
                return
            with self._new_state() as state:
                self._run_on_threads(state, until_idle)

    async def run_async(self, *, until_idle: bool = False) -> None:
        """`run` for a program with its own event loop, on which an async handler then runs.

        Cancelling it stops the worker gracefully; cancelling it again cancels the handlers.
        """
        with self._new_state() as state:
            if not self._is_async:
                await _run_in_thread(state, lambda: self._run_on_threads(state, until_idle))
                return
            runner = TaskRunner(state, self._handler, self._concurrency, self._timeout)
            try:
                await _run_in_thread(
                    state, lambda: self._coordinate(state, runner.wake, until_idle)
                )
            finally:
                await runner.close()

    def stop(self) -> None:
        """Ends `run` for good, once running handlers finish. Work not yet started is released.

        It returns at once, and is safe from any thread, a handler or a signal handler.
        """
        self._stopped = True
        for state in tuple(self._states):
            state.stop()

    @contextmanager
    def _new_state(self) -> Iterator[WorkerState]:
        span_for = partial(tracing.processing, self._queue, self._settings.address)
        state = WorkerState(
            self._batch_size, self._is_permanent, span_for if tracing.is_on() else None
        )
        self._states.append(state)
        if self._stopped:
            state.stop()
        try:
            yield state
        finally:
            state.stop()
            self._states.remove(state)

    def _run_on_threads(self, state: WorkerState, until_idle: bool) -> None:
        with closing(
            ThreadRunner(state, self._handler, self._concurrency, self._timeout)
        ) as runner:
            self._coordinate(state, runner.wake, until_idle)
        runner.join()

    def _coordinate(
        self, state: WorkerState, wake_slots: Callable[[int], None], until_idle: bool
    ) -> None:
        with closing(SyncTransport(self._settings)) as transport:
            Coordinator(
                transport,
                state,
                wake_slots,
                queue=self._queue,
                slots=self._concurrency,
                lease=self._lease,
                until_idle=until_idle,
            ).run()


def _handler_is(check: Callable[[object], bool], handler: object) -> bool:
    """Checks a function, or a callable object's `__call__`."""
    return check(handler) or check(type(handler).__call__)


async def _run_in_thread(state: WorkerState, coordinate: Callable[[], None]) -> None:
    # Its own thread: the loop's default executor may be full of the handler's work.
    executor = ThreadPoolExecutor(1, thread_name_prefix="redrive-coordinator")
    running = asyncio.wrap_future(executor.submit(coordinate))
    executor.shutdown(wait=False)
    try:
        await asyncio.shield(running)
    except asyncio.CancelledError:
        state.stop()
        await running
        raise


@contextmanager
def _stop_on_signals(stop: Callable[[], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    process = os.getpid()
    previous = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGINT)}

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def on_signal(number: int, _frame: object) -> None:
        restore()
        if os.getpid() == process:
            stop()
        else:  # A forked child inherits this handler, but has no worker to stop.
            signal.raise_signal(number)

    for number in previous:
        signal.signal(number, on_signal)
    try:
        yield
    finally:
        restore()
