"""Reads spans and dates as people type them."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from dateutil import parser
from dateutil.relativedelta import relativedelta

from redrive.client.cli.exits import UsageError
from redrive.spans import microseconds_in

_CENTURY_IN_MICROSECONDS = 100 * 365 * 86_400 * 1_000_000
_NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d\d?)([/.-])(\d\d?)(?:\2(\d{4}|\d\d))?(?![\d:])")
_DAY_WORD = re.compile(r"\b(today|yesterday)\b", re.IGNORECASE)
_TIME_OF_DAY = re.compile(r"\d:\d\d|\d *[ap]m\b", re.IGNORECASE)
_MISTYPED_SPAN = re.compile(
    r"^[-+\d. ]{1,7}$|\d *(?:[hmsdwy]|hours?|minutes?)(?![a-z])", re.IGNORECASE
)
_EXAMPLES = "try 6h, '2 hours ago', 14:30, yesterday, 'Dec 30' or 2026-12-30T14:30Z"


def parse_span(text: str, flag: str) -> timedelta:
    span = _span_in(text)
    if span is None:
        raise UsageError(f"{flag} {text!r} is not a span; try 50ms, 30s, 5m or 1h30m")
    return span


def parse_when(text: str, flag: str, now: datetime | None = None) -> timedelta | datetime:
    """A span before now, or a moment. `now`, and any time without a zone, is local."""
    now = now or datetime.now()  # noqa: DTZ005 - naive, so that each day gets its own UTC offset
    text = text.strip()
    amount = text.lower().removesuffix(" ago").removeprefix("last ").strip()
    # A bare 0 is a span, but here it might be meant as the beginning of time.
    if amount != "0" and (span := _span_in(amount)) is not None:
        if re.search(r"\d *M(?![A-Za-z])", text):
            raise UsageError(
                f"{flag} {text!r} could be minutes or months; write it like 6m or 180d"
            )
        return span
    _refuse_ambiguous_date(text, flag, now)
    try:
        return _moment_in(text, flag, now).astimezone()
    except (ValueError, OverflowError):
        raise UsageError(f"{flag} {text!r} is not a time; {_EXAMPLES}") from None


def parse_moment(text: str, flag: str) -> datetime:
    when = parse_when(text, flag)
    return datetime.now().astimezone() - when if isinstance(when, timedelta) else when


def _span_in(text: str) -> timedelta | None:
    microseconds = microseconds_in(text)
    if microseconds is None or microseconds > _CENTURY_IN_MICROSECONDS:
        return None
    return timedelta(microseconds=microseconds)


def _refuse_ambiguous_date(text: str, flag: str, now: datetime) -> None:
    match = _NUMERIC_DATE.search(text)
    if match is None:
        return
    first, second, year = int(match[1]), int(match[3]), match[4] or str(now.year)
    if len(year) == 2:
        raise UsageError(f"{flag} {text!r} is ambiguous; write the date as YYYY-MM-DD")
    if first != second and 1 <= first <= 12 and 1 <= second <= 12:
        readings = f"{year}-{first:02}-{second:02} or {year}-{second:02}-{first:02}"
        raise UsageError(f"{flag} {text!r} is ambiguous; write {readings}")


def _moment_in(text: str, flag: str, now: datetime) -> datetime:
    if text.lower() == "now":
        return now
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if re.fullmatch(r"\d{4}-\d\d", text):
        return datetime.fromisoformat(f"{text}-01")
    if _MISTYPED_SPAN.search(text):
        raise ValueError("dateutil would read 6 as a day of the month, and -6h as six o'clock")

    def offset_of(zone: str | None, offset: int | None) -> int | None:
        if zone and offset is None:
            raise UsageError(
                f"{flag} has the unclear zone {zone}; write Z or an offset like +01:00"
            )
        return offset

    # dateutil reads UTC+2 the POSIX way, as two hours behind.
    text = re.sub(r"(?:UTC|GMT)(?=[+-]\d)", "", text)
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    if word := _DAY_WORD.search(text):
        day = today - timedelta(days=word[1].lower() == "yesterday")
        rest = _DAY_WORD.sub("", text).strip()
        if rest and not _TIME_OF_DAY.search(rest):
            raise ValueError("only a time of day may follow")
        return parser.parse(rest, default=day, tzinfos=offset_of) if rest else day
    # What the text leaves out is filled in from the past: at 03:00, "23:30" was last night.
    defaults = [today - timedelta(days=back) for back in range(-1, 8)]
    if _names_a_month(text):
        new_year = today.replace(month=1, day=1)
        defaults = [new_year, new_year - relativedelta(years=1)]
    readings = [parser.parse(text, default=each, tzinfos=offset_of) for each in defaults]
    return next((each for each in readings if each.timestamp() <= now.timestamp()), readings[0])


def _names_a_month(text: str) -> bool:
    months = parser.parserinfo()
    return bool(_NUMERIC_DATE.search(text)) or any(
        map(months.month, re.findall(r"[A-Za-z]+", text))
    )
