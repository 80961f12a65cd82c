"""JSON that loses nothing: numbers keep their spelling, and a repeated key is an error."""

import json
import re
from typing import NoReturn, TypeAlias

from redrive.client.transfer.problems import BadRecord, quoted
from redrive.client.transfer.splitting import (
    MAX_RECORD_CHARACTERS,
    TOO_MANY_VALUES,
    RecordText,
    has_too_many_values,
)

Number: TypeAlias = bytes
"""A number as it was written. No other JSON value is bytes, so it needs no wrapper."""
Json: TypeAlias = "dict[str, Json] | list[Json] | str | Number | bool | None"

# The decoder turns bytes that are not UTF-8 into these surrogates. NULs come from UTF-16.
_NOT_TEXT = re.compile("[\x00\udc80-\udcff]")
_encode_plain = json.JSONEncoder(ensure_ascii=False).encode


class _RepeatedKey(Exception):
    pass


def parse(record: RecordText) -> Json:
    if record.text is None:
        raise BadRecord(
            f"the record is over {MAX_RECORD_CHARACTERS:,} characters; a payload may have 1 MiB"
        )
    if has_too_many_values(record.text):
        raise BadRecord(f"the record {TOO_MANY_VALUES}")
    if _NOT_TEXT.search(record.text):
        raise BadRecord(
            "this is not UTF-8 text; save the file as UTF-8, uncompressed, "
            "and give binary payloads as payload_base64"
        )
    try:
        value: Json = _DECODER.decode(record.text)
    except json.JSONDecodeError as error:
        raise BadRecord(f"not valid JSON: {_describe_syntax(error, record.line)}") from None
    except _RepeatedKey:
        raise BadRecord(_describe_repeat(record.text)) from None
    return value


def compact(value: Json) -> str:
    """With no white space, so that the file's layout and line endings leave no trace."""
    if isinstance(value, Number):
        return value.decode()
    if isinstance(value, dict):
        members = [f"{_encode_plain(key)}:{compact(each)}" for key, each in value.items()]
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(compact, value)) + "]"
    return _encode_plain(value)


def _object(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise _RepeatedKey
    return members


def _describe_syntax(error: json.JSONDecodeError, first_line: int) -> str:
    if not error.doc.startswith("{"):
        return "a record starts with {; remove comments, titles and other text between records"
    place = f"character {error.pos + 1} of the record"
    if error.lineno > 1:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
    if error.msg == "Extra data":
        return f"more follows the closing }}, at {place}; give one record a line, with no comma"
    return f"{error.msg.removesuffix(' at')} at {place}"


def _describe_repeat(text: str) -> str:
    """Names the key only if it is one of the record's own: a deeper one may be payload."""
    try:
        fields = json.loads(text, object_pairs_hook=tuple, parse_int=str)
    except json.JSONDecodeError:
        fields = None
    seen = set()
    for key, _ in fields if isinstance(fields, tuple) else ():
        if key in seen:
            return f"{quoted(key)} is given twice; keep one"
        seen.add(key)
    return "a nested object has the same key twice; keep one, or give such a payload as a string"


def _refuse_constant(name: str) -> NoReturn:
    raise BadRecord(f"not valid JSON: it has no {name}; give such a payload as a string")


_DECODER = json.JSONDecoder(
    parse_int=str.encode,
    parse_float=str.encode,
    parse_constant=_refuse_constant,
    object_pairs_hook=_object,
)
