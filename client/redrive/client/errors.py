"""What the client raises, and what a handler may raise."""

from collections.abc import Mapping
from datetime import timedelta


class RedriveError(Exception):
    """A call failed.

    `code` is the gRPC status code's name. `reason` and `metadata` come from the server's
    ErrorInfo, and `field` names the bad field of a refused request. When a batch was split into
    several calls, `completed` counts the leading entries that earlier calls had already taken.
    """

    code = "UNKNOWN"

    def __init__(
        self,
        message: str,
        *,
        reason: str = "",
        field: str = "",
        metadata: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.field = field
        self.metadata = dict(metadata or {})
        self.completed = 0


class InvalidArgumentError(RedriveError, ValueError):
    """The request is wrong, and changed nothing."""

    code = "INVALID_ARGUMENT"


class NotFoundError(RedriveError):
    """There is no such thing, or this token may not see it."""

    code = "NOT_FOUND"


class AlreadyExistsError(RedriveError):
    """A task or stream of that identity exists with other settings."""

    code = "ALREADY_EXISTS"


class FailedPreconditionError(RedriveError):
    """The thing is not in a state that allows the change."""

    code = "FAILED_PRECONDITION"


class UnauthenticatedError(RedriveError):
    """The token is missing, unknown, expired or revoked."""

    code = "UNAUTHENTICATED"


class PermissionDeniedError(RedriveError):
    """The token is good, but not for this."""

    code = "PERMISSION_DENIED"


class ResourceExhaustedError(RedriveError):
    """The server is at one of its limits."""

    code = "RESOURCE_EXHAUSTED"


class UnavailableError(RedriveError):
    """The server or its database is out of reach. A change may or may not have been made."""

    code = "UNAVAILABLE"


class DeadlineExceededError(RedriveError):
    """No answer came in time. A change may or may not have been made."""

    code = "DEADLINE_EXCEEDED"


def is_out_of_scope(error: RedriveError) -> bool:
    """Whether a denied call might be allowed on another queue, source or kind."""
    return error.metadata.get("refused") == "scope"


class NonRetryableError(Exception):
    """Raise it from a handler when trying again cannot help: the work dies or blocks at once."""


class RetryableError(Exception):
    """Raise it from a handler to choose the wait before the next attempt.

    Any other exception is retried too, after the queue's backoff.
    """

    keep_backoff = False
    """Whether `retry_after` may only lengthen the queue's backoff."""

    def __init__(self, *args: object, retry_after: timedelta | float | None = None) -> None:
        super().__init__(*args)
        self.retry_after = retry_after


class HandlerTimeout(Exception):
    """The error of an attempt that outran the Worker's `timeout`.

    With `still_running`, the handler could not be stopped, so its work is not tried again.
    """

    def __init__(self, *args: object, still_running: bool = False) -> None:
        super().__init__(*args)
        self.still_running = still_running
