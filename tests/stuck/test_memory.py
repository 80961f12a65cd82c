"""Stated limits bound a real server's memory."""

import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import grpc
import pytest

from redrive.v1 import work_pb2
from tests.support.api import Api, invalid
from tests.support.processes import ServerProcess
from tests.support.waiting import eventually

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="reads /proc"),
    pytest.mark.timeout(60),
]
CAP = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))"


@pytest.fixture
def server(tmp_path):
    with ServerProcess(tmp_path, first=CAP) as server:
        yield server


@pytest.fixture
def api(server):
    with Api(server.address, server.token) as api:
        api.enqueue()
        yield api


def code_of(api, request, timeout):
    try:
        api.send("Enqueue", request, timeout)
    except grpc.RpcError as error:
        return error.code().name
    return "OK"


def test_calls_whose_callers_have_left_keep_no_memory(api, server):
    request = work_pb2.EnqueueRequest(queue="q", items=[{"payload": b"x" * 2**20}])
    request, before = request.SerializeToString(), server.peak_mib()
    with closing(sqlite3.connect(server.home / "redrive.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        with ThreadPoolExecutor(50) as pool:
            assert "OK" not in set(pool.map(lambda _: code_of(api, request, 0.25), range(800)))
        # Of 800 MiB. gRPC's own buffers and copies come to several times the 50 in flight.
        assert server.peak_mib() - before < 550
        with ThreadPoolExecutor(140) as pool:
            patient = [pool.submit(code_of, api, request, 50) for _ in range(140)]
            eventually(lambda: any(call.done() for call in patient))
            other.rollback()
    assert {call.result() for call in patient} == {"OK", "RESOURCE_EXHAUSTED"}


def test_a_request_of_millions_of_empty_entries_is_refused_unparsed(api, server):
    before = server.peak_mib()
    one_failure = work_pb2.ReportedLetter(earlier_failures=[{}]).SerializeToString()
    letter = work_pb2.ReportedLetter.FromString(one_failure * 100_000)
    reports = [work_pb2.ReportRequest(queue="q", letters=[letter] * n) for n in (2, 10, 70)]
    one_item = work_pb2.EnqueueRequest(items=[{}]).SerializeToString()
    with invalid("letters", "at most 100,000"):
        api.send("Report", reports[0].SerializeToString())
    for report in reports[1:]:
        with invalid("request", "over 250,000 fields"):
            api.send("Report", report.SerializeToString())
    with invalid("request", "over 250,000 fields"):
        api.send("Enqueue", one_item * 8_000_000)
    assert server.peak_mib() - before < 128
    assert api.dead_ids() == []


def test_the_largest_sound_request_is_accepted(api):
    headers = {f"h{number}": "v" for number in range(100)}
    failure = {"attempt": 1, "error": {"type": "T", "message": "m"}, "failed_at": {"seconds": 1}}
    ids = api.bury(1000, headers=headers, earlier_failures=[failure] * 100, name="n", attempts=101)
    assert api.letter(ids[-1]).failure_count == 101


def test_a_large_malformed_request_is_refused_as_malformed(api):
    sound = work_pb2.EnqueueRequest(queue="q", items=[{"payload": b"x" * 2**20}])
    for tail in (b"\xff" * 20, b"\x12\xff\xff\xff\x7f", b"\x0b"):
        with invalid("request", "is not a valid"):
            api.send("Enqueue", sound.SerializeToString() + tail)
