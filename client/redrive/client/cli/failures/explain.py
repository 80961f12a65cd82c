"""Words a failed call in the command line's terms, going by its code and metadata."""

import re

from redrive.client import errors
from redrive.client.calls.settings import Settings
from redrive.client.cli.exits import CommandError, UsageError
from redrive.client.cli.failures.diagnosis import why_no_token, why_unreachable
from redrive.client.cli.flags.names import flag_for

_LISTED_BY = {
    "QUEUE_NOT_FOUND": "queues",
    "REDRIVE_NOT_FOUND": "tasks",
    "STREAM_NOT_FOUND": "streams list",
    "DEAD_LETTER_NOT_FOUND": "list",
}


def explain(
    error: errors.RedriveError, settings: Settings | None, flags: list[str]
) -> CommandError:
    """`flags` are those that the command has."""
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
            missing = error.metadata.get("credentials") == "missing"
            problem = why_no_token(settings) if settings and missing else message
            message = f"{problem}; set REDRIVE_TOKEN or --token-file to one for {address}"
        case errors.PermissionDeniedError() if errors.is_out_of_scope(error):
            if "--queue" in flags and not error.metadata.keys() & {"queue", "source"}:
                message += "; give --queue with one name that `redrive queues` lists"
        case errors.PermissionDeniedError() if error.metadata.get("action") == "read_errors":
            message += "" if "--see-errors" in message else ", or a token made with --see-errors"
        case errors.NotFoundError() if error.reason in _LISTED_BY:
            message += f"; `redrive {_LISTED_BY[error.reason]}` shows those you can see"
    return CommandError(message)
