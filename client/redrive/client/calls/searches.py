"""Which calls may read a great many payloads, and so outlast the usual deadline."""

from collections import deque

from redrive.v1.dead_letters_pb2 import DeadLetterFilter
from redrive.v1.mending_pb2 import EraseRequest, RevertRequest

_EXTRA_SECONDS = 3_600.0
_TOKENS_REMEMBERED = 100


class Searches:
    def __init__(self) -> None:
        # A call with a preview's token repeats the preview's search, but a token is opaque.
        self._tokens: deque[str] = deque(maxlen=_TOKENS_REMEMBERED)

    def previewed(self, filter: DeadLetterFilter, token: str) -> None:
        if token and _reads_payloads(filter):
            self._tokens.append(token)

    def extra_seconds(self, request: object) -> float:
        is_long = (
            isinstance(request, EraseRequest | RevertRequest)
            or _reads_payloads(getattr(request, "filter", None))
            or getattr(request, "preview_token", "") in self._tokens
        )
        return _EXTRA_SECONDS if is_long else 0.0


def _reads_payloads(filter: object) -> bool:
    return isinstance(filter, DeadLetterFilter) and bool(
        filter.payload_contains or filter.payload_fields
    )
