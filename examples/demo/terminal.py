"""Types real `redrive` commands, and can keep what they print as a picture."""

import io
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

BIN = Path(sys.executable).parent
_COLUMNS = 80
_READING_SECONDS = 2
# How a live progress bar rubs out its last frame: this line, then each line above.
_ERASURE = re.compile(r"\r\x1b\[2K((?:\x1b\[1A\x1b\[2K)*)")


class Terminal:
    def __init__(self, address: str, token: str, *, recording: bool) -> None:
        self._recording = recording
        self._console = Console(highlight=False, markup=False)
        self._environment = {k: v for k, v in os.environ.items() if not k.startswith("REDRIVE_")}
        self._environment |= {"REDRIVE_ADDRESS": address, "REDRIVE_TOKEN": token}
        if recording:
            self._console = Console(file=io.StringIO(), record=True, width=_COLUMNS)
            self._environment |= {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": str(_COLUMNS)}

    def narrate(self, remark: str) -> None:
        if self._console.is_terminal:
            time.sleep(_READING_SECONDS)
        self._console.print(Text(f"# {remark}", "magenta"))

    def run(self, *arguments: str, expect: int = 0) -> None:
        self._console.print(Text(f"$ redrive {shlex.join(arguments)}", "bold"))
        done = subprocess.run(
            [BIN / "redrive", *arguments],
            env=self._environment,
            stdout=subprocess.PIPE if self._recording else None,
            timeout=60,
        )
        if done.returncode != expect:
            sys.exit(f"The demo expected exit code {expect} there, and got {done.returncode}.")
        if self._recording:
            self._console.print(Text.from_ansi(last_frame(done.stdout.decode()).rstrip("\n")))
        self._console.print()

    def save_picture(self, path: Path) -> None:
        picture = self._console.export_svg(title="make demo", theme=MONOKAI, unique_id="demo")
        # A picture in a README may load nothing from elsewhere.
        picture = re.sub(r"\s*@font-face \{[^}]*\}", "", picture)
        # Without this, some viewers drop the spaces that line the columns up.
        path.write_text(picture.replace("<svg ", '<svg xml:space="preserve" ', 1), "utf-8")


def last_frame(output: str) -> str:
    screen, *redraws = _ERASURE.split(output)
    for lines_above, text in zip(redraws[::2], redraws[1::2], strict=True):
        kept = screen.split("\n")[: -1 - lines_above.count("A")]
        screen = "\n".join([*kept, text])
    return screen
