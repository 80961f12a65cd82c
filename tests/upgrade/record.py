"""Has the release write the files in `recorded/`: `python -m tests.upgrade.record`.

It needs the git history, REDRIVE_TEST_POSTGRES_URL and pg_dump. It starts itself again on the
release's code, so `redrive` and `tests.support` mean the release's everywhere but in `main`.
The release's internals are imported inside functions, since later code may not have them.
"""

import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import grpc
import pytest
from google.protobuf.json_format import MessageToDict, ParseDict
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from redrive.server import testing
from tests.support.api import COMPLETED, EFFECT, FAST, METHODS, PAUSED, Api, one_batch_of
from tests.support.databases import BACKENDS, empty_database
from tests.support.processes import clean_environment
from tests.support.waiting import eventually
from tests.upgrade import clock, release, stored

RECORDED = Path(__file__).parent / "recorded" / release.VERSION
# Midnight on 1 January 2020: every lease, watch and retention has long run out by the real clock.
START = 1_577_836_800_000_000
AGE = timedelta(minutes=1)
MINUTES = timedelta(minutes=5)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = release.unpack(Path(name))
        subprocess.run(
            [sys.executable, __file__, folder],
            env=os.environ | release.import_path(folder),
            check=True,
        )


def record(backend, folder):
    from redrive.store.redrives import batches

    folder.mkdir(parents=True, exist_ok=True)
    with empty_database(backend) as url, pytest.MonkeyPatch.context() as patch:
        clock.stop_at(patch, START)
        with testing.ThrowawayServer(url) as server, Api(server.address, server.token) as api:
            facts = {"now": START + AGE // timedelta(microseconds=1), "tokens": make_tokens(server)}
            facts |= make_letters(api) | make_streams(api)
            facts["tasks"] = start_tasks(api)
            server.advance(AGE)
            # With no supervisor at work, the workers' tallies stay unfolded.
            patch.setattr(batches, "step", lambda *arguments: None)
            server.stop()
            server.start()
            eventually(api.is_up)
            facts["leases"] = {queue: work_on(api, queue) for queue in ("guarded", "unguarded")}
            export(server, folder / "export.jsonl")
            facts["fields"] = field_names()
            answers = list(ask_everything(server.address, facts))
        assert all(stored.rows(url).values())
        (folder / "database.sql").write_text(dump(url))
    entries = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in facts.items())
    (folder / "facts.json").write_text("{\n" + ",\n".join(entries) + "\n}\n")
    (folder / "answers.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in answers))


def make_tokens(server):
    from redrive.store import tokens
    from redrive.store.values import DAY, Caller

    expiring = tokens.Identity("expiring", tokens.Role.VIEWER)
    secrets = {
        "admin": server.token,
        "scoped": server.create_token("scoped", "operator", ["let*"], ["orders"], ["effect"]),
        "revoked": server.create_token("revoked", "admin"),
        "expiring": tokens.create(server.database, Caller("test"), expiring, lifetime=2 * DAY),
    }
    tokens.revoke(server.database, Caller("test"), "revoked")
    return secrets


def make_letters(api):
    error = {"type": "Timeout", "message": "no answer \0 from café", "trace": "line 1\nline 2"}
    rich = {"name": "charge", "headers": {"tenant": "é'\""}, "envelope": b"\0\xfe", "error": error}
    [keyed] = api.bury(1, "letters", kind=EFFECT, payload=b"\0\xff", idempotency_key="k", **rich)
    edited, discarded, restored = api.bury(3, "letters", payload=b"original", attempts=3)
    api.Retry(ids=[edited], payload=b"edited", reason="a typo")
    api.fail(api.claim(queue="letters"), "still wrong", non_retryable=True)
    api.Discard(ids=[discarded, restored], reason="not needed")
    api.Restore(ids=[restored])
    [delayed] = api.enqueue(1, "live", idempotency_key="k", delay=MINUTES)
    api.enqueue(1, "held")
    api.UpdateQueue(name="held", paused=True, max_attempts=3)
    api.bury(2, "previewed")
    preview = api.PreviewRedrive(filter={"queue": "previewed"}).preview_token
    api.bury(1, "previewed")
    letters = {"keyed": keyed, "edited": edited, "discarded": discarded, "delayed": delayed}
    return {"letters": letters, "preview_token": preview}


def make_streams(api):
    events = [
        {"payload": b"%d" % n, "name": "Placed", "headers": {"n": "1"}, "idempotency_key": f"k{n}"}
        for n in range(1, 5)
    ]
    api.Append(source="orders", events=events)
    api.UpdateQueue(name="parking", stream_failure="STREAM_FAILURE_PARK")
    failed_on = {}
    for name in ("blocking", "parking"):
        api.subscribe(name, "orders", name, priority=3)
        api.finish(api.claim(1, name))
        [delivery] = api.claim(1, name)
        api.fail([delivery], non_retryable=True)
        failed_on[name] = delivery.id
    api.TrimSource(source="orders", through_position=1)
    return {"failed_on": failed_on}


def start_tasks(api):
    def start(queue, letters, moved, **fields):
        api.bury(letters, queue)
        id = api.start(filter={"queue": queue}, request_id=queue, reason="mended", **fields)
        api.task_when(id, moved=moved)
        return id

    tasks = {"completed": start("completed", 2, 2, pace=FAST)}
    first, second = api.claim(queue="completed")
    api.finish([first])
    api.fail([second], non_retryable=True)
    api.task_when(tasks["completed"], state=COMPLETED)

    tasks["cancelled"] = start("cancelled", 2, 1, pace=one_batch_of(1))
    api.Cancel(id=tasks["cancelled"], reason="the wrong queue")

    tasks["paused"] = start("paused", 2, 1, pace={**one_batch_of(1), "max_rate": 5})
    api.PauseRedrive(id=tasks["paused"], reason="until morning")

    tasks["failing"] = start("failing", 13, 11, pace=one_batch_of(11))
    api.fail(api.claim(queue="failing"), non_retryable=True)
    api.task_when(tasks["failing"], state=PAUSED)

    for queue in ("guarded", "unguarded"):
        api.UpdateQueue(name=queue, backoff={"initial": MINUTES, "max": MINUTES})
        tasks[queue] = start(queue, 8, 6, pace=one_batch_of(6), unguarded=queue == "unguarded")
    return tasks


def work_on(api, queue):
    """Of six moved letters, leaves one pending and one in each other state. Returns the lease."""
    done, dead, backing_off, forwarded, leased = api.claim(5, queue, lease=MINUTES)
    api.finish([done])
    api.fail([dead], non_retryable=True)
    api.fail([backing_off])
    api.settle([forwarded], forwarded={"watch_for": MINUTES})
    return {"id": leased.id, "receipt": leased.receipt}


def export(server, path):
    command = [sys.executable, "-c", "from redrive.client.cli.app import main; main()", "export"]
    environment = clean_environment(REDRIVE_ADDRESS=server.address, REDRIVE_TOKEN=server.token)
    path.write_bytes(subprocess.check_output([*command, "--queue", "letters"], env=environment))


def ask(api, method, request, fields):
    """These fields of the response, or the name of the status that refused it."""
    message = ParseDict(request, GetMessageClass(METHODS[method].input_type)())
    try:
        return MessageToDict(keep_only(api.send(method, message.SerializeToString()), fields))
    except grpc.RpcError as error:
        return error.code().name


def keep_only(message, fields):
    for field, value in message.ListFields():
        if field.name not in fields[message.DESCRIPTOR.full_name]:
            message.ClearField(field.name)
        elif field.message_type:
            for part in [value] if isinstance(value, Message) else value:
                if isinstance(part, Message):
                    keep_only(part, fields)
    return message


def ask_everything(address, facts):
    with Api(address, facts["tokens"]["admin"]) as api:
        moved = [
            outcome.id
            for task in facts["tasks"].values()
            for outcome in api.all_of("ListRedriveOutcomes", id=task)
            if not outcome.HasField("error")
        ]
    lists = ["ListQueues", "ListRedrives", "ListStreams", "ListBlocked", "ListAuditEvents"]
    lists += ["GroupDeadLetters", "ExportDeadLetters"]
    filters = [{"discarded": True}, {"headers": {"tenant": "é'\""}}, {"idempotencyKey": "k"}]
    questions = [
        *(("admin", method, {}) for method in lists),
        *(("admin", "ListDeadLetters", {"filter": each}) for each in filters),
        *(("admin", "ListRedriveOutcomes", {"id": id}) for id in facts["tasks"].values()),
        *(("admin", "GetDeadLetter", {"id": id}) for id in [*facts["letters"].values(), *moved]),
        *(("admin", "GetEvent", {"source": "orders", "position": n}) for n in range(1, 5)),
        ("admin", "ListStreams", {"filter": {"stream": "blocking"}}),
        ("scoped", "ListQueues", {}),
        ("scoped", "GetEvent", {"source": "orders", "position": 2}),
        *(
            (name, "GetDeadLetter", {"id": facts["letters"][letter]})
            for name in ("scoped", "revoked", "expiring")
            for letter in ("keyed", "edited")
        ),
    ]
    for name, method, request in questions:
        with Api(address, facts["tokens"][name]) as api:
            answer = ask(api, method, request, facts["fields"])
        yield {"token": name, "method": method, "request": request, "answer": answer}


def field_names():
    """The fields of each response's messages, which tell later ones from those left unset."""
    names, waiting = {}, [method.output_type for method in METHODS.values()]
    for message in waiting:
        if message and message.full_name not in names:
            names[message.full_name] = [field.name for field in message.fields]
            waiting += [field.message_type for field in message.fields]
    # These estimates change as soon as a supervisor folds the tallies.
    for estimate in ("rate", "time_left"):
        names["redrive.v1.RedriveTask"].remove(estimate)
    return names


def dump(url):
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
            lines = "".join(f"{statement}\n" for statement in connection.iterdump())
            return re.sub(r"(?m) +$", "", lines)
    script = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", url], text=True)
    # Comments, psql's own commands, and settings that differ between versions of PostgreSQL.
    return re.sub(r"(?m)^(--.*|\\.*|SET .*|)\n", "", script)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        main()
    else:
        assert testing.__file__.startswith(sys.argv[1])
        for each in BACKENDS:
            record(each, RECORDED / each)
