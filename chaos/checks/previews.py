"""A token takes only what its preview showed. The token itself is never looked into."""

from collections import Counter
from collections.abc import Iterator

from chaos.evidence import Evidence, last_failure
from chaos.records import Discarded, Previewed, Sent


def check(evidence: Evidence) -> Iterator[str]:
    sent_at = {key: batch.at for batch in evidence.journals[Sent] for key in batch.digests}
    for preview, ids, used_at in _uses(evidence):
        if len(ids) > preview.count:
            yield f"{preview.call} took {len(ids)} letters, and its preview showed {preview.count}"
        causes: Counter[str] = Counter()
        for item in (evidence.items[id] for id in ids):
            calls = evidence.accepted_by_item.get(item.id, [])
            death = last_failure(item, by=preview.at)
            if sent_at.get(item.key, 0) > preview.at:
                yield f"{preview.call} took {item.id}, which was sent after its preview"
            elif death is None or any(preview.at < call.at < used_at for call in calls):
                yield f"{preview.call} took {item.id}, which died after its preview"
            else:
                causes[death.cause] += 1
        # A death that commits during the preview shows only here, as one too many of its cause.
        unlisted = preview.count - sum(preview.causes.values())
        for cause, count in causes.items():
            if count > (shown := preview.causes.get(cause, 0) + unlisted):
                yield f"{preview.call} took {count} letters of {cause}, and was shown {shown}"


def _uses(evidence: Evidence) -> Iterator[tuple[Previewed, list[str], float]]:
    """Each preview whose token was used, the letters that it took, and when it was used."""
    tasks = {task.reason: task for task in evidence.stored.tasks}
    discards = {each.call: each for each in evidence.journals[Discarded]}
    for preview in evidence.journals[Previewed]:
        answer, discard = evidence.answers.get(preview.call), discards.get(preview.call)
        if task := tasks.get(preview.call):
            ids = [outcome.item for outcome in evidence.outcomes_by_task[task.id]]
            yield preview, ids, task.started_at
        # The counts differ when an earlier, unanswered call landed between the two lists.
        elif answer and discard and answer.count == len(discard.ids):
            yield preview, discard.ids, answer.at
