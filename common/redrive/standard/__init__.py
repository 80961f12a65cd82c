"""What we use of gRPC's standard messages for errors, health and reflection.

The packages that ship these each demand the newest protobuf, so installing them would upgrade an
application's own. Ours live in a private pool, where their names cannot clash with those.
"""

from enum import IntEnum
from importlib.resources import files
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass

STATUS_TRAILER = "grpc-status-details-bin"
HEALTH_SERVICE = "grpc.health.v1.Health"

POOL = DescriptorPool()
for _file in FileDescriptorSet.FromString(
    (files(__name__) / "descriptors.binpb").read_bytes()
).file:
    POOL.AddSerializedFile(_file.SerializeToString())


def _message(name: str) -> Any:
    return GetMessageClass(POOL.FindMessageTypeByName(name))


Status: Any = _message("google.rpc.Status")
ErrorInfo: Any = _message("google.rpc.ErrorInfo")
BadRequest: Any = _message("google.rpc.BadRequest")
HealthCheckRequest: Any = _message("grpc.health.v1.HealthCheckRequest")
HealthCheckResponse: Any = _message("grpc.health.v1.HealthCheckResponse")
ReflectionRequest: Any = _message("grpc.reflection.v1alpha.ServerReflectionRequest")
ReflectionResponse: Any = _message("grpc.reflection.v1alpha.ServerReflectionResponse")


class Code(IntEnum):
    OK = 0
    CANCELLED = 1
    INVALID_ARGUMENT = 3
    NOT_FOUND = 5
    ALREADY_EXISTS = 6
    PERMISSION_DENIED = 7
    RESOURCE_EXHAUSTED = 8
    FAILED_PRECONDITION = 9
    UNIMPLEMENTED = 12
    INTERNAL = 13
    UNAVAILABLE = 14
    UNAUTHENTICATED = 16


def health_check(channel: Any) -> Any:
    """The `Check` method of a channel's health service."""
    return channel.unary_unary(
        f"/{HEALTH_SERVICE}/Check",
        HealthCheckRequest.SerializeToString,
        HealthCheckResponse.FromString,
    )
