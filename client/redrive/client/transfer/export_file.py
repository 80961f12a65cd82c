"""A private file that appears under its name only once it is whole."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_private_file(path: Path, *, overwrite: bool) -> Iterator[BinaryIO]:
    _check_free(path, overwrite)
    target = path.resolve()  # Through a symbolic link, as a shell would write.
    # It gets mode 0600. Only a killed process leaves this file, and its name says what it is.
    descriptor, name = tempfile.mkstemp(".partial", f"{target.name[:50]}.", target.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        _check_free(path, overwrite)  # A long export leaves time for another to take the name.
        Path(name).replace(target)
    finally:
        Path(name).unlink(missing_ok=True)


def _check_free(path: Path, overwrite: bool) -> None:
    if path.exists() and not path.is_file():
        raise OSError(errno.EINVAL, "it is not a regular file; give - for standard output")
    if path.exists() and not overwrite:
        raise FileExistsError(errno.EEXIST, "it exists; pass --force to replace it")
