"""A handler may return its work instead of doing it. That must never count as done."""

import asyncio
import inspect
from concurrent.futures import Future
from types import AsyncGeneratorType, GeneratorType

_LAZY = (GeneratorType, AsyncGeneratorType, map, filter)


def finish(returned: object) -> None:
    """Waits for what a plain handler returned, or raises if a thread cannot run it."""
    while isinstance(returned, Future):
        returned = returned.result()
    if inspect.isawaitable(returned):
        if inspect.iscoroutine(returned):
            returned.close()
        raise TypeError("the handler returned an awaitable; declare it `async def` and await that")
    if isinstance(returned, _LAZY):
        raise TypeError(f"the handler returned a {type(returned).__name__} that it had not run")


async def finish_async(returned: object) -> None:
    """Awaits what an async handler returned."""
    while True:
        if isinstance(returned, Future):
            returned = asyncio.wrap_future(returned)
        if not inspect.isawaitable(returned):
            return finish(returned)
        awaited, returned = returned, await returned
        if returned is awaited:  # As some ORMs' models do.
            return None
