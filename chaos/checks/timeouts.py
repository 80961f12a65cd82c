"""A handler that hangs is timed out, and only a worker's timeout is stored as one."""

from collections import Counter
from collections.abc import Iterator

from chaos.evidence import Evidence
from chaos.records import TIMEOUT, Handled


def timeouts_sent(evidence: Evidence) -> Counter[str]:
    """A worker also sends one, with no call, for an item whose earlier call it is still running."""
    calls = evidence.journals[Handled]
    by_receipt = {call.receipt: call.id for call in calls}
    # An item's id and its receipts start with the same number.
    by_number = {call.id.partition("-")[0]: call.id for call in calls}
    return Counter(
        by_receipt.get(receipt) or by_number.get(receipt.rpartition(".")[0], "")
        for receipt in evidence.timed_out
    )


def check(evidence: Evidence) -> Iterator[str]:
    accepted = Counter(call.id for call in evidence.accepted if call.verdict == "timeout")
    sent = timeouts_sent(evidence)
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
