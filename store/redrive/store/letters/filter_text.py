"""A filter as the audit trail shows it: in the JSON that grpcurl would take, but for searches."""

from datetime import UTC, datetime, timedelta
from typing import Any

from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.limits import seconds_text

IDS_AUDITED = 100
_EPOCH = datetime.fromtimestamp(0, UTC)


def describe_filter(filter: DeadLetterFilter) -> dict[str, Any]:
    described = filter.with_searches_hidden().to_json()
    if len(described.get("ids", ())) > IDS_AUDITED:
        described["ids"][IDS_AUDITED:] = [f"and {len(described['ids']) - IDS_AUDITED:,} more"]
    if filter.kind is not None:
        described["kind"] = f"KIND_{filter.kind.name}"
    if filter.failed_within is not None:
        described["failed_within"] = seconds_text(filter.failed_within)
    for name in described.keys() & {"failed_after", "failed_before"}:
        moment = _EPOCH + timedelta(microseconds=described[name])
        described[name] = moment.isoformat().replace("+00:00", "Z")
    return described
