"""Server reflection with comments, so that `grpcurl describe` teaches the API."""

from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from importlib.resources import files
from typing import Any

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool
from google.protobuf.descriptor import FileDescriptor

from redrive.standard import POOL, Code, ReflectionRequest, ReflectionResponse

# The two versions differ only in name.
SERVICES = ("grpc.reflection.v1.ServerReflection", "grpc.reflection.v1alpha.ServerReflection")


def handlers(services: Sequence[str]) -> list[grpc.GenericRpcHandler]:
    listed = sorted([*services, SERVICES[1]])
    descriptors = (files("redrive.v1") / "descriptors.binpb").read_bytes()
    commented = {
        file.name: file.SerializeToString()
        for file in descriptor_pb2.FileDescriptorSet.FromString(descriptors).file
    }

    def with_imports(file: FileDescriptor) -> dict[str, bytes]:
        found = {file.name: commented.get(file.name, file.serialized_pb)}
        for each in file.dependencies:
            found |= with_imports(each)
        return found

    def look_up(pool: Any, request: ReflectionRequest) -> dict[str, Any]:
        """The response's fields. Raises KeyError."""
        match request.WhichOneof("message_request"):
            case "list_services":
                return {"list_services_response": {"service": [{"name": each} for each in listed]}}
            case "all_extension_numbers_of_type":  # Nothing here has extensions.
                message = pool.FindMessageTypeByName(request.all_extension_numbers_of_type)
                return {"all_extension_numbers_response": {"base_type_name": message.full_name}}
            case "file_by_filename":
                file = pool.FindFileByName(request.file_by_filename)
            case "file_containing_symbol":
                # A pool cannot find a file by a method's name, so its service is looked up.
                symbol = request.file_containing_symbol
                parent = symbol.rpartition(".")[0]
                file = pool.FindFileContainingSymbol(parent if parent in listed else symbol)
            case _:
                raise KeyError
        sent = list(with_imports(file).values())
        return {"file_descriptor_response": {"file_descriptor_proto": sent}}

    def respond(request: ReflectionRequest) -> dict[str, Any]:
        for pool in (POOL, descriptor_pool.Default()):
            with suppress(KeyError):
                return look_up(pool, request)
        return {"error_response": {"error_code": Code.NOT_FOUND, "error_message": "not found"}}

    async def answer(
        requests: AsyncIterator[ReflectionRequest], _: object
    ) -> AsyncIterator[ReflectionResponse]:
        async for request in requests:
            yield ReflectionResponse(original_request=request, **respond(request))

    method = grpc.stream_stream_rpc_method_handler(
        answer, ReflectionRequest.FromString, ReflectionResponse.SerializeToString
    )
    return [
        grpc.method_handlers_generic_handler(name, {"ServerReflectionInfo": method})
        for name in SERVICES
    ]
