"""Pipes one payload through the operator's command, with no shell."""

import os
import signal
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from tempfile import TemporaryFile

from redrive.client.api.repairs import MAX_PAYLOAD_BYTES, Unrepaired

# Room for a newline that will be dropped, and for one byte that proves the output too long.
_MOST_READ = MAX_PAYLOAD_BYTES + 2
_COMPLAINT_BYTES = 300


def pipe_through(program: Sequence[str], timeout: float, payload: bytes) -> bytes:
    """Raises Unrepaired."""
    output = _run(program, timeout, payload)
    if not output.strip() and output != payload:
        raise Unrepaired("the command printed nothing")
    if output.strip() == b"null" != payload.strip():
        raise Unrepaired("the command printed null, as jq does for a path that is not there")
    # jq and its like end their output with a newline. In binary data, that byte is data.
    if not payload.endswith(b"\n") and _is_text(payload) and _is_text(output):
        return output.removesuffix(b"\n")
    return output


def _run(program: Sequence[str], timeout: float, payload: bytes) -> bytes:
    # Files, so that one pipe is left to read, with a bound, and nothing can deadlock.
    with TemporaryFile() as given, TemporaryFile() as complaints:
        given.write(payload)
        given.seek(0)
        with subprocess.Popen(
            program, stdin=given, stdout=subprocess.PIPE, stderr=complaints, start_new_session=True
        ) as process:
            output = _read_to_the_end(process, timeout)
        if code := process.returncode:
            complaints.seek(0)
            said = complaints.read(_COMPLAINT_BYTES).decode(errors="replace").strip()
            ending = f"exited with {code}" if code > 0 else f"was ended by signal {-code}"
            raise Unrepaired(f"the command {ending}{f': {said}' if said else ''}")
    return output


def _read_to_the_end(process: "subprocess.Popen[bytes]", timeout: float) -> bytes:
    killed = threading.Event()

    def kill() -> None:
        # Its whole group, because a child of its own would keep the pipe open.
        if process.returncode is None:
            killed.set()
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    assert process.stdout
    timer = threading.Timer(timeout, kill)
    try:
        timer.start()
        output = process.stdout.read(_MOST_READ)
        if len(output) == _MOST_READ:
            raise Unrepaired("the command printed over 1 MiB")
        process.wait()
        if killed.is_set():
            raise Unrepaired(f"the command did not finish in {timeout:g}s; see --timeout")
        return output
    finally:
        timer.cancel()
        kill()


def _is_text(data: bytes) -> bool:
    with suppress(UnicodeDecodeError):
        return "\0" not in data.decode()
    return False
