"""Descriptors that make one plan a blocking method on Client and an awaitable on AsyncClient."""

from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Iterable
from functools import update_wrapper, wraps
from types import MethodType
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, overload

from redrive.client.calls.plans import (
    Emit,
    Entry,
    Listing,
    Page,
    PageRequest,
    Plan,
    Request,
    Response,
    Result,
    call,
    repeat,
)
from redrive.client.calls.transports import AsyncTransport, SyncTransport, Transport

if TYPE_CHECKING:
    from grpc import UnaryUnaryMultiCallable

Arguments = ParamSpec("Arguments")
Mode = TypeVar("Mode", bound=Transport)
Mode_co = TypeVar("Mode_co", bound=Transport, covariant=True)
PageRequestT = TypeVar("PageRequestT", bound=PageRequest)
PageT = TypeVar("PageT", bound=Page)


class Connected(Protocol[Mode_co]):
    @property
    def _transport(self) -> Mode_co: ...


class Resource(Generic[Mode]):
    """A group of operations. `Mode` is the transport, which decides if they block."""

    def __init__(self, transport: Mode) -> None:
        self._transport = transport


def unary(
    transport: Transport,
    method: "UnaryUnaryMultiCallable[Request, Response]",
    request: Request,
    *,
    repeatable: bool,
) -> Plan[Response]:
    """UNAVAILABLE does not say whether a call landed, so only some may be repeated."""
    return repeat(lambda: call(method, request), transport.settings.retry_for if repeatable else 0)


def pages(
    transport: Transport,
    method: "UnaryUnaryMultiCallable[PageRequestT, PageT]",
    request: PageRequestT,
    entries: Callable[[PageT], Iterable[Entry]],
) -> Listing[Entry]:
    while True:
        page = yield from unary(transport, method, request, repeatable=True)
        yield Emit(entries(page))
        if not page.next_page_token:  # An empty page is not the end; an empty token is.
            return
        request.page_token = page.next_page_token


class _Method:
    def __init__(self, plan: Callable[..., Any], driver: str) -> None:
        @wraps(plan)
        def method(owner: Connected[Transport], /, *args: Any, **kwargs: Any) -> Any:
            return getattr(owner._transport, driver)(plan(owner, *args, **kwargs))

        self._method = method
        update_wrapper(self, plan)  # type: ignore[arg-type]

    def _bind(self, owner: object) -> Any:
        return self._method if owner is None else MethodType(self._method, owner)


class operation(_Method, Generic[Arguments, Result]):
    """Marks a method whose plan returns one result."""

    def __init__(self, plan: Callable[Concatenate[Any, Arguments], Plan[Result]]) -> None:
        super().__init__(plan, "run")

    @overload
    def __get__(self, owner: Connected[SyncTransport], _: type) -> Callable[Arguments, Result]: ...
    @overload
    def __get__(
        self, owner: Connected[AsyncTransport], _: type
    ) -> Callable[Arguments, Coroutine[Any, Any, Result]]: ...
    def __get__(self, owner: object, _: type | None = None) -> Any:
        return self._bind(owner)


class iteration(_Method, Generic[Arguments, Entry]):
    """Marks a method whose plan emits entries as it goes."""

    def __init__(self, plan: Callable[Concatenate[Any, Arguments], Listing[Entry]]) -> None:
        super().__init__(plan, "iterate")

    @overload
    def __get__(
        self, owner: Connected[SyncTransport], _: type
    ) -> Callable[Arguments, Generator[Entry, None, None]]: ...
    @overload
    def __get__(
        self, owner: Connected[AsyncTransport], _: type
    ) -> Callable[Arguments, AsyncGenerator[Entry, None]]: ...
    def __get__(self, owner: object, _: type | None = None) -> Any:
        return self._bind(owner)
