"""Exit codes, and the errors that end a command with one."""

from enum import IntEnum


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
