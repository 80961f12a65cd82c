"""What a commit can wake."""

# A task has something for the supervisor to do.
REDRIVES = "redrives"


def queue(name: str) -> str:
    """The queue may have work to claim."""
    return f"queue:{name}"


def task(id: str) -> str:
    """The task changed state."""
    return f"task:{id}"
