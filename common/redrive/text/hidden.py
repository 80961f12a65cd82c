"""What the server leaves out for a token that may not read errors."""

from typing import TYPE_CHECKING

from redrive.fields import is_repeated

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from redrive.v1.common_pb2 import Error

HIDDEN = "(hidden)"
HOW_TO_SEE = (
    "This token may not read error text, header values or keys. For one that may, ask an admin"
    " for `redrive-server token create` with --see-errors."
)


def headline(error: "Error") -> str:
    message = " ".join([*error.codes, HIDDEN]) if error.hidden else error.message
    return ": ".join(part for part in (error.type, message) if part)


def holds_hidden(message: "Message") -> bool:
    for field, value in message.ListFields():
        if field.name in ("hidden", "headers_hidden"):
            return True
        is_nested = field.message_type and not field.message_type.GetOptions().map_entry
        if is_nested and any(map(holds_hidden, value if is_repeated(field) else [value])):
            return True
    return False
