"""Sends records to the server in batches, and accounts for every one."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from redrive.client.api.client import Client
from redrive.client.calls.batches import MAX_BYTES, MAX_ENTRIES
from redrive.client.errors import (
    InvalidArgumentError,
    PermissionDeniedError,
    UnauthenticatedError,
    is_out_of_scope,
)
from redrive.client.transfer.caveats import Caveat
from redrive.client.transfer.import_keys import ImportKeys
from redrive.client.transfer.problems import BadRecord, BrokenFile
from redrive.client.transfer.record_reader import Record, RecordReader
from redrive.client.transfer.splitting import RecordText
from redrive.client.values.credentials import envelope_for, is_credential
from redrive.client.values.entries import Letter
from redrive.v1 import work_pb2

# At four bytes a character, with room for the keys, the client never has to split a batch. A
# split one that failed half way would lose the results of its first half.
_BATCH_CHARACTERS = MAX_BYTES // 5
_PLACE_IN_REQUEST = re.compile(r"^letters\[\d+\]\.")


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
    """Sent in a call that was never answered."""
    caveats: Counter[Caveat] = field(default_factory=Counter)


class Importer:
    """`counts` is right at every moment, including after an error or an interruption."""

    def __init__(
        self,
        client: Client,
        reader: RecordReader,
        on_refusal: Callable[[Refusal], None],
        on_progress: Callable[[ImportCounts], None],
    ) -> None:
        self.counts = ImportCounts()
        self._client = client
        self._reader = reader
        self._on_refusal = on_refusal
        self._on_progress = on_progress
        self._batch: dict[str, list[tuple[RecordText, Record]]] = defaultdict(list)
        self._refusals: list[Refusal] = []

    def run(self, sources: Iterable[RecordText]) -> None:
        records = characters = 0
        with closing(ImportKeys()) as keys:
            try:
                for source in sources:
                    size = len(source.text or "")
                    if records == MAX_ENTRIES or characters + size > _BATCH_CHARACTERS:
                        self._flush()
                        records = characters = 0
                    records, characters = records + 1, characters + size
                    self._add(source, keys)
            except BrokenFile:
                self._flush()
                raise
            self._flush()

    def _add(self, source: RecordText, keys: ImportKeys) -> None:
        try:
            record = self._reader.read(source)
        except BadRecord as problem:
            self._refuse(source, str(problem))
        else:
            # From the record as it was written, which is what earlier imports knew it by.
            key = keys.next_for(record.queue, record.letter)
            letter = replace(_without_credential_headers(record), import_key=key)
            self._batch[record.queue].append((source, record._replace(letter=letter)))

    def _flush(self) -> None:
        try:
            for queue, entries in self._batch.items():
                self._send(queue, entries)
        finally:
            # Held until now, so that ours and the server's come out in the file's order.
            self.counts.refused += len(self._refusals)
            for refusal in sorted(self._refusals, key=lambda each: (each.line, each.element or 0)):
                self._on_refusal(refusal)
            self._batch.clear()
            self._refusals.clear()
        self._on_progress(self.counts)

    def _send(self, queue: str, entries: list[tuple[RecordText, Record]]) -> None:
        self.counts.unconfirmed = len(entries)
        try:
            results = self._client.report(queue, [record.letter for _, record in entries])
        except (InvalidArgumentError, PermissionDeniedError) as error:
            if isinstance(error, PermissionDeniedError) and not is_out_of_scope(error):
                self.counts.unconfirmed = 0
                raise
            # These are about the one queue. Records for the others may still go in.
            refused = work_pb2.REPORT_OUTCOME_REFUSED
            results = [work_pb2.ReportResult(outcome=refused, refusal=str(error))] * len(entries)
        except UnauthenticatedError:
            self.counts.unconfirmed = 0
            raise
        for (source, record), result in zip(entries, results, strict=True):
            if result.outcome == work_pb2.REPORT_OUTCOME_CREATED:
                self.counts.imported += 1
                self.counts.caveats.update(record.caveats)
            elif result.outcome == work_pb2.REPORT_OUTCOME_DUPLICATE:
                self.counts.already_there += 1
            else:
                self._refuse(source, _PLACE_IN_REQUEST.sub("", result.refusal))
            self.counts.unconfirmed -= 1

    def _refuse(self, source: RecordText, reason: str) -> None:
        self._refusals.append(Refusal(source.line, source.element, reason))


def _without_credential_headers(record: Record) -> Letter:
    letter = record.letter
    headers = dict(letter.headers or {})
    # An export imports whole. Only a bridge's envelope is known to have its headers already.
    if record.is_exported and not letter.envelope.startswith(b'{"broker":'):
        return letter
    credentials = {name: headers.pop(name) for name in list(headers) if is_credential(name)}
    if not credentials:
        return letter
    return replace(letter, headers=headers, envelope=letter.envelope or envelope_for(credentials))
