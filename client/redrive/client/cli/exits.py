"""How a command ends: its exit code and, if it failed, one helpful line."""

import re
from enum import IntEnum

from redrive.client import errors


class ExitCode(IntEnum):
    OK = 0
    ERROR = 1
    USAGE = 2
    FAILED_AGAIN = 3
    PAUSED = 4
    CANCELLED = 5
    IN_FLIGHT = 6
    DECLINED = 7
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


def explain(error: errors.RedriveError, address: str, flags: list[str]) -> CommandError:
    """Puts a failed call in the command line's terms. `flags` are those that the command has."""
    message = str(error).rstrip(".")
    match error:
        case errors.InvalidArgumentError():
            flag = flag_for(re.sub(r"^(filter|pace)\.", "", error.field))
            if flag in flags:
                message = re.sub(rf"^{re.escape(error.field)}:?", flag, message)
            return UsageError(message)
        case errors.UnavailableError() if not error.reason:
            message = (
                f"cannot reach a server at {address}; start one with `redrive-server serve`,"
                " or set REDRIVE_ADDRESS or --address"
            )
        case errors.DeadlineExceededError():
            message = f"{address} did not answer in time; a change may or may not have been made"
        case errors.UnauthenticatedError():
            problem = "a token is needed" if "authorization: Bearer" in message else message
            message = f"{problem}; set REDRIVE_TOKEN or --token-file to one for {address}"
        case errors.NotFoundError() if error.reason in _LISTED_BY:
            message += f"; `redrive {_LISTED_BY[error.reason]}` shows those you can see"
    return CommandError(message)
