"""Journals: files of JSON lines, one file for each process."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import TypeVar, cast

from chaos import records
from chaos.records import Record

R = TypeVar("R", bound=Record)


def journal_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.journal"


class Journal:
    """Each record is one unbuffered write, so it is the kernel's before SIGKILL can take it."""

    def __init__(self, folder: Path, name: str) -> None:
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        self._file = os.open(journal_path(folder, name), flags, 0o644)

    def write(self, record: Record) -> None:
        values = {field.name: getattr(record, field.name) for field in fields(record)}
        line = f"{json.dumps([type(record).__name__, values])}\n".encode()
        if os.write(self._file, line) != len(line):
            raise OSError("a journal's record was cut short; is the disk full?")

    def close(self) -> None:
        os.close(self._file)


class Tail:
    """Reads a journal, which may not exist yet, while it grows."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0

    def read_new(self) -> Iterator[Record]:
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return  # Still being written, or torn by a kill before anything acted on it.
                self._offset += len(line)
                name, values = json.loads(line)
                yield getattr(records, name)(**values)


class Journals:
    """Every journal of a run, by sort of record and in order of time."""

    def __init__(self, entries: Iterable[Record]) -> None:
        self._by_sort: dict[type[Record], list[Record]] = defaultdict(list)
        for record in sorted(entries, key=lambda record: record.at):
            self._by_sort[type(record)].append(record)

    @classmethod
    def read(cls, folder: Path) -> "Journals":
        return cls(record for path in folder.glob("*.journal") for record in Tail(path).read_new())

    def __getitem__(self, sort: type[R]) -> list[R]:
        return cast(list[R], self._by_sort[sort])
