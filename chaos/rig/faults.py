"""Aims each fault at a part of the deployment."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from chaos.journal import journal_path
from chaos.plan import HANDLER_TIMEOUT, Fault, FaultKind, hang_order
from chaos.records import DATABASE
from chaos.rig.deployment import Deployment
from chaos.rig.freezer import Freezer
from chaos.rig.link import Link
from chaos.rig.services import Server, Service

_AIMING_SECONDS = 0.5
# What a server sends in the middle of a transaction that holds locks.
_MID_TRANSACTION = (b"COPY ", b"UPDATE redrive_")

Strike = Callable[[], bool | None]
"""Returns False if it missed."""


class Injector:
    def __init__(self, deployment: Deployment, folder: Path, cleanup: ExitStack) -> None:
        self._deployment = deployment
        self._folder = folder
        self._freezer = Freezer()
        cleanup.callback(self._freezer.thaw_all)
        self._spared_until: dict[str, float] = {}
        self.long_until = 0.0

    def inject(self, fault: Fault) -> str | None:
        """Returns the target's name, or None if the fault has to wait."""
        now = time.monotonic()
        ways = {n: way for n, way in self._ways(fault).items() if self._may_hit(n, fault, now)}
        if not ways:
            return None
        name = list(ways)[fault.target % len(ways)]
        if ways[name]() is False:
            return None
        ends_at = time.monotonic() + fault.seconds
        if fault.long:
            self.long_until = ends_at
        if fault.long or fault.kind in (FaultKind.FREEZE_SERVER, FaultKind.FREEZE_WORKER):
            self._spared_until[name] = ends_at
        elif fault.kind is FaultKind.HANG_HANDLER:
            self._spared_until[name] = ends_at + HANDLER_TIMEOUT
        return name

    def _may_hit(self, name: str, fault: Fault, now: float) -> bool:
        """Nothing may cut a freeze, a hang or a long fault short. Long ones take turns."""
        ends_transactions = name == DATABASE and fault.kind is not FaultKind.FREEZE_BACKEND
        if (fault.long or ends_transactions) and now < self.long_until:
            return False
        return now >= self._spared_until.get(name, 0)

    def _ways(self, fault: Fault) -> dict[str, Strike]:
        deployment, seconds = self._deployment, fault.seconds
        servers = [each for each in deployment.servers if each.ready]
        workers = [each for each in deployment.workers if each.ready]
        fronts = {each.name: each.front for each in servers if each.front.connections}
        backs = {name: link for name, link in deployment.backs().items() if link.connections}
        match fault.kind:
            case FaultKind.KILL_SERVER:
                return {each.name: partial(each.kill, seconds) for each in servers}
            case FaultKind.KILL_WORKER:
                return {each.name: partial(each.kill, seconds) for each in workers}
            case FaultKind.CUT_CLIENTS | FaultKind.CUT_DATABASE:
                links = fronts if fault.kind is FaultKind.CUT_CLIENTS else backs
                return {name: partial(link.cut, seconds) for name, link in links.items()}
            case FaultKind.LOSE_REPLIES:
                return {name: partial(link.lose_replies, seconds) for name, link in fronts.items()}
            case FaultKind.LOSE_COMMITS:
                return {
                    name: partial(link.lose_replies, seconds, starting_at=b"COMMIT\0")
                    for name, link in backs.items()
                }
            case FaultKind.FREEZE_SERVER:
                return {
                    each.name: partial(self._freeze_server, each, backs.get(each.name), fault)
                    for each in servers
                }
            case FaultKind.FREEZE_WORKER:
                return {each.name: partial(self._freeze_worker, each, seconds) for each in workers}
            case FaultKind.HANG_HANDLER:
                return {each.name: hang_order(self._folder, each.name).touch for each in workers}
            case FaultKind.SILENCE_CLIENTS:
                return {name: partial(link.silence, seconds) for name, link in fronts.items()}
            case FaultKind.SILENCE_DATABASE:
                return {
                    name: partial(_mid_transaction, link, fault, partial(link.silence, seconds))
                    for name, link in backs.items()
                    if name in fronts
                }
        return {DATABASE: partial(self._hit_database, fault)} if backs else {}

    def _hit_database(self, fault: Fault) -> bool:
        cluster = self._deployment.cluster
        assert cluster
        if fault.kind is FaultKind.FREEZE_BACKEND:
            return cluster.freeze_backend(fault.seconds, long=fault.long)
        if fault.kind is FaultKind.FAIL_OVER:
            cluster.fail_over(fault.seconds)
        else:
            cluster.restart(immediate=fault.kind is FaultKind.CRASH_DATABASE)
        return True

    def _freeze_server(self, server: Server, back: Link | None, fault: Fault) -> None:
        freeze = partial(self._freezer.freeze, server.sender(), fault.seconds)
        if back:
            _mid_transaction(back, fault, freeze)
        else:
            freeze()

    def _freeze_worker(self, worker: Service, seconds: float) -> None:
        """Waits for its journal to grow, because a worker that is idle holds no lease."""
        journal = journal_path(self._folder, worker.life)
        size, deadline = journal.stat().st_size, time.monotonic() + _AIMING_SECONDS
        while journal.stat().st_size == size and time.monotonic() < deadline:
            time.sleep(0.001)
        self._freezer.freeze(worker.sender(), seconds)


def _mid_transaction(link: Link, fault: Fault, strike: Callable[[], object]) -> None:
    marker = _MID_TRANSACTION[fault.moment % len(_MID_TRANSACTION)]
    link.at_request(marker, strike, or_after=_AIMING_SECONDS * (10 if fault.long else 1))
