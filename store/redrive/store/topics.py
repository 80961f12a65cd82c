"""What a commit can wake."""

_STEP = "step:"
# A notice was appended.
NOTICES = "notices"


def step(task: int) -> str:
    """The task was started or changed, or has new tallies."""
    return f"{_STEP}{task}"


def task_to_step(topic: str) -> int | None:
    return int(topic.removeprefix(_STEP)) if topic.startswith(_STEP) else None


def queue(name: str) -> str:
    """The queue may have work to claim."""
    return f"queue:{name}"


def task(id: str) -> str:
    """The task changed state."""
    return f"task:{id}"
