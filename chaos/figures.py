"""What a run came to, so that a clean verdict can be told from one that tested nothing."""

from collections import Counter

from chaos.checks import flow, guard, tries
from chaos.evidence import Evidence
from chaos.plan import LONG_SECONDS, MAX_TRIES
from chaos.records import (
    Beat,
    Failed,
    Handled,
    Injected,
    Previewed,
    QueueRead,
    Recounted,
    Sent,
    TaskRead,
    Tried,
)


def figures(evidence: Evidence) -> dict[str, int]:
    return (
        _faults(evidence)
        | _flow(evidence)
        | _work(evidence)
        | _recovery(evidence)
        | _rules(evidence)
    )


def _faults(evidence: Evidence) -> dict[str, int]:
    journals = evidence.journals
    faults = journals[Injected]
    ambiguous = [
        f for f in journals[Failed] if f.ambiguous and not f.call.endswith(("/read", "/probe"))
    ]
    audited = {row.reason for row in evidence.stored.audit}
    repeated = {failure.call for failure in ambiguous}
    unheard = {call for call in repeated if call in audited and call not in evidence.answers}
    unheard |= {c for c in repeated if any(a.duplicates for a in evidence.acknowledgements[c][:1])}
    return {
        "faults": len(faults),
        **dict(sorted(Counter(f"  {fault.kind}" for fault in faults).items())),
        "long faults": sum(fault.seconds >= LONG_SECONDS for fault in faults),
        "writes with an ambiguous outcome": len(ambiguous),
        "reports and operator changes made but not answered": len(unheard),
        "handler calls": len(journals[Handled]),
        "  before the last fault": sum(
            call.at < faults[-1].at for call in journals[Handled] if faults
        ),
        "  with no acknowledged verdict": len(journals[Handled]) - len(evidence.accepted),
        "  timed out": len(evidence.timed_out),
    }


def _flow(evidence: Evidence) -> dict[str, int]:
    stalls = list(flow.stalls(evidence))
    longest = {
        role: max((each.seconds for each in stalls if each.role == role), default=0)
        for role in flow.LONGEST_STALL
    }
    silences = (beat.longest_silence for beat in evidence.journals[Beat])
    return {
        "bystanders' waits": len(stalls),
        **{f"  longest of a {role}, in seconds": round(longest[role]) for role in longest},
        "longest silence in a transaction, in seconds": round(max(silences, default=0)),
    }


def _rules(evidence: Evidence) -> dict[str, int]:
    spent = tries.tries_by_id(evidence)
    return {
        "letters and events that rules tried": len(spent),
        "  recovered": sum(each.done for each in evidence.journals[Tried]),
        "  with every try used": sum(count == MAX_TRIES for count in spent.values()),
    }


def _work(evidence: Evidence) -> dict[str, int]:
    stored = evidence.stored
    reports = (batch for batch in evidence.journals[Sent] if batch.verb == "report")
    return {
        "items": len(stored.items),
        "  reported dead": sum(len(batch.digests) for batch in reports),
        **dict(sorted(Counter(f"  ended {item.state}" for item in stored.items).items())),
        "events": len(stored.events),
        "streams": len(stored.streams),
    }


def _recovery(evidence: Evidence) -> dict[str, int]:
    stored, journals = evidence.stored, evidence.journals

    def audited(action: str, field: str) -> int:
        return sum(row.detail[field] for row in stored.audit if row.action == action)

    return {
        "unblocks": audited("stream.unblock", "count"),
        "redrives": len(stored.tasks),
        "  guarded": sum(not task.unguarded for task in stored.tasks),
        "  seen holding letters": len({each.task for each in journals[TaskRead] if each.held}),
        "  cancelled": sum(task.state == "cancelled" for task in stored.tasks),
        "pauses": sum(row.action == "redrive.pause" for row in stored.audit),
        "resumes": sum(row.action == "redrive.resume" for row in stored.audit),
        "failing groups that had a whole canary": sum(
            len(tried) >= guard.CANARY for _, _, tried in guard.tries_before_a_pass(evidence)
        ),
        "previews": len(journals[Previewed]),
        "letters moved": len(stored.outcomes),
        "  failed again": sum(outcome.result == "failed_again" for outcome in stored.outcomes),
        "letters retried": audited("dead_letter.retry", "retried"),
        "letters discarded": audited("dead_letter.discard", "count"),
        "letters restored": audited("dead_letter.restore", "count"),
        "readings of counts": len(journals[TaskRead]) + len(journals[QueueRead]),
        "recounts": len(journals[Recounted]),
        "audit rows": len(stored.audit),
    }
