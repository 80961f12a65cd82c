"""How a command ends: its exit code and, if it failed, one helpful line."""

import re
from enum import IntEnum

from redrive.client import errors
from redrive.client.cli.diagnosis import why_no_token, why_unreachable
from redrive.client.settings import Settings


class ExitCode(IntEnum):
    OK = 0
    ERROR = 1
    USAGE = 2
    FAILED_AGAIN = 3
    PAUSED = 4
    CANCELLED = 5
    IN_FLIGHT = 6
    DECLINED = 7
    NOTHING_MATCHED = 8
    INTERRUPTED = 130
    PIPE_CLOSED = 141


class CommandError(Exception):
    """Ends the command with this message on standard error."""

    exit_code = ExitCode.ERROR


class UsageError(CommandError):
    """The command line is wrong, and nothing was changed."""

    exit_code = ExitCode.USAGE


class Declined(CommandError):
    """The operator was asked, and said no."""

    exit_code = ExitCode.DECLINED


# Request fields whose flag is not simply their own name.
_FLAGS = {
    "fingerprint": "--group",
    "error_contains": "--error",
    "headers": "--header",
    "idempotency_key": "--key",
    "failed_after": "--since",
    "failed_within": "--since",
    "failed_before": "--until",
    "occurred_after": "--since",
    "occurred_before": "--until",
    "stream_pattern": "--pattern",
    "to_position": "--to",
    "max_rate": "--rate",
    "backoff.initial": "--backoff-initial",
    "backoff.max": "--backoff-max",
}
_LISTED_BY = {
    "QUEUE_NOT_FOUND": "queues",
    "REDRIVE_NOT_FOUND": "tasks",
    "STREAM_NOT_FOUND": "streams list",
    "DEAD_LETTER_NOT_FOUND": "list",
}


def flag_for(field: str) -> str:
    return _FLAGS.get(field, f"--{field.replace('_', '-')}")


def wants_narrowing(error: errors.PermissionDeniedError) -> bool:
    """Whether the same call might be allowed elsewhere. The server says so only in words."""
    return "narrow the call" in str(error)


def explain(
    error: errors.RedriveError, settings: Settings | None, flags: list[str]
) -> CommandError:
    """Puts a failed call in the command line's terms. `flags` are those that the command has."""
    message = str(error).rstrip(".")
    address = settings.address if settings else "the server"
    match error:
        case errors.InvalidArgumentError():
            flag = flag_for(re.sub(r"^(filter|pace)\.", "", error.field))
            if flag in flags:
                message = re.sub(rf"^{re.escape(error.field)}:?", flag, message)
            return UsageError(message)
        case errors.UnavailableError() if settings and not error.reason:
            message = why_unreachable(message, settings)
        case errors.DeadlineExceededError():
            message = f"{address} did not answer in time; a change may or may not have been made"
        case errors.UnauthenticatedError():
            missing = "authorization: Bearer" in message
            problem = why_no_token(settings) if settings and missing else message
            message = f"{problem}; set REDRIVE_TOKEN or --token-file to one for {address}"
        case errors.PermissionDeniedError() if wants_narrowing(error):
            if "--queue" in flags and re.search("on (every queue|all queues)", message):
                message += "; give --queue with one name that `redrive queues` lists"
        case errors.NotFoundError() if error.reason in _LISTED_BY:
            message += f"; `redrive {_LISTED_BY[error.reason]}` shows those you can see"
    return CommandError(message)
