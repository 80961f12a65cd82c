"""Applies the flags of `redrive import` to a file, and says which to pass when they do not fit."""

import gzip
import io
import re
import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

from redrive.client.cli.exits import CommandError, UsageError
from redrive.client.cli.text import shell_word
from redrive.client.transfer.exact_json import Json
from redrive.client.transfer.formats import FORMATS
from redrive.client.transfer.importer import Record
from redrive.client.transfer.mapping import Format, without
from redrive.client.transfer.problems import NOT_TEXT, BadRecord, BrokenFile, quoted
from redrive.client.transfer.record_reader import ERROR_FIELDS, RECORD_FIELDS, read_record
from redrive.client.transfer.records import column_name, read_records
from redrive.client.transfer.times import TimeReader

_EXTRAS = {"sqs": "boto3", "rabbitmq": "pika"}
_TARGETS = ["records", *RECORD_FIELDS, *(f"error.{name}" for name in ERROR_FIELDS)]
_USUAL_NAMES = {
    "payload": ("body", "data", "message"),
    "error": ("exception", "error_message", "last_error", "reason", "err"),
}
_MOST_NAMES = 50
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
    times: TimeReader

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
        ignored = {each for each in self.ignored if not each.startswith(("payload.", "headers."))}
        # A job that is its own payload keeps its queue there; see `_converted`.
        ignored -= {"queue"} if shape else set()
        unpacked = gzip.GzipFile(fileobj=binary) if binary.peek(2)[:2] == b"\x1f\x8b" else binary
        line = 0
        # Bytes that do not decode stay in their record, which is then refused by its line.
        text = io.TextIOWrapper(unpacked, self.encoding, "surrogateescape", newline="")
        try:
            for source in read_records(text, columns, ignored, raw_bytes=self.format == "kcat"):
                is_first, (line, element, value) = not line, source
                if isinstance(value, BadRecord):
                    if is_first:  # kcat's strings need not be text.
                        self._refuse_other_format(cast(Json, value.record))
                    yield line, element, value
                    continue
                records = shape.unwrap(value) if shape else [value]
                for place, record in enumerate(records, start=1):
                    record = without(record, ignored) if ignored else record
                    fields = self._fields(record, shape)
                    if is_first and place == 1 and isinstance(fields, BadRecord):
                        self._refuse_other_format(record)
                    yield line, place if len(records) > 1 else element, fields
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise BrokenFile(line + 1, "the gzip file is damaged or was cut short") from None
        except UnicodeError:
            raise BrokenFile(line + 1, NOT_TEXT.replace("UTF-8", self.encoding)) from None
        finally:
            if not binary.closed:
                text.detach()  # The file is its opener's to close.

    def _fields(self, record: Json, shape: Format | None) -> dict[str, Any] | BadRecord:
        try:
            if shape and isinstance(record, dict):
                return read_record(self._converted(record, shape), self.queue, self.times)
            return read_record(record, self.queue, self.times)
        except RecursionError:
            return BadRecord("the JSON is nested too deeply; give the payload as a string")
        except BadRecord as problem:
            # Without its traceback, which would hold on to the record.
            advice = not shape and isinstance(record, dict) and self._advise_on_unknown(record)
            return BadRecord(advice or str(problem))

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
        for name, known in FORMATS.items():
            first = next(iter(known.unwrap(record)), None)
            if name == self.format or not isinstance(first, dict):
                continue
            # No tool writes an "error", and its format would make a header of it.
            if known.signature <= first.keys() and "error" not in first and not self.maps:
                file = f"./{self.file}" if re.match("-.", self.file) else self.file
                stem = Path(self.file).name.partition(".")[0].strip(" -") or "imported"
                zone = self.times.zone
                flags = {
                    "--format": name,
                    "--queue": self.queue or ("" if "queue" in known.paths else stem),
                    "--encoding": "" if self.encoding == "utf-8" else self.encoding,
                    "--timezone": str(zone) if zone else "",
                    "--epoch-unit": self.times.epoch_unit,
                }
                given = [word for flag, value in flags.items() if value for word in (flag, value)]
                ignoring = [word for each in self.ignored for word in ("--ignore-field", each)]
                raise OtherFormat(name, ["import", file, *given, *ignoring])

    def _advise_on_unknown(self, record: dict[str, Json]) -> str:
        """Names them all, with flags that keep them all."""
        unknown = [name for name in record if name not in RECORD_FIELDS]
        if isinstance(error := record.get("error"), dict):
            unknown += [f"error.{name}" for name in error if name not in ERROR_FIELDS]
        if not unknown:
            return ""
        names = [name for name in unknown[:_MOST_NAMES] if 0 < len(name) <= 60]
        maps = {name: name for name in names if name in _TARGETS[1:]}
        absent = [field for field in RECORD_FIELDS if field not in record]
        for name in names:
            usual = [field for field in absent if name.lower() in _USUAL_NAMES.get(field, ())]
            for field in usual or get_close_matches(name.lower(), absent, n=1, cutoff=0.85):
                maps.setdefault(field, name)
        if not {"payload", "payload_base64"} & {*record, *maps}:
            # With an error of its own it is a letter, whatever lists it holds.
            for name in () if record.get("error") or "error" in maps else names:
                inner = record.get(name)
                if isinstance(inner, list) and inner and isinstance(inner[0], dict):
                    return f"the records seem to be inside {quoted(name)}; pass " + _flags(
                        {"records": name}
                    )
            maps["payload"] = "."
        flags = _flags(maps or {"queue": "queue"})
        if not (self.queue or "queue" in {*record, *maps}):
            flags += " --queue imported"
        more = f" and {len(unknown) - _MOST_NAMES:,} more" if len(unknown) > _MOST_NAMES else ""
        listed = ", ".join(map(quoted, unknown[:_MOST_NAMES])) + more
        return (
            f"unknown field{'s' * (len(unknown) > 1)} {listed}; --map keeps any that it does not "
            f"name as headers, so try --dry-run with {flags}"
        )


def _flags(maps: dict[str, str]) -> str:
    return " ".join(f"--map {shell_word(f'{field}={path}')}" for field, path in maps.items())
