"""Turns gRPC statuses into typed errors."""

from typing import Any, cast

import grpc

from redrive.client import errors
from redrive.standard import STATUS_TRAILER, BadRequest, ErrorInfo, Status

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
    info = ErrorInfo()
    bad_request = BadRequest()
    trailers: Any = call.trailing_metadata() or ()
    status = next((value for name, value in trailers if name == STATUS_TRAILER), b"")
    for detail in Status.FromString(status).details:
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
