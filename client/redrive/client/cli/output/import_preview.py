"""`redrive import --dry-run`: asks the server about each letter, and shows what it would store."""

from collections import Counter

from redrive.client.cli.exits import CommandError
from redrive.client.cli.session import Session
from redrive.client.errors import RedriveError
from redrive.client.transfer.record_writer import error_field, payload_field
from redrive.client.values.fields import KINDS
from redrive.text import counted, safe
from redrive.v1 import work_pb2
from redrive.v1.work_pb2 import ReportedLetter, ReportResult

_LETTERS_SHOWN = 3
_GROUPS_SHOWN = 10
_GROUPS_KEPT = 10_000
_LONGEST_TEXT = 200


class Preview:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._client = session.client
        self._letters: list[tuple[str, str, ReportedLetter]] = []
        self._counts: Counter[tuple[str, str]] = Counter()
        self._headlines: dict[tuple[str, str], str] = {}

    def check(self, queue: str, letters: list[ReportedLetter]) -> list[ReportResult]:
        """Stands in for Report."""
        try:
            checked = self._client.check_report(queue, letters)
        except RedriveError as error:
            if error.code == "UNIMPLEMENTED":
                raise CommandError("--dry-run needs a newer server; nothing was stored") from None
            raise
        for letter, result in zip(letters, checked, strict=True):
            if result.refusal:
                continue
            group = (queue, result.fingerprint)
            if len(self._letters) < _LETTERS_SHOWN:
                self._letters.append((*group, letter))
            if group not in self._headlines and len(self._headlines) < _GROUPS_KEPT:
                self._headlines[group] = _headline(letter)[: _LONGEST_TEXT + 1]
            self._counts[group if group in self._headlines else ("", "others")] += 1
        created = ReportResult(outcome=work_pb2.REPORT_OUTCOME_CREATED)
        return [ReportResult(refusal=each.refusal) if each.refusal else created for each in checked]

    def show(self) -> None:
        for number, (queue, fingerprint, letter) in enumerate(self._letters, start=1):
            self._show_letter(number, queue, fingerprint, letter)
        if self._counts:
            self._session.say(f"{counted(len(self._counts), 'group')}:", style="bold")
        for rank, (group, count) in enumerate(self._counts.most_common()):
            (queue, fingerprint), error = group, self._headlines.get(group, "")
            found = {"queue": queue, "fingerprint": fingerprint, "count": count, "error": error}
            self._session.emit({"event": "group", **found})
            if rank < _GROUPS_SHOWN:
                self._print(f"{count:>9,}  {safe(fingerprint)}  {safe(queue)}  {_short(error)}")

    def _show_letter(self, number: int, queue: str, group: str, letter: ReportedLetter) -> None:
        error = letter.error
        facts = {
            "queue": queue,
            "fingerprint": group,
            "kind": KINDS.name(letter.kind),
            "name": letter.name,
            "idempotency_key": letter.idempotency_key,
            "failed_at": letter.failed_at.ToJsonString() if letter.HasField("failed_at") else None,
            "attempts": letter.attempts,
        }
        headers = dict(sorted(letter.headers.items()))
        payload, whole = payload_field(letter.payload), error_field(error)
        self._session.emit(
            {"event": "letter", **facts, "error": whole, "headers": headers, **payload}
        )
        self._session.say(f"Letter {number}", style="bold")
        rows = [*facts.items(), ("error", _headline(letter)), ("trace", error.trace)]
        rows += [("header", f"{name}: {value}") for name, value in headers.items()]
        for label, value in [*rows, *payload.items()]:
            if value:
                self._print(f"  {label:<16} {_short(str(value))}")
        self._session.say("")

    def _print(self, line: str) -> None:
        self._session.stdout.print(line, soft_wrap=True)


def _headline(letter: ReportedLetter) -> str:
    return ": ".join(filter(None, (letter.error.type, letter.error.message))) or "(no error)"


def _short(text: str) -> str:
    return safe(text[:_LONGEST_TEXT]) + "..." * (len(text) > _LONGEST_TEXT)
