"""A viewer can neither read nor test for what may be a payload."""

import itertools

import grpc
import pytest
from google.protobuf.message_factory import GetMessageClass

from redrive.server.access import Action, role_policy
from redrive.server.testing import ThrowawayServer
from redrive.store.items.fingerprint import codes_in
from tests.support import notices
from tests.support.api import METHODS, PENDING, PROCESSING, Api, refused
from tests.support.marked import ERROR, MARKER, SEARCHES, plant


def requests_to(method, values):
    """Every mix of these values that the request has fields for."""
    fields = [name for name in values if name in method.input_type.fields_by_name]
    for mix in itertools.product(*([None, *values[name]] for name in fields)):
        try:
            yield GetMessageClass(method.input_type)(**dict(zip(fields, mix, strict=True)))
        except (ValueError, TypeError):
            continue  # Another sort of filter or state.


def answer(caller, name, request):
    try:
        response = caller.send(name, request.SerializeToString())
        if METHODS[name].server_streaming:
            stream, response = response, next(response)
            stream.cancel()
    except grpc.RpcError as error:
        return error.code().name, error.details().encode()
    return "OK", response.SerializeToString()


def test_no_response_to_a_viewer_holds_the_marker(server, api, holder_of):
    ids, tasks = plant(api)
    notices.make_due(server)
    assert len({each.type for each in notices.told(api)}) >= 4
    streams = [{"stream": name} for name in ("blocked", "backing_off", "skipped")]
    values = {
        "id": [*ids[:12], *ids[-40::8], ids[-1], *tasks],
        "filter": [{"all": True}, {"discarded": True}, *streams],
        "state": [PENDING, PROCESSING],
        "source": ["log", notices.SOURCE],
        "after": [0],
        "position": [1],
        "name": ["held"],
        "page_size": [1000],
    }
    viewer, trusted, open_to_viewers, shows_it = (
        holder_of("viewer"),
        holder_of("viewer", see_errors=True),
        set(),
        set(),
    )
    for name, method in METHODS.items():
        if viewer.code_of(name) == "PERMISSION_DENIED":
            continue
        answers = [answer(viewer, name, request) for request in requests_to(method, values)]
        assert any(code == "OK" for code, _ in answers), f"give this test the values {name} needs"
        assert not any(MARKER.encode() in said for _, said in answers), name
        open_to_viewers.add(name)
        if any(
            MARKER.encode() in answer(trusted, name, each)[1]
            for each in requests_to(method, values)
        ):
            shows_it.add(name)
    assert open_to_viewers - shows_it == {
        *("GetQueue", "ListQueues", "ListAuditEvents", "ListRules", "WatchNotices"),
        *("GetCaller", "CreateSignInLink"),
    }


def test_no_filter_reveals_it(api, holder_of):
    api.bury()
    viewer, trusted = holder_of("viewer"), holder_of("viewer", see_errors=True)
    filtered = [
        name
        for name, method in METHODS.items()
        if (field := method.input_type.fields_by_name.get("filter"))
        and field.message_type.name == "DeadLetterFilter"
    ]
    harmless = {"queue", "kind", "name", "fingerprint", "ids", "discarded", "all"}
    fields = METHODS[filtered[0]].input_type.fields_by_name["filter"].message_type.fields_by_name
    assert {f for f in fields if not f.startswith("failed_")} - harmless == {
        n for each in SEARCHES for n in each
    }
    for name, search in itertools.product(filtered, SEARCHES):
        request = GetMessageClass(METHODS[name].input_type)(filter=search)
        assert answer(viewer, name, request)[0] == "PERMISSION_DENIED", (name, search)
    assert [trusted.dead_ids(**search) for search in SEARCHES[:3]] == [[]] * 3
    for search in SEARCHES[3:]:
        with refused("PERMISSION_DENIED", saying="may not read payloads"):
            trusted.dead_ids(**search)


def test_a_viewer_still_learns_what_broke(api, holder_of):
    ids, [held, *_] = plant(api)
    viewer = holder_of("viewer")
    letter = viewer.letter(ids[0])
    assert (letter.error.type, letter.error.codes, letter.error.hidden) == (
        "Declined",
        ["502"],
        True,
    )
    assert letter.headers == {"customer": ""} and letter.headers_hidden
    assert (
        f"most often with: Declined 502 (cause {letter.fingerprint})." in viewer.task(held).detail
    )
    assert f"most often with: Declined: {ERROR['message']}." in api.task(held).detail
    assert viewer.task(held).filter_hidden and not api.task(held).filter_hidden
    assert viewer.stream("blocked").fingerprint == letter.fingerprint


def test_a_viewer_who_sees_errors_does_not_see_what_a_task_searched_payloads_for(api, holder_of):
    api.bury(payload=MARKER.encode())
    task = holder_of("viewer", see_errors=True).task(api.start(filter={"payload_contains": MARKER}))
    assert task.filter_hidden and task.filter.payload_contains == "(hidden)"


def test_a_policy_decides_for_each_queue_and_payloads_bring_errors():
    def policy(request):
        if request.action in (Action.READ_ERRORS, Action.READ_PAYLOAD):
            return request.action is Action.READ_PAYLOAD and request.queue == "open"
        return role_policy(request)

    with ThrowawayServer(policy=policy) as server, Api(server.address, server.token) as api:
        ids = api.bury(queue="open") + api.bury(queue="closed")
        assert [each.error.hidden for each in api.ListDeadLetters().dead_letters] == [False, True]
        edits = [{"id": id, "payload": b"new"} for id in ids]
        assert api.Edit(edits=edits).count == 1


@pytest.mark.parametrize(
    ("message", "codes"),
    [
        ("503 Server Error: Service Unavailable for url: https://a.example/4111", ["503"]),
        ("[Errno 111] Connection refused", ["111"]),
        ("SQLSTATE[23505]: duplicate key 4111111111111111", ["23505"]),
        ("wrong security code 417 for card 4111 1111 1111 1111", []),
        ("no user named 'ada99'; error 90210", []),
        ("login error code 4821 was wrong", []),
    ],
)
def test_only_codes_are_shown(message, codes):
    assert codes_in(message) == codes
