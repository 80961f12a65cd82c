"""Our standard messages and our health service, checked with the real packages."""

import shutil

import grpc
import pytest
from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import DescriptorProto
from google.rpc import code_pb2
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha import reflection_pb2  # noqa: F401 (fills the default pool)

from redrive import standard
from redrive.server.testing import ThrowawayServer
from tests.support.api import Api


def declarations(message):
    message.CopyToProto(proto := DescriptorProto())
    found = {
        (each.name, each.number, each.type, each.label, each.type_name) for each in proto.field
    }
    found |= {(value.name, value.number) for enum in proto.enum_type for value in enum.value}
    return found.union(*map(declarations, message.nested_types))


@pytest.mark.parametrize("name", ["status", "health", "reflection"])
def test_each_field_is_as_the_standard_declares_it(name):
    file = standard.POOL.FindFileByName(f"redrive/standard/{name}.proto")
    for ours in file.message_types_by_name.values():
        real = descriptor_pool.Default().FindMessageTypeByName(ours.full_name)
        assert set() < declarations(ours) <= declarations(real)


def test_each_code_has_its_standard_number():
    assert [code_pb2.Code.Name(each) for each in standard.Code] == [*standard.Code.__members__]


def test_health_can_be_watched_until_the_server_stops(tmp_path):
    with ThrowawayServer(home=tmp_path / "home") as server, Api(server.address, None) as api:

        def watch(service):
            answers = HealthStub(api.channel).Watch(HealthCheckRequest(service=service), timeout=30)
            return (HealthCheckResponse.ServingStatus.Name(each.status) for each in answers)

        with pytest.raises(grpc.RpcError) as refusal:
            api.health("nothing")
        assert refusal.value.code() == grpc.StatusCode.NOT_FOUND
        ready, live, unknown = watches = [*map(watch, ["redrive.v1.WorkService", "liveness", "x"])]
        assert [*map(next, watches)] == ["SERVING", "SERVING", "SERVICE_UNKNOWN"]
        shutil.rmtree(server.settings.home)
        assert next(ready) == "NOT_SERVING"
        assert api.health("liveness") == "SERVING"
        server.stop()
        assert ([*ready], [*live], [*unknown]) == ([], ["NOT_SERVING"], [])
