"""The way to every page: find the caller, check the origin, run it, and explain a failure."""

import json
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Hashable
from contextlib import aclosing, suppress
from functools import partial

from htpy import fragment
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Route

from redrive.server.access import role_policy
from redrive.server.api.calls import Parts
from redrive.server.api.endpoints import SERVICES, Endpoint
from redrive.server.api.status import CallFailed, status_of
from redrive.server.console import assets
from redrive.server.console.address import Fields, link
from redrive.server.console.filters import enum_of
from redrive.server.console.pages import failures
from redrive.server.console.refreshing import Reading, Readings
from redrive.server.console.signing_in import SignIns, has_signed_in
from redrive.server.console.submitting import Submissions
from redrive.server.console.views import entrance, frame
from redrive.server.console.views.parts import notice, problem
from redrive.server.console.visit import SCREENS, Follow, Page, Screen, Visit
from redrive.server.errors import OtherOrigin
from redrive.server.http import exchange
from redrive.standard import Code, Status
from redrive.store.errors import NotFound
from redrive.store.limits import MIB
from redrive.v1.callers_pb2 import GetCallerRequest
from redrive.v1.common_pb2 import Kind

# A payload of line ends takes six bytes for each.
_LONGEST_FORM = 8 * MIB
_REFRESH_HEADER = "redrive-refresh"
_SECONDS_BETWEEN_SIGN_IN_CHECKS = 2


def routes(parts: Parts) -> list[BaseRoute]:
    console = _Console(parts)
    sign_ins = console.sign_ins
    return [
        Route("/static/{name}", assets.serve),
        Route("/sign-in", partial(_guarded, sign_ins.form)),
        Route("/sign-in", partial(_guarded, sign_ins.sign_in), methods=["POST"]),
        Route("/sign-out", partial(_guarded, sign_ins.sign_out), methods=["POST"]),
        *(
            Route(path, partial(_guarded, console.answer), methods=["GET", "POST"])
            for path in ("/", "/{page}")
        ),
        Route("/{page}/", partial(_guarded, _without_the_slash)),
    ]


async def _without_the_slash(request: Request) -> Response:
    if (page := request.path_params["page"]) not in SCREENS:
        raise NotFound("page", page)
    return RedirectResponse(f".{link(page, Fields.parse(request.scope['query_string']))}", 303)


async def _guarded(answer: Callable[[Request], Awaitable[Response]], request: Request) -> Response:
    try:
        if request.method == "POST" and not exchange.is_from_own_origin(request):
            raise OtherOrigin
        return await answer(request)
    except Exception as error:
        status = status_of(error, "console")
        return HTMLResponse(entrance.failure(status.message), exchange.http_status(status.code))


