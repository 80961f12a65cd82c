"""Makes stored text safe to print, and writes numbers and times for people."""

from datetime import datetime, timedelta

from redrive.text import counted as counted
from redrive.text import safe as safe
from redrive.text import safe_lines as safe_lines
from redrive.text import shell_word as shell_word
from redrive.text import span_text as span_text
from redrive.text import without_numbers as without_numbers
from redrive.text.hidden import HOW_TO_SEE as HOW_TO_SEE


def ago(moment: datetime) -> str:
    seconds = (datetime.now(moment.tzinfo) - moment).total_seconds()
    return f"{span_text(timedelta(seconds=seconds if seconds < 60 else seconds // 60 * 60))} ago"


def local_time(moment: datetime) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M:%S")
