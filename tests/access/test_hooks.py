from redrive.server.access import Action, Identity, Kind, Resource, Role, role_policy
from redrive.server.testing import ThrowawayServer
from tests.support.api import EFFECT, Api, refused


def test_a_policy_is_asked_about_the_stored_queue_and_kind(database_url):
    asked = []

    def no_effect_retries(request):
        asked.append(request)
        return role_policy(request) and (request.action, request.kind) != (
            Action.RETRY,
            Kind.EFFECT,
        )

    with ThrowawayServer(database_url, policy=no_effect_retries) as server:
        api = Api(server.address, server.token)
        [message], [effect] = api.bury(), api.bury(queue="pay", kind=EFFECT)
        assert api.Retry(ids=[message]).results[0].retried
        with api, refused("NOT_FOUND"):
            api.Retry(ids=[effect])
    assert ("admin", Action.RETRY, "pay", Resource.EFFECT_DEAD_LETTERS) in [
        (each.identity.name, each.action, each.queue, each.resource) for each in asked
    ]


def test_a_policy_that_fails_or_does_not_say_true_refuses(caplog):
    def broken(request):
        if request.action is Action.READ:
            return "yes"
        raise RuntimeError("secret")

    with ThrowawayServer(policy=broken) as server, Api(server.address, server.token) as api:
        for call in (api.ListDeadLetters, api.enqueue):
            with refused("PERMISSION_DENIED"):
                call()
    assert "the policy failed" in caplog.text
    assert "secret" not in str([vars(record) for record in caplog.records])


def test_an_identity_function_names_callers_in_at_most_255_bytes(database_url):
    def identify(credentials):
        if credentials.token == "crash":
            raise RuntimeError
        return Identity("é" * 200, Role.ADMIN) if credentials.token == "sso" else None

    with ThrowawayServer(database_url, identify=identify) as server:
        with Api(server.address, "sso") as api:
            api.UpdateQueue(name="q")
        with Api(server.address, server.token) as admin:
            assert admin.audit("queue.update")[0].identity == "é" * 127
        for token in ("other", "crash"):
            with Api(server.address, token) as stranger, refused("UNAUTHENTICATED"):
                stranger.ListQueues()
