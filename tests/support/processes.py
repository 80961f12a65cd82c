"""The real `redrive-server` command, in a process of its own."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

BIN = Path(sys.executable).parent


def clean_environment(**extra):
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("REDRIVE_")}
    return inherited | {key: str(value) for key, value in extra.items()}


def run_server_command(home, *arguments, **environment):
    return subprocess.run(
        [BIN / "redrive-server", *arguments],
        env=clean_environment(REDRIVE_HOME=home, **environment),
        capture_output=True,
        text=True,
        timeout=60,
    )


class ServerProcess:
    """Restarts on the same port. Its log is in `log_path`. It runs the code in `first` first."""

    def __init__(self, home, database_url=None, *options, first=None):
        self._command = [BIN / "redrive-server"]
        if first:
            main = "from redrive.server.cli import main; main()"
            self._command = [sys.executable, "-c", f"{textwrap.dedent(first)}\n{main}"]
        self.home = Path(home)
        self.home.mkdir(parents=True, exist_ok=True)
        self.log_path = self.home / "server.log"
        self.address = "127.0.0.1:0"
        self._options = [*options, *(["--database", database_url] if database_url else [])]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.kill()

    def start(self):
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(
                [*self._command, "serve", "--listen", self.address, *self._options],
                env=clean_environment(REDRIVE_HOME=self.home),
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.banner = "".join(self.process.stdout.readline() for _ in range(4))
        serving = re.search(r"serving on (\S+)\. ", self.banner)
        if not serving:
            self.kill()
            raise RuntimeError(self.log_path.read_text())
        self.address = serving[1]
        self.token = (self.home / "admin.token").read_text().strip()

    def peak_mib(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()
