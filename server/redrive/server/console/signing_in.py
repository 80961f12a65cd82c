"""Signing in and out, and the credentials that a sign-in stands for."""

from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from redrive.server.access import Credentials
from redrive.server.api.calls import Parts
from redrive.server.api.endpoints import Endpoint
from redrive.server.api.status import CallFailed
from redrive.server.console.address import Fields, link
from redrive.server.console.views import entrance
from redrive.server.console.visit import SCREENS, Visit
from redrive.server.http import exchange
from redrive.store import sign_ins
from redrive.store.values import SECOND
from redrive.v1.callers_pb2 import GetCallerRequest

_LONGEST_FORM = 128 * 1024
_SPENT_LINK = "That link was already used, or has expired. `redrive console` prints a new one."


class SignIns:
    def __init__(self, parts: Parts, endpoints: Mapping[str, Endpoint]) -> None:
        self._database = parts.database
        self._executors = parts.executors
        self._endpoints = endpoints

    async def credentials_of(self, request: Request) -> Credentials:
        """Without a sign-in, a certificate or an identity function may still name the caller."""
        secret = request.cookies.get(_cookie_name(request))
        token = secret and await self._executors.rights.run(
            sign_ins.token_of, self._database, secret
        )
        return _with_token(request, token) if token else exchange.credentials_of(request)

    async def form(self, request: Request) -> Response:
        """Opening a link does not use it up, so a chat's preview of it does no harm."""
        query = Fields.parse(request.scope["query_string"])
        return HTMLResponse(entrance.sign_in(query["link"], then="./"))

    async def sign_in(self, request: Request) -> Response:
        form = Fields.parse(await exchange.Body(request, _LONGEST_FORM).read())
        then = _own_page(form["then"])
        token: str | None = form["token"].strip().removeprefix("Bearer ")
        if secret := form.get("link"):
            token = await self._executors.changes.run(sign_ins.use_link, self._database, secret)
        if not token:
            if (await self.credentials_of(request)).token:
                return RedirectResponse(then, 303)
            problem = _SPENT_LINK if secret else "Paste a token first."
            return HTMLResponse(entrance.sign_in("", then, problem), 401)
        try:
            visit = Visit(self._endpoints, _with_token(request, token))
            await visit.recovery.GetCaller(GetCallerRequest())
        except CallFailed as failure:
            page = entrance.sign_in("", then, failure.status.message)
            return HTMLResponse(page, exchange.http_status(failure.status.code))
        await self._end(request)
        secret = await self._executors.control.run(sign_ins.create, self._database, token)
        return _with_cookie(request, then, secret, sign_ins.LIFETIME // SECOND)

    async def sign_out(self, request: Request) -> Response:
        await self._end(request)
        return _with_cookie(request, "./", "", 0)

    async def _end(self, request: Request) -> None:
        if secret := request.cookies.get(_cookie_name(request)):
            await self._executors.changes.run(sign_ins.end, self._database, secret)


def has_signed_in(request: Request) -> bool:
    return _cookie_name(request) in request.cookies


def _with_token(request: Request, token: str) -> Credentials:
    own = exchange.credentials_of(request)
    return replace(own, metadata={**own.metadata, "authorization": f"Bearer {token}"})


def _cookie_name(request: Request) -> str:
    # Cookies ignore ports, and two servers on one machine must not sign each other out.
    return f"redrive-{sha256(request.headers.get('host', '').encode()).hexdigest()[:8]}"


def _with_cookie(request: Request, then: str, secret: str, seconds: int) -> Response:
    response = RedirectResponse(then, 303)
    response.set_cookie(
        _cookie_name(request),
        secret,
        seconds,
        # The browser then uses the folder that it sees, with a proxy's prefix.
        path=None,
        secure=request.headers.get("origin", request.url.scheme).startswith("https"),
        httponly=True,
        samesite="lax",
    )
    return response


def _own_page(address: str) -> str:
    path, _, query = address.removeprefix("./").partition("?")
    return link(path, Fields.parse(query.encode())) if path in SCREENS else "./"
