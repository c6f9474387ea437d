"""An article's versions in their order, and the one that it shows."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from semtasks.data.records import Article, Entry
from semtasks.data.records.dates import instant

_CUT_MARKS = " .…[]()"
_BEFORE_THE_CUT = 0.8
"""A far shorter text is a cut if this share of it is in the longer. The rest may be a 'Read more'."""


def moment(date: str) -> datetime:
    """For sorting. A day without a time is not known to be earlier than any time of that day."""
    return instant(date if "T" in date else f"{date}T23:59:59")


def in_order(entries: Sequence[Entry]) -> list[Entry]:
    """One for each distinct title and text, oldest first. Where the dates can't tell, it is the order of arrival."""
    arrivals: dict[tuple[str, ...], list[Entry]] = {}
    for entry in entries:
        arrivals.setdefault(entry.inputs, []).append(entry)
    return sorted(map(_with_all_details, arrivals.values()), key=functools.cmp_to_key(_compare))


def shown(entries: Sequence[Entry]) -> Entry:
    """The latest text that is no mere cut, with the first publication as `date` and the last change as `updated`."""
    versions = in_order(entries)
    chosen = versions[0]
    for version in versions[1:]:
        if not _is_cut(version, chosen):
            chosen = version
    others = [version for version in versions if version is not chosen]
    whole = _with_all_details([*others, chosen])
    title = _last(version.article.title for version in versions)
    article = Article(chosen.article.text, title, whole.article.language)
    return replace(whole, article=replace(article, language=article.language_code))


def _with_all_details(entries: Sequence[Entry]) -> Entry:
    """The last entry, with the dates that span them all, and with what only the others say."""
    last = entries[-1]
    published = [entry.date for entry in entries if entry.date]
    changed = [*published, *(entry.updated for entry in entries if entry.updated)]
    timed_days = {date[:10] for date in changed if "T" in date}
    changed = [date for date in changed if date not in timed_days]  # a time says more than its bare day
    urls = [entry.url for entry in entries if entry.url]
    return replace(
        last,
        article=replace(last.article, language=_last(entry.article.language for entry in entries)),
        date=min(published, key=moment, default=""),
        updated=max(changed, key=moment, default=""),
        url=min(urls, key=lambda url: (len(url), url), default=""),  # the one with the least tracking
        source=_last(entry.source for entry in entries),
        is_summary=all(entry.is_summary for entry in entries),
    )


def _last(values: Iterable[str]) -> str:
    return next(filter(None, reversed(list(values))), "")


def _compare(one: Entry, other: Entry) -> int:
    """Below 0 if the first is known to be older, and 0 if that is not known."""
    first, second = one.updated, other.updated
    if not (first and second):
        return 0
    if "T" in first and "T" in second:
        return (instant(first) > instant(second)) - (instant(first) < instant(second))
    return (first[:10] > second[:10]) - (first[:10] < second[:10])


def _comparable(entry: Entry) -> bytes:
    """In bytes, which give a Chinese character about the weight that it has."""
    return " ".join(entry.article.text.split()).rstrip(_CUT_MARKS).encode()


def _is_cut(version: Entry, other: Entry) -> bool:
    """Whether a version only gives less of the other: a part of its text, a feed's summary of it, or a stub."""
    short, long = _comparable(version), _comparable(other)
    if len(short) >= len(long):
        return False
    if short in long or (version.is_summary and not other.is_summary):
        return True
    is_far_shorter = 2 * len(short) <= len(long)
    is_newer = _compare(version, other) > 0
    return is_far_shorter and (not is_newer or short[: round(len(short) * _BEFORE_THE_CUT)] in long)
