"""Servers and workers: processes that are started again after each kill, as a host would."""

import re
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from chaos.rig.child import Child
from chaos.rig.freezer import Send
from chaos.rig.link import Link

_PAUSE_AFTER_EXIT = 0.2


class Service:
    def __init__(
        self,
        name: str,
        folder: Path,
        command: Sequence[str | Path],
        environment: Mapping[str, str],
        ready_line: str,
    ) -> None:
        self.name = name
        self._folder = folder
        self._command = command
        self._environment = environment
        self._ready_line = re.compile(ready_line)
        self._child: Child | None = None
        self._lives = 0
        self._start_at = 0.0
        self.ready: re.Match[str] | None = None

    @property
    def life(self) -> str:
        """Names the log and journal of its present process."""
        return f"{self.name}.{self._lives}"

    def sender(self) -> Send:
        """Signals its present process, and no later one."""
        assert self._child
        return self._child.send

    def supervise(self) -> str | None:
        """Starts it when due, and notices when it is ready. Returns a complaint if it crashed."""
        if self._child is None:
            if time.monotonic() >= self._start_at:
                self._lives += 1
                environment = {**self._environment, "CHAOS_NAME": self.life}
                log_path = self._folder / f"{self.life}.log"
                self._child = Child(self._command, log_path, environment=environment)
        elif (code := self._child.exit_code) is not None:
            complaint = f"{self.name} exited with {code}: {self._child.output_tail()}"
            excused = self._may_exit()
            self.kill(_PAUSE_AFTER_EXIT)
            return None if excused else complaint
        elif not self.ready:
            self.ready = self._ready_line.search(self._child.output())
        return None

    def kill(self, down_for: float = 0) -> None:
        if self._child:
            self._child.end()
        self._child, self.ready, self._start_at = None, None, time.monotonic() + down_for

    def _may_exit(self) -> bool:
        return False


class Server(Service):
    """Clients reach it through `front`."""

    def __init__(
        self,
        name: str,
        folder: Path,
        front: Link,
        database_url: str,
        environment: Mapping[str, str],
    ) -> None:
        self.front = front
        self.home = folder / name
        command: list[str | Path] = [Path(sys.executable).with_name("redrive-server"), "serve"]
        command += ["--listen", "127.0.0.1:0", "--home", self.home, "--database", database_url]
        super().__init__(name, folder, command, environment, r"serving on \S+:(\d+)\. ")

    def supervise(self) -> str | None:
        complaint = super().supervise()
        self.front.target_port = int(self.ready[1]) if self.ready else None
        return complaint

    def kill(self, down_for: float = 0) -> None:
        self.front.target_port = None
        super().kill(down_for)

    def _may_exit(self) -> bool:
        """A server refuses to start while its database is away."""
        words = self._child.output_tail() if self._child else ""
        return not self.ready and bool(re.search("database is (unavailable|too busy)", words))
