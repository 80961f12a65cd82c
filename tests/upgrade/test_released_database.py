"""A database that the release wrote opens today. Every migration must pass this file."""

import json
import re
import subprocess
from contextlib import closing
from datetime import timedelta

import pytest
from google.protobuf.json_format import MessageToDict
from sqlalchemy import update

from redrive.server.testing import ThrowawayServer
from redrive.store.db import migrate
from redrive.store.db.database import Database
from redrive.store.db.schema import tokens
from tests.support.api import CANCELLED, COMPLETED, DONE, FORWARDED, Api
from tests.support.processes import BIN, clean_environment
from tests.support.waiting import eventually
from tests.upgrade import clock, stored
from tests.upgrade.record import RECORDED, ask


@pytest.fixture
def recorded(backend):
    return RECORDED / backend


@pytest.fixture
def facts(recorded):
    return json.loads((recorded / "facts.json").read_text())


@pytest.fixture
def released_url(database_url, recorded):
    stored.run_script(database_url, (recorded / "database.sql").read_text())
    return database_url


@pytest.fixture
def server(released_url, facts, tmp_path, monkeypatch):
    clock.stop_at(monkeypatch, facts["now"])
    (tmp_path / "admin.token").write_text(facts["tokens"]["admin"])
    server = ThrowawayServer(released_url, home=tmp_path)
    try:
        # `with` would refuse a database that holds data.
        server.start()
        yield server
    finally:
        server.__exit__()


def redrive(server, *arguments):
    environment = clean_environment(REDRIVE_ADDRESS=server.address, REDRIVE_TOKEN=server.token)
    output = subprocess.check_output([BIN / "redrive", *arguments], env=environment)
    return [json.loads(line) for line in output.splitlines()]


def test_every_table_holds_something_and_no_row_is_lost(released_url):
    before = stored.rows(released_url, keys_only=True)
    assert len(before) == 15 and all(before.values())
    with closing(Database(released_url)) as database:
        migrate.upgrade(database)
        assert migrate.schema_problems(database) == []
    after = stored.rows(released_url, keys_only=True)
    assert {name: lost for name in before if (lost := before[name] - after[name])} == {}


def test_it_reads_the_same(server, recorded, facts):
    # The two differences that the changelog gives: what viewers see, and what records keep.
    server.database.run(lambda tx: tx.execute(update(tokens).values(see_errors=True)), write=True)
    answers = (recorded / "answers.jsonl").read_text()
    for line in re.sub(r", most often with: Boom: it broke\.?", ".", answers).splitlines():
        call = json.loads(line)
        with Api(server.address, facts["tokens"][call["token"]]) as api:
            answer = ask(api, call["method"], call["request"], facts["fields"])
        assert answer == call["answer"], (call["token"], call["method"], call["request"])


def test_unfinished_tasks_go_on_to_the_end(server, api, facts):
    tasks, handled = facts["tasks"], []
    for queue in ("guarded", "unguarded"):
        # The lease, the backoff and the watch still hold, which leaves the one pending letter.
        [pending] = api.claim(queue=queue)
        assert api.finish([pending]) == []
    held, lapsing = facts["leases"]["guarded"], facts["leases"]["unguarded"]
    assert not api.Settle(settlements=[{"receipt": held["receipt"], "done": {}}]).rejected
    # A letter that dies now is too late for the tasks under way.
    late = {queue: api.bury(1, queue)[0] for queue in ("guarded", "unguarded")}

    def work():
        for queue in tasks:
            if deliveries := api.claim(queue=queue, lease=timedelta(hours=12)):
                assert api.finish(deliveries) == []
                handled.extend(each.id for each in deliveries)
        now = [api.task(id) for id in tasks.values()]
        if not any(task.in_flight for task in now):
            server.advance(timedelta(hours=1))
        return all(task.state in (COMPLETED, CANCELLED) and not task.in_flight for task in now)

    server.advance(timedelta(minutes=6))
    for name in ("paused", "failing"):
        api.ResumeRedrive(id=tasks[name])
    eventually(work)

    ended = {name: api.task(id) for name, id in tasks.items()}
    assert {
        name: (task.state, task.moved, task.recovered, task.forwarded, task.failed_again)
        for name, task in ended.items()
    } == {
        "completed": (COMPLETED, 2, 1, 0, 1),
        "cancelled": (CANCELLED, 1, 1, 0, 0),
        "paused": (COMPLETED, 2, 2, 0, 0),
        "failing": (COMPLETED, 13, 2, 0, 11),
        "guarded": (COMPLETED, 8, 6, 1, 1),
        "unguarded": (COMPLETED, 8, 6, 1, 1),
    }
    assert len(handled) == len(set(handled)) and lapsing["id"] in handled
    for queue, id in late.items():
        assert api.dead_ids(queue=queue)[1:] == [id]
        outcomes = api.all_of("ListRedriveOutcomes", id=tasks[queue])
        states = [api.letter(each.id).state for each in outcomes]
        assert (states.count(DONE), states.count(FORWARDED)) == (6, 1)


