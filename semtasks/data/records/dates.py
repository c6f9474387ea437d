"""The day that a cell names, however it is written."""

import datetime
import re

from dateutil import parser

from semtasks.data import cells
from semtasks.data.records import Place
from semtasks.errors import quote

_NO_DATE = {"", "nat", "na", "n/a", "#n/a", "nan", "null", "none"}
_DAY_AND_MONTH = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_YEAR_FIRST = re.compile(r"(\d{4})[./年-] ?(\d\d?)[./月-] ?(\d\d?)(?!\d)")
_SPREADSHEET_EPOCH = datetime.date(1899, 12, 30)
_REMEDY = "write it as YYYY-MM-DD, or leave it empty"


class Dates:
    """For one file: 03/04/2024 is read in the order that its other dates show. So `notice` all before `day`."""

    def __init__(self) -> None:
        self._day_first: dict[bool, Place] = {}

    def notice(self, cell: str, place: Place) -> None:
        if found := _DAY_AND_MONTH.match(cell):
            first, second = int(found[1]), int(found[3])
            if found[2] != "." and min(first, second) <= 12 < max(first, second):
                self._day_first.setdefault(first > 12, place)

    def day(self, cell: str, place: Place) -> str:
        """As 2024-01-31, in the writer's own time zone. Empty for no date."""
        if cell.lower() in _NO_DATE:
            return ""
        try:
            return self._read(cell, place).isoformat()
        except (ValueError, OverflowError, OSError):
            raise place.error(f"the date {quote(cell)} does not name a day; {_REMEDY}") from None

    def _read(self, cell: str, place: Place) -> datetime.date:
        if found := _YEAR_FIRST.match(cell):
            return datetime.date(*map(int, found.groups()))
        if (number := cells.try_number(cell)) is not None and len(cell) not in (8, 14):
            return _counted(number)
        day_first = bool((found := _DAY_AND_MONTH.match(cell)) and self._starts_with_day(found, place))
        # What the text leaves out is taken from the default, so two defaults show whether anything is.
        one, other = (
            parser.parse(cell, default=datetime.datetime(2000 + n, n, n), dayfirst=day_first, ignoretz=True).date()
            for n in (1, 3)
        )
        if one != other:
            raise ValueError
        return one

    def _starts_with_day(self, found: re.Match[str], place: Place) -> bool:
        first, second = int(found[1]), int(found[3])
        if found[2] == "." or first == second or max(first, second) > 12:
            return second <= 12
        if len(self._day_first) != 1:
            raise place.error(f"the date {quote(found[0])} could have its day or its month first; {_REMEDY}")
        return next(iter(self._day_first))


def _counted(number: float) -> datetime.date:
    """Spreadsheets count days from 1900; programs count seconds or milliseconds from 1970."""
    if 20_000 < number < 80_000:
        return _SPREADSHEET_EPOCH + datetime.timedelta(int(number))
    if not 1e8 < number < 1e13:
        raise ValueError
    return datetime.datetime.fromtimestamp(number / (1000 if number > 1e10 else 1), datetime.UTC).date()
