"""A payload as JSON, text or hex. Formatting adds white space and changes nothing else."""

import json
import re
from collections.abc import Iterator, Mapping

import htpy as h
from htpy import Node

from redrive.server.console.address import Fields, link
from redrive.server.console.views.parts import block, button, section, stored, table, tabs
from redrive.text import counted

_MOST_BYTES_AS_HEX = 16 * 1024
MOST_CHARACTERS = 128 * 1024
_DEEPEST_INDENT = 20
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|\{\s*\}|\[\s*\]|[^\s",:\[\]{}]+|\S')
_FORMS = {"json": "JSON", "text": "Text", "hex": "Hex"}


def as_text(payload: bytes) -> str | None:
    try:
        return payload.decode()
    except UnicodeDecodeError:
        return None


def is_json(payload: bytes) -> bool:
    try:
        json.loads(payload.decode(), parse_int=len, parse_float=len)
    except (ValueError, RecursionError):
        return False
    return True


def as_json(payload: bytes) -> str | None:
    """Indented from its own tokens: parsing would round numbers and drop repeated keys.

    It stops a little past what a page shows.
    """
    return "".join(_indented(payload.decode()[: MOST_CHARACTERS + 1])) if is_json(payload) else None


def as_hex(payload: bytes) -> str:
    rows = ((at, payload[at : at + 16]) for at in range(0, len(payload), 16))
    return "\n".join(
        f"{at:06x}  {row.hex(' '):47}  {re.sub(rb'[^ -~]', b'.', row).decode()}" for at, row in rows
    )


def viewer(payload: bytes, page: str, query: Fields, download: str) -> Node:
    texts = {"json": as_json(payload), "text": as_text(payload)}
    texts["hex"] = as_hex(payload[:_MOST_BYTES_AS_HEX])
    forms = {form: text for form, text in texts.items() if text is not None}
    form = query["view"] if query["view"] in forms else next(iter(forms))
    is_cut = (
        len(payload) > _MOST_BYTES_AS_HEX
        if form == "hex"
        else max(len(forms[form]), len(forms["text"])) > MOST_CHARACTERS
    )
    others = (
        (_FORMS[each], f"{link(page, query, view=each)}#payload", each == form) for each in forms
    )
    return section(
        "payload",
        "Payload",
        h.div(class_=["card", "code", form == "hex" and "unwrapped"])[
            block(forms[form][:MOST_CHARACTERS], "Payload") if payload else h.p["It is empty."]
        ],
        is_cut and h.p(".quiet")["Only the start is shown. The download has all of it."],
        aside=h.div(".actions")[
            tabs("Show the payload as", others),
            button(f"Download {counted(len(payload), 'byte')}", download, "small"),
        ],
    )


def withheld(why: str = "Your token may not read payloads.") -> Node:
    return section("payload", "Payload", h.p(".quiet")[why])


def headers(values: Mapping[str, str], are_hidden: bool) -> Node:
    rows = (
        (name, [h.code[stored(name)], h.span(".quiet")["hidden"] if are_hidden else stored(value)])
        for name, value in sorted(values.items())
    )
    return bool(values) and section("headers", "Headers", table("Headers", ["Name", "Value"], rows))


def _indented(text: str) -> Iterator[str]:
    depth = 0
    for token in _JSON_TOKEN.findall(text):
        depth += (token in ("{", "[")) - (token in ("}", "]"))
        new_line = "\n" + "  " * min(depth, _DEEPEST_INDENT)
        if token in ("{", "[", ","):
            yield token + new_line
        elif token in ("}", "]"):
            yield new_line + token
        else:
            yield ": " if token == ":" else token
