"""Several servers behind one channel. gRPC's own failover takes IP addresses, but not names."""

import time
from collections.abc import Generator, Sequence
from typing import Any

from redrive.client.calls.settings import SILENCE_SECONDS
from redrive.standard import HealthCheckRequest, HealthCheckResponse, health_check

_RECHECK_SECONDS = 1.0


class Servers:
    """Stands in for a channel, and sends each call to the server chosen last."""

    def __init__(self, channels: Sequence[Any], silence: float | None) -> None:
        self.channels = channels
        self._check_timeout = silence or SILENCE_SECONDS
        self.chosen = 0
        self._healthy_until = 0.0

    def unary_unary(self, *args: Any, **kwargs: Any) -> "_Method":
        return _Method(self, [each.unary_unary(*args, **kwargs) for each in self.channels])

    def unary_stream(self, *args: Any, **kwargs: Any) -> "_Method":
        return _Method(self, [each.unary_stream(*args, **kwargs) for each in self.channels])

    def recheck_next_call(self) -> None:
        self._healthy_until = 0.0

    def to_check(self) -> Generator[int, None, None]:
        """The servers to ask in turn, the chosen one first, until `accept` is satisfied.

        Asking before the call lets even a call that is unsafe to repeat find a live server.
        """
        count, first = len(self.channels), self.chosen
        if count > 1:
            for step in range(count):
                if time.monotonic() >= self._healthy_until:
                    yield (first + step) % count

    def check(self, index: int) -> Any:
        return health_check(self.channels[index])(HealthCheckRequest(), timeout=self._check_timeout)

    def accept(self, index: int, answer: HealthCheckResponse) -> None:
        if answer.status == HealthCheckResponse.SERVING:
            self.chosen, self._healthy_until = index, time.monotonic() + _RECHECK_SECONDS


class _Method:
    def __init__(self, servers: Servers, on_each: Sequence[Any]) -> None:
        self._servers = servers
        self._on_each = on_each

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._on_each[self._servers.chosen](*args, **kwargs)

    def future(self, *args: Any, **kwargs: Any) -> Any:
        return self._on_each[self._servers.chosen].future(*args, **kwargs)
