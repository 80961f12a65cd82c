"""Reads a request's JSON as strictly as grpcurl does, and within gRPC's limits."""

import json
import re
from itertools import islice
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor import Descriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from redrive.fields import is_repeated
from redrive.server.errors import TooLarge
from redrive.server.wire import field_count
from redrive.store.errors import InvalidArgument
from redrive.store.limits import MAX_REQUEST_BYTES

# Base64 makes bytes a third larger.
MAX_JSON_BYTES = MAX_REQUEST_BYTES * 3 // 2

# Parsing gives every `{}` and `[]` memory. A field is at most a name, a value and a comma.
_MOST_TOKENS = 3 * field_count.MAX_FIELDS
_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[,\[{]', re.DOTALL)
_BASE64 = re.compile(r"[\w+/\r\n-]*+={0,2}[\r\n]*", re.ASCII)
_LONGEST_PROBLEM = 1_000


def parse(body: bytes | bytearray, type: Descriptor) -> Message:
    message = GetMessageClass(type)()
    if next(islice(_TOKEN.finditer(body), _MOST_TOKENS, None), None):
        raise field_count.too_many()
    try:
        fields = json.loads(body.strip() or b"{}", object_pairs_hook=_without_repeats)
        _check(fields, type, "")
        json_format.ParseDict(fields, message)
    except (json_format.Error, ValueError, TypeError, OverflowError, RecursionError) as error:
        problem = ascii(" ".join(str(error)[:_LONGEST_PROBLEM].split()))[1:-1]
        raise InvalidArgument(
            "request", f"is not the JSON of a {type.full_name}: {problem}"
        ) from None
    encoded = message.SerializeToString()
    if len(encoded) > MAX_REQUEST_BYTES:
        raise TooLarge(f"the request is over {MAX_REQUEST_BYTES:,} bytes; send less at once")
    field_count.check(encoded, type)
    return message


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("an object has the same name twice")
    return fields


def _check(fields: Any, type: Descriptor, path: str) -> None:
    """protobuf's parser takes `[]` for an empty message, and skips what is not base64 in bytes."""
    if not isinstance(fields, dict):
        raise InvalidArgument(path.rstrip(".") or "request", "must be a JSON object")
    seen = set()
    for name, given in fields.items():
        field = type.fields_by_name.get(name) or type.fields_by_camelcase_name.get(name)
        if field is None:
            accepted = ", ".join(each.name for each in type.fields) or "none"
            unknown = path + ascii(name[:80])[1:-1]
            raise InvalidArgument(unknown, f"is not a field of {type.name}, which has {accepted}")
        if field.name in seen:
            raise InvalidArgument(path + field.name, "is given twice")
        seen.add(field.name)
        inner = field.message_type
        is_ours = inner is not None and inner.file.package == type.file.package
        is_list = is_repeated(field) and isinstance(given, list)
        for index, value in enumerate(given if is_list else [given]):
            place = f"{path}{field.name}[{index}]" if is_list else path + field.name
            if value is None:
                continue
            is_base64 = isinstance(value, str) and _BASE64.fullmatch(value)
            if field.type == field.TYPE_BYTES and not is_base64:
                raise InvalidArgument(place, "must be base64")
            if field.enum_type and isinstance(value, bool | float):
                names = ", ".join(field.enum_type.values_by_name)
                raise InvalidArgument(place, f"must be one of {names}")
            if inner and is_ours and not inner.GetOptions().map_entry:
                _check(value, inner, f"{place}.")
