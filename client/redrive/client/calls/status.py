"""Turns gRPC statuses into typed errors."""

from typing import cast

import grpc
from google.rpc import error_details_pb2
from grpc_status import rpc_status

from redrive.client import errors

_ERROR_CLASSES: dict[str, type[errors.RedriveError]] = {
    error_class.code: error_class
    for error_class in (
        errors.InvalidArgumentError,
        errors.NotFoundError,
        errors.AlreadyExistsError,
        errors.FailedPreconditionError,
        errors.UnauthenticatedError,
        errors.PermissionDeniedError,
        errors.ResourceExhaustedError,
        errors.UnavailableError,
        errors.DeadlineExceededError,
    )
}


def typed_error(failure: grpc.RpcError) -> errors.RedriveError:
    # Sync and async errors share no base class, but have the same methods.
    call = cast(grpc.Call, failure)
    code = call.code().name
    if code == "CANCELLED":
        # The client never reads a call that it cancelled, so this is a server shutting down.
        code = "UNAVAILABLE"
    info = error_details_pb2.ErrorInfo()
    bad_request = error_details_pb2.BadRequest()
    status = rpc_status.from_call(call)
    for detail in status.details if status else ():
        if not detail.Unpack(info):
            detail.Unpack(bad_request)
    if info.domain != "redrive":
        info.Clear()
    error = _ERROR_CLASSES.get(code, errors.RedriveError)(
        call.details() or code,
        reason=info.reason,
        field=next((violation.field for violation in bad_request.field_violations), ""),
        metadata=info.metadata,
    )
    error.code = code
    return error
