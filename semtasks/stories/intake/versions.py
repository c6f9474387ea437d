"""An article's versions in their order, and the one that it shows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from rapidfuzz.distance import Prefix

from semtasks.data.records import Article, Entry
from semtasks.data.records.dates import instant

_CUT_MARKS = " .…[]()"
_FULL_STOPS = ".", "。", "।"
_ELLIPSES = b"...", "…".encode()
_SHORTEST_START, _LONGEST_TRAILER = 40, 250
"""In bytes: of what a cut shares with its text, and of what follows it, such as 'The post appeared first on…'."""
_ENDING = 20
_KEPT_IN_A_RETRACTION = 0.9
_EARLIEST = datetime.min.replace(tzinfo=UTC)


def moment(date: str) -> datetime:
    """For sorting. A day without a time is not known to be earlier than any time of that day."""
    return instant(date if "T" in date else f"{date}T23:59:59")


def in_order(entries: Sequence[Entry]) -> list[Entry]:
    """One for each distinct title and text, oldest first. Where the dates can't tell, it is the order of arrival."""
    arrivals: dict[tuple[str, ...], list[Entry]] = {}
    for entry in entries:
        arrivals.setdefault(entry.inputs, []).append(entry)
    versions = [_with_all_details(same) for same in arrivals.values()]
    times: list[datetime] = []
    for version in versions:
        times.append(_time_among(times, version.updated))
    return [version for _, version in sorted(zip(times, versions, strict=True), key=lambda pair: pair[0])]


def _time_among(earlier: Sequence[datetime], date: str) -> datetime:
    """A version counts as no older than those that came before it, as far as its date allows."""
    if not date:
        return max(earlier, default=_EARLIEST)
    return max([instant(date), *(time for time in earlier if instant(date) <= time <= moment(date))])


def shown(entries: Sequence[Entry]) -> Entry:
    """The latest text that is no mere cut, with the first publication as `date` and the last change as `updated`."""
    versions = in_order(entries)
    chosen = versions[0]
    for version in versions[1:]:
        if not _is_cut(version, chosen):
            chosen = version
    others = [version for version in versions if version is not chosen]
    whole = _with_all_details([*others, chosen])
    title = chosen.article.title or _last(version.article.title for version in versions)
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


def _comparable(entry: Entry) -> bytes:
    """In bytes, which give a Chinese character about the weight that it has."""
    return " ".join(entry.article.text.split()).rstrip(_CUT_MARKS).encode()


def _is_cut(version: Entry, earlier: Entry) -> bool:
    """Whether a version only gives less of an earlier one: a part of its text, a feed's summary of it, or a stub."""
    short, long = _comparable(version), _comparable(earlier)
    if len(short) >= len(long):
        return False
    if version.is_summary and not earlier.is_summary:
        return True
    is_newer = bool(version.updated and earlier.updated) and instant(version.updated) > moment(earlier.updated)
    is_far_shorter = 2 * len(short) <= len(long)
    if short in long:
        has_ended = version.article.text.removesuffix("...").endswith(_FULL_STOPS)
        is_retraction = is_newer and has_ended and len(short) >= _KEPT_IN_A_RETRACTION * len(long)
        return not is_retraction
    return (is_far_shorter and not is_newer) or _breaks_off(short, long)


def _breaks_off(short: bytes, long: bytes) -> bool:
    """Whether a text is the start of another, and then only a trailer such as 'Read more'."""
    start = Prefix.similarity(short, long)
    trailer, rest = short[start:], long[start:]
    if start < _SHORTEST_START or len(trailer) > _LONGEST_TRAILER or long.endswith(short[-_ENDING:]):
        return False
    has_ellipsis = any(ellipsis in short[start - 3 : start + 6] for ellipsis in _ELLIPSES)
    return has_ellipsis or len(rest) >= 4 * len(trailer) + _SHORTEST_START
