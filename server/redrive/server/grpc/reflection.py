"""Server reflection with comments, so that `grpcurl describe` teaches the API."""

from collections.abc import AsyncIterator, Sequence
from importlib.resources import files
from typing import Any

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool
from grpc_reflection.v1alpha import reflection
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest, ServerReflectionResponse

# The two versions differ only in name.
SERVICES = ("grpc.reflection.v1.ServerReflection", reflection.SERVICE_NAME)


def handlers(services: Sequence[str]) -> list[grpc.GenericRpcHandler]:
    # The default pool also holds the error details and the health service, for clients to decode.
    stock: Any = reflection.aio.ReflectionServicer(
        [*services, reflection.SERVICE_NAME], descriptor_pool.Default()
    )
    descriptors = (files("redrive.v1") / "descriptors.binpb").read_bytes()
    commented = {
        file.name: file.SerializeToString()
        for file in descriptor_pb2.FileDescriptorSet.FromString(descriptors).file
    }

    async def by_service(
        requests: AsyncIterator[ServerReflectionRequest],
    ) -> AsyncIterator[ServerReflectionRequest]:
        """The pool cannot find a file by a method's name, so its service is looked up."""
        async for request in requests:
            if (parent := request.file_containing_symbol.rpartition(".")[0]) in services:
                request.file_containing_symbol = parent
            yield request

    async def answer(
        requests: AsyncIterator[ServerReflectionRequest], context: Any
    ) -> AsyncIterator[ServerReflectionResponse]:
        async for response in stock.ServerReflectionInfo(by_service(requests), context):
            sent = response.file_descriptor_response.file_descriptor_proto
            for index, plain in enumerate(sent):
                name = descriptor_pb2.FileDescriptorProto.FromString(plain).name
                sent[index] = commented.get(name, plain)
            yield response

    method = grpc.stream_stream_rpc_method_handler(
        answer, ServerReflectionRequest.FromString, ServerReflectionResponse.SerializeToString
    )
    return [
        grpc.method_handlers_generic_handler(name, {"ServerReflectionInfo": method})
        for name in SERVICES
    ]
