"""A date as ISO 8601 text, however it was written: the day as its source gave it, then the time and zone if known."""

import functools
import re
import threading
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from email.utils import parsedate_to_datetime

from semtasks.data import cells
from semtasks.data.records import zones
from semtasks.errors import InputError, quote
from semtasks.host import undisturbed

_NONE = {"", "nat", "na", "n/a", "#n/a", "nan", "null", "none"}
# What programs and databases write for no date, in any time zone.
_ZEROES = {date(1970, 1, 1), date(1969, 12, 31), date(1900, 1, 1), date(1899, 12, 30), date(1899, 12, 31)}
_SPREADSHEET_ZERO = datetime(1899, 12, 30)
_ISO_DAY = re.compile(r"(19|20)[0-9]{2}-[0-9]{2}-[0-9]{2}")
_COMPACT = re.compile(r"(19|20)\d\d(\d{4}|\d{8}|\d{10})|20\d{8}")
_NUMERIC = re.compile(r"(?<![\d:.])(\d{4}|\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?![\d:])\.?")
_MAIL = re.compile(r"((Mon|Tue|Wed|Thu|Fri|Sat|Sun), )?\d\d? [A-Z][a-z]{2} \d{4} \d\d:\d\d(:\d\d)?")
_EAST_ASIAN = re.compile(r"(\d+) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]?")
_FULL_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)")
_BUDDHIST_YEAR = re.compile(r"(?<![\d:])(?<!:\d\d\.)25\d\d(?![\d:])")
# dateparser drops Thai vowels, and so reads March as January.
_THAI_MONTHS = (
    *("มกราคม|ม[.]?ค", "กุมภาพันธ์|ก[.]?พ", "มีนาคม|มี[.]?ค", "เมษายน|เม[.]?ย", "พฤษภาคม|พ[.]?ค", "มิถุนายน|มิ[.]?ย"),
    *("กรกฎาคม|ก[.]?ค", "สิงหาคม|ส[.]?ค", "กันยายน|ก[.]?ย", "ตุลาคม|ต[.]?ค", "พฤศจิกายน|พ[.]?ย", "ธันวาคม|ธ[.]?ค"),
)
_THAI_DAY = re.compile(r"(?<!\d)(\d\d?) ?([\u0e01-\u0e4e.]+?)\.? ?(?:[พค]\.ศ\. ?)?(\d{4}|\d\d)(?![\d:])")
_THAI_IN_NUMBERS = re.compile(r"(?<![\d/])(\d\d?/\d\d?/)([4-9]\d)(?![\d:])")
_BUDDHIST_ERA = 543
_EARLIEST_SHORT_YEAR = 1980
_PARSER = threading.Lock()  # dateparser keeps its state in its module
_LONGEST = 100


class UnclearDate(ValueError):
    """Its message completes "the date ..."."""


class Dates:
    """The dates of one file: 03/04/2024 is read in the order that the others show."""

    def __init__(self, written: Iterable[str] = ()) -> None:
        matches = (_NUMERIC.search(_in_common_era(cell, "")) for cell in set(written) if not _ISO_DAY.match(cell))
        found = [match for match in matches if match and len(match[1]) < 4]
        self._orders = {"dmy", "mdy", "ymd"}
        for readings in filter(None, map(_readings, found)):
            self._orders &= readings.keys()
        # In 25/04/24 either end could be the year. It is not the end that changes more often.
        if len({match[1] for match in found}) > len({match[4] for match in found}):
            self._orders.discard("ymd")

    def read(self, cell: str, language: str = "", countries: zones.Countries = tuple) -> str:
        """Empty for a cell that stands for no date. `language` is tried first for the names of months."""
        if cell.lower() in _NONE:
            return ""
        try:
            moment = self._moment(cell, language, countries)
        except UnclearDate:
            raise
        except (ValueError, OverflowError, OSError):
            raise UnclearDate("names no day") from None
        if moment.date() in _ZEROES or not 1753 < moment.year < 2200:
            raise UnclearDate("names no day")
        if moment.tzinfo is None and moment.time() == time():
            return moment.date().isoformat()
        return moment.isoformat(timespec="seconds")

    def _moment(self, cell: str, language: str, countries: zones.Countries) -> datetime:
        if len(cell) > _LONGEST:
            raise ValueError
        if _COMPACT.fullmatch(cell):
            with suppress(ValueError):
                return datetime.fromisoformat(f"{cell[:8]}T{cell[8:] or '00'}")
        if (number := cells.try_number(cell)) is not None:
            return _counted(number)
        cell = cell if _ISO_DAY.match(cell) else _in_common_era(cell, language)
        with suppress(ValueError):
            return datetime.fromisoformat(cell)
        cell, zone = zones.split_off(cell, countries)
        moment = self._local_time(cell, language)
        # A year of two digits that lies far from today is of another century or another calendar.
        if not _FULL_YEAR.search(cell) and not _EARLIEST_SHORT_YEAR <= moment.year <= date.today().year + 1:
            raise ValueError
        return moment.replace(tzinfo=zone)  # in place of any that dateparser guessed

    def _local_time(self, cell: str, language: str) -> datetime:
        if _MAIL.fullmatch(cell):
            with suppress(ValueError):
                return parsedate_to_datetime(cell)
        if not (found := _NUMERIC.search(cell)):
            return _in_words(cell, language)
        day, rest = self._day(found), f"{cell[: found.start()]} {cell[found.end() :]}".strip(" ,T")
        if ":" in rest:
            with suppress(ValueError):
                return datetime.combine(day, time.fromisoformat(rest))
            with suppress(ValueError):
                return datetime.combine(day, _in_words(f"{day} {rest}", language).timetz())
        return datetime.combine(day, time())

    def _day(self, found: re.Match[str]) -> date:
        readings = _readings(found)
        if not readings:
            raise ValueError
        days = {day for order, day in readings.items() if order in self._orders} or set(readings.values())
        if len(days) > 1:
            raise UnclearDate("could have its day, month and year in another order")
        return days.pop()


