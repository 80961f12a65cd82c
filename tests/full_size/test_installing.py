"""Redrive as others get it: installed by pip, outside the checkout. It needs a package index."""

import json
import re
import subprocess
import sys
import venv
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.processes import clean_environment
from tests.support.web import Visitor

ROOT = Path(__file__).parents[2]
[README_EXAMPLE, *_] = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "README.md").read_text())
RECOVER = """
import json, subprocess, sys, threading
from redrive.client import Client, Letter, Worker

with Client() as client:
    client.report("orders", [Letter(str(number), "card declined") for number in range(50)])
    handled = []
    worker = Worker(client, "orders", lambda delivery: handled.append(int(delivery.text)))
    threading.Thread(target=worker.run).start()
    try:
        for command in ("groups", "start --all --yes"):
            subprocess.run(["redrive", *command.split()], check=True)
    finally:
        worker.stop()
    assert sorted(handled) == list(range(50))
"""

pytestmark = [pytest.mark.full_size, pytest.mark.timeout(600)]


class Environment:
    def __init__(self, folder):
        venv.create(folder / "venv", with_pip=True)
        self.folder, self.home = folder, folder / "home"
        self.variables = clean_environment(
            PATH=f"{folder}/venv/bin:/usr/bin:/bin", PYTHONPATH="", REDRIVE_HOME=self.home
        )

    def run(self, *command):
        done = subprocess.run(
            command, cwd=self.folder, env=self.variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def installed(self):
        listed = json.loads(self.run("pip", "list", "--format=json"))
        return {each["name"].lower(): each["version"] for each in listed}

    @contextmanager
    def serving(self):
        """Yields the console's address."""
        ports = ["--listen", "127.0.0.1:0", "--http-listen", "127.0.0.1:0"]
        with subprocess.Popen(
            ["redrive-server", "serve", *ports],
            cwd=self.folder,
            env=self.variables,
            stdout=subprocess.PIPE,
            text=True,
        ) as server:
            try:
                banner = "".join(server.stdout.readline() for _ in range(5))
                self.variables["REDRIVE_ADDRESS"] = re.search(r"serving on (\S+)\. ", banner)[1]
                yield re.search(r"console is at (\S+)\. ", banner)[1]
            finally:
                server.terminate()
                server.communicate()


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = ["pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, ROOT]
    subprocess.run([sys.executable, "-m", *build], check=True)
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("protobuf", ["5", "6"])
def test_an_applications_packages_stay_as_they_are(tmp_path, wheel, protobuf):
    application = Environment(tmp_path)
    application.run("pip", "install", "aiobotocore", "sqlalchemy==2.0.*", f"protobuf=={protobuf}.*")
    before = application.installed()
    application.run("pip", "install", wheel)
    assert before.items() < application.installed().items()
    application.run("pip", "check")
    with application.serving():
        assert application.run("python", "-c", README_EXAMPLE) == "no address\n"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_main_job_and_the_console_work(tmp_path, wheel, source):
    """From git it is the last commit that is installed."""
    environment = Environment(tmp_path)
    environment.run("pip", "install", wheel if source == "wheel" else f"git+{ROOT.as_uri()}")
    where = environment.run("python", "-c", "import redrive; print(*redrive.__path__)")
    assert all(path.startswith(str(tmp_path)) for path in where.split())
    with environment.serving() as console:
        assert "card declined" in environment.run("python", "-c", RECOVER)
        visitor = Visitor(console).sign_in((environment.home / "admin.token").read_text().strip())
        page = visitor.get("queues")
        assert "orders" in page.text
        assets = dict(re.findall(r'"(\./static/([\w.]+)[^"]*)"', page.html))
        assert {"console.css", "console.js"} <= set(assets.values())
        for address, name in assets.items():
            original = ROOT / "server/redrive/server/console/static" / name
            assert visitor.get(address).data == original.read_bytes()
