"""Finds the real errors inside groups, wrappers and chains."""

from redrive.client.errors import NonRetryableError, RetryableError


def members(error: BaseException) -> list[BaseException]:
    """What an exception group holds, at any depth. Any other error is its own only member."""
    found, waiting = [], [error]
    while waiting:
        each = waiting.pop()
        if isinstance(each, BaseExceptionGroup):
            waiting += reversed(each.exceptions)
        else:
            found.append(each)
    return found


def chain(error: BaseException) -> list[BaseException]:
    """The error and its causes, outermost first, without wrappers that say nothing themselves."""
    found: dict[int, BaseException] = {}
    link: BaseException | None = error
    while link is not None and id(link := min(members(link), key=_rank)) not in found:
        found[id(link)] = link
        link = _cause(link)
    *wrappers, root = found.values()
    return [*(each for each in wrappers if not _says_nothing(each)), root]


def _rank(error: BaseException) -> tuple[bool, str]:
    """Not by place in the group: tasks fail in any order, and one fault should make one group."""
    return isinstance(error, NonRetryableError), type(error).__name__


def _cause(error: BaseException) -> Exception | None:
    cause = error.__cause__ if error.__suppress_context__ else error.__context__
    if _says_nothing(error) and error.args:
        cause = error.args[0]
    # A cancellation is how a timeout works, not why it happened.
    return cause if isinstance(cause, Exception) else None


def _says_nothing(error: BaseException) -> bool:
    return type(error) in (RetryableError, NonRetryableError) and all(
        isinstance(each, Exception) for each in error.args
    )
