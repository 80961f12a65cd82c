"""Generated requests to every RPC, from every role, against a world that they may not all see."""

import random
from datetime import timedelta

import grpc
import pytest
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message_factory import GetMessageClass
from sqlalchemy import select

from redrive.fields import is_repeated
from redrive.store.db import schema
from tests.support import notices
from tests.support.api import BROADCAST, EFFECT, MESSAGE, METHODS, PAUSED

REQUESTS_PER_RPC = 20
ORDERLY = {
    "INVALID_ARGUMENT",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "FAILED_PRECONDITION",
    "PERMISSION_DENIED",
}
# Stored with everything that the confined tokens may not see, and never put in a request.
MARK = "classified"
MAPS = ("headers", "payload_fields")
ODD_TEXT = [
    "",
    " ",
    "\0",
    "*",
    "%",
    "'; --",
    "é" * 127,
    "x" * 256,
    "😀" * 300,
    "(",
    ".",
    "\n",
    "0.0",
]
ODD_NUMBERS = [0, -1, 1000, 1001, 2**31 - 1, -(2**31)]
ODD_WIDE_NUMBERS = [2**63 - 1, -(2**63), 315_576_000_000, 253_402_300_799, -62_135_596_800]


class Generator:
    """Mostly values that exist, so that requests get past validation and reach the store."""

    def __init__(self, seed, known):
        self.random = random.Random(seed)
        self.known = known

    def fill(self, message):
        oddness = self.random.choice([0, 0, 0.1, 0.5])
        self._fill(message, oddness)
        return message

    def _fill(self, message, oddness):
        for field in message.DESCRIPTOR.fields:
            likely = field.name in ("queue", "source", "id", "ids", "receipt", "position", "done")
            likely |= is_repeated(field) and field.name not in MAPS
            likely &= field.name != "ids" or "Filter" not in message.DESCRIPTOR.name
            likely |= field.name == "fingerprint" and "Note" in message.DESCRIPTOR.name
            likely |= field.name == "name" and "Filter" not in message.DESCRIPTOR.name
            likely |= field.name in ("seconds", "kind", "priority", "pace", "max_rate")
            if self.random.random() > (0.8 if likely else 0.4 if field.name == "filter" else 0.15):
                continue
            self._set(message, field, oddness)

    def _set(self, message, field, oddness):
        target = getattr(message, field.name)
        if field.name in MAPS:
            target[self.random.choice(["k", *ODD_TEXT])] = self.random.choice(["v", *ODD_TEXT])
        elif is_repeated(field):
            for _ in range(self.random.randint(1, 2)):
                if field.message_type:
                    self._fill(target.add(), oddness)
                else:
                    target.append(self._scalar(field, oddness))
        elif field.message_type:
            target.SetInParent()
            self._fill(target, oddness)
        else:
            setattr(message, field.name, self._scalar(field, oddness))

    def _scalar(self, field, oddness):
        odd, choose = self.random.random() < oddness, self.random.choice
        match field.type:
            case Field.TYPE_STRING:
                name, owner = field.name.removesuffix("s"), field.containing_type.name
                names_a_task = name == "id" and ("Redrive" in owner or "Cancel" in owner)
                usual = self.known.get("task" if names_a_task else name, ["a", "b"])
                return choose(ODD_TEXT if odd else usual)
            case Field.TYPE_BYTES:
                return choose([b"", b"\xff\0", b"{}"])
            case Field.TYPE_BOOL:
                return self.random.random() < 0.7
            case Field.TYPE_DOUBLE:
                return choose([0, -1, 1e308, 5e-324, float("nan"), float("inf")]) if odd else 100
            case Field.TYPE_INT64 if odd:
                return choose(ODD_NUMBERS + ODD_WIDE_NUMBERS)
        return choose(ODD_NUMBERS if odd else [1, 2, 3])


