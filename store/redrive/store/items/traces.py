"""Reads the stack traces of Python, Java, Node, .NET and PHP."""

import re

# A line of a Java, Node or PHP stack, or one of Python's with the source beneath it.
_FRAME = re.compile(
    r'\n(?:[ \t]++(?:at .*|\.\.\. \d+ more.*|File ".*(?:\n {4}.*)*)|#\d+ (?:[/{\[]|\w:\\).*)'
)
_STACK = re.compile(r"\n[ \t]++(?:at |\.\.\. |--- )")
_GROUP_MEMBER = re.compile(r"\n {4,}+\| ([\w.]++(?:: .*)?)(?=\n|$)")
_PYTHON_LINK = re.compile(r"\n\n(?:The above exception was|During handling of the above)")
_PYTHON_HEADER = "Traceback (most recent call last):"
_CAUSE_MARKS = ("\nCaused by: ", " [cause]: ", " ---> ")


def without_frames(text: str) -> str:
    return _FRAME.sub("", text)


def hidden_cause(message: str, trace: str) -> str:
    """The trace's root cause, if the message is only a wrapper that does not tell of it."""
    # A Worker has followed the chain already, and knew more than the trace does.
    if not trace or "caused by " in message:
        return ""
    if "sub-exception" in message:
        # Not the first: tasks fail in any order.
        return min(_GROUP_MEMBER.findall(trace), default="")
    root = _root(trace).strip()
    name, _, text = root.partition("\n")[0].partition(": ")
    # A cancellation is how a timeout works, not why it happened.
    if name.endswith("CancelledError") or (text.strip() or name.split(".")[-1])[:80] in message:
        return ""
    return root


def _root(trace: str) -> str:
    """Python prints the root cause first, and the others last."""
    if link := _PYTHON_LINK.search(trace):
        return without_frames(trace[: link.start()]).rpartition(_PYTHON_HEADER)[2]
    if _PYTHON_HEADER not in trace:
        for mark in _CAUSE_MARKS:
            if mark in trace:
                return _STACK.split(trace.rpartition(mark)[2], maxsplit=1)[0]
    return ""
