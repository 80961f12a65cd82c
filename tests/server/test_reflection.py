import grpc
import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest, ServerReflectionResponse


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_reflection_needs_no_token_and_carries_the_comments(server, version):
    with grpc.insecure_channel(server.address) as channel:
        ask = channel.stream_stream(
            f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo",
            ServerReflectionRequest.SerializeToString,
            ServerReflectionResponse.FromString,
        )
        symbols = ("redrive.v1.RecoveryService.Cancel", "google.rpc.ErrorInfo")
        requests = [ServerReflectionRequest(file_containing_symbol=name) for name in symbols]
        ours, details, listing = ask(iter([*requests, ServerReflectionRequest(list_services="")]))
    file = FileDescriptorProto.FromString(ours.file_descriptor_response.file_descriptor_proto[0])
    assert "Stops a task for good" in str(file.source_code_info)
    assert details.HasField("file_descriptor_response")
    assert "redrive.v1.WorkService" in [
        each.name for each in listing.list_services_response.service
    ]


def test_a_client_can_build_every_listed_service_from_reflection_alone(server):
    with grpc.insecure_channel(server.address) as channel:
        database = ProtoReflectionDescriptorDatabase(channel)
        pool, names = DescriptorPool(database), database.get_services()
        assert len(names) == 5
        assert all(pool.FindServiceByName(name).methods for name in names)
        assert pool.FindFileByName("google/protobuf/duration.proto").package == "google.protobuf"
        assert list(database.FindAllExtensionNumbers("redrive.v1.Delivery")) == []
        for find in (database.FindFileContainingSymbol, database.FindAllExtensionNumbers):
            with pytest.raises(KeyError):
                find("redrive.v1.Nothing")
