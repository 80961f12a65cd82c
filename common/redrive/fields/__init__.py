"""What both the server and the client ask of protobuf's descriptors."""

from typing import Any


def is_repeated(field: Any) -> bool:
    """Older protobufs have no `is_repeated`, and newer ones no `label`."""
    return isinstance(field.default_value, list)
