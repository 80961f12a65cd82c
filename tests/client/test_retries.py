"""The client, the Worker and the bridges meet each status code from a server that fails once."""

import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from redrive.client import Client, RedriveError, Worker
from redrive.client.bridges.core.outages import call_redrive

EVERYONE_RETRIES = {"UNAVAILABLE", "CANCELLED"}
REFUSALS = {
    *("INVALID_ARGUMENT", "NOT_FOUND", "ALREADY_EXISTS", "FAILED_PRECONDITION"),
    *("UNAUTHENTICATED", "PERMISSION_DENIED", "UNIMPLEMENTED"),
}
FAILURES = {code.name for code in grpc.StatusCode} - {"OK"}


class FailsOnce(grpc.GenericRpcHandler):
    def __init__(self, code):
        self.code = code
        self.calls = 0

    def service(self, _details):
        return grpc.unary_unary_rpc_method_handler(self.answer)

    def answer(self, _request, context):
        self.calls += 1
        if self.calls == 1:
            context.abort(grpc.StatusCode[self.code], "planted")
        return b""


def one_call(client):
    client.queues.get("q")


def worker(client):
    Worker(client, "q", print, concurrency=1).run(until_idle=True)


def bridge(client):
    call_redrive("Claim", lambda: client.claim("q"), threading.Event())


def is_retried(code, caller):
    handler = FailsOnce(code)
    with ThreadPoolExecutor(1) as executor:
        server = grpc.server(executor, handlers=[handler])
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        try:
            with Client(f"127.0.0.1:{port}", token="") as client:
                caller(client)
        except RedriveError as error:
            assert (error.code, handler.calls) == (code, 1)
            return False
        finally:
            server.stop(None).wait()
    assert handler.calls == 2
    return True


@pytest.mark.parametrize(
    ("caller", "retried"),
    [(one_call, EVERYONE_RETRIES), (worker, FAILURES - REFUSALS), (bridge, FAILURES - REFUSALS)],
    ids=["client", "worker", "bridge"],
)
def test_which_failures_are_retried(caller, retried):
    assert {code for code in FAILURES if is_retried(code, caller)} == retried
