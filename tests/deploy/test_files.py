"""The files in deploy/, with their commands run here: no container engine is needed."""

import json
import re
import secrets
import socket
import subprocess
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import pytest
import trustme
import typer
import urllib3
import yaml

from redrive.server.cli import app
from tests.support.databases import empty_database
from tests.support.processes import BIN, clean_environment

DEPLOY = Path(__file__).parents[2] / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
IMAGE_VARIABLES = dict(re.findall(r"(?m)^ +(REDRIVE_\w+)=(\S+)", DOCKERFILE))
IMAGE_COMMAND = json.loads(re.search(r"(?m)^CMD (.*)", DOCKERFILE)[1])
SERVICES = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
POD = next(yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text()))["spec"]["template"]["spec"]
[CONTAINER] = POD["containers"]
POD_VARIABLES = {each["name"]: each.get("value", "") for each in CONTAINER["env"]}


class Container:
    """Runs commands with the image's paths in a folder, and its ports free ones on loopback."""

    def __init__(self, root, variables):
        self.root = root
        with (
            socket.create_server(("127.0.0.1", 0)) as a,
            socket.create_server(("127.0.0.1", 0)) as b,
        ):
            self.ports = {"50051": a.getsockname()[1], "8051": b.getsockname()[1]}
        self.variables = {
            name: self.here(value) for name, value in (IMAGE_VARIABLES | variables).items()
        }
        self.home = Path(self.variables["REDRIVE_HOME"])
        self.home.mkdir(parents=True)

    def here(self, text):
        text = re.sub(r"/(var/lib|etc)/redrive", rf"{self.root}\g<0>", text)
        return re.sub(r"(?<=:)(50051|8051)\b", lambda port: str(self.ports[port[0]]), text)

    def start(self, command, folder="/", **variables):
        return subprocess.Popen(
            [*map(self.here, command)],
            cwd=self.here(folder),
            env=clean_environment(PATH=f"{BIN}:/usr/bin:/bin", **self.variables | variables),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, command, code=0, **options):
        process = self.start(command, **options)
        output, _ = process.communicate(timeout=60)
        assert process.returncode == code, output
        return output

    @contextmanager
    def serving(self):
        loopback = {
            name: value.replace("0.0.0.0", "127.0.0.1") for name, value in self.variables.items()
        }
        with self.start(IMAGE_COMMAND, **loopback) as server:
            try:
                assert any("is serving on" in line for line in server.stdout)
                # It judges the addresses as they are written, and binds neither.
                self.run(["redrive-server", "doctor"])
                yield
                server.terminate()
                assert server.wait(POD["terminationGracePeriodSeconds"]) == 0
            finally:
                server.kill()


@pytest.fixture
def postgres_url():
    with empty_database("postgres") as url:
        yield url


def test_every_variable_is_one_that_the_server_reads():
    serve = typer.main.get_command(app).commands["serve"]
    known = {each.envvar for each in serve.params} | {"PGPASSWORD", "REDRIVE_CA_FILE"}
    assert IMAGE_VARIABLES.keys() == {"REDRIVE_HOME", "REDRIVE_LISTEN"}
    assert {*IMAGE_VARIABLES, *SERVICES["redrive"]["environment"], *POD_VARIABLES} <= known


def test_the_image_alone_refuses_to_serve_plain_text(tmp_path):
    assert "plain text" in Container(tmp_path, {}).run(IMAGE_COMMAND, code=1)


def test_compose_makes_a_certificate_once_and_serves_with_it(tmp_path, postgres_url):
    service, certificate = SERVICES["redrive"], SERVICES["certificate"]
    container = Container(tmp_path, service["environment"] | {"REDRIVE_DATABASE": postgres_url})
    keys = set()
    for _ in range(2):
        container.run(certificate["command"], folder=certificate["working_dir"])
        keys.add((container.home / "server.key").read_text())
    assert len(keys) == 1

    _, *health_check = service["healthcheck"]["test"]
    container.run(health_check, code=1)
    with container.serving():
        # Docker gives every container the proxy in its user's settings.
        with socket.socket() as refusing:
            refusing.bind(("127.0.0.1", 0))
            proxy = f"http://127.0.0.1:{refusing.getsockname()[1]}"
            container.run(health_check, https_proxy=proxy, no_proxy="", NO_PROXY="")
        link = container.run(["redrive", "console", "--address", "127.0.0.1:50051"])
        assert container.here("https://localhost:8051/sign-in") in link


def test_a_pod_serves_with_the_secrets_and_passes_its_probes(tmp_path, postgres_url):
    # A Secret keeps the newline that ends the file it was made from.
    container = Container(tmp_path, POD_VARIABLES | {"REDRIVE_DATABASE": f"{postgres_url}\n"})
    authority, token = trustme.CA(), secrets.token_hex(32)
    issued = authority.issue_cert("127.0.0.1")
    contents = {
        "secret": {"admin.token": f"{token}\n".encode()},
        "tls": {
            "tls.crt": issued.cert_chain_pems[0].bytes(),
            "tls.key": issued.private_key_pem.bytes(),
        },
    }
    [first] = POD["initContainers"]
    for mount in (*first["volumeMounts"], *CONTAINER["volumeMounts"]):
        folder = Path(container.here(mount["mountPath"]))
        for name, content in contents.get(mount["name"], {}).items():
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    authority.cert_pem.write_to_path(ca_file := tmp_path / "ca.pem")

    container.run(first["command"])
    ports = {
        each["name"]: container.ports[str(each["containerPort"])] for each in CONTAINER["ports"]
    }
    with container.serving(), urllib3.PoolManager(ca_certs=str(ca_file)) as kubelet:
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            get = CONTAINER[probe]["httpGet"]
            url = f"{get['scheme'].lower()}://127.0.0.1:{ports[get['port']]}{get['path']}"
            assert kubelet.request("GET", url, redirect=False).status == 200
        whoami = ["redrive", "whoami", "--address", "127.0.0.1:50051"]
        assert "admin" in container.run(whoami, REDRIVE_TOKEN=token, REDRIVE_CA_FILE=ca_file)


def test_a_read_only_root_leaves_a_place_for_temporary_files():
    """`redrive repair` and a large `redrive import` need one."""
    assert "/tmp" in SERVICES["redrive"].get("tmpfs", ())
    assert "/tmp" in [each["mountPath"] for each in CONTAINER["volumeMounts"]]


@pytest.mark.parametrize("command", ["redrive", "redrive-server"])
def test_version(command, tmp_path):
    output = Container(tmp_path, {}).run([command, "--version"])
    assert output == f"{command} {version('redrive')}\n"
