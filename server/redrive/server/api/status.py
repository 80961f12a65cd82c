"""Every error's status code and details."""

import logging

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
from redrive.standard import BadRequest, Code, ErrorInfo, Status
from redrive.store import errors

log = logging.getLogger(__name__)

_DOMAIN = "redrive"
_STORE_CODES: dict[type[Exception], int] = {
    errors.InvalidArgument: Code.INVALID_ARGUMENT,
    errors.NotFound: Code.NOT_FOUND,
    errors.AlreadyExists: Code.ALREADY_EXISTS,
    errors.FailedPrecondition: Code.FAILED_PRECONDITION,
    errors.DatabaseUnavailable: Code.UNAVAILABLE,
    errors.RowLocked: Code.UNAVAILABLE,
    errors.DatabaseFault: Code.INTERNAL,
}
_SERVER_CODES: dict[type[Exception], tuple[int, str]] = {
    Unauthenticated: (Code.UNAUTHENTICATED, "UNAUTHENTICATED"),
    PermissionDenied: (Code.PERMISSION_DENIED, "PERMISSION_DENIED"),
    Overloaded: (Code.RESOURCE_EXHAUSTED, "OVERLOADED"),
    HookTimedOut: (Code.UNAVAILABLE, "IDENTITY_TIMED_OUT"),
    ShuttingDown: (Code.UNAVAILABLE, "SHUTTING_DOWN"),
    TooLarge: (Code.RESOURCE_EXHAUSTED, "TOO_LARGE"),
    NoSuchMethod: (Code.UNIMPLEMENTED, "NO_SUCH_METHOD"),
    OtherOrigin: (Code.PERMISSION_DENIED, "OTHER_ORIGIN"),
    CallerLeft: (Code.CANCELLED, "CALLER_LEFT"),
}


class CallFailed(Exception):
    def __init__(self, status: Status) -> None:
        self.status = status


def status_of(error: Exception, method: str) -> Status:
    if isinstance(error, CallFailed):
        return error.status
    message, metadata = str(error), {}
    if isinstance(error, errors.StoreError):
        code, reason, metadata = _STORE_CODES[type(error)], error.reason, error.metadata
        if code == Code.INTERNAL:
            log.error("call failed", extra={"method": method, "cause": message})
    elif type(error) in _SERVER_CODES:
        code, reason = _SERVER_CODES[type(error)]
        metadata = getattr(error, "metadata", {})
    else:
        log.error("call failed", extra={"method": method, **where_it_failed(error)})
        code, reason, message = Code.INTERNAL, "BUG", "the server failed; its log says where"
    details = [ErrorInfo(reason=reason, domain=_DOMAIN, metadata=metadata)]
    if isinstance(error, errors.InvalidArgument):
        violation = {"field": error.field, "description": error.problem}
        details.append(BadRequest(field_violations=[violation]))
    status = Status(code=code, message=message)
    for detail in details:
        status.details.add().Pack(detail)
    return status
