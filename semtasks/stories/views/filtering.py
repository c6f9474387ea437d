"""Which stories pass a filter."""

import datetime
import re
from collections.abc import Sequence

from semtasks import console
from semtasks.data.records import languages
from semtasks.data.records.dates import instant, parse_date
from semtasks.errors import InputError, quote
from semtasks.stories.store.index import Index
from semtasks.stories.store.watches import Filter
from semtasks.stories.views import query

Day = str | datetime.date
Names = str | Sequence[str]
_SPAN = re.compile(r"(\d{1,5}) ?([hdw])")
_HOURS = {"h": 1, "d": 24, "w": 7 * 24}
_DAYS_AGO = {"today": 0, "yesterday": 1}


def checked(
    match: str | None, source: Names, lang: Names, min_sources: int | None, since: Day | None, top: int | None
) -> Filter:
    if match is not None:
        query.expression(match)
    if since is not None:
        since = since.isoformat() if isinstance(since, datetime.date) else since
        start_of(since, "`since`")
    for name, number in (("min_sources", min_sources), ("top", top)):
        if number is not None and number < 0:
            raise InputError(f"`{name}` must be 0 or more")
    sources = [source] if isinstance(source, str) else list(source)
    codes = [language(label, "`lang`") for label in ([lang] if isinstance(lang, str) else lang)]
    return Filter(match, sources, codes, min_sources and int(min_sources), since, top and int(top))


def language(label: str, name: str) -> str:
    code = languages.code(label)
    if "," in label or not re.fullmatch("[a-z]{2,3}", code):
        raise InputError(f"{name} {quote(label)} is no language; give one code, such as en")
    return code


def start_of(given: Day, name: str) -> str:
    """As an ISO date, from a date, from 'today' or 'yesterday', or from a span before now such as '24h' or '7d'."""
    written = str(given).strip().lower()
    if span := _SPAN.fullmatch(written):
        start = datetime.datetime.now(datetime.UTC) - datetime.timedelta(hours=int(span[1]) * _HOURS[span[2]])
        return start.isoformat(timespec="seconds")
    if written in _DAYS_AGO:
        return str(datetime.date.today() - datetime.timedelta(days=_DAYS_AGO[written]))
    return parse_date(given, name)


def is_since(date: str, start: str) -> bool:
    """Where either has no time, the days are compared as their sources gave them."""
    if "T" in start and "T" in date:
        return instant(date) >= instant(start)
    return date[:10] >= start[:10]


def stories(index: Index, chosen: Filter) -> set[int] | None:
    """Those that pass the parts which a single article can satisfy. None if there is no such part."""
    passing = []
    if chosen.match is not None and (unwanted := query.muted(chosen.match)):
        passing.append(set(index.story_ids.of_all().values()) - index.listing.stories_matching(unwanted))
    elif chosen.match is not None:
        passing.append(index.listing.stories_matching(query.expression(chosen.match)))
    if chosen.source:
        passing.append(index.listing.stories_from(_outlets(index, chosen.source)))
    if chosen.lang:
        passing.append(index.listing.stories_in(chosen.lang))
    if chosen.since is not None:
        start = start_of(chosen.since, "`since`")
        earliest_day = (instant(start) - datetime.timedelta(days=2)).date()  # in whichever zone a date is written
        updates = index.listing.updates_from(str(earliest_day))
        passing.append({story for story, updated in updates if is_since(updated, start)})
    return set.intersection(*passing) if passing else None


def _outlets(index: Index, wanted: Sequence[str]) -> set[str]:
    """In any letter case. A domain takes in its subdomains."""
    known, found = index.listing.sources(), set[str]()
    for name in wanted:
        plain = name.strip().casefold().removeprefix("www.")
        named = {outlet for outlet in known if outlet.casefold() == plain or outlet.casefold().endswith(f".{plain}")}
        if not named:
            console.warn(f"no article is from the outlet {quote(name)}")
        found |= named
    return found
