"""Runs a form's change once, however often and to whichever server it is sent."""

import asyncio
from contextlib import suppress
from dataclasses import asdict, replace
from hashlib import sha256

from redrive.server.api.calls import Parts
from redrive.server.console.address import NOTHING, link
from redrive.server.console.filters import LETTER_FILTER
from redrive.server.console.visit import Act, Done, Visit
from redrive.server.errors import Overloaded
from redrive.store import submissions
from redrive.store.errors import DatabaseUnavailable, FailedPrecondition

_SECONDS_BETWEEN_LOOKS = 0.2
_MOST_LOOKS = 300
_REPEAT = "-again"


class Submissions:
    def __init__(self, parts: Parts) -> None:
        self._database = parts.database
        # Not the threads for changes: a long discard there must not keep a pause waiting.
        self._threads = parts.executors.control
        self._reads = parts.executors.progress

    async def submit(self, visit: Visit, path: str, act: Act) -> str:
        """Returns the address to go on to."""
        sent = repr((visit.caller.name, path, visit.query, visit.form["once"]))
        digest = sha256(sent.encode()).hexdigest()
        done, is_repeat = await self._once(digest, visit, act)
        kept = visit.query.only({*LETTER_FILTER} - {"id"}) if done.keeps_filter else NOTHING
        return link(done.page, kept, **done.fields, done=digest + (_REPEAT if is_repeat else ""))

    async def result_at(self, name: str) -> Done | None:
        """`name` is from an address that `submit` returned."""
        done = await self._result_of(name.removesuffix(_REPEAT))
        if done and name.endswith(_REPEAT):
            return replace(done, text=f"That form was already sent, and acted once. {done.text}")
        return done

    async def _result_of(self, digest: str) -> Done | None:
        if not (digest.isascii() and digest.isalnum()):
            return None
        result = await self._reads.run(submissions.result_of, self._database, digest)
        return None if result is None else Done(**result)

    async def _once(self, digest: str, visit: Visit, act: Act) -> tuple[Done, bool]:
        for _ in range(_MOST_LOOKS):
            if await self._threads.run(submissions.begin, self._database, digest):
                return await self._act(digest, visit, act), False
            if done := await self._result_of(digest):
                return done, True
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
        raise FailedPrecondition(
            "ALREADY_SENT",
            "this form was already sent, and that change is still running or was cut off;"
            " the audit trail shows what it has done",
        )

    async def _act(self, digest: str, visit: Visit, act: Act) -> Done:
        try:
            done = await act(visit)
        except Exception:
            with suppress(DatabaseUnavailable, Overloaded):
                await self._threads.run(submissions.forget, self._database, digest)
            raise
        # The change has happened, and must not be reported as a failure.
        with suppress(DatabaseUnavailable, Overloaded):
            await self._threads.run(submissions.finish, self._database, digest, asdict(done))
        return done
