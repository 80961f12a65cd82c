"""Forms: those that filter a page, and those that confirm a change."""

import secrets
from collections.abc import Iterable, Mapping

import htpy as h
from htpy import Node

from redrive.server.console.address import Fields, link
from redrive.server.console.views.parts import button, command, stored
from redrive.server.console.visit import Visit
from redrive.store.limits import MAX_TEXT_BYTES


def box(
    name: str, label: str, value: str = "", hint: str = "", example: str = "", **attributes: str
) -> Node:
    """With `data_words`, the script adds what is typed to the command, in place of its {}."""
    plain = {"autocomplete": "off", "spellcheck": "false", "placeholder": example or None}
    return h.label(".field")[
        h.span[label], h.input(plain, name=name, value=value, **attributes), hint and h.small[hint]
    ]


def choices(name: str, label: str, value: str, options: Mapping[str, str], words: str = "") -> Node:
    return h.label(".field")[
        h.span[label],
        h.select(name=name, data_words=words or None)[
            (h.option(value=each, selected=each == value)[text] for each, text in options.items())
        ],
    ]


def tick(name: str, label: str, ticked: bool, hint: str = "", **attributes: str | bool) -> Node:
    return h.label(".tick")[
        h.input(type="checkbox", name=name, value="1", checked=ticked, **attributes),
        h.span[label, hint and h.small[hint]],
    ]


def hidden(fields: Fields) -> Node:
    return [h.input(type="hidden", name=name, value=value) for name, value in fields.pairs]


def as_shown(form: Fields, values: Fields) -> Node:
    """So that a form changes only what was edited in it, and undoes nobody else's change."""
    if "once" in form:
        return hidden(Fields(tuple(pair for pair in form.pairs if pair[0].startswith("was_"))))
    return hidden(Fields(tuple((f"was_{name}", value) for name, value in values.pairs)))


def filter_form(page: str, *fields: Node, more: Node = None) -> Node:
    return h.form("#filter.card.filter", action=link(page), method="get", role="search")[
        h.div(".fields")[fields, h.div(".actions")[h.button(".button")["Apply"]]], more
    ]


def before_preview(page: str, kept: Fields, back: str, *fields: Node) -> Node:
    """A step of its own, so that nobody confirms with a value typed that was never previewed."""
    return h.form(".card.confirm", action=link(page), method="get")[
        hidden(kept),
        fields,
        h.div(".actions")[h.button(".button.primary")["Preview"], button("Go back", back, "plain")],
    ]


def chips(page: str, query: Fields, names: Iterable[str]) -> Node:
    """The filter in force. Each part links to the same page without it."""
    pairs = query.only(names).pairs

    def chip(pair: tuple[str, str]) -> Node:
        rest = Fields(tuple(each for each in query.pairs if each != pair))
        return h.a(".chip", href=link(page, rest, page=None))[
            h.span(".unseen")["Remove "],
            h.span(".quiet")["cause" if pair[0] == "group" else pair[0]],
            stored(pair[1]),
            h.span(aria_hidden="true")["\N{MULTIPLICATION SIGN}"],
        ]

    return bool(pairs) and h.div("#chips.chips")[map(chip, pairs)]


def confirmation(
    visit: Visit,
    verb: str,
    back: str,
    *fields: Node,
    words: Iterable[str],
    danger: bool = False,
    needs_reason: bool = True,
) -> Node:
    """It posts to its own address. `words` are the same change on the command line."""
    reason = h.label(".field")[
        h.span["Why? (required)" if needs_reason else "Why? (optional)"],
        h.input(
            name="reason",
            value=visit.form["reason"],
            required=needs_reason,
            maxlength=MAX_TEXT_BYTES,
            data_words="--reason {}",
        ),
        h.small["It goes in the audit trail, with your name."],
    ]
    return [
        h.form("#confirm.card.confirm", method="post", autocomplete="off")[
            h.input(type="hidden", name="once", value=secrets.token_urlsafe(16)),
            fields,
            reason,
            h.div(".actions")[
                h.button(class_=["button", "danger" if danger else "primary"])[verb],
                button("Go back", back, "plain"),
            ],
        ],
        command(*words),
    ]
