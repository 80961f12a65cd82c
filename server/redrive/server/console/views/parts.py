"""The small pieces that pages are made of."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal, TypeAlias

import htpy as h
from google.protobuf.timestamp_pb2 import Timestamp
from htpy import Node
from markupsafe import Markup, escape

from redrive.server.console.address import Fields, link
from redrive.text import safe, shell_word, span_text
from redrive.text.records import moment
from redrive.v1.common_pb2 import Error

Tone: TypeAlias = Literal["good", "bad", "warn", "busy", "plain"]

_LONGEST_MESSAGE = 300
_TONES: dict[str, Tone] = {
    **dict.fromkeys(("done", "recovered", "forwarded", "completed", "caught up"), "good"),
    **dict.fromkeys(("dead", "blocked", "failed again", "failing"), "bad"),
    **dict.fromkeys(("paused", "held", "waiting", "backing off", "no worker"), "warn"),
    **dict.fromkeys(("running", "flowing", "probing", "pending", "processing"), "busy"),
    "in flight": "busy",
}


def stored(text: str) -> Node:
    """Somebody's text, on one line. It cannot reorder or hide what is beside it."""
    return h.bdi[safe(text)]


def stored_lines(text: str) -> Markup:
    """For a `pre`: line ends and tabs stay. Other unprintable characters are spelt out, marked."""

    def spelt(found: re.Match[str]) -> str:
        return found[0] if found[0].isprintable() else f"<mark>{safe(found[0])}</mark>"

    return Markup(re.sub(r"(?!\r\n)[^\t\n -~]", spelt, str(escape(text))))


def block(text: str, label: str, id: str | None = None) -> Node:
    return _pre(label, h.code(id=id)[stored_lines(text)])


def _pre(label: str, code: Node) -> Node:
    # A parser drops a line end that comes straight after <pre>, but not after <code>.
    return h.pre(tabindex=0, role="group", aria_label=label)[code]


def error_line(error: Error, *, whole: bool = False) -> Node:
    message = error.message
    if not whole and len(message) > _LONGEST_MESSAGE:
        message = f"{message[:_LONGEST_MESSAGE]}…"
    return h.span(".error")[
        h.strong[stored(error.type or ("" if message else "No error text"))],
        " ",
        stored(" ".join(error.codes) if error.hidden else " ".join(message.splitlines())),
        error.hidden and h.span(".quiet")[" (text hidden from your token)"],
    ]


def badge(state: str, tone: Tone | None = None) -> Node:
    state = state.replace("_", " ")
    return h.span(class_=["badge", tone or _TONES.get(state, "plain")])[state]


def time(at: Timestamp | datetime, *, brief: bool = False) -> Node:
    """In UTC, until the script puts it in the reader's zone."""
    at = moment(at) if isinstance(at, Timestamp) else at
    text = at.strftime("%b %d, %H:%M UTC" if brief else "%Y-%m-%d %H:%M:%S UTC")
    exact = at.isoformat(timespec="milliseconds")
    return h.time(datetime=exact, title=at.strftime("%Y-%m-%d %H:%M:%S UTC"), data_brief=brief)[
        text
    ]


def ago(at: Timestamp) -> str:
    span = datetime.now(UTC) - moment(at)
    minutes = span // timedelta(minutes=1)
    return f"{span_text(timedelta(minutes=minutes))} ago" if minutes > 0 else "just now"


def button(text: str, href: str, style: str = "", about: str = "") -> Node:
    """`about` tells apart the same button in many rows, for a screen reader."""
    return h.a(class_=["button", style], href=href)[
        text, about and h.span(".unseen")[f" {safe(about)}"]
    ]


def heading(title: Node, *actions: Node, below: Node = None, above: Node = None) -> Node:
    return h.div("#heading.heading")[
        h.div[above and h.p(".above")[above], h.h1[title], below and h.p(".lead")[below]],
        h.div(".actions")[actions],
    ]


def section(id: str, title: str, *content: Node, aside: Node = None) -> Node:
    return h.section(id=id)[h.div(".section-title")[h.h2[title], aside], content]


def notice(content: Node, tone: Tone = "warn", role: str | None = None) -> Node:
    return h.div(class_=["notice", tone], role=role)[content]


def problem(message: str) -> Node:
    return notice(sentence(message), "bad", role="alert")


def sentence(message: str) -> Node:
    """The API's messages begin in lower case, have no full stop, and mark commands as Markdown."""
    text = safe(message[:1].upper() + message[1:].removesuffix(".") + ".")
    parts = re.split(r"`(redrive[\w -]*)`", text)
    return [h.code[part] if index % 2 else part for index, part in enumerate(parts)]


def empty(title: str, *next_step: Node) -> Node:
    return h.div(".card.empty")[h.p(".empty-title")[title], next_step]


def facts(*pairs: tuple[str, Node]) -> Node:
    """Those with no value are left out."""
    return h.dl(".facts")[(h.div[h.dt[name], h.dd[value]] for name, value in pairs if value)]


def figure(count: int | str, label: str, tone: Tone = "plain", href: str | None = None) -> Node:
    content = [
        h.span(class_=["amount", tone if count else "quiet"])[
            count if isinstance(count, str) else f"{count:,}"
        ],
        h.span(".label")[label.removesuffix("s") if count == 1 else label],
    ]
    return h.a(".figure", href=href)[content] if href else h.div(".figure")[content]


def table(label: str, titles: Sequence[str], rows: Iterable[tuple[str, Sequence[Node]]]) -> Node:
    """Each row has a key and cells. A title that starts with # is that of a column of numbers."""
    names = [title.removeprefix("#") for title in titles]
    styles = ["number" if title.startswith("#") else None for title in titles]

    def row(key: str, cells: Sequence[Node]) -> Node:
        return h.tr(data_key=key)[
            (
                h.td(class_=style, data_label=name)[f"{cell:,}" if type(cell) is int else cell]
                for name, style, cell in zip(names, styles, cells, strict=True)
            )
        ]

    head = (
        h.th(scope="col", class_=style)[name or h.span(".unseen")["Choose"]]
        for name, style in zip(names, styles, strict=True)
    )
    return h.div(".card.table")[
        h.table(aria_label=label)[h.thead[h.tr[head]], h.tbody[(row(*each) for each in rows)]]
    ]


def tabs(label: str, choices: Iterable[tuple[str, str, bool]]) -> Node:
    """Each is a text, an address and whether it is the one shown."""
    return h.nav(".tabs", aria_label=label)[
        (h.a(href=href, aria_current=current and "true")[text] for text, href, current in choices)
    ]


def pager(page: str, query: Fields, next_token: str, more: str = "Next page") -> Node:
    return ("page" in query or bool(next_token)) and h.nav(".actions.pager", aria_label="Pages")[
        "page" in query and button("First page", link(page, query, page=None)),
        next_token and button(more, link(page, query, page=next_token)),
    ]


def copy_button(id: str, text: str = "Copy") -> Node:
    return h.button(".button.small", type="button", data_copy=id, hidden=True)[text]


def command(*words: str) -> Node:
    """The script puts flags for what is typed in a form before any "--"."""
    quoted = [f" {shell_word(word)}" for word in words]
    split = words.index("--") if "--" in words else len(words)
    line = h.code("#command")["redrive", quoted[:split], h.span("#typed"), quoted[split:]]
    return h.div("#command-line.command")[
        h.div(".section-title")[h.p["From the command line"], copy_button("command")],
        _pre("Command", line),
    ]


def argument(name: str) -> list[str]:
    """Last among a command's words. A name that starts with a dash must not be read as a flag."""
    return ["--", name] if name.startswith("-") else [name]
