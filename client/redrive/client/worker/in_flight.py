"""Calls one RPC without blocking, one call at a time, and backs off after a failure."""

from collections.abc import Callable
from typing import Any, Generic

import grpc

from redrive.client.calls.plans import Call, Response
from redrive.client.calls.retries import Backoff, Retry, when_to_retry
from redrive.client.calls.status import typed_error
from redrive.client.calls.transports import SyncTransport
from redrive.client.worker.state import log


class InFlightCall(Generic[Response]):
    def __init__(
        self,
        name: str,
        transport: SyncTransport,
        method: "grpc.UnaryUnaryMultiCallable[Any, Response]",
        on_answer: Callable[[object], None],
    ) -> None:
        self._name = name
        self._transport = transport
        self._method = method
        self._on_answer = on_answer
        self._future: Any = None
        self._backoff = Backoff()
        self._resume_at = 0.0
        self.sent_at = 0.0
        self.failing_since: float | None = None

    @property
    def busy(self) -> bool:
        return self._future is not None

    def is_free(self, now: float) -> bool:
        return self._future is None and now >= self._resume_at

    def send(self, request: object, now: float, wait: float = 0.0) -> None:
        self.sent_at = now
        self._future = self._transport.start(Call(self._method.future, request, wait))
        self._future.add_done_callback(self._on_answer)

    def cancel(self) -> None:
        """Does nothing to a call that has been answered: that still has to be collected."""
        if self._future is not None and self._future.cancel():
            self._future = None

    def collect(self, now: float) -> Response | None:
        """The answer, if one has come. A refusal is raised; other failures start a backoff."""
        if self._future is None or not self._future.done():
            return None
        call, self._future = self._future, None
        if call.code() is grpc.StatusCode.OK:
            if self.failing_since is not None:
                log.info("%s works again", self._name)
                self.failing_since = None
                self._backoff.reset()
            response: Response = call.result()
            return response
        self._transport.servers.recheck_next_call()
        error = typed_error(call)
        refused = when_to_retry(error) is Retry.NEVER
        if self.failing_since is None:
            self.failing_since = now
            if not refused:
                log.warning("%s failed with %s; will keep trying", self._name, error.code)
        self._resume_at = now + self._backoff.next_pause()
        if refused:
            raise error
        return None
