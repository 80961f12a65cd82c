"""JSON that loses nothing: numbers keep their spelling, and keys their order."""

import json
from json.encoder import encode_basestring
from typing import Any, NamedTuple, TypeAlias

from redrive.client.transfer.problems import BadRecord

Number: TypeAlias = bytes
"""A number as it was written. No other JSON value is bytes, so it needs no wrapper."""
Json: TypeAlias = "dict[str, Json] | list[Json] | str | Number | bool | None"


class Source(NamedTuple):
    line: int
    """Where the record starts, from 1."""
    element: int | None
    """Its place in an array, from 1, since a whole array may be on one line."""
    value: "Json | BadRecord"


def decoder(**hooks: Any) -> json.JSONDecoder:
    return json.JSONDecoder(parse_int=str.encode, parse_float=str.encode, **hooks)


def inside(value: Json) -> Json:
    """What a string of JSON holds, as in a CSV cell. Anything else stays as it is."""
    try:
        return decoder().decode(value) if isinstance(value, str) else value
    except ValueError:
        return value


def compact(value: Json) -> str:
    """With no white space, so that the file's layout and line endings leave no trace."""
    if isinstance(value, str):
        return encode_basestring(value)
    if isinstance(value, Number):
        return value.decode()
    if isinstance(value, dict):
        members = [f"{encode_basestring(key)}:{compact(each)}" for key, each in value.items()]
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(compact, value)) + "]"
    return json.dumps(value)
