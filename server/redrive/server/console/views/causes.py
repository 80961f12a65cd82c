"""Groups of letters, and what else the previews share."""

from collections.abc import Callable, Sequence

import htpy as h
from htpy import Node

from redrive.server.console.address import Fields, link
from redrive.server.console.filters import LETTER_FILTER
from redrive.server.console.views import charts
from redrive.server.console.views.parts import ago, button, error_line, heading, stored, time
from redrive.v1.dead_letters_pb2 import DeadLetterGroup

CAUSES_PREVIEWED = 10
_QUEUES_NAMED = 3


def causes(
    groups: Sequence[DeadLetterGroup],
    filter: Fields,
    actions: Callable[[DeadLetterGroup], Node] = lambda group: None,
    most: int | None = None,
) -> Node:
    shown = groups[:most]
    return h.ol(".card.causes")[
        (_cause(each, filter, actions(each)) for each in shown),
        len(shown) < len(groups) and h.li(".quiet")["And smaller causes."],
    ]


def chosen(query: Fields) -> Node:
    """Which letters a change is about."""
    ids = query.all("id")
    parts: list[Node] = [
        ["cause " if name == "group" else f"{name} ", h.strong[stored(value)]]
        for name, value in query.only(LETTER_FILTER).changed(id=None).pairs
    ]
    if ids:
        return ["Only ", h.code[stored(", ".join(ids))]]
    matching = [[", " * bool(index), part] for index, part in enumerate(parts)]
    return ["All that match ", matching] if parts else "All, in every queue"


def left_nothing(verb: str, back: str, is_explained: bool = False) -> Node:
    why = not is_explained and "Nothing matches now. Someone may have been there first."
    return [heading(f"Nothing to {verb}", button("Go back", back), below=why)]


def _cause(group: DeadLetterGroup, filter: Fields, actions: Node) -> Node:
    queues = ", ".join(group.queues[:_QUEUES_NAMED]) + ", and more" * bool(
        group.queues[_QUEUES_NAMED:]
    )
    note = group.note
    return h.li(data_key=group.fingerprint)[
        h.span(".amount")[f"{group.count:,}"],
        h.div(".what")[
            h.a(href=link("letters", filter, group=group.fingerprint))[
                error_line(group.sample_error)
            ],
            h.p(".quiet")[
                stored(queues),
                " · began ",
                time(group.first_failed_at, brief=True),
                f" · latest {ago(group.last_failed_at)}",
            ],
            group.HasField("note")
            and h.p(".note")[
                stored(note.text),
                h.span(".quiet")[" ", stored(note.identity), f", {ago(note.noted_at)}"],
            ],
        ],
        bool(group.histogram) and charts.bars(group.histogram, "When this cause's letters failed"),
        actions and h.div(".actions")[actions],
    ]