class _Console:
    def __init__(self, parts: Parts) -> None:
        self._executors = parts.executors
        self._has_own_policy = parts.settings.policy is not role_policy
        self._endpoints = {
            method.name: Endpoint(parts, method) for each in SERVICES for method in each.methods
        }
        self.sign_ins = SignIns(parts, self._endpoints)
        self._submissions = Submissions(parts)
        self._readings = Readings()

    async def answer(self, request: Request) -> Response:
        path = request.path_params.get("page", "")
        if path not in SCREENS:
            raise NotFound("page", path)
        visit = Visit(self._endpoints, await self.sign_ins.credentials_of(request))
        visit.query = Fields.parse(request.scope["query_string"])
        asking = GetCallerRequest(
            queue=visit.query.get("queue"), kind=enum_of(visit.query, "kind", Kind)
        )
        try:
            visit.caller = await visit.recovery.GetCaller(asking)
        except CallFailed as failure:
            if failure.status.code != Code.UNAUTHENTICATED:
                raise
            return _ask_to_sign_in(request, link(path, visit.query, done=None))
        if request.method == "POST":
            return await self._post(request, visit, path)
        is_refresh = _REFRESH_HEADER in request.headers
        work = (
            self._refresh(request, visit, path) if is_refresh else self._show(request, visit, path)
        )
        return await exchange.unless(exchange.disconnect(request.receive), work)

    async def _post(self, request: Request, visit: Visit, path: str) -> Response:
        """A form without `once` changes nothing: it is a step towards one that does."""
        screen, body = SCREENS[path], exchange.Body(request, _LONGEST_FORM)
        with self._executors.changes.bytes.taking(0) as take:
            async for size in body:
                take(size)
            visit.form = await self._executors.render(Fields.parse, bytes(body.data))
        if screen.act is None or "once" not in visit.form:
            return await self._show(request, visit, path)
        try:
            visit.query.check_among(screen.takes)
            return RedirectResponse(await self._submissions.submit(visit, path, screen.act), 303)
        except Exception as error:
            return await self._show(request, visit, path, status_of(error, "console"))

    async def _show(
        self, request: Request, visit: Visit, path: str, refusal: Status | None = None
    ) -> Response:
        screen, began = SCREENS[path], time.monotonic()
        banner = None
        if refusal is not None:
            banner = problem(failures.of_a_change(refusal))
        elif done := await self._submissions.result_at(visit.query["done"]):
            banner = notice(done.text, "good" if done.in_full else "warn", role="status")
        visit.query = visit.query.changed(done=None)
        at = time.time()
        try:
            visit.query.check_among(screen.takes)
            page = await screen.show(visit)
        except Exception as error:
            page = await failures.explain(visit, path, status_of(error, "console"))
        if isinstance(page, Response):
            return page
        reading = await self._read(page, at)
        if page.freshness == "live" and screen.follow is None:
            self._readings.note(self._key(visit, path), reading, time.monotonic() - began)
        html = frame.around(
            Markup(reading.html), page, visit, screen.section, banner, at, has_signed_in(request)
        )
        code = page.status if refusal is None else exchange.http_status(refusal.code)
        return HTMLResponse(html, code)

    async def _refresh(self, request: Request, visit: Visit, path: str) -> Response:
        screen = SCREENS[path]
        visit.query = visit.query.changed(done=None)
        visit.query.check_among(screen.takes)
        if screen.follow is not None:
            lines = self._follow(request, visit, screen.follow)
            return exchange.JsonLines(await anext(lines), lines)
        reading = await self._readings.latest(
            self._key(visit, path), partial(self._read_again, visit, screen)
        )
        if reading is None or f"{reading.at:.3f}" == request.headers[_REFRESH_HEADER]:
            return Response(status_code=204)
        return JSONResponse(_update(reading))

    async def _follow(self, request: Request, visit: Visit, follow: Follow) -> AsyncGenerator[str]:
        async with aclosing(follow(visit)) as pages:
            yield json.dumps(_update(await self._read(await anext(pages), time.time())))
            # The browser asks again, and is then told why.
            with suppress(CallFailed):
                checked_at = time.monotonic()
                async for page in pages:
                    if time.monotonic() - checked_at >= _SECONDS_BETWEEN_SIGN_IN_CHECKS:
                        if await self.sign_ins.credentials_of(request) != visit.credentials:
                            return
                        checked_at = time.monotonic()
                    yield json.dumps(_update(await self._read(page, time.time())))

    async def _read_again(self, visit: Visit, screen: Screen) -> Reading:
        at, page = time.time(), await screen.show(visit)
        if isinstance(page, Response):
            raise NotFound("live page", screen.section)
        return await self._read(page, at)

    async def _read(self, page: Page, at: float) -> Reading:
        html = await self._executors.render(lambda: str(fragment[page.view()]))
        return Reading(html, at, page.freshness)

    def _key(self, visit: Visit, path: str) -> Hashable:
        """The built-in policy gives equal rights the same answers, whatever their name."""
        caller = visit.caller
        rights = repr((caller.queues, caller.sources, caller.kinds, caller.allowed_methods))
        name = caller.name if self._has_own_policy else ""
        return path, visit.query, name, caller.role, caller.sees_errors, rights


def _update(reading: Reading) -> dict[str, object]:
    age = time.time() - reading.at
    return {
        "html": reading.html,
        "at": f"{reading.at:.3f}",
        "age": age,
        "freshness": reading.freshness,
    }


def _ask_to_sign_in(request: Request, then: str) -> Response:
    problem = "Your sign-in has ended." if has_signed_in(request) else ""
    if request.method == "POST":
        problem = "Your sign-in has ended, so nothing was changed."
    return HTMLResponse(entrance.sign_in("", then, problem), 401)
