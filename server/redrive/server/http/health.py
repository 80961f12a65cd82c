"""The health checks, for probes that speak HTTPS but not gRPC over TLS. They need no token."""

from collections.abc import Callable

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route


def routes(is_ready: Callable[[], bool]) -> list[Route]:
    async def readiness(_: Request) -> Response:
        return await liveness(_) if is_ready() else PlainTextResponse("NOT_SERVING\n", 503)

    async def liveness(_: Request) -> Response:
        return PlainTextResponse("SERVING\n")

    return [Route("/health", readiness), Route("/health/liveness", liveness)]
