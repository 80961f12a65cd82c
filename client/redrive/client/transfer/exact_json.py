"""JSON that loses nothing: numbers keep their spelling, and keys their order."""

import json
from collections import Counter
from json.encoder import encode_basestring
from typing import TypeAlias

from redrive.client.transfer.problems import BadRecord, quoted

Number: TypeAlias = bytes
"""A number as it was written. No other JSON value is bytes, so it needs no wrapper."""
Json: TypeAlias = "dict[str, Json] | list[Json] | str | Number | bool | BadRecord | None"
"""What could not be read, such as an object with a key twice, is a BadRecord in its place."""
Place = tuple[int, int]
"""A record's first line, and its number in an array or 0. A whole array may be on one line."""


def _object(pairs: list[tuple[str, Json]]) -> Json:
    if len(members := dict(pairs)) == len(pairs):
        return members
    [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
    return BadRecord(f"{quoted(key)} is given twice; keep one")


DECODER = json.JSONDecoder(parse_int=str.encode, parse_float=str.encode, object_pairs_hook=_object)


def inside(value: Json) -> Json:
    """What a string of JSON holds, as in a CSV cell. Anything else stays as it is."""
    try:
        return DECODER.decode(value) if isinstance(value, str) else value
    except ValueError:
        return value


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else compact(value)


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
    if isinstance(value, BadRecord):  # Its key may be payload, so it is not named.
        raise BadRecord("a nested object has the same key twice; keep one, or give it as a string")
    if isinstance(value, float):
        raise BadRecord("not valid JSON: it has no NaN or Infinity; give the value as a string")
    return json.dumps(value)
