"""Reads a record's times. A missing zone or unit comes from an option, never from a guess."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from enum import StrEnum

from redrive.client.transfer.problems import BadRecord, quoted

_NUMBER = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,30})?([eE][-+]?[0-9]{1,2})?")
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class EpochUnit(StrEnum):
    SECONDS = "s"
    MILLISECONDS = "ms"
    MICROSECONDS = "us"
    NANOSECONDS = "ns"


_MICROSECONDS_IN = {
    EpochUnit.SECONDS: Decimal(1_000_000),
    EpochUnit.MILLISECONDS: Decimal(1_000),
    EpochUnit.MICROSECONDS: Decimal(1),
    EpochUnit.NANOSECONDS: Decimal("0.001"),
}


@dataclass(frozen=True, slots=True)
class TimeReader:
    zone: tzinfo | None = None
    epoch_unit: EpochUnit | None = None

    def read(self, field: str, text: str) -> datetime:
        try:
            if ":" not in text and _NUMBER.fullmatch(text.strip()):
                return self._from_number(Decimal(text))
            plain = text.strip().upper()
            if plain.endswith(("UTC", "GMT")):
                plain = f"{plain[:-3].rstrip()}Z"
            return self._from_iso(plain).astimezone(UTC)
        except OverflowError:
            problem = "is outside the years 1 to 9999"
        except BadRecord as error:
            problem = str(error)
        raise BadRecord(f"{field} {quoted(text)} {problem}")

    def _from_number(self, number: Decimal) -> datetime:
        if self.epoch_unit is None:
            raise BadRecord("has no unit; pass --epoch-unit s, ms, us or ns")
        return EPOCH + timedelta(microseconds=int(number * _MICROSECONDS_IN[self.epoch_unit]))

    def _from_iso(self, text: str) -> datetime:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            raise BadRecord("is not an ISO 8601 time; write it as 2026-03-01T09:30:00Z") from None
        if moment.tzinfo is not None:
            return moment
        if self.zone is None:
            raise BadRecord("has no time zone; add Z or an offset, or pass --timezone")
        moment = moment.replace(tzinfo=self.zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise BadRecord(f"falls in a clock change in {self.zone}; add its offset")
        return moment
