"""Sends letters to the server in batches, and accounts for every one."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from redrive.client import errors
from redrive.client.calls.batches import MAX_BYTES, MAX_ENTRIES
from redrive.client.transfer.caveats import caveats_of
from redrive.client.transfer.exact_json import Place
from redrive.client.transfer.import_keys import import_key, number_twins, open_seen
from redrive.client.transfer.problems import BadRecord, BrokenFile
from redrive.client.transfer.times import EPOCH
from redrive.client.values.credentials import envelope_for, is_credential
from redrive.client.values.error_text import describe
from redrive.client.values.fields import KINDS
from redrive.v1 import work_pb2
from redrive.v1.common_pb2 import Error
from redrive.v1.work_pb2 import ReportedLetter, ReportResult

Send = Callable[[str, list[ReportedLetter]], Sequence[ReportResult]]
Record = tuple[Place, dict[str, Any] | BadRecord]
_Batch = dict[str, list[tuple[Place, ReportedLetter, list[str]]]]
"""By queue, each letter with its caveats."""

_NEVER_CUT_CHARACTERS = 255
_TWIN_NUMBER_BYTES = 16


class Importer:
    """Reads one batch while the one before is sent. One call at a time keeps the file's order."""

    def __init__(
        self, send: Send, on_refusal: Callable[[Place, str], None], on_progress: Callable[[], None]
    ) -> None:
        self.counts: Counter[str] = Counter()
        """Of imported, already_there, refused, unconfirmed (never answered), and each caveat."""
        self._send, self._on_refusal, self._on_progress = send, on_refusal, on_progress
        self._batch: _Batch = defaultdict(list)
        self._refusals: list[tuple[Place, str]] = []
        self._seen = open_seen()
        self._sender = ThreadPoolExecutor(1, "import")
        self._sending = self._sender.submit(lambda: None)

    def run(self, records: Iterable[Record]) -> None:
        """`counts` is right afterwards, even after an error or an interruption."""
        try:
            self._read(records)
        except BrokenFile:
            self._flush(wait=True)
            raise
        finally:
            self._seen.close()
            self._sender.shutdown(wait=False)

    def _read(self, records: Iterable[Record]) -> None:
        count = total = 0
        for place, fields in records:
            if isinstance(fields, BadRecord):
                self._refusals.append((place, str(fields)))
            else:
                queue, letter, caveats = _letter(fields)
                # The client would split a larger batch, and a failure lose its first results.
                if (total := total + (size := letter.ByteSize() + _TWIN_NUMBER_BYTES)) > MAX_BYTES:
                    self._flush()
                    count, total = 0, size
                self._batch[queue].append((place, letter, caveats))
            if (count := count + 1) == MAX_ENTRIES:
                self._flush()
                count = total = 0
        self._flush(wait=True)

    def _flush(self, *, wait: bool = False) -> None:
        letters = [letter for entries in self._batch.values() for _, letter, _ in entries]
        number_twins(letters, self._seen.cursor())
        self._sending.result()
        self.counts["unconfirmed"] = len(letters)
        self._sending = self._sender.submit(self._send_batch, self._batch, self._refusals)
        self._batch, self._refusals = defaultdict(list), []
        if wait:
            self._sending.result()
        self._on_progress()

    def _send_batch(self, batch: _Batch, refusals: list[tuple[Place, str]]) -> None:
        try:
            for queue, entries in batch.items():
                results, counted = self._report(queue, [entry[1] for entry in entries]), []
                for (place, _, caveats), result in zip(entries, results, strict=True):
                    if result.outcome == work_pb2.REPORT_OUTCOME_CREATED:
                        counted += ["imported", *caveats]
                    elif result.outcome == work_pb2.REPORT_OUTCOME_DUPLICATE:
                        counted.append("already_there")
                    else:
                        refusals.append((place, re.sub(r"^letters\[\d+\]\.", "", result.refusal)))
                self.counts.update(counted)
                self.counts["unconfirmed"] -= len(entries)
        finally:
            # Held until now, so that ours and the server's come out in the file's order.
            self.counts["refused"] += len(refusals)
            for place, reason in sorted(refusals):
                self._on_refusal(place, reason)

    def _report(self, queue: str, letters: list[ReportedLetter]) -> Sequence[ReportResult]:
        try:
            return self._send(queue, letters)
        except errors.RedriveError as error:
            if isinstance(error, errors.InvalidArgumentError) or errors.is_out_of_scope(error):
                # These are about the one queue. Records for the others may still go in.
                return [ReportResult(refusal=str(error))] * len(letters)
            if isinstance(error, errors.PermissionDeniedError | errors.UnauthenticatedError):
                self.counts["unconfirmed"] = 0
            raise


def _letter(fields: dict[str, Any]) -> tuple[str, ReportedLetter, list[str]]:
    """With its queue and caveats. Uses up `fields`."""
    # From the record as it was written, which is what earlier imports knew it by.
    fields["import_key"] = import_key(fields)
    caveats = caveats_of(fields)
    fields.pop("failures_omitted", None)
    queue, state = fields.pop("queue"), fields.pop("state", "")
    moment, headers = fields.pop("failed_at", None), fields.pop("headers", {})
    if not (error_length := sum(map(len, fields.get("error", {}).values()))):
        caveats.append("without_error")
    elif error_length > _NEVER_CUT_CHARACTERS:
        fields["error"] = describe(Error(**fields["error"]))
    fields["kind"] = KINDS.number(fields.get("kind", "message"), "kind")
    letter = ReportedLetter(**fields)
    letter.discarded = state == "discarded"
    if secret := [*filter(is_credential, headers)]:
        # An export imports whole. Only a bridge's envelope is known to have its headers already.
        is_exported = state and letter.id and letter.fingerprint
        if not is_exported or letter.envelope.startswith(b'{"broker":'):
            credentials = {name: headers.pop(name) for name in secret}
            letter.envelope = letter.envelope or envelope_for(credentials)
    # Protobuf's own conversions of these two take several times as long.
    for name, text in headers.items():
        letter.headers[name] = text
    if moment:
        since, stamp = moment - EPOCH, letter.failed_at
        stamp.seconds, stamp.nanos = since.days * 86_400 + since.seconds, since.microseconds * 1_000
    return queue, letter, caveats