def test_streams_and_letters_go_on(server, api, facts):
    assert api.claim(queue="blocking") == []
    assert api.Unblock(names=["blocking"]).count == 1
    events = api.claim(queue="blocking")
    assert [each.payload for each in events] == [b"2", b"3", b"4"]
    assert events[0].id == facts["failed_on"]["blocking"]
    assert api.finish(events) == [] and api.stream("blocking").watermark == 4

    api.Retry(ids=api.dead_ids(queue="parking"))
    events = sorted((each.position, each.parked) for each in api.claim(queue="parking"))
    assert events == [(2, True), (3, False), (4, False)]

    letters = facts["letters"]
    assert api.Restore(ids=[letters["discarded"]]).count == 1
    api.Retry(ids=[letters["edited"], letters["discarded"]])
    assert {each.payload for each in api.claim(queue="letters")} == {b"edited", b"original"}

    assert api.claim(queue="live") == api.claim(queue="held") == []
    server.advance(timedelta(minutes=5))
    api.UpdateQueue(name="held", paused=False)
    assert [each.id for each in api.claim(queue="live")] == [letters["delayed"]]
    assert len(api.claim(queue="held")) == 1


def test_keys_request_ids_and_tokens_still_hold(server, api, facts):
    assert api.enqueue(1, "live", idempotency_key="k") == [facts["letters"]["delayed"]]
    assert api.bury(1, "letters", idempotency_key="k") == [facts["letters"]["keyed"]]
    assert api.Append(source="orders", events=[{"idempotency_key": "k3"}]).last_position == 3
    assert api.append(1, "orders") == 5
    for name, id in facts["tasks"].items():
        assert api.start(filter={"queue": name}, request_id=name) == id
    assert api.start(filter={"queue": "guarded"}) == facts["tasks"]["guarded"]

    *shown, unseen = api.dead_ids(queue="previewed")
    task = api.start(preview_token=facts["preview_token"], unguarded=True)
    assert api.task_when(task, state=COMPLETED).moved == len(shown) == 2
    assert api.dead_ids(queue="previewed") == [unseen]

    server.advance(timedelta(days=2))
    with Api(server.address, facts["tokens"]["expiring"]) as expired:
        eventually(lambda: expired.code_of("ListQueues") == "UNAUTHENTICATED")


def test_its_export_is_recognized_here_and_imports_elsewhere(server, api, recorded):
    def without_ids(queue):
        letters = api.all_of("ExportDeadLetters", filter={"queue": queue})
        return [MessageToDict(each) | {"id": "", "queue": ""} for each in letters]

    importing = ["import", recorded / "export.jsonl", "--json"]
    [summary] = redrive(server, *importing)
    assert (summary["imported"], summary["already_there"]) == (0, 3)
    redrive(server, *importing, "--ignore-field", "queue", "--queue", "copies")
    assert without_ids("copies") == without_ids("letters")
