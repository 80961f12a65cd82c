"""Applies the flags of `redrive import` to a file, and says which to pass when they do not fit."""

import gzip
import io
import re
import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

from redrive.client.cli.exits import CommandError, UsageError
from redrive.client.cli.output.import_advice import MAP_FIELDS, format_of, on_unknown_fields
from redrive.client.transfer.exact_json import Json
from redrive.client.transfer.formats import FORMATS
from redrive.client.transfer.importer import Record
from redrive.client.transfer.mapping import Format, without
from redrive.client.transfer.problems import NOT_TEXT, BadRecord, BrokenFile
from redrive.client.transfer.record_reader import RECORD_FIELDS, read_record
from redrive.client.transfer.records import Row, column_name, read_records
from redrive.client.transfer.times import read_time

_EXTRAS = {"sqs": "boto3", "rabbitmq": "pika"}
_TARGETS = ["records", *MAP_FIELDS]
_MISSHAPEN = (LookupError, TypeError, AttributeError, OverflowError, struct.error, zlib.error)


class OtherFormat(Exception):
    """The file is a known tool's dump. `words` are the command that reads it."""

    def __init__(self, name: str, words: list[str]) -> None:
        super().__init__(f"Nothing was imported, as this file needs --format {name}")
        self.words = words


@dataclass(frozen=True)
class Reading:
    file: str
    queue: str
    format: str
    maps: Sequence[str]
    ignored: Sequence[str]
    encoding: str
    zone: tzinfo | None
    epoch_unit: str | None

    def shape(self) -> Format | None:
        """None for records in Redrive's own shape."""
        if (library := _EXTRAS.get(self.format)) and not find_spec(library):
            raise CommandError(f"--format {self.format} needs Redrive's `{self.format}` extra")
        paths: dict[str, list[str]] = {}
        for given in self.maps:
            field, _, path = given.partition("=")
            if not path or not (field in _TARGETS or re.fullmatch(r"headers\..+", field)):
                fields = ", ".join([*sorted(_TARGETS), "headers.NAME"])
                raise UsageError(f"--map {given} must be FIELD=PATH, with a FIELD among {fields}")
            paths.setdefault(field, []).append(path)
        base = FORMATS.get(self.format, Format({}))
        return replace(base, paths={**base.paths, **paths}) if self.format or paths else None

    def records(self, binary: io.BufferedReader, shape: Format | None) -> Iterator[Record]:
        """Raises BrokenFile, and OtherFormat before the first record."""
        paths = [path for each in (shape.paths.values() if shape else ()) for path in each]
        columns = {*RECORD_FIELDS, *map(column_name, paths)}
        # Dropping part of a payload or of the headers would change what the letter is known by.
        ignored = {each for each in self.ignored if not re.match(r"(payload|headers)[.[]", each)}
        # A job that is its own payload keeps its queue there; see `_converted`.
        ignored -= {"queue"} if shape else set()
        unpacked = gzip.GzipFile(fileobj=binary) if binary.peek(2)[:2] == b"\x1f\x8b" else binary
        line = 0
        # Bytes that do not decode stay in their record, which is then refused by its line.
        text = io.TextIOWrapper(unpacked, self.encoding, "surrogateescape", newline="")
        try:
            for (at, element), value in read_records(text, columns):
                is_first, line = not line, at
                if isinstance(value, BadRecord) and value.record is not None:
                    if self.format == "kcat":  # Its strings need not be text.
                        value = cast(Json, value.record)
                    elif is_first:
                        self._refuse_other_format(cast(Json, value.record))
                records = shape.unwrap(value) if shape else [value]
                for place, record in enumerate(records, start=1):
                    fields = self._fields(record, shape, ignored)
                    if is_first and place == 1 and isinstance(fields, BadRecord):
                        self._refuse_other_format(record)
                    yield (line, place if len(records) > 1 else element), fields
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise BrokenFile(line + 1, "the gzip file is damaged or was cut short") from None
        except UnicodeError:
            raise BrokenFile(line + 1, NOT_TEXT.replace("UTF-8", self.encoding)) from None
        finally:
            if not binary.closed:
                text.detach()  # The file is its opener's to close.

    def _fields(
        self, record: Any, shape: Format | None, ignored: set[str]
    ) -> dict[str, Any] | BadRecord:
        is_row = isinstance(record, Row)
        try:
            if ignored:
                record = without(record, {*map(column_name, ignored)} if is_row else ignored)
            ours = self._converted(record, shape) if shape and isinstance(record, dict) else record
            if is_row:
                _fill_empty_payload(record, ours, shape)
            try:
                return read_record(ours, self.queue, self._time)
            except BadRecord:
                is_ours = not shape and isinstance(record, dict)
                if is_ours and (advice := on_unknown_fields(record, bool(self.queue))):
                    return BadRecord(advice)
                raise
        except RecursionError:
            return BadRecord("the JSON is nested too deeply; give the payload as a string")
        except BadRecord as problem:
            return BadRecord(str(problem))  # Its traceback would hold on to the record.

    def _time(self, field: str, text: str) -> datetime:
        return read_time(field, text, self.zone, self.epoch_unit)

    def _converted(self, record: dict[str, Json], shape: Format) -> Json:
        wrong = f"this is not a record of --format {self.format}"
        if missing := shape.signature - record.keys():
            raise BadRecord(f"{wrong}: it has no {', '.join(sorted(missing))}")
        try:
            return shape.convert(record) | ({"queue": None} if "queue" in self.ignored else {})
        except (ValueError, *_MISSHAPEN) as error:
            # Only our own messages are known to quote no payload.
            is_ours = type(error) is ValueError and str(error).startswith("its ")
            raise BadRecord(str(error) if is_ours else f"{wrong}: a field is malformed") from None

    def _refuse_other_format(self, record: Json) -> None:
        if self.maps or (name := format_of(record)) is None or name == self.format:
            return
        file = f"./{self.file}" if re.match("-.", self.file) else self.file
        stem = Path(self.file).name.partition(".")[0].strip(" -") or "imported"
        flags = {
            "--format": name,
            "--queue": self.queue or ("" if "queue" in FORMATS[name].paths else stem),
            "--encoding": "" if self.encoding == "utf-8" else self.encoding,
            "--timezone": str(self.zone or ""),
            "--epoch-unit": self.epoch_unit,
        }
        given = [word for flag, value in flags.items() if value for word in (flag, value)]
        ignoring = [word for each in self.ignored for word in ("--ignore-field", each)]
        raise OtherFormat(name, ["import", file, *given, *ignoring])


def _fill_empty_payload(row: dict[str, Json], ours: Any, shape: Format | None) -> None:
    """An empty cell is an absent field, but a letter's payload may well be empty."""
    columns = ["payload", *map(column_name, shape.paths.get("payload", ()) if shape else ())]
    is_empty = ours.get("payload") is None and not ours.get("payload_base64")
    if not is_empty or row.keys().isdisjoint(columns):
        return
    error = ours.get("error")
    if not (any(error.values()) if isinstance(error, dict) else error):  # Such as a row of totals.
        raise BadRecord("the row has neither a payload nor an error; remove it")
    ours["payload"] = ""
