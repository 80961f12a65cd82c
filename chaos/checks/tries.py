"""Rules try no letter or blocked event too often, as its handler saw it."""

from collections import Counter
from collections.abc import Iterator

from chaos.evidence import Evidence
from chaos.plan import MAX_TRIES
from chaos.records import Tried


def tries_by_id(evidence: Evidence) -> Counter[str]:
    """A letter arrives dead. An event's first failure is what blocks its stream, and is no try."""
    verdicts = evidence.journals[Tried]
    events = {each.id for each in verdicts if each.is_event}
    return Counter(each.id for each in verdicts) - Counter(events)


def check(evidence: Evidence) -> Iterator[str]:
    for id, tries in tries_by_id(evidence).items():
        if tries > MAX_TRIES:
            yield f"rules tried {id} {tries} times, and may {MAX_TRIES}"
