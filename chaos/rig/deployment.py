"""Everything that runs: clients -> links -> servers -> links -> database."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from chaos.plan import Fault, FaultKind, Plan
from chaos.rig.child import Child
from chaos.rig.link import Link
from chaos.rig.postgres import Postgres, url_at
from chaos.rig.services import Server, Service

_WORKERS_PER_QUEUE = 2


class Deployment:
    """Whatever it starts is ended by `cleanup`."""

    def __init__(self, plan: Plan, folder: Path, cleanup: ExitStack, code: Path | None) -> None:
        self._plan = plan
        self._folder = folder
        self._cleanup = cleanup
        self._postgres: Postgres | None = None
        self._database_links: dict[str, Link] = {}
        self.servers: list[Server] = []
        self.workers: list[Service] = []
        if plan.database == "postgres":
            self._postgres = cleanup.enter_context(closing(Postgres(folder / "postgres.log")))
            self._postgres.create()
        for name in (f"server-{number}" for number in range(plan.servers)):
            url = self.database_url
            if self._postgres:
                self._database_links[name] = self._new_link()
                url = url_at(self._database_links[name].port)
            self.servers.append(Server(name, folder, self._new_link(), url, code))
            cleanup.callback(self.servers[-1].kill)
        if self._postgres:
            self._start_database(self._postgres)

    @property
    def database_url(self) -> str:
        """Without a link in between."""
        if self._postgres:
            return url_at(self._postgres.port)
        return f"sqlite:///{self._folder / 'redrive.db'}"

    def start_clients(self) -> Child:
        """Returns the process of the producers and operators, which ends when all is done."""
        for queue in self._plan.queues:
            for _ in range(_WORKERS_PER_QUEUE):
                number = len(self.workers)
                command = self._client_command("worker", queue)
                settings = self._client_settings(first_server=number)
                worker = Service(f"worker-{number}", self._folder, command, settings, "working")
                self.workers.append(worker)
                self._cleanup.callback(worker.kill)
        log_path, settings = self._folder / "traffic.log", self._client_settings(first_server=0)
        traffic = Child(self._client_command("traffic"), log_path, environment=settings)
        self._cleanup.callback(traffic.end)
        return traffic

    def supervise(self) -> list[str]:
        """Restarts what is down, and returns a complaint for each process that crashed."""
        return [
            complaint for each in (*self.servers, *self.workers) if (complaint := each.supervise())
        ]

    def inject(self, fault: Fault) -> str | None:
        """Returns the target's name, or None if nothing that this fault can hurt is up."""
        if not (ways := self._ways_to_inject(fault)):
            return None
        name = list(ways)[fault.target % len(ways)]
        ways[name]()
        return name

    def _ways_to_inject(self, fault: Fault) -> dict[str, Callable[[], None]]:
        serving = [server for server in self.servers if server.ready]
        fronts = {each.name: each.front for each in serving if each.front.connections}
        backs = {name: link for name, link in self._database_links.items() if link.connections}
        seconds = fault.seconds
        match fault.kind:
            case FaultKind.KILL_SERVER | FaultKind.KILL_WORKER:
                among: Sequence[Service] = (
                    serving if fault.kind is FaultKind.KILL_SERVER else self.workers
                )
                return {each.name: partial(each.kill, seconds) for each in among if each.ready}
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
            case FaultKind.RESTART_DATABASE | FaultKind.CRASH_DATABASE:
                immediate = fault.kind is FaultKind.CRASH_DATABASE
                return {"postgres": partial(self._restart_database, immediate)} if backs else {}

    def _restart_database(self, immediate: bool) -> None:
        assert self._postgres
        for link in self._database_links.values():
            link.target_port = None
        self._postgres.stop(immediate=immediate)
        self._start_database(self._postgres)

    def _start_database(self, postgres: Postgres) -> None:
        postgres.start()
        for link in self._database_links.values():
            link.target_port = postgres.port

    def _new_link(self) -> Link:
        return self._cleanup.enter_context(closing(Link()))

    def _client_command(self, module: str, *arguments: str) -> list[str | Path]:
        return [sys.executable, "-m", f"chaos.clients.{module}", self._folder, *arguments]

    def _client_settings(self, first_server: int) -> dict[str, str]:
        addresses = [f"127.0.0.1:{server.front.port}" for server in self.servers]
        first = first_server % len(addresses)
        return {
            "REDRIVE_ADDRESS": ",".join(addresses[first:] + addresses[:first]),
            "REDRIVE_HOME": str(self.servers[0].home),
        }
