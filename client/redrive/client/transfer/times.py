"""Reads a record's times. A missing zone or unit comes from an option, never from a guess."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal

from redrive.client.transfer.problems import BadRecord, quoted

_NUMBER = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,30})?(E[-+]?[0-9]{1,2})?")
_DIGITS_TO_MICROSECONDS = {"s": 6, "ms": 3, "us": 0, "ns": -3}
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def read_time(field: str, text: str, zone: tzinfo | None, unit: str | None) -> datetime:
    plain = text.strip().upper()
    if plain.endswith(("UTC", "GMT")):
        plain = f"{plain[:-3].rstrip()}Z"
    try:
        if _NUMBER.fullmatch(plain):
            if unit:
                since = Decimal(plain).scaleb(_DIGITS_TO_MICROSECONDS[unit])
                return EPOCH + timedelta(microseconds=int(since))
            problem = "has no unit; pass --epoch-unit s, ms, us or ns"
            if 20_000 < Decimal(plain) < 80_000:  # As seconds, it would be the first day of 1970.
                problem = "looks like a spreadsheet's day number; format it as 2026-03-01 09:30:00"
        elif (moment := datetime.fromisoformat(plain)).tzinfo:
            return moment.astimezone(UTC)
        elif zone is None:
            problem = "has no time zone; add Z or an offset, or pass --timezone"
        elif zone.utcoffset(moment) != zone.utcoffset(moment.replace(fold=1)):
            problem = f"falls in a clock change in {zone}; add its offset"
        else:
            return moment.replace(tzinfo=zone).astimezone(UTC)
    except OverflowError:
        problem = "is outside the years 1 to 9999"
    except ValueError:
        problem = "is not an ISO 8601 time; write it as 2026-03-01T09:30:00Z"
    raise BadRecord(f"{field} {quoted(text)} {problem}")
