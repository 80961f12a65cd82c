"""What a file cannot carry from one server to another. Both commands warn of it."""

from collections import Counter
from enum import StrEnum


class Loss(StrEnum):
    DISCARDED = "discarded"
    PARKED = "parked"
    SHORTENED_HISTORY = "shortened_history"


_WARNINGS = {
    Loss.DISCARDED: "Discarded letters: {:,}. They import as dead letters, which a redrive moves.",
    Loss.PARKED: "Parked events: {:,}. They import as plain letters, which a redrive moves "
    "without regard to their stream's order.",
    Loss.SHORTENED_HISTORY: "Letters whose history was too long to export whole: {:,}. "
    "Their older failures are not in the file.",
}


def loss_warnings(losses: Counter[Loss]) -> list[str]:
    return [_WARNINGS[loss].format(losses[loss]) for loss in Loss if losses[loss]]


def loss_counts(losses: Counter[Loss]) -> dict[str, int]:
    return {loss.value: losses[loss] for loss in Loss}
