"""Letters in a file that are not plain, whole dead letters. Both commands count them."""

from collections import Counter
from enum import StrEnum


class Caveat(StrEnum):
    DISCARDED = "discarded"
    PARKED = "parked"
    SHORTENED_HISTORY = "shortened_history"


_WARNINGS = {
    Caveat.DISCARDED: "Discarded letters: {:,}. They import as discarded.",
    Caveat.PARKED: "Parked events: {:,}. They import as parked, so a redrive needs "
    "--include-parked.",
    Caveat.SHORTENED_HISTORY: "Letters whose history was too long to export whole: {:,}. "
    "Their older failures are not in the file.",
}


def caveat_warnings(caveats: Counter[Caveat]) -> list[str]:
    return [_WARNINGS[caveat].format(caveats[caveat]) for caveat in Caveat if caveats[caveat]]


def caveat_counts(caveats: Counter[Caveat]) -> dict[str, int]:
    return {caveat.value: caveats[caveat] for caveat in Caveat}
