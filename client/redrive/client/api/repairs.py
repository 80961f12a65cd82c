"""A repair: work out every new payload first, then store exactly those."""

import inspect
import secrets
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from redrive.client.calls.batches import MAX_ENTRIES, in_batches
from redrive.client.calls.operations import unary
from redrive.client.calls.plans import Plan
from redrive.client.calls.transports import Transport
from redrive.client.values.fields import Payload, payload_bytes
from redrive.v1 import mending_pb2 as messages
from redrive.v1.dead_letters_pb2 import DeadLetter, DeadLetterFilter, ExportDeadLettersRequest

MAX_PAYLOAD_BYTES = 2**20

RepairFunction: TypeAlias = Callable[[bytes], Payload | None]

_SAMPLES = 3
_PROBLEMS_KEPT = 100
_REFUSALS = {
    messages.EDIT_OUTCOME_OUTDATED: "its payload changed after it was read",
    messages.EDIT_OUTCOME_NOT_DEAD: "it is no longer a dead letter",
}


class Sample(NamedTuple):
    id: str
    before: bytes
    after: bytes


class Unrepaired(Exception):
    """Leaves a letter alone, with the message as the whole reason."""


@dataclass
class Repair:
    """How far a repair has got. Always, matched = changed + unchanged + failed."""

    id: str = field(default_factory=lambda: secrets.token_hex(8), compare=False)
    """Give it to `revert` to undo this repair alone."""
    matched: int = 0
    changed: int = 0
    """Letters that the function gave a new payload."""
    unchanged: int = 0
    failed: int = 0
    edited: int = 0
    """Of `changed`, those that are stored."""
    skipped: int = 0
    """Of `changed`, those that were edited or stopped being dead in the meantime."""
    samples: list[Sample] = field(default_factory=list, repr=False)
    problems: dict[str, str] = field(default_factory=dict, repr=False)
    """Why each of the first 100 failed or skipped letters was left alone, by id."""


@dataclass
class Repairer:
    transport: Transport
    function: RepairFunction
    reason: str
    on_problem: Callable[[str, str], object] | None
    on_progress: Callable[[Repair], object] | None
    repair: Repair = field(default_factory=Repair)

    def run(self, filter: DeadLetterFilter, confirm: Callable[[Repair], bool]) -> Plan[Repair]:
        if not callable(self.function) or any(
            map(inspect.iscoroutinefunction, (self.function, confirm))
        ):
            raise TypeError("repair takes plain functions, not `async def`")
        # An unnamed database is a private temporary file, which keeps memory flat.
        with closing(sqlite3.connect("")) as spool:
            spool.execute("CREATE TABLE edits (id UNIQUE, payload, version)")
            yield from self._prepare(filter, spool)
            if self.repair.changed and confirm(self.repair):
                rows = spool.execute("SELECT * FROM edits WHERE payload NOT NULL ORDER BY rowid")
                edits = (
                    messages.PayloadEdit(id=id, payload=payload, payload_version=version)
                    for id, payload, version in rows
                )
                yield from in_batches(edits, self._store)
        return self.repair

    def _prepare(self, filter: DeadLetterFilter, spool: sqlite3.Connection) -> Plan[None]:
        request = ExportDeadLettersRequest(filter=filter, page_size=MAX_ENTRIES)
        method = self.transport.recovery.ExportDeadLetters
        while True:
            page = yield from unary(self.transport, method, request, repeatable=True)
            for letter in page.dead_letters:
                # A letter that dies again meanwhile is exported twice.
                if not spool.execute("SELECT 1 FROM edits WHERE id = ?", [letter.id]).fetchone():
                    row = (letter.id, self._new_payload(letter), letter.payload_version)
                    spool.execute("INSERT INTO edits VALUES (?, ?, ?)", row)
                    self._report_progress()
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def _new_payload(self, letter: DeadLetter) -> bytes | None:
        repair = self.repair
        repair.matched += 1
        try:
            payload = _checked(self.function(letter.payload))
        except Exception as error:
            repair.failed += 1
            named = "" if isinstance(error, Unrepaired) else f"{type(error).__name__}: "
            self._leave_alone(letter.id, f"{named}{error}")
            return None
        if payload == letter.payload:
            repair.unchanged += 1
            return None
        repair.changed += 1
        if len(repair.samples) < _SAMPLES:
            repair.samples.append(Sample(letter.id, letter.payload, payload))
        return payload

    def _store(self, edits: list[messages.PayloadEdit]) -> Plan[tuple[()]]:
        request = messages.EditRequest(edits=edits, reason=self.reason, repair_id=self.repair.id)
        method = self.transport.recovery.Edit
        for result in (yield from unary(self.transport, method, request, repeatable=False)).results:
            if why := _REFUSALS.get(result.outcome):
                self.repair.skipped += 1
                self._leave_alone(result.id, why)
            else:
                self.repair.edited += 1
        self._report_progress()
        return ()

    def _leave_alone(self, id: str, why: str) -> None:
        if len(self.repair.problems) < _PROBLEMS_KEPT:
            self.repair.problems[id] = why
        if self.on_problem:
            self.on_problem(id, why)

    def _report_progress(self) -> None:
        if self.on_progress:
            self.on_progress(self.repair)


def _checked(returned: Payload | None) -> bytes:
    payload = b"" if returned is None else payload_bytes(returned)
    if not payload:
        raise Unrepaired("the function returned nothing")
    if len(payload) > MAX_PAYLOAD_BYTES:
        # The server would refuse the whole batch.
        raise Unrepaired("the new payload is over 1 MiB")
    return payload
