"""Letters in a file that are not plain, whole dead letters. Both commands count them."""

from collections import Counter
from enum import StrEnum


class Caveat(StrEnum):
    DISCARDED = "discarded"
    PARKED = "parked"
    SHORTENED_HISTORY = "shortened_history"
    WITHOUT_ERROR = "without_error"


_WARNINGS = {
    Caveat.DISCARDED: "Discarded letters: {:,}. They import as discarded.",
    Caveat.PARKED: "Parked events: {:,}. They import as parked, so a redrive needs "
    "--include-parked.",
    Caveat.SHORTENED_HISTORY: "Letters whose history was too long to export whole: {:,}. "
    "Their older failures are not in the file.",
    Caveat.WITHOUT_ERROR: "Letters without an error: {:,}. They all fall in one group; "
    "if the file has their errors, --map error=PATH says where.",
}


def caveat_warnings(caveats: Counter[Caveat]) -> list[str]:
    return [_WARNINGS[caveat].format(caveats[caveat]) for caveat in Caveat if caveats[caveat]]


def caveat_counts(caveats: Counter[Caveat]) -> dict[str, int]:
    # Programs read the summary, so the newest count is there only when it has something to say.
    shown = (each for each in Caveat if caveats[each] or each is not Caveat.WITHOUT_ERROR)
    return {caveat.value: caveats[caveat] for caveat in shown}
