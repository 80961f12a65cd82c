"""The steps that a plan may yield, and the patterns built from them."""

import time
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeAlias, TypeVar

from redrive.client.calls.retries import Backoff, Retry, when_to_retry
from redrive.client.errors import DeadlineExceededError, RedriveError, UnavailableError

if TYPE_CHECKING:
    from grpc import UnaryStreamMultiCallable, UnaryUnaryMultiCallable

Request = TypeVar("Request")
Response = TypeVar("Response")
Result = TypeVar("Result")
Entry = TypeVar("Entry")

# A watch is opened anew about this often, so that a silent connection cannot hold it for ever.
_WATCH_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Call:
    """Make a unary call, allowing `wait` seconds beyond the deadline. Gives the response."""

    method: Any
    request: object
    wait: float = 0.0


@dataclass(frozen=True, slots=True)
class Open:
    """Start a streaming call, in place of the plan's earlier one."""

    method: Any
    request: object
    wait: float = 0.0


@dataclass(frozen=True, slots=True)
class Receive:
    """Gives the open stream's next message, or None at its end."""


@dataclass(frozen=True, slots=True)
class Sleep:
    seconds: float


@dataclass(frozen=True, slots=True)
class Emit(Generic[Entry]):
    """Hand entries to whoever iterates over the operation."""

    entries: Iterable[Entry]


Step: TypeAlias = Call | Open | Receive | Sleep
Plan: TypeAlias = Generator[Step, Any, Result]
Listing: TypeAlias = Generator[Step | Emit[Entry], Any, None]


def call(
    method: "UnaryUnaryMultiCallable[Request, Response]", request: Request, wait: float = 0.0
) -> Plan[Response]:
    response: Response = yield Call(method, request, wait)
    return response


def first_message(
    method: "UnaryStreamMultiCallable[Request, Response]", request: Request, wait: float = 0.0
) -> Plan[Response]:
    yield Open(method, request, wait)
    response: Response | None = yield Receive()
    if response is None:
        raise UnavailableError("the server ended the stream without an answer")
    return response


def repeat(attempt: Callable[[], Plan[Result]], retry_for: float) -> Plan[Result]:
    """Tries again while the server is unavailable, for `retry_for` after the first failure."""
    give_up_at = None
    backoff = Backoff()
    while True:
        try:
            return (yield from attempt())
        except RedriveError as error:
            # Not from the start: finding out that a server is frozen may take all of `retry_for`.
            give_up_at = give_up_at or time.monotonic() + retry_for
            time_left = give_up_at - time.monotonic()
            if when_to_retry(error) is not Retry.ALWAYS or time_left <= 0:
                raise
        yield Sleep(min(backoff.next_pause(), time_left))


class ReopeningStream(Generic[Request, Response]):
    """A stream that is opened again, with the request as it then is, whenever it breaks or ends."""

    def __init__(
        self,
        method: "UnaryStreamMultiCallable[Request, Response]",
        request: Request,
        reconnect_for: float,
    ) -> None:
        self._method = method
        self._request = request
        self._reconnect_for = reconnect_for
        self._is_open = False

    def next_message(self) -> Plan[Response]:
        response: Response | None = None
        if self._is_open:
            try:
                response = yield Receive()
            except DeadlineExceededError:
                pass  # Not a failure: the stream has lasted its `_WATCH_SECONDS`.
            except RedriveError as error:
                if when_to_retry(error) is not Retry.ALWAYS:
                    raise
        if response is None:
            response = yield from repeat(self._open, self._reconnect_for)
            self._is_open = True
        return response

    def _open(self) -> Plan[Response]:
        try:
            return (yield from first_message(self._method, self._request, _WATCH_SECONDS))
        except DeadlineExceededError as error:
            raise UnavailableError("the server has stopped answering") from error


class PageRequest(Protocol):
    page_token: str


class Page(Protocol):
    next_page_token: str
