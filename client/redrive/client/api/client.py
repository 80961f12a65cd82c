"""Client and AsyncClient: the same operations over two transports."""

from collections.abc import Sequence
from typing import Self

from redrive.client.api.audit import Audit
from redrive.client.api.callers import Caller
from redrive.client.api.dead_letters import AllDeadLetters
from redrive.client.api.notices import Notices
from redrive.client.api.queues import Queues
from redrive.client.api.redrives import Redrives
from redrive.client.api.rules import Rules
from redrive.client.api.streams import Streams
from redrive.client.api.work import Work
from redrive.client.calls.operations import Mode
from redrive.client.calls.settings import (
    Settings,
    is_loopback,
    resolve_address,
    resolve_token,
    split_addresses,
)
from redrive.client.calls.tls import File, resolve_tls
from redrive.client.calls.transports import AsyncTransport, SyncTransport
from redrive.client.values.fields import Span, positive_seconds, seconds


class BaseClient(Work[Mode]):
    _transport_class: type[Mode]

    def __init__(
        self,
        address: str | Sequence[str] | None = None,
        *,
        token: str | None = None,
        tls: bool | None = None,
        ca_file: File = None,
        cert_file: File = None,
        key_file: File = None,
        timeout: Span = 30,
        retry_for: Span = 5,
    ) -> None:
        """Connects on first use.

        Args:
            address: HOST:PORT, or several to fail over between. Defaults to $REDRIVE_ADDRESS, then
                127.0.0.1:50051.
            token: Defaults to $REDRIVE_TOKEN, then, for a loopback address, the local admin token.
            tls: Defaults to $REDRIVE_TLS, then to on, except for loopback with no certificates.
            ca_file: The authorities to trust. Defaults to $REDRIVE_CA_FILE, then the public ones.
            cert_file: This client's certificate, for mutual TLS. Defaults to $REDRIVE_CERT_FILE.
            key_file: Its key. Defaults to $REDRIVE_KEY_FILE, then to `cert_file`.
            timeout: The deadline of each call. A payload search, erase or revert gets an hour more.
            retry_for: How long a call that is safe to repeat waits out an unavailable server.
        """
        address = resolve_address(address)
        local = all(map(is_loopback, split_addresses(address)))
        security = resolve_tls(tls, ca_file, cert_file, key_file, local=local)
        has_certificate = security is not None and security.certificate is not None
        self.settings = Settings(
            address=address,
            token=resolve_token(token, may_be_admin=local and not has_certificate),
            tls=security,
            timeout=positive_seconds(timeout, "timeout"),
            retry_for=positive_seconds(retry_for, "retry_for") if seconds(retry_for) else 0,
        )
        super().__init__(self._transport_class(self.settings))
        self.dead_letters = AllDeadLetters(self._transport)
        self.redrives = Redrives(self._transport)
        self.streams = Streams(self._transport)
        self.queues = Queues(self._transport)
        self.notices = Notices(self._transport)
        self.rules = Rules(self._transport)
        self.audit = Audit(self._transport)
        self.caller = Caller(self._transport)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.settings.address!r})"


class Client(BaseClient[SyncTransport]):
    """A connection to Redrive. Threads may share one."""

    _transport_class = SyncTransport

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(BaseClient[AsyncTransport]):
    """Client for asyncio: await its methods and `async for` its iterators, on one event loop."""

    _transport_class = AsyncTransport

    async def close(self) -> None:
        await self._transport.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
