"""A process that the run starts, and that does not outlive it."""

import os
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any


class Child:
    def __init__(
        self,
        command: Sequence[str | Path],
        log_path: Path,
        *,
        environment: Mapping[str, str] | None = None,
        ends_by: signal.Signals = signal.SIGKILL,
        **popen_options: Any,
    ) -> None:
        self.log_path = log_path
        self._ends_by = ends_by
        if setpriv := shutil.which("setpriv"):
            # On Linux, the kernel ends it even if the run itself is killed outright.
            command = ["--pdeathsig", ends_by.name, *command]
            if "user" in popen_options:
                # Popen would fork to change user, and gRPC's threads can crash a forked child.
                user, group = popen_options.pop("user"), popen_options.pop("group")
                del popen_options["extra_groups"]
                command = [f"--reuid={user}", f"--regid={group}", "--clear-groups", *command]
            command = [setpriv, *command]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("REDRIVE_", "PG"))}
        with log_path.open("ab") as log:
            self._process = subprocess.Popen(
                command,
                env=inherited | dict(environment or {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # Ctrl-C reaches only the run, which then ends things in order.
                start_new_session=True,
                **popen_options,
            )
        self.pid = self._process.pid

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    def output(self) -> str:
        return self.log_path.read_text(errors="replace")

    def output_tail(self) -> str:
        return " | ".join(self.output().splitlines()[-3:])

    def send(self, number: signal.Signals) -> None:
        """Does nothing once it has ended."""
        self._process.send_signal(number)

    def end(self, by: signal.Signals | None = None) -> None:
        self._process.send_signal(by or self._ends_by)
        try:
            self._process.wait(60)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
