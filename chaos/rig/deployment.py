"""Everything that runs: clients -> links -> servers -> links -> database."""

import sys
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from chaos.plan import Plan
from chaos.rig.child import Child
from chaos.rig.link import Link
from chaos.rig.postgres import url_at
from chaos.rig.services import Server, Service

if TYPE_CHECKING:
    from chaos.rig.cluster import Cluster

_WORKERS_PER_QUEUE = 2


@dataclass(frozen=True)
class Code:
    """Folders that go first on the import path, to plant a fault."""

    server: Path | None = None
    worker: Path | None = None


class Deployment:
    """Whatever it starts is ended by `cleanup`."""

    def __init__(self, plan: Plan, folder: Path, cleanup: ExitStack, code: Code) -> None:
        self._plan = plan
        self._folder = folder
        self._worker_code = _import_path(code.worker)
        self.cluster: Cluster | None = None
        self.servers: list[Server] = []
        self.workers: list[Service] = []
        self._bystanders: list[Service] = []
        self._clients = ExitStack()
        if plan.database == "postgres":
            from chaos.rig import cluster  # Needs psycopg.

            self.cluster = cluster.Cluster(folder, cleanup)
        nodes = self.cluster.nodes if self.cluster else []
        self._backs = {name: {n: n.new_link() for n in nodes} for name in plan.server_names}
        for name, links in self._backs.items():
            url = url_at(*(link.port for link in links.values())) if links else self.database_url
            front = cleanup.enter_context(closing(Link()))
            self.servers.append(Server(name, folder, front, url, _import_path(code.server)))
            cleanup.callback(self.servers[-1].kill)
        if self.cluster:
            self.cluster.start()
        cleanup.callback(self.end_clients)

    @property
    def database_url(self) -> str:
        """Without a link in between."""
        if self.cluster:
            return url_at(self.cluster.primary.port)
        return f"sqlite:///{self._folder / 'redrive.db'}"

    def backs(self) -> dict[str, Link]:
        """Each server's link to the primary."""
        if not self.cluster:
            return {}
        return {name: links[self.cluster.primary] for name, links in self._backs.items()}

    def start_clients(self) -> Child:
        """Returns the process of the producers and operators, which ends when all is done."""
        for number, queue in enumerate(sorted(self._plan.queues * _WORKERS_PER_QUEUE)):
            self.workers.append(self._service(f"worker-{number}", number, "worker", queue))
        self._bystanders.append(self._service("bystanders", 0, "bystanders"))
        log_path, settings = self._folder / "traffic.log", self._client_settings(first_server=0)
        traffic = Child(self._client_command("traffic"), log_path, environment=settings)
        self._clients.callback(traffic.end)
        return traffic

    def end_clients(self) -> None:
        self._clients.close()

    def supervise(self) -> list[str]:
        """Restarts what is down, and returns a complaint for each process that crashed."""
        services = (*self.servers, *self.workers, *self._bystanders)
        return [complaint for each in services if (complaint := each.supervise())]

    def _service(self, name: str, first_server: int, *command: str) -> Service:
        settings = self._client_settings(first_server) | self._worker_code
        service = Service(name, self._folder, self._client_command(*command), settings, "working")
        self._clients.callback(service.kill)
        return service

    def _client_command(self, module: str, *arguments: str) -> list[str | Path]:
        return [sys.executable, "-m", f"chaos.clients.{module}", self._folder, *arguments]

    def _client_settings(self, first_server: int) -> dict[str, str]:
        addresses = [f"127.0.0.1:{server.front.port}" for server in self.servers]
        first = first_server % len(addresses)
        return {
            "REDRIVE_ADDRESS": ",".join(addresses[first:] + addresses[:first]),
            "REDRIVE_HOME": str(self.servers[0].home),
        }


def _import_path(folder: Path | None) -> dict[str, str]:
    return {"PYTHONPATH": str(folder)} if folder else {}