def _in_common_era(cell: str, language: str) -> str:
    """With Western digits, a Buddhist year as the Gregorian one, and 2024年4月3日 as 2024-4-3."""
    if not cell.isascii():
        cell = "".join(str(unicodedata.decimal(letter, letter)) for letter in cell)
        cell = _THAI_DAY.sub(_thai_day, cell)
    if language == "th":
        cell = _THAI_IN_NUMBERS.sub(r"\g<1>25\2", cell)
    cell = _BUDDHIST_YEAR.sub(lambda year: str(int(year[0]) - _BUDDHIST_ERA), cell)
    # A short year before 年 counts from an emperor's accession or a republic's founding. As 0007, it names no day.
    return _EAST_ASIAN.sub(lambda day: f" {day[1]:0>4}-{day[2]}-{day[3]} ", cell).strip()


def _thai_day(found: re.Match[str]) -> str:
    """As year-month-day. A short year is Buddhist. One below 40 could be of either era, and so gets none."""
    day, name, year = found.groups()
    month = next((number for number, names in enumerate(_THAI_MONTHS, 1) if re.fullmatch(names, name)), 0)
    century = "" if len(year) == 4 else "25" if year >= "40" else "00"
    return f" {century}{year}-{month}-{day} "


def _readings(found: re.Match[str]) -> dict[str, date]:
    """The day that three numbers name in each order that they allow. No country puts dots after a leading month."""
    readings = {}
    for order in ("ymd", "dmy") if found[2] == "." else ("ymd", "dmy", "mdy"):
        part = dict(zip(order, found.group(1, 3, 4), strict=True))
        with suppress(ValueError):
            year = "%Y" if len(part["y"]) == 4 else "%y"
            readings[order] = datetime.strptime("{y} {m} {d}".format_map(part), f"{year} %m %d").date()
    return readings


def _counted(number: float) -> datetime:
    """Spreadsheets count days from 1900; programs count seconds, or down to nanoseconds, from 1970."""
    if 20_000 < number < 80_000:
        return _SPREADSHEET_ZERO + timedelta(seconds=round(number * 86_400))
    seconds = next((number / unit for unit in (1, 1e3, 1e6, 1e9) if 1e8 < number / unit < 5e9), None)
    if seconds is None:
        raise ValueError
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment if seconds % 86_400 else moment.replace(tzinfo=None)  # a day that was stored as its midnight


def _in_words(cell: str, language: str) -> datetime:
    # To fail, the library tries all of its languages. So each form is tried once, with numbers that fit anywhere.
    form = re.sub(r"(?<!\d)(?<! [+-])\d\d?(?!\d)", "10", cell)
    if len(re.findall(r"\d+", cell)) > 1 and _parsed(form, language) and (moment := _parsed(cell, language)):
        return moment
    raise ValueError


@functools.lru_cache(maxsize=4096)
def _parsed(cell: str, language: str) -> datetime | None:
    with undisturbed():
        import dateparser
        from dateparser.data.languages_info import language_order

    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    with _PARSER:
        own = dateparser.parse(cell, languages=[language], settings=settings) if language in language_order else None
        return own or dateparser.parse(cell, settings=settings)


def parse_date(given: str | date, name: str = "the date") -> str:
    """One date that a user gives, as ISO 8601 text. `name` is what an error calls it."""
    written = given.isoformat() if isinstance(given, date) else str(given).strip()
    try:
        if found := Dates([written]).read(written):
            return found
        raise UnclearDate("names no day")
    except UnclearDate as cause:
        raise InputError(f"{name} {quote(written)} {cause}; write it as YYYY-MM-DD") from None


def instant(iso: str) -> datetime:
    """For comparing dates: one without a time is its day's start, and one without a zone is in UTC."""
    moment = datetime.fromisoformat(iso)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
