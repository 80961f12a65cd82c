from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from redrive.server.access import Action, Identity, Kind, Role, role_policy
from redrive.server.api.calls import HANDLERS
from redrive.server.testing import ThrowawayServer
from redrive.store.queues import settings
from redrive.v1 import queues_pb2
from tests.support import notices
from tests.support.api import EFFECT, METHODS, PENDING, Api, refused
from tests.support.waiting import eventually


def documented_policy(request):
    if request.action is Action.DISCARD and request.identity.role is not Role.ADMIN:
        return False
    return role_policy(request)


def answers_to_empty_requests(server, role):
    with Api(server.address, server.create_token(role, role)) as caller:
        return {name: caller.code_of(name) for name in METHODS}


@pytest.mark.parametrize("role", ["viewer", "worker", "operator"])
def test_a_custom_policy_refuses_a_call_on_nothing_as_the_built_in_one_does(
    server, database_url, role
):
    expected = answers_to_empty_requests(server, role) | {"Discard": "PERMISSION_DENIED"}
    with ThrowawayServer(
        database_url, policy=documented_policy, http_listen="127.0.0.1:0"
    ) as custom:
        assert answers_to_empty_requests(custom, role) == expected


def test_a_refused_call_on_nothing_leaves_no_audit_row(database_url):
    with (
        ThrowawayServer(database_url, policy=documented_policy) as server,
        Api(server.address, server.token) as admin,
        Api(server.address, server.create_token("viewer", "viewer")) as viewer,
    ):
        admin.bury()
        admin.subscribe(events=1)
        rows = admin.audit()
        with refused("PERMISSION_DENIED", metadata={"refused": "action", "action": "discard"}):
            viewer.Discard(ids=["none"], reason="my words")
        with refused("PERMISSION_DENIED", metadata={"refused": "action", "action": "reset"}):
            viewer.Reset(names=["none"], reason="my words")
        assert admin.audit() == rows


def test_a_policy_may_give_more_than_the_role_and_name_its_own_queues(database_url):
    def policy(request):
        if request.identity.name == "team":
            return request.queue.startswith("team-")
        return role_policy(request)

    with (
        ThrowawayServer(database_url, policy=policy) as server,
        Api(server.address, server.token) as admin,
        Api(server.address, server.create_token("team", "viewer")) as team,
    ):
        theirs, ours = admin.bury(), team.bury(queue="team-a")
        assert team.Discard(ids=theirs).count == 0
        assert team.ListRedrives().tasks == []
        with refused("NOT_FOUND"):
            team.Retry(ids=["none"])
        assert team.Retry(ids=ours).results[0].retried


def test_a_policy_is_judged_on_the_callers_real_identity_and_its_globs():
    def policy(request):
        confined = bool(request.identity.queues)
        return role_policy(request) and confined == (request.action is not Action.DISCARD)

    with ThrowawayServer(policy=policy) as server:
        token = server.create_token("team", "operator", queues=["billing-[a-c]*"])
        with Api(server.address, token) as team:
            assert team.ListQueues().queues == team.ListRedrives().tasks == []
            with refused("PERMISSION_DENIED", saying="discard anywhere"):
                team.Discard(ids=["none"])


def test_a_refused_caller_that_repeats_itself_costs_one_search():
    asked = []

    def policy(request):
        asked.append(request.queue)
        return role_policy(request)

    with (
        ThrowawayServer(policy=policy) as server,
        Api(server.address, server.token) as admin,
        Api(server.address, server.create_token("viewer", "viewer")) as viewer,
    ):
        admin.enqueue(queue="existing")
        asked.clear()
        assert {viewer.code_of("Discard") for _ in range(5)} == {"PERMISSION_DENIED"}
    assert asked.count("existing") < 10


@pytest.mark.parametrize("write", [False, True])
def test_a_handler_that_forgets_its_check_is_refused_and_changes_nothing(monkeypatch, write):
    def forgetful(call, request):
        call.database.run(lambda tx: write and settings.ensure(tx, ["q"]), write=write)
        return queues_pb2.UpdateQueueResponse(queue={"name": "secret"})

    monkeypatch.setitem(HANDLERS, "UpdateQueue", (forgetful, HANDLERS["UpdateQueue"][1]))
    with ThrowawayServer() as server, Api(server.address, server.token) as admin:
        with refused("PERMISSION_DENIED", saying="did not check"):
            admin.UpdateQueue(name="q")
        assert admin.ListQueues().queues == []


class Directory:
    """An identity hook whose answer can change."""

    def __init__(self, role):
        self.identity, self.asked = Identity("sso", role), 0

    def __call__(self, credentials):
        if credentials.token != "sso":
            return None
        identity = self.identity
        self.asked += 1
        return identity


@pytest.mark.parametrize(
    ("now", "code"),
    [
        (Identity("sso", Role.VIEWER), "PERMISSION_DENIED"),
        (Identity("sso", Role.WORKER, queues=("other",)), "PERMISSION_DENIED"),
        (Identity("sso", Role.WORKER, kinds=(Kind.MESSAGE,)), "OK"),
    ],
)
def test_a_waiting_claim_acts_on_its_callers_current_rights(database_url, now, code):
    directory = Directory(Role.WORKER)
    with (
        ThrowawayServer(database_url, identify=directory) as server,
        Api(server.address, server.token) as admin,
        Api(server.address, "sso") as worker,
        ThreadPoolExecutor() as pool,
    ):
        waiting = pool.submit(worker.claim, wait=timedelta(seconds=30))
        eventually(lambda: directory.asked > 1)
        directory.identity, asked = now, directory.asked
        eventually(lambda: directory.asked > asked)
        [id] = admin.enqueue(kind=EFFECT)
        if code == "OK":
            assert waiting.result() == []
        else:
            with refused(code):
                waiting.result()
        assert admin.letter(id).state == PENDING


@pytest.mark.parametrize(
    ("now", "code"),
    [
        (Identity("sso", Role.WORKER), "PERMISSION_DENIED"),
        (Identity("sso", Role.VIEWER, queues=("other",)), "NOT_FOUND"),
    ],
)
def test_a_progress_stream_ends_when_its_caller_loses_the_right(now, code):
    directory = Directory(Role.VIEWER)
    with (
        ThrowawayServer(identify=directory) as server,
        Api(server.address, server.token) as admin,
        Api(server.address, "sso") as viewer,
    ):
        admin.bury()
        stream = viewer.WatchRedrive(id=admin.start())
        next(stream)
        directory.identity = now
        with refused(code):
            for _ in range(5):
                next(stream)


def test_a_stream_of_notices_ends_when_its_caller_loses_the_right():
    directory = Directory(Role.VIEWER)
    with (
        ThrowawayServer(identify=directory) as server,
        Api(server.address, server.token) as admin,
        Api(server.address, "sso") as viewer,
    ):
        stream = viewer.WatchNotices()
        next(stream)
        directory.identity = Identity("sso", Role.WORKER)
        admin.bury()
        notices.make_due(server)
        with refused("PERMISSION_DENIED"):
            while not next(stream).notices:
                pass
