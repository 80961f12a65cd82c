"""Sends letters to the server in batches, and accounts for every one."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from redrive.client import errors
from redrive.client.calls.batches import MAX_BYTES, MAX_ENTRIES
from redrive.client.transfer.caveats import Caveat
from redrive.client.transfer.import_keys import ImportKeys
from redrive.client.transfer.problems import BadRecord, BrokenFile
from redrive.client.transfer.times import EPOCH
from redrive.client.values.credentials import envelope_for, is_credential
from redrive.client.values.error_text import describe
from redrive.client.values.fields import KINDS
from redrive.v1 import work_pb2
from redrive.v1.common_pb2 import Error
from redrive.v1.work_pb2 import ReportedLetter, ReportResult

Send = Callable[[str, list[ReportedLetter]], Sequence[ReportResult]]
Record = tuple[int, int | None, dict[str, Any] | BadRecord]
_Entry = tuple[int, int | None, ReportedLetter, list[Caveat]]

_PLACE_IN_REQUEST = re.compile(r"^letters\[\d+\]\.")
_NEVER_CUT_CHARACTERS = 255


class Refusal(NamedTuple):
    line: int
    element: int | None
    reason: str


@dataclass(slots=True)
class ImportCounts:
    imported: int = 0
    already_there: int = 0
    refused: int = 0
    unconfirmed: int = 0
    """In a batch that was never answered."""
    caveats: Counter[Caveat] = field(default_factory=Counter)


class Importer:
    """Reads one batch while the one before is sent. One call at a time keeps the file's order."""

    def __init__(
        self, send: Send, on_refusal: Callable[[Refusal], None], on_progress: Callable[[], None]
    ) -> None:
        self.counts = ImportCounts()
        self._send, self._on_refusal, self._on_progress = send, on_refusal, on_progress
        self._batch: dict[str, list[_Entry]] = defaultdict(list)
        self._refusals: list[Refusal] = []
        self._sender = ThreadPoolExecutor(1)
        self._sending = self._sender.submit(lambda: None)

    def run(self, records: Iterable[Record]) -> None:
        """`counts` is right afterwards, even after an error or an interruption."""
        try:
            with closing(ImportKeys()) as keys:
                self._read(records, keys)
        except BrokenFile:
            self._flush(wait=True)
            raise
        else:
            self._flush(wait=True)
        finally:
            self._sender.shutdown(wait=False)

    def _read(self, records: Iterable[Record], keys: ImportKeys) -> None:
        count = total = 0
        for line, element, fields in records:
            if isinstance(fields, BadRecord):
                self._refusals.append(Refusal(line, element, str(fields)))
            else:
                # From the record as it was written, which is what earlier imports knew it by.
                fields["import_key"] = keys.next_for(fields)
                queue, (letter, caveats) = fields.pop("queue"), _letter(fields)
                # The client would split a larger batch, and a failure lose its first results.
                if (total := total + (size := letter.ByteSize())) > MAX_BYTES:
                    self._flush()
                    count, total = 0, size
                self._batch[queue].append((line, element, letter, caveats))
            if (count := count + 1) == MAX_ENTRIES:
                self._flush()
                count = total = 0

    def _flush(self, *, wait: bool = False) -> None:
        self._sending.result()
        self.counts.unconfirmed = sum(map(len, self._batch.values()))
        self._sending = self._sender.submit(self._send_batch, self._batch, self._refusals)
        self._batch, self._refusals = defaultdict(list), []
        if wait:
            self._sending.result()
        self._on_progress()

    def _send_batch(self, batch: dict[str, list[_Entry]], refusals: list[Refusal]) -> None:
        counts = self.counts
        try:
            for queue, entries in batch.items():
                results = self._report(queue, [entry[2] for entry in entries])
                for (line, element, _, caveats), result in zip(entries, results, strict=True):
                    if result.outcome == work_pb2.REPORT_OUTCOME_CREATED:
                        counts.imported += 1
                        for caveat in caveats:
                            counts.caveats[caveat] += 1
                    elif result.outcome == work_pb2.REPORT_OUTCOME_DUPLICATE:
                        counts.already_there += 1
                    else:
                        reason = _PLACE_IN_REQUEST.sub("", result.refusal)
                        refusals.append(Refusal(line, element, reason))
                    counts.unconfirmed -= 1
        finally:
            # Held until now, so that ours and the server's come out in the file's order.
            counts.refused += len(refusals)
            for refusal in sorted(refusals, key=lambda each: (each.line, each.element or 0)):
                self._on_refusal(refusal)

    def _report(self, queue: str, letters: list[ReportedLetter]) -> Sequence[ReportResult]:
        try:
            return self._send(queue, letters)
        except errors.RedriveError as error:
            if isinstance(error, errors.InvalidArgumentError) or errors.is_out_of_scope(error):
                # These are about the one queue. Records for the others may still go in.
                refused = work_pb2.REPORT_OUTCOME_REFUSED
                return [ReportResult(outcome=refused, refusal=str(error))] * len(letters)
            if isinstance(error, errors.PermissionDeniedError | errors.UnauthenticatedError):
                self.counts.unconfirmed = 0
            raise


def _letter(fields: dict[str, Any]) -> tuple[ReportedLetter, list[Caveat]]:
    state, error = fields.pop("state", ""), fields.get("error", {})
    found = (
        (Caveat.DISCARDED, state == "discarded"),
        (Caveat.PARKED, fields.get("stream")),
        (Caveat.SHORTENED_HISTORY, fields.pop("failures_omitted", 0)),
        (Caveat.WITHOUT_ERROR, not any(error.values())),
    )
    if sum(map(len, error.values())) > _NEVER_CUT_CHARACTERS:
        fields["error"] = describe(Error(**error))
    if "failed_at" in fields:
        since = fields["failed_at"] - EPOCH  # Three times as fast as protobuf's own conversion.
        seconds = since.days * 86_400 + since.seconds
        fields["failed_at"] = {"seconds": seconds, "nanos": since.microseconds * 1_000}
    if secret := [*filter(is_credential, fields.get("headers", ()))]:
        envelope = fields.get("envelope", b"")
        # An export imports whole. Only a bridge's envelope is known to have its headers already.
        is_exported = state and fields.get("id") and fields.get("fingerprint")
        if not is_exported or envelope.startswith(b'{"broker":'):
            credentials = {name: fields["headers"].pop(name) for name in secret}
            fields["envelope"] = envelope or envelope_for(credentials)
    fields["kind"] = KINDS.number(fields.get("kind", "message"), "kind")
    letter = ReportedLetter(discarded=state == "discarded", **fields)
    return letter, [caveat for caveat, applies in found if applies]
