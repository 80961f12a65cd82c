"""What a page is given, what it returns, and how it declares itself."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast

from google.protobuf.message import Message
from htpy import Node
from starlette.responses import Response

from redrive.server.access import Action, Credentials
from redrive.server.access.refusals import PermissionDenied
from redrive.server.api.endpoints import Endpoint, Request
from redrive.server.api.status import CallFailed
from redrive.server.console.address import NOTHING
from redrive.standard import Code
from redrive.v1.callers_pb2 import GetCallerRequest, GetCallerResponse
from redrive.v1.common_pb2 import KIND_MESSAGE

if TYPE_CHECKING:
    from redrive.v1.queues_pb2_grpc import QueueServiceAsyncStub
    from redrive.v1.recovery_pb2_grpc import RecoveryServiceAsyncStub

T = TypeVar("T")


class _Stub:
    def __init__(self, endpoints: Mapping[str, Endpoint], credentials: Credentials) -> None:
        self._endpoints = endpoints
        self._credentials = credentials

    def __getattr__(self, method: str) -> Callable[[Message], Any]:
        endpoint = self._endpoints[method]
        run = endpoint.stream if endpoint.is_streaming else endpoint.call
        return lambda message: run(self._credentials, Request(lambda: message, message.ByteSize()))


class Visit:
    """A page reaches data through these stubs alone, so it is limited and audited as any call."""

    caller: GetCallerResponse
    """With its rights on the queue and kind in the address."""

    def __init__(self, endpoints: Mapping[str, Endpoint], credentials: Credentials) -> None:
        stub = _Stub(endpoints, credentials)
        self.recovery = cast("RecoveryServiceAsyncStub", stub)
        self.queues = cast("QueueServiceAsyncStub", stub)
        self.credentials = credentials
        self.query = NOTHING
        self.form = NOTHING
        """What was just sent, so that a form that is shown again keeps what was typed."""

    def may(self, method: str) -> bool:
        return method in self.caller.allowed_methods

    @property
    def sees_streams(self) -> bool:
        """Their events count as messages."""
        return not self.caller.kinds or KIND_MESSAGE in self.caller.kinds

    async def methods_on(
        self, queue: str | None, kind: Any = None, source: str | None = None
    ) -> set[str]:
        request = GetCallerRequest(queue=queue, kind=kind, source=source)
        return set((await self.recovery.GetCaller(request)).allowed_methods)


def require(is_allowed: bool, action: Action) -> None:
    """So that nobody fills in a form that would be refused."""
    if not is_allowed:
        raise PermissionDenied(f"your token may not {action} here", action)


async def if_allowed(call: Awaitable[T]) -> T | None:
    """For a part of a page, which is left out for a caller who may not see it."""
    try:
        return await call
    except CallFailed as failure:
        if failure.status.code in (Code.PERMISSION_DENIED, Code.NOT_FOUND):
            return None
        raise


@dataclass(frozen=True, slots=True)
class Page:
    title: str
    view: Callable[[], Node]
    """Runs on a thread."""
    freshness: Literal["live", "ages", "lasts"] = "ages"
    """A live page refreshes itself. One that ages says so after a minute."""
    status: int = 200


@dataclass(frozen=True, slots=True)
class Done:
    """What a change came to. It is kept for a day, so it holds no payload or searched value."""

    text: str
    page: str
    fields: dict[str, str] = field(default_factory=dict)
    in_full: bool = True
    keeps_filter: bool = False


Show = Callable[[Visit], Awaitable[Page | Response]]
Act = Callable[[Visit], Awaitable[Done]]
Follow = Callable[[Visit], AsyncGenerator[Page]]


@dataclass(slots=True)
class Screen:
    show: Show
    section: str
    takes: frozenset[str]
    act: Act | None = None
    follow: Follow | None = None

    def on_submit(self, act: Act) -> Act:
        self.act = act
        return act

    def on_refresh(self, follow: Follow) -> Follow:
        self.follow = follow
        return follow


SCREENS: dict[str, Screen] = {}


def screen(path: str, section: str, takes: Iterable[str] = ()) -> Callable[[Show], Screen]:
    """`section` is the path of its place in the navigation, and `takes` its parameters."""

    def register(show: Show) -> Screen:
        SCREENS[path] = Screen(show, section, frozenset({*takes, "done"}))
        return SCREENS[path]

    return register
