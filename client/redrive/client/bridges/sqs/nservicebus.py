"""SQS takes ten attributes, so NServiceBus packs its headers as JSON, in one or in the body."""

import json
from contextlib import suppress

from redrive.client.bridges import frameworks

ATTRIBUTE = "NServiceBus.AmazonSQS.Headers"


def unpacked(attributes: dict[str, str], body: str) -> dict[str, str]:
    """The attributes, with the packed headers spread among them."""
    if packed := _headers_in(attributes.get(ATTRIBUTE, "")):
        attributes = {name: each for name, each in attributes.items() if name != ATTRIBUTE}
    elif '"NServiceBus.FailedQ"' in body:
        packed = _headers_in(body, "Headers")
    return attributes | {name: each or "" for name, each in packed.items()}


def without_the_failure(packed: str) -> str:
    headers = _headers_in(packed)
    kept = {name: each for name, each in headers.items() if not frameworks.is_failure_header(name)}
    return packed if kept == headers else json.dumps(kept, separators=(",", ":"))


def _headers_in(text: str, key: str | None = None) -> dict[str, str | None]:
    """Empty unless they are all text or null. Any producer can write them."""
    with suppress(ValueError, RecursionError, LookupError, TypeError, AttributeError):
        found = json.loads(text)[key] if key else json.loads(text)
        return {
            name.encode().decode(): None if each is None else each.encode().decode()
            for name, each in found.items()
        }
    return {}
