"""Headers that hold credentials. They belong in a letter's envelope, which no filter reads."""

import functools
import json
import re
from collections.abc import Mapping
from contextlib import suppress

# Whole names or their endings, so that x-api-key and X_Auth_Token count and token-count does not.
_CREDENTIAL = re.compile(
    r"(^|[-_.]|(?-i:(?<=[a-z])(?=[A-Z])))"
    r"(authorization|cookie2?|api[-_]?key|password|secret"
    r"|(auth|access|refresh|id|session|security|csrf|xsrf|bearer)[-_]?token)$",
    re.IGNORECASE,
)
_KEY = "redrive_credentials"
_PREFIX = f'{{"{_KEY}":'.encode()


@functools.lru_cache(maxsize=256)
def is_credential(header: str) -> bool:
    return _CREDENTIAL.search(header.strip()) is not None


def envelope_for(credentials: Mapping[str, str]) -> bytes:
    """For a letter that has no envelope from a broker."""
    return json.dumps({_KEY: dict(credentials)}).encode()


def credentials_in(envelope: bytes) -> dict[str, str]:
    """Empty unless `envelope_for` made it."""
    if envelope.startswith(_PREFIX):
        with suppress(ValueError, RecursionError, AttributeError):
            found = json.loads(envelope)[_KEY]
            # Any producer can write an envelope, and a lone surrogate would stop a bridge.
            return {name.encode().decode(): each.encode().decode() for name, each in found.items()}
    return {}
