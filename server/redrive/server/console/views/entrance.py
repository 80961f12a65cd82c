"""The pages for someone who is not known yet."""

import htpy as h
from htpy import Node

from redrive.server.console.address import link
from redrive.server.console.views import frame
from redrive.server.console.views.parts import button, problem


def sign_in(link_secret: str, then: str, trouble: str = "") -> str:
    by_link = [
        h.input(type="hidden", name="link", value=link_secret),
        h.p["This link signs you in with the rights of whoever made it. It works once."],
    ]
    by_token = h.label(".field")[
        h.span["Token"],
        h.input(type="password", name="token", required=True, autofocus=True, autocomplete="off"),
        h.small["Or run ", h.code["redrive console"], " for a link that signs you in."],
    ]
    form = h.form(".card.confirm", method="post", action=link("sign-in"))[
        h.input(type="hidden", name="then", value=then),
        by_link if link_secret else by_token,
        h.button(".button.primary", autofocus=bool(link_secret))["Sign in"],
    ]
    return _alone("Sign in", trouble and problem(trouble), form)


def failure(message: str) -> str:
    return _alone("That did not work", problem(message), button("Go to What broke", link("")))


def _alone(title: str, *content: Node) -> str:
    return frame.document(title, h.main(".alone")[h.p(".brand")[frame.BRAND], h.h1[title], content])
