import logging

import pytest

from redrive.server.api.calls import HANDLERS
from tests.support.api import BROADCAST, DEAD, EFFECT, METHODS, PROCESSING, Api, refused

WORK = {name for name, method in METHODS.items() if method.containing_service.name == "WorkService"}
READS = {name for name in METHODS if name.startswith(("List", "Get", "Group", "Watch", "Preview"))}
READS.add("CreateSignInLink")
ALLOWED = {
    "viewer": READS,
    "worker": WORK,
    "operator": {*METHODS} - WORK - {"Erase"},
    "admin": {*METHODS},
}


def refusals(caplog):
    """Background work logs here too."""
    return [record for record in caplog.records if record.message == "call refused"]


def test_every_rpc_has_an_access_rule():
    assert HANDLERS.keys() == METHODS.keys()
    assert all(rule.resources for _, rule in HANDLERS.values())


@pytest.mark.parametrize("token", [None, "rdv_made_up"])
def test_no_rpc_answers_without_a_valid_token(server, token):
    with Api(server.address, token) as stranger:
        assert {stranger.code_of(method) for method in METHODS} == {"UNAUTHENTICATED"}


@pytest.mark.parametrize("role", ALLOWED)
def test_each_role_has_its_calls_and_no_others(holder_of, role):
    caller = holder_of(role)
    assert {name for name in METHODS if caller.code_of(name) != "PERMISSION_DENIED"} == ALLOWED[
        role
    ]


def test_viewers_see_no_payloads(api, holder_of):
    [id] = api.bury(payload=b"secret-1", envelope=b"secret-2")
    api.Retry(ids=[id], payload=b"secret-3")
    api.Append(source="s", events=[{"payload": b"secret-4"}])
    viewer, operator = holder_of("viewer"), holder_of("operator")
    for read in (
        lambda who: who.letter(id),
        lambda who: who.GetEvent(source="s", position=1).event,
    ):
        assert read(viewer).payload_hidden and b"secret" not in read(viewer).SerializeToString()
        assert read(operator).payload.startswith(b"secret")


def test_a_filter_beyond_a_token_is_refused_with_what_to_narrow(api, holder_of):
    mine = api.bury(queue="pay-eu", kind=EFFECT)
    api.bury(queue="pay-eu")
    api.bury(queue="mail", kind=EFFECT)
    ana = holder_of("operator", queues=["pay-*"], kinds=["effect"])
    for filter in ({"all": True}, {"queue": "pay-eu"}, {"kind": EFFECT}, {"queue": "nowhere"}):
        for method in ("ListDeadLetters", "GroupDeadLetters", "PreviewRedrive", "Discard"):
            with refused("PERMISSION_DENIED", saying="queue pay-*; kind effect"):
                getattr(ana, method)(filter=filter)
        with refused("PERMISSION_DENIED"):
            ana.start(filter=filter)
    assert ana.dead_ids(queue="pay-eu", kind=EFFECT) == mine
    assert [(queue.name, queue.counts.dead) for queue in ana.ListQueues().queues] == [("pay-eu", 1)]


def test_a_forbidden_id_looks_like_a_missing_one(api, server, holder_of):
    letters = [*api.bury(queue="mail", kind=EFFECT), *api.bury(kind=BROADCAST)]
    task = api.start(filter={"queue": "q", "name": "none"})
    ana = holder_of("operator", queues=["q"], kinds=["effect"])
    calls = [
        *(lambda id=id: ana.letter(id) for id in letters),
        *(lambda id=id: ana.Retry(ids=[id]) for id in letters),
        lambda: ana.Cancel(id=task),
        lambda: list(ana.WatchRedrive(id=task)),
        lambda: ana.GetQueue(name="mail"),
    ]

    def answers():
        for call in calls:
            with refused("NOT_FOUND") as caught:
                call()
            yield caught.value.details(), caught.value.trailing_metadata()

    forbidden = list(answers())
    assert ana.Discard(ids=letters).count == 0
    assert {api.letter(id).state for id in letters} == {DEAD}
    server.reset()
    ana = holder_of("operator", queues=["q"], kinds=["effect"])
    assert forbidden == list(answers())


def test_a_preview_token_carries_no_rights(api, holder_of):
    api.bury()
    token = api.PreviewRedrive(filter={"all": True}).preview_token
    with refused("PERMISSION_DENIED"):
        holder_of("operator", queues=["q"]).start(preview_token=token)


def test_a_worker_gets_and_settles_only_its_queues_and_kinds(api, holder_of):
    [elsewhere] = api.enqueue(queue="mail", kind=EFFECT)
    held = api.claim(queue="mail")
    api.enqueue()
    api.subscribe(events=1)
    effects = api.enqueue(kind=EFFECT)
    worker = holder_of("worker", queues=["q"], kinds=["effect"])
    assert [each.id for each in worker.claim()] == effects
    receipts = [held[0].receipt]
    assert worker.finish(held) == worker.Extend(receipts=receipts).rejected == receipts
    assert api.letter(elsewhere).state == PROCESSING
    assert worker.Report(queue="q", letters=[{}]).results[0].refusal
    with refused("PERMISSION_DENIED"):
        worker.bury(kind=BROADCAST)
    for call in (
        lambda: worker.claim(queue="mail"),
        worker.enqueue,
        lambda: worker.bury(queue="m"),
    ):
        with refused("PERMISSION_DENIED"):
            call()