def build_world(api):
    """Queue `mine` with kinds message and effect, and source `ours`, are what the tokens have."""
    ids, receipts, previews = [], [], []
    for queue, kind, mark in (
        ("mine", BROADCAST, MARK),
        ("theirs", EFFECT, MARK),
        ("mine", EFFECT, "open"),
        ("mine", MESSAGE, "open"),
    ):
        facts = {"queue": queue, "kind": kind, "name": mark, "payload": f"{mark} body".encode()}
        ids += api.enqueue(**facts)
        receipts += [each.receipt for each in api.claim(queue=queue, lease=timedelta(hours=1))]
        ids += api.bury(4, **facts, error={"message": mark}, fingerprint=mark)
        api.Discard(ids=ids[-1:], reason=mark)
    for name, source, queue, mark in (
        ("s2", "log", "theirs", MARK),
        ("s1", "ours", "mine", "open"),
    ):
        api.subscribe(name, source, queue)
        api.Append(source=source, events=[{"name": mark, "payload": f"{mark} body".encode()}] * 3)
        held = api.claim(queue=queue)
        api.finish(held[:1])
        api.fail(held[1:2], mark, non_retryable=True)
    for filter in ({"queue": "theirs"}, {"queue": "mine", "kind": BROADCAST}):
        previews.append(api.PreviewRedrive(filter=filter).preview_token)
        ids.append(api.start(filter=filter, limit=1, reason=MARK))
        api.task_when(ids[-1], moved=1)
        assert api.PauseRedrive(id=ids[-1]).task.state == PAUSED
    for name, queue in (("s2", "theirs"), ("s1", "mine")):
        filter = {"queue": queue, "kind": EFFECT, "name": MARK if queue == "theirs" else "none"}
        api.PutRule(name=name, filter=filter, every=timedelta(days=1))
    ids += [api.start(filter={"queue": "mine", "kind": EFFECT}, limit=1)] * 3
    return {
        "id": ids,
        "task": ids[-6:],
        "subject": ids,
        "receipt": receipts,
        "preview_token": previews,
        "queue": ["mine", "mine", "theirs"],
        "to_queue": ["mine", "theirs"],
        "source": ["ours", "log"],
        "name": ["mine", "theirs", "s1", "s2"],
        "stream": ["s1", "s2"],
        "stream_pattern": ["s"],
        "page_token": [""],
    }


def beyond_the_tokens(server):
    items, streams = schema.items, schema.streams
    forbidden = (items.c.queue != "mine") | (items.c.kind == BROADCAST)
    queries = [
        select(items, schema.contents).where(forbidden, schema.contents.c.item == items.c.number),
        select(streams).where((streams.c.queue != "mine") | (streams.c.source != "ours")),
        select(schema.events).where(schema.events.c.source.not_in(["ours", notices.SOURCE])),
        select(schema.queues).where(schema.queues.c.name != "mine"),
        select(schema.queues.c.paused, schema.queues.c.max_attempts),
        select(schema.redrives).where(schema.redrives.c.reason == MARK),
        select(schema.rules.c.filter, schema.rules.c.made_by).where(schema.rules.c.name == "s2"),
    ]

    def read(tx):
        return [sorted(map(repr, tx.execute(query))) for query in queries]

    return server.database.run(read, write=False)


def storm(caller, generator):
    """Yields each RPC's name and what it answered. A call that hangs misses its deadline."""
    names = [*METHODS] * REQUESTS_PER_RPC
    generator.random.shuffle(names)
    names.sort(key=("Cancel", "Erase").__contains__)  # Last, or nothing would be left for the rest.
    for name in names:
        request = generator.fill(GetMessageClass(METHODS[name].input_type)())
        if name == "Claim" and 0 <= request.wait.seconds <= 60:
            request.ClearField("wait")
        try:
            response = caller.send(name, request.SerializeToString(), timeout=30)
            if METHODS[name].server_streaming:
                stream, response = response, next(response)
                stream.cancel()
            yield name, "OK", str(response)
        except grpc.RpcError as error:
            assert error.code().name in ORDERLY, f"{name}({request}): {error.details()}"
            yield name, error.code().name, error.details()


@pytest.mark.parametrize("role", ["viewer", "operator", "worker", "admin"])
def test_a_confined_token_sees_and_changes_nothing_beyond_its_rights(api, server, holder_of, role):
    known = build_world(api)
    notices.make_due(server)
    before = beyond_the_tokens(server)
    caller = holder_of(role, queues=["mine"], sources=["ours"], kinds=["message", "effect"])
    answers = list(storm(caller, Generator(role, known)))
    assert [name for name, _, said in answers if MARK in said] == []
    if role != "worker":
        theirs = str(notices.told(caller))
        assert "mine" in theirs and MARK not in theirs and "theirs" not in theirs
    assert any("open" in said for *_, said in answers)
    if role == "viewer":
        assert not any("body" in said for *_, said in answers)
    assert beyond_the_tokens(server) == before


def test_with_every_right_each_rpc_succeeds_and_none_fails_unexpectedly(api):
    generator, unproven = Generator(0, build_world(api)), {*METHODS} - {"Skip"}
    for _ in range(2):
        unproven -= {name for name, code, _ in storm(api, generator) if code == "OK"}
    assert unproven == set()
