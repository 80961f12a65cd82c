"""A rule in words, for the command line and the console."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

from redrive.text import shell_word, span_text
from redrive.text.flags import filter_flags, flag_words, flags_text
from redrive.text.records import choice, moment

if TYPE_CHECKING:
    from redrive.v1.rules_pb2 import Rule, RuleCause


def rule_flags(rule: "Rule") -> dict[str, Any]:
    if rule.HasField("filter"):
        return filter_flags(rule.filter)
    given = {field.name: value for field, value in rule.stream_filter.ListFields()}
    flags = {name: given.get(name) for name in ("queue", "source", "source_pattern", "stream")}
    return flags | {"pattern": given.get("stream_pattern")}


def looks_after(rule: "Rule") -> str:
    if rule.HasField("filter"):
        return f"letters {flags_text(rule.filter)}"
    return f"streams {' '.join(map(shell_word, flag_words(rule_flags(rule)))) or '--all'}"


def terms(rule: "Rule") -> str:
    tries = "1 try" if rule.max_tries == 1 else f"{rule.max_tries} tries"
    return f"every {span_text(rule.every.ToTimedelta())}, at most {tries} each"


def last_probe(of: "Rule | RuleCause") -> str:
    if not of.HasField("last_probe_at"):
        return "never"
    found = choice(of, "last_probe").replace("_", " ").replace("unknown", "no result")
    return f"{found}, {_rounded(datetime.now(UTC) - moment(of.last_probe_at))} ago"


def next_probe(of: "Rule | RuleCause") -> str:
    if choice(of, "last_probe") == "under_way" and not getattr(of, "stopped", False):
        return "after this one"
    if not of.HasField("next_probe_at"):
        return "none due"
    return f"in {_rounded(moment(of.next_probe_at) - datetime.now(UTC))}"


def _rounded(span: timedelta) -> str:
    seconds = max(round(span.total_seconds()), 1)
    return span_text(timedelta(seconds=seconds if seconds < 60 else round(seconds / 60) * 60))
