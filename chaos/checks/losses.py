"""Nothing acknowledged is lost, doubled or altered: neither an entry nor a worker's verdict."""

from collections import Counter
from collections.abc import Iterator

from chaos.evidence import Evidence, deaths_of, grouped
from chaos.records import REPORTED, TIMEOUT, Handled, Sent

_NOT_RAISED = (REPORTED, TIMEOUT, "LeaseExpired")


def check(evidence: Evidence) -> Iterator[str]:
    yield from _entries(evidence)
    yield from _answers(evidence)
    yield from _verdicts(evidence)
    yield from _states(evidence)


def _entries(evidence: Evidence) -> Iterator[str]:
    stored = [(item.key, item.queue, item.digest) for item in evidence.stored.items]
    stored += [(event.key, event.source, event.digest) for event in evidence.stored.events]
    copies = grouped(stored, lambda entry: entry[0])
    sent: dict[str, str] = {}
    for batch in evidence.journals[Sent]:
        sent |= batch.digests
        missing = [key for key in batch.digests if key not in copies]
        if evidence.acknowledgements[batch.call]:
            yield from (f"{key} was acknowledged and is not stored" for key in missing)
        elif 0 < len(missing) < len(batch.digests):
            yield f"{batch.call} was stored in part"
        for key, digest in batch.digests.items():
            found = copies.get(key, [])
            if len(found) > 1:
                yield f"{key} is stored {len(found)} times"
            if any(entry != (key, batch.target, digest) for entry in found):
                yield f"{key} is not stored as it was sent"
    yield from (f"{key} is stored and was never sent" for key in copies if key not in sent)
    for call in evidence.journals[Handled]:
        if call.digest != sent.get(call.key):
            yield f"{call.key} was not delivered as it was sent"


def _answers(evidence: Evidence) -> Iterator[str]:
    ids = {item.key: item.id for item in evidence.stored.items}
    for batch in evidence.journals[Sent]:
        if batch.verb != "append":
            for answer in evidence.acknowledgements[batch.call]:
                for key, id in zip(batch.digests, answer.ids, strict=True):
                    if ids.get(key, id) != id:
                        yield f"{key} was acknowledged as {id} and is stored as {ids[key]}"
    for call in evidence.journals[Handled]:
        if not call.stream and ids.get(call.key, call.id) != call.id:
            yield f"{call.key} was delivered as {call.id} and is stored as {ids[call.key]}"


def _verdicts(evidence: Evidence) -> Iterator[str]:
    finished = Counter(call.id for call in evidence.accepted if call.verdict == "done")
    for id, times in finished.items():
        if times > 1:
            yield f"{id} was acknowledged as done {times} times"
    for call in evidence.accepted:
        if item := evidence.items.get(call.id):
            if call.verdict == "done" and item.state != "done":
                yield f"{item.id} was acknowledged as done and is {item.state}"
            if call.verdict in ("retry", "fatal") and all(
                f.receipt != call.receipt for f in item.history
            ):
                yield f"an acknowledged failure of {item.id} is not in its history"


def _states(evidence: Evidence) -> Iterator[str]:
    """Work is lost as well if it is marked done or dead without a handler having said so."""
    handled = evidence.journals[Handled]
    succeeded = {call.id for call in handled if call.verdict == "done"}
    raised = {(call.id, call.receipt) for call in handled if call.verdict != "done"}
    for item in evidence.stored.items:
        if item.state == "done" and item.id not in succeeded:
            yield f"{item.id} is done and no handler finished it"
        if item.state in ("dead", "discarded") and not deaths_of(item):
            yield f"{item.id} is {item.state} and never died"
        blamed = [f.receipt for f in item.history if f.type not in _NOT_RAISED]
        if len(set(blamed)) < len(blamed) or any((item.id, each) not in raised for each in blamed):
            yield f"the history of {item.id} has a failure that no handler raised"
