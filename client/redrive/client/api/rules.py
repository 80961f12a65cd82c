"""`client.rules`: standing orders that bring work back once its cause has passed."""

from typing import Any, Unpack

from redrive.client.calls.operations import Mode, Resource, iteration, operation, pages, unary
from redrive.client.calls.plans import Listing, Plan
from redrive.client.values.fields import Span, duration
from redrive.client.values.filters import (
    DeadLetterFilter,
    StreamFilter,
    dead_letter_filter,
    stream_filter,
)
from redrive.v1 import rules_pb2 as messages


class Rules(Resource[Mode]):
    @operation
    def put(
        self,
        rule: str,
        /,
        *,
        every: Span | None = None,
        max_tries: int | None = None,
        reason: str = "",
        **filter: Unpack[DeadLetterFilter],
    ) -> Plan[messages.Rule]:
        """Makes or replaces a rule for the dead letters that match."""
        return self._put(rule, every, max_tries, reason, filter=dead_letter_filter(filter, None))

    @operation
    def put_for_streams(
        self,
        rule: str,
        /,
        *,
        every: Span | None = None,
        max_tries: int | None = None,
        reason: str = "",
        **filter: Unpack[StreamFilter],
    ) -> Plan[messages.Rule]:
        """Makes or replaces a rule for the streams that match, whenever they block."""
        return self._put(rule, every, max_tries, reason, stream_filter=stream_filter(filter))

    def _put(
        self, name: str, every: Span | None, max_tries: int | None, reason: str, **filter: Any
    ) -> Plan[messages.Rule]:
        request = messages.PutRuleRequest(
            name=name, every=duration(every, "every"), max_tries=max_tries, reason=reason, **filter
        )
        method = self._transport.recovery.PutRule
        return (yield from unary(self._transport, method, request, repeatable=False)).rule

    @iteration
    def list(self, *, name: str | None = None, page_size: int = 100) -> Listing[messages.Rule]:
        """Iterates over rules by name, with what each last found and when it tries next."""
        request = messages.ListRulesRequest(name=name, page_size=page_size)
        return pages(
            self._transport, self._transport.recovery.ListRules, request, lambda page: page.rules
        )

    @operation
    def delete(self, rule: str, /, *, reason: str = "") -> Plan[None]:
        """Deletes a rule, takes back its waiting probes and cancels its running redrives."""
        request = messages.DeleteRuleRequest(name=rule, reason=reason)
        method = self._transport.recovery.DeleteRule
        yield from unary(self._transport, method, request, repeatable=False)
