"""What stands around every page."""

import htpy as h
from htpy import Node

from redrive.server.console.address import NOTHING, link
from redrive.server.console.assets import address_of
from redrive.server.console.filters import SCOPE
from redrive.server.console.views.parts import stored
from redrive.server.console.visit import Page, Visit
from redrive.text import safe

_SECTIONS = {
    "": "What broke",
    "letters": "Letters",
    "redrives": "Redrives",
    "streams": "Streams",
    "queues": "Queues",
    "rules": "Rules",
    "notices": "Notices",
    "audit": "Audit",
}
BRAND: Node = [h.img(src=address_of("icon.svg"), alt="", width=22, height=22), "Redrive"]


def document(title: str, *body: Node) -> str:
    head = h.head[
        h.meta(charset="utf-8"),
        h.meta(name="viewport", content="width=device-width, initial-scale=1"),
        h.meta(name="color-scheme", content="light dark"),
        h.title[f"{safe(title)} · Redrive"],
        h.link(rel="icon", href=address_of("icon.svg")),
        h.link(rel="stylesheet", href=address_of("console.css")),
        h.script(type="module", src=address_of("console.js")),
    ]
    return str(h.html(lang="en")[head, h.body[body]])


def around(
    content: Node, page: Page, visit: Visit, current: str, banner: Node, at: float, signed_in: bool
) -> str:
    caller = visit.caller
    # A confined token would have to choose its queue again on every page.
    scope = visit.query.only(SCOPE) if caller.queues or caller.kinds else NOTHING
    sections = (
        h.a(
            href=link(path, scope if path in ("", "letters") else NOTHING),
            aria_current=path == current and "page",
        )[name]
        for path, name in _SECTIONS.items()
        if path != "streams" or visit.sees_streams
    )
    sign_out = h.form(method="post", action=link("sign-out"))[h.button(".button.plain")["Sign out"]]
    role = caller.role not in ("", caller.name) and f" · {caller.role}"
    return document(
        page.title,
        h.header[
            h.a(".skip", href="#main")["Skip to the content"],
            h.a(".brand", href=link("", scope))[BRAND],
            h.nav(aria_label="Sections")[sections],
            h.div(".who")[h.span[stored(caller.name), role], signed_in and sign_out],
        ],
        h.main("#main", tabindex=-1)[
            banner,
            h.div("#content", data_freshness=page.freshness, data_at=f"{at:.3f}")[content],
            h.div("#stale", role="status"),
        ],
    )
