"""What a commit can wake."""

# A task was started, resumed or changed.
REDRIVES = "redrives"
# A task has new tallies.
RESULTS = "results"


def queue(name: str) -> str:
    """The queue may have work to claim."""
    return f"queue:{name}"


def task(id: str) -> str:
    """The task changed state."""
    return f"task:{id}"
