"""The checker. Each check yields one sentence for each thing that it finds wrong."""

from chaos.checks import (
    audit,
    counts,
    flow,
    guard,
    liveness,
    losses,
    moves,
    order,
    previews,
    timeouts,
    tries,
)
from chaos.evidence import Evidence

CHECKS = {
    "Nothing acknowledged is lost, doubled or altered": losses.check,
    "No task moves a letter twice": moves.check,
    "The guard and a pause hold letters back": guard.check,
    "A token takes only what its preview showed": previews.check,
    "No letter exceeds the tries that rules may spend": tries.check,
    "Streams keep their order": order.check,
    "Counts add up": counts.check,
    "Every change has exactly its audit row": audit.check,
    "A handler that hangs is timed out": timeouts.check,
    "Unaffected queues keep flowing": flow.check,
    "The work finishes, and nothing crashes": liveness.check,
}


def check_all(evidence: Evidence) -> dict[str, list[str]]:
    return {promise: list(check(evidence)) for promise, check in CHECKS.items()}