def test_a_token_with_globs_has_only_the_sources_and_queues_it_names(api, holder_of):
    api.subscribe("mine", "a", events=1)
    api.subscribe("theirs", "b", queue="other", events=1)
    producer = holder_of("worker", sources=["a"])
    consumer = holder_of("worker", queues=["q"])
    assert producer.append(source="a") == 2
    assert producer.Unsubscribe(names=["mine"]).count == 0
    for call in (
        lambda: producer.append(source="b"),
        producer.claim,
        lambda: producer.subscribe("injected", "a", queue="payments"),
        lambda: consumer.subscribe("spy", "b"),
    ):
        with refused("PERMISSION_DENIED"):
            call()
    holder_of("worker", queues=["q"], sources=["a"]).subscribe("second", "a")

    operator = holder_of("operator", queues=["q"])
    assert operator.GetEvent(source="a", position=1).event.payload == b"e"
    assert operator.Reset(names=["mine", "theirs"]).names == ["mine"]
    assert operator.ListStreams(filter={"stream": "theirs"}).streams == []
    with refused("PERMISSION_DENIED"):
        operator.Unblock(filter={"stream_pattern": "."})
    with refused("NOT_FOUND"):
        operator.GetEvent(source="b", position=1)
    with refused("NOT_FOUND"):
        operator.Skip(name="theirs", position=1)


def test_lists_of_tasks_and_audit_rows_show_only_a_tokens_own(api, holder_of):
    for queue in ("q", "mail", "mail2"):
        api.Retry(ids=api.bury(queue=queue))
        api.start(filter={"queue": queue})
    ana = holder_of("viewer", queues=["q"])
    assert [task.filter.queue for task in ana.all_of("ListRedrives", page_size=1)] == ["q"]
    assert {row.queue for row in ana.audit(page_size=1)} == {"q"}


def test_refusals_are_logged_and_counted_and_never_audited(api, server, holder_of, caplog):
    [id] = api.bury()
    viewer, outsider = holder_of("viewer"), holder_of("operator", queues=["other"])
    rows = api.audit()

    def counted():
        labels = {"method": "Retry", "reason": "permission_denied"}
        return server.server.parts.metrics.registry.get_sample_value(
            "redrive_refusals_total", labels
        )

    before = counted() or 0
    with caplog.at_level(logging.WARNING):
        with refused("PERMISSION_DENIED", saying="operator or admin"):
            viewer.Retry(ids=[id])
        with refused("NOT_FOUND"):
            outsider.Retry(ids=[id])
    assert counted() == before + 2
    assert [record.identity for record in refusals(caplog)] == ["viewer-1", "operator-2"]
    assert api.audit() == rows


def test_the_audit_trail_names_each_caller_and_filters(api, holder_of):
    api.bury(30)
    id = holder_of("operator").start()
    holder_of("operator").Cancel(id=id)
    start, cancel = api.audit(subject=id)
    assert (start.identity, cancel.identity) == ("operator-1", "operator-2")
    assert start.filter == '{"queue": "q"}'
    assert api.audit(identity="operator-2") == [cancel]
    assert api.audit(subject=id, occurred_after=cancel.occurred_at) == [cancel]
    assert api.audit(subject=id, occurred_before=cancel.occurred_at) == [start]


def test_a_refusal_that_looks_like_no_match_is_logged_too(api, holder_of, caplog):
    ids = api.bury()
    api.subscribe(events=1)
    held, outsider = api.claim(), holder_of("admin", queues=["other"])
    outsider.ListQueues()
    outsider.finish(held)
    outsider.Discard(ids=ids)
    outsider.Reset(names=["s"])
    assert [record.method for record in refusals(caplog)] == ["Settle", "Discard", "Reset"]


def test_a_refusal_says_in_fields_what_was_wrong(server, holder_of):
    for token, problem in ((None, "missing"), ("rdv_made_up", "unknown")):
        with (
            Api(server.address, token) as stranger,
            refused("UNAUTHENTICATED", metadata={"credentials": problem}),
        ):
            stranger.ListQueues()
    with refused("PERMISSION_DENIED", metadata={"refused": "action", "action": "discard"}):
        holder_of("viewer").Discard()
    asked = {"refused": "scope", "action": "read", "queue": "mail", "kind": "effect"}
    with refused("PERMISSION_DENIED", metadata=asked):
        holder_of("viewer", queues=["q"]).ListDeadLetters(filter={"queue": "mail", "kind": EFFECT})
