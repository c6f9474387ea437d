"""The time zone in a written date, as an offset or an abbreviation."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

_NAMES_BY_HOURS = {
    -10: "HST",
    -9: "AKST",
    -8: "PST AKDT",
    -7: "MST PDT",
    -6: "MDT",
    -5: "EST CDT COT PET",
    -4: "EDT",
    -3: "ADT ART BRT",
    0: "GMT UTC UT Z WET",
    1: "BST CET MEZ WAT WEST",
    2: "CEST MESZ EET CAT SAST",
    3: "EEST EAT IDT MSK TRT",
    5: "PKT",
    7: "ICT WIB",
    8: "AWST HKT MYT PHT SGT WITA",
    9: "JST KST",
    9.5: "ACST",
    10: "AEST",
    10.5: "ACDT",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
_HOURS = {name: hours for hours, names in _NAMES_BY_HOURS.items() for name in names.split()}
# Where an abbreviation means something else, or nothing without its country.
_HOURS_BY_COUNTRY: dict[str, dict[str, float]] = {
    "IST": {"IN": 5.5, "IE": 1, "IL": 2},
    "CST": {"US": -6, "CA": -6, "MX": -6, "CN": 8, "TW": 8},
    "AST": {"CA": -4, "PR": -4, "SA": 3, "QA": 3},
    "BST": {"BD": 6},
    "PST": {"PH": 8, "PK": 5},
}
_REGIONS = {"ET": "America/New_York", "CT": "America/Chicago", "MT": "America/Denver", "PT": "America/Los_Angeles"}
_TIME = re.compile(r"\d:\d\d(:\d\d(\.\d+)?)?")
_OFFSET = re.compile(r"(?:GMT ?|UTC ?| |^)(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?(?![\d:])( \(.*\))?")
_NAME = re.compile(rf"\(?\b(?!OCT|SAT|SEPT)({'|'.join(_HOURS)}|[A-Z]{{1,4}}T|[A-Z][a-z]+/[A-Za-z_/]+)\b\)?")
_END_OF_SPAN = re.compile(r"-\d\d?:\d\d")

Countries = Callable[[], Iterable[str]]
"""Gives the codes of the countries that a date may be from, the likeliest first. It is seldom called."""


def split_off(written: str, countries: Countries) -> tuple[str, tzinfo | None]:
    """The date without the zone that follows its time, and that zone. A name that is unknown or in doubt gives none."""
    if not (time := _TIME.search(written)):
        return written, None
    before, after = written[: time.end()], written[time.end() :]
    if time[1] is None and _END_OF_SPAN.match(after):  # 10:30-11:30
        return written, None
    offset, name = _OFFSET.search(after), _NAME.search(after)
    rest = " ".join((before + _NAME.sub("", _OFFSET.sub("", after))).split())
    if offset:
        ahead = timedelta(hours=int(offset["hours"]), minutes=int(offset["minutes"] or 0))
        return rest, timezone(-ahead if offset["sign"] == "-" else ahead)
    return rest, _named(name[1], countries) if name else None


def _named(name: str, countries: Countries) -> tzinfo | None:
    if name in _REGIONS or "/" in name:
        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(_REGIONS.get(name, name))
    hours = _HOURS.get(name)
    if local := _HOURS_BY_COUNTRY.get(name):
        hours = next((local[country] for country in countries() if country in local), hours)
    return None if hours is None else timezone(timedelta(hours=hours))
