"""What a handler receives."""

import json
from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, cast

from redrive.client.values.credentials import credentials_in
from redrive.client.values.fields import KINDS, Kind

if TYPE_CHECKING:
    from redrive.v1 import work_pb2


class Delivery:
    """One item or stream event under a lease. Read-only; fields are decoded when read."""

    __slots__ = ("_message",)

    def __init__(self, message: "work_pb2.Delivery") -> None:
        self._message = message

    @property
    def id(self) -> str:
        """The same on every attempt, retry and redrive: deduplicate on it."""
        return self._message.id

    @property
    def receipt(self) -> str:
        """Names this lease."""
        return self._message.receipt

    @property
    def kind(self) -> Kind:
        return cast(Kind, KINDS.name(self._message.kind))

    @property
    def name(self) -> str:
        return self._message.name

    @property
    def payload(self) -> bytes:
        return self._message.payload

    @property
    def text(self) -> str:
        """The payload, decoded as UTF-8."""
        return self._message.payload.decode()

    def json(self) -> Any:
        """The payload, parsed as JSON."""
        return json.loads(self._message.payload)

    @property
    def headers(self) -> Mapping[str, str]:
        """With any credentials that an import moved to the envelope."""
        # A copy, because a protobuf map invents an entry for each missing key it is asked for.
        return MappingProxyType(dict(self._message.headers) | credentials_in(self.envelope))

    @property
    def envelope(self) -> bytes:
        """What a bridge keeps to hand a reported letter back to its broker."""
        return self._message.envelope

    @property
    def attempt(self) -> int:
        """Starts at 1, and again at 1 after a retry, redrive or unblock."""
        return self._message.attempt

    @property
    def stream(self) -> str:
        """The stream this event came from. Empty for other items."""
        return self._message.stream

    @property
    def position(self) -> int:
        return self._message.position

    @property
    def parked(self) -> bool:
        """A stream's event that was set aside, and now comes out of order."""
        return self._message.parked

    @property
    def isolated(self) -> bool:
        """Delivered alone, because its shared lease expired or it was released with `isolate`."""
        return self._message.isolated

    def __repr__(self) -> str:
        place = f", stream={self.stream!r}, position={self.position}" if self.stream else ""
        return f"Delivery(id={self.id!r}, name={self.name!r}, attempt={self.attempt}{place})"
