"""Writes times for people at a terminal."""

from datetime import datetime, timedelta

from redrive.text import span_text


def ago(moment: datetime) -> str:
    seconds = (datetime.now(moment.tzinfo) - moment).total_seconds()
    return f"{span_text(timedelta(seconds=seconds if seconds < 60 else seconds // 60 * 60))} ago"


def local_time(moment: datetime) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M:%S")
