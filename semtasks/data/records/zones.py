"""The time zone in a written date, as an offset or an abbreviation."""

import re
from collections.abc import Callable, Iterable
from datetime import timedelta, timezone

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
_AFTER_TIME = re.compile(
    r"(?P<time>\d:\d\d(:\d\d(\.\d+)?)?( ?[AaPp]\.?[Mm]\.?)?)"
    r"(?:(?: ?(?:GMT|UTC)| |(?<=:\d\d:\d\d))(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?(?!\d)( \(.*\))?"
    rf"| ?\(?(?!OCT|SAT|SEPT)(?P<name>{'|'.join(_HOURS)}|[A-Z]{{1,4}}T)\b\)?)"
)

Countries = Callable[[], Iterable[str]]
"""Gives the codes of the countries that a date may be from, the likeliest first. It is seldom called."""


def split_off(written: str, countries: Countries) -> tuple[str, timezone | None]:
    """The date without its zone, and that zone. An abbreviation that is unknown or in doubt gives none."""
    if not (found := _AFTER_TIME.search(written)):
        return written, None
    rest = written[: found.end("time")] + written[found.end() :]
    if found["sign"]:
        offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
        return rest, timezone(-offset if found["sign"] == "-" else offset)
    hours = _HOURS.get(found["name"])
    if local := _HOURS_BY_COUNTRY.get(found["name"]):
        hours = next((local[country] for country in countries() if country in local), hours)
    return rest, None if hours is None else timezone(timedelta(hours=hours))
