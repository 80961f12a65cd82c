"""A handler that hangs is timed out, and only a worker's timeout is stored as one."""

from collections import Counter
from collections.abc import Iterator

from chaos.evidence import Evidence
from chaos.records import TIMEOUT, Handled


def check(evidence: Evidence) -> Iterator[str]:
    accepted = Counter(call.id for call in evidence.accepted if call.verdict == "timeout")
    sent = Counter(c.id for c in evidence.journals[Handled] if c.receipt in evidence.timed_out)
    for call in evidence.accepted:
        # A freeze that kept its worker from noticing would have cost it the lease too.
        if call.verdict == "hang":
            yield f"the handler of {call.id} hung, and its worker waited for it"
    for item in evidence.stored.items:
        stored = sum(failure.type == TIMEOUT for failure in item.history)
        if not accepted[item.id] <= stored <= sent[item.id]:
            yield (
                f"{item.id} has {stored} timeouts in its history,"
                f" for {sent[item.id]} sent and {accepted[item.id]} acknowledged"
            )
