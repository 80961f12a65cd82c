"""`redrive-server`, run as people run it."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from tests.support.api import COMPLETED, Api, refused
from tests.support.processes import ServerProcess, run_server_command
from tests.support.waiting import eventually


def test_first_start_makes_a_private_home_and_prints_no_token(tmp_path):
    with ServerProcess(tmp_path) as server:
        assert (tmp_path / "admin.token").stat().st_mode & 0o777 == 0o600
        assert f"$(cat {tmp_path}/admin.token)" in server.banner
        log = eventually(server.log_path.read_text)
        assert server.token not in server.banner + log
        assert json.loads(log)["event"] == "serving"


def test_sigterm_ends_open_calls_and_exits_cleanly(tmp_path):
    with ServerProcess(tmp_path) as server, Api(server.address, server.token) as api:
        api.bury(30)
        watcher = api.Redrive(filter={"queue": "q"})
        next(watcher)
        with ThreadPoolExecutor() as pool:
            poll = pool.submit(api.claim, queue="idle", wait=timedelta(minutes=1))
            eventually(lambda: len(api.ListQueues().queues) == 2)
            server.process.send_signal(signal.SIGTERM)
            assert poll.result() == []
        with refused("UNAVAILABLE", saying="the task goes on"):
            list(watcher)
        assert server.process.wait(30) == 0
        assert "Traceback" not in server.log_path.read_text()


def test_a_task_goes_on_after_sigkill_and_moves_each_letter_once(tmp_path, database_url):
    options = ("--batch-size", "50", "--batch-pause", "10ms")
    with ServerProcess(tmp_path, database_url, *options) as server:
        api = Api(server.address, server.token)
        ids = api.bury(4000)
        id = api.start(unguarded=True)
        eventually(lambda: api.task(id).moved >= 500)
        api.fail(api.claim(500), non_retryable=True)
        server.kill()
        server.start()
        with api:
            eventually(api.is_up)
            task = api.task_when(id, state=COMPLETED)
            assert (task.moved, task.failed_again, task.pace.batch_size) == (4000, 500, 50)
            assert [each.id for each in api.all_of("ListRedriveOutcomes", id=id)] == ids
            assert (api.counts().pending, api.counts().dead) == (3500, 500)


def test_a_token_is_printed_alone_stored_as_a_hash_and_can_be_revoked(tmp_path):
    create = ("token", "create", "ana", "--role", "viewer", "--queue", "pay-*", "--kind", "effect")
    with ServerProcess(tmp_path) as server:
        [token] = run_server_command(tmp_path, *create).stdout.splitlines()
        assert not any(token.encode() in path.read_bytes() for path in tmp_path.iterdir())
        listing = run_server_command(tmp_path, "token", "list").stdout
        assert listing.splitlines()[2].split() == [
            "ana",
            "viewer",
            "pay-*",
            "none",
            "effect",
            "never",
        ]
        again = run_server_command(tmp_path, *create)
        assert (again.returncode, again.stdout) == (1, "") and "'ana' exists" in again.stderr
        with Api(server.address, token) as ana:
            assert ana.code_of("ListQueues") == "OK"
            assert run_server_command(tmp_path, "token", "revoke", "ana").returncode == 0
            eventually(lambda: ana.code_of("ListQueues") == "UNAUTHENTICATED")


def test_a_revoked_admin_token_stays_revoked_across_a_restart(tmp_path):
    with ServerProcess(tmp_path):
        run_server_command(tmp_path, "token", "revoke", "admin")
    with ServerProcess(tmp_path) as server, Api(server.address, server.token) as api:
        assert api.code_of("ListQueues") == "UNAUTHENTICATED"


def test_doctor_fails_until_the_schema_exists_and_leaves_nothing_behind(tmp_path, database_url):
    before = run_server_command(tmp_path, "doctor", REDRIVE_DATABASE=database_url)
    assert before.returncode == 1 and "FAIL  schema: there is no schema yet" in before.stdout
    assert run_server_command(tmp_path, "migrate", "--database", database_url).returncode == 0
    after = run_server_command(tmp_path, "doctor", "--database", database_url)
    assert after.returncode == 0 and "ok    round trip" in after.stdout
    with ServerProcess(tmp_path, database_url) as server, Api(server.address, server.token) as api:
        assert api.ListQueues().queues == []


def test_doctor_catches_a_policy_that_does_not_answer(tmp_path):
    run_server_command(tmp_path, "migrate")
    result = run_server_command(tmp_path, "doctor", "--policy", "builtins:repr")
    assert result.returncode == 1 and "must return True or False" in result.stdout


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("listen", "50051"),
        ("batch-pause", "soon"),
        ("policy", "no.such:function"),
        ("database", "mysql://user:hunter2@host/db"),
    ],
)
def test_a_bad_setting_is_one_line_that_names_it(tmp_path, option, value):
    result = run_server_command(
        tmp_path, "serve", f"--{option}", value, REDRIVE_LISTEN="127.0.0.1:0"
    )
    [line] = result.stderr.splitlines()
    assert result.returncode == 1 and line.startswith(f"redrive-server: {option}: ")
    assert "hunter2" not in line


def test_a_second_server_on_a_taken_port_fails_loudly(tmp_path):
    with ServerProcess(tmp_path) as first:
        second = run_server_command(tmp_path, "serve", "--listen", first.address)
    assert second.returncode == 1 and "another server using that port" in second.stderr


def test_a_token_for_a_database_that_did_not_exist_comes_with_a_warning(tmp_path):
    first, second = (
        run_server_command(tmp_path / "typo", "token", "create", name, "--role", "viewer")
        for name in ("a", "b")
    )
    assert "typo/redrive.db was empty" in first.stderr and not second.stderr
