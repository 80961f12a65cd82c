"""The admin.token file in the home folder, made on first start."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from redrive.store import tokens
from redrive.store.callers import SUPERVISOR
from redrive.store.db.database import Database
from redrive.store.errors import InvalidArgument

_SHORTEST_SECRET = 32


def ensure(database: Database, path: Path) -> None:
    if not path.exists():
        _create(path)
    tokens.adopt_admin(database, SUPERVISOR, read(path))


def read(path: Path) -> str:
    secret = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    if len(secret) < _SHORTEST_SECRET or not secret.isascii() or len(secret.split()) != 1:
        raise InvalidArgument(str(path), "does not hold a token; delete it to have a new one made")
    return secret


def _create(path: Path) -> None:
    # A temporary file is private from the start, and linking it cannot replace the token of a
    # server that is booting beside this one.
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(tokens.new_secret() + "\n")
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            path.hardlink_to(draft.name)
