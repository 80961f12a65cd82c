"""What both the server and the client ask of protobuf's descriptors."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from google.protobuf.descriptor import FieldDescriptor


def is_repeated(field: "FieldDescriptor") -> bool:
    """Older protobufs have no `is_repeated`, and newer ones no `label`."""
    return isinstance(field.default_value, list)
