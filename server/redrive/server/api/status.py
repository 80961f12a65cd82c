"""Every error's status code and details."""

import logging

from google.protobuf.any_pb2 import Any as AnyMessage
from google.rpc import code_pb2, error_details_pb2, status_pb2

from redrive.server.access.authentication import Unauthenticated
from redrive.server.access.refusals import PermissionDenied
from redrive.server.errors import (
    CallerLeft,
    HookTimedOut,
    NoSuchMethod,
    OtherOrigin,
    Overloaded,
    ShuttingDown,
    TooLarge,
)
from redrive.server.logs import where_it_failed
from redrive.store import errors

log = logging.getLogger(__name__)

_DOMAIN = "redrive"
_STORE_CODES: dict[type[Exception], int] = {
    errors.InvalidArgument: code_pb2.INVALID_ARGUMENT,
    errors.NotFound: code_pb2.NOT_FOUND,
    errors.AlreadyExists: code_pb2.ALREADY_EXISTS,
    errors.FailedPrecondition: code_pb2.FAILED_PRECONDITION,
    errors.DatabaseUnavailable: code_pb2.UNAVAILABLE,
    errors.RowLocked: code_pb2.UNAVAILABLE,
    errors.DatabaseFault: code_pb2.INTERNAL,
}
_SERVER_CODES: dict[type[Exception], tuple[int, str]] = {
    Unauthenticated: (code_pb2.UNAUTHENTICATED, "UNAUTHENTICATED"),
    PermissionDenied: (code_pb2.PERMISSION_DENIED, "PERMISSION_DENIED"),
    Overloaded: (code_pb2.RESOURCE_EXHAUSTED, "OVERLOADED"),
    HookTimedOut: (code_pb2.UNAVAILABLE, "IDENTITY_TIMED_OUT"),
    ShuttingDown: (code_pb2.UNAVAILABLE, "SHUTTING_DOWN"),
    TooLarge: (code_pb2.RESOURCE_EXHAUSTED, "TOO_LARGE"),
    NoSuchMethod: (code_pb2.UNIMPLEMENTED, "NO_SUCH_METHOD"),
    OtherOrigin: (code_pb2.PERMISSION_DENIED, "OTHER_ORIGIN"),
    CallerLeft: (code_pb2.CANCELLED, "CALLER_LEFT"),
}


class CallFailed(Exception):
    def __init__(self, status: status_pb2.Status) -> None:
        self.status = status


def status_of(error: Exception, method: str) -> status_pb2.Status:
    if isinstance(error, CallFailed):
        return error.status
    message, metadata = str(error), {}
    if isinstance(error, errors.StoreError):
        code, reason, metadata = _STORE_CODES[type(error)], error.reason, error.metadata
        if code == code_pb2.INTERNAL:
            log.error("call failed", extra={"method": method, "cause": message})
    elif type(error) in _SERVER_CODES:
        code, reason = _SERVER_CODES[type(error)]
        metadata = getattr(error, "metadata", {})
    else:
        log.error("call failed", extra={"method": method, **where_it_failed(error)})
        code, reason, message = code_pb2.INTERNAL, "BUG", "the server failed; its log says where"
    details = [error_details_pb2.ErrorInfo(reason=reason, domain=_DOMAIN, metadata=metadata)]
    if isinstance(error, errors.InvalidArgument):
        violation = {"field": error.field, "description": error.problem}
        details.append(error_details_pb2.BadRequest(field_violations=[violation]))
    status = status_pb2.Status(code=code, message=message)
    for detail in details:
        packed = AnyMessage()
        packed.Pack(detail)
        status.details.append(packed)
    return status
