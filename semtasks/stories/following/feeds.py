"""Asking for one feed, and what its answer means: the entries that it brings, and the feed's next state."""

import hashlib
import re
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import TYPE_CHECKING

from semtasks.data import cells
from semtasks.data.formats import decoding, pages
from semtasks.data.formats.feeds import is_feed
from semtasks.data.limits import MIB
from semtasks.data.records import Entry
from semtasks.data.records.dates import instant
from semtasks.errors import InputError
from semtasks.stories.following import addresses, client, schedule
from semtasks.stories.following.addresses import Trust
from semtasks.stories.following.client import Answer, Client, Failure, Request
from semtasks.stories.store.subscriptions import State, Status, Subscription

if TYPE_CHECKING:
    from semtasks.data.records.fetched import Feed

SIZE_LIMIT = 15 * MIB
TAG_LIMIT = 500_000
ENTRY_LIMIT = 10_000
_ACCEPT = "application/atom+xml, application/rss+xml, application/feed+json, application/xml;q=0.9, */*;q=0.5"
_EDGE_OF_ENTRY = re.compile(rb"</?(?:item|entry)(?=[\s>])")
_TIME_OF_WRITING = re.compile(rb"<(lastBuildDate|pubDate|updated|dc:date)>[^<]{0,64}(?=</)|<!--[^<>]*-->")
_OPENING = 2**16
_OUTLET_SHARE = 2 / 3


@dataclass(frozen=True)
class Outcome:
    state: State
    entries: Sequence[Entry] = ()
    """With the links that the feed gave, which may hold its secrets."""
    warnings: Sequence[str] = ()


def trust_of(feed: Subscription) -> Trust:
    return Trust(addresses.parsed(feed.listed), addresses.parsed(feed.state.url))


def answers(feeds: Iterable[Subscription]) -> Iterator[tuple[Subscription, Answer | Failure]]:
    """As they come."""
    http = Client()

    async def ask_in_turn(on_one_host: list[Subscription]) -> AsyncIterator[tuple[Subscription, Answer | Failure]]:
        # One that failed before may be slow again, so it goes last.
        for feed in sorted(on_one_host, key=lambda feed: feed.state.failures):
            try:
                yield feed, await http.get(_request(feed))
            except Failure as failure:
                yield feed, failure

    hosts = client.by_host(feeds, lambda feed: addresses.parsed(feed.state.url))
    return client.interleaved(map(ask_in_turn, hosts))


def _request(feed: Subscription) -> Request:
    headers = {"Accept": _ACCEPT, "If-None-Match": feed.state.etag, "If-Modified-Since": feed.state.last_modified}
    filled = {name: value for name, value in headers.items() if value}
    return Request(addresses.parsed(feed.state.url), trust_of(feed), SIZE_LIMIT, filled)


def outcome(feed: Subscription, answer: Answer | Failure, now: float) -> Outcome:
    state = replace(feed.state, polled=now)
    if isinstance(answer, Failure):
        return Outcome(_failed(state, str(answer)))
    if answer.status == HTTPStatus.NOT_MODIFIED and state.fingerprint:
        return Outcome(_succeeded(state, answer))
    if answer.status == HTTPStatus.GONE and answer.url == answer.lasting_url:
        return Outcome(replace(state, status=Status.GONE, error=f"{answer.status_line}, so it is asked no more"))
    if not answer.succeeded:
        retry_after = schedule.retry_after(answer.headers, now)
        return Outcome(_failed(replace(state, retry_after=retry_after), answer.status_line))
    if answer.body.count(b"<") > TAG_LIMIT:
        return Outcome(_failed(state, f"it is over the limit of {TAG_LIMIT:,} tags"))
    fresh, fingerprint = replace(state, etag="", last_modified=""), _fingerprint(answer.body)
    if set(fingerprint.split()) <= set(state.fingerprint.split()):
        return Outcome(_succeeded(fresh, answer))
    trust = trust_of(feed)
    try:
        found = _read(answer)
    except Failure as failure:
        return Outcome(_failed(state, trust.bare_text(str(failure))))
    fresh = replace(
        fresh,
        fingerprint=fingerprint,
        title=trust.bare_text(str(cells.repaired(found.title))) or state.title,
        own_interval=min(60 * (found.ttl or 0), schedule.DAY),
        latest_entry=_latest(found.entries, now) or state.latest_entry,
        outlet=trust.bare_text(_outlet(found.entries)) if found.entries else state.outlet,
    )
    warnings = [trust.bare_text(_without_name(warning)) for warning in found.warnings]
    return Outcome(_succeeded(fresh, answer), found.entries, warnings)


def _failed(state: State, error: str) -> State:
    failures = state.failures + 1
    # A server that says when to come back knows better than a rule.
    due = state.polled + schedule.wait_after_failures(failures, state.own_interval)
    if state.retry_after > state.polled:
        due = max(state.retry_after, state.polled + schedule.HOUR)
    return replace(state, status=Status.FAILING, error=error, failures=failures, due=due)


def _succeeded(state: State, answer: Answer) -> State:
    """A move counts only here: a redirect to a login page or a parked domain must not replace the address."""
    return replace(
        state,
        url=str(answer.lasting_url),
        status=Status.OK,
        error="",
        failures=0,
        due=state.polled + schedule.wait_after_success(state.own_interval, answer.headers, state.polled),
        retry_after=schedule.retry_after(answer.headers, state.polled),
        etag=_validator(answer, "ETag") or state.etag,
        last_modified=_validator(answer, "Last-Modified") or state.last_modified,
    )


def _validator(answer: Answer, header: str) -> str:
    """Only one that can be sent back as it came."""
    value = answer.headers.get(header, "")
    return value if value.isprintable() else ""


def _fingerprint(body: bytes) -> str:
    """A hash of each entry and of what surrounds them, less the time at which this copy was written.

    Parsing is the main cost of a poll, and many servers send the whole feed every time.
    """
    parts = _EDGE_OF_ENTRY.split(body)
    if len(parts) > 1:
        parts[0], parts[-1] = _TIME_OF_WRITING.sub(b"", parts[0]), _TIME_OF_WRITING.sub(b"", parts[-1])
    return " ".join(sorted({hashlib.blake2b(part, digest_size=8).hexdigest() for part in parts}))


def is_page(answer: Answer) -> bool:
    """By its content, since feeds are often served as `text/html`."""
    opening = decoding.markup_text(answer.body[:_OPENING], answer.content_type)
    return pages.is_page(opening) and not is_feed(opening)


def _read(answer: Answer) -> "Feed":
    from semtasks.data.records.fetched import read_feed

    if is_page(answer):
        raise Failure("it is a web page, not a feed; follow the site's page to look for its feed")
    try:
        found = read_feed(answer.body, str(answer.url.with_user(None)), answer.content_type)
    except InputError as error:
        raise Failure(_without_name(str(error))) from None
    except Exception as error:  # one feed that trips a parser must not cost the others their poll
        raise Failure(f"it is too damaged to read ({type(error).__name__})") from None
    if found.warnings and not found.entries:
        raise Failure(_without_name(found.warnings[0]))
    if len(found.entries) > ENTRY_LIMIT:
        raise Failure(f"it is over the limit of {ENTRY_LIMIT:,} entries")
    return found


def _without_name(message: str) -> str:
    """The reader names the feed by its host, and our messages name it in full."""
    return re.sub(r"^\S+[:,] ", "", message)


def _latest(entries: Sequence[Entry], now: float) -> float:
    """Entries without a date count from the poll that brought them."""
    dates = [entry.updated or entry.date for entry in entries]
    return min(max((instant(date).timestamp() if date else now for date in dates), default=0), now)


def _outlet(entries: Sequence[Entry]) -> str:
    """An outlet's feed links to a partner now and then, and an aggregator's to no outlet in particular."""
    source, count = Counter(entry.source for entry in entries).most_common(1)[0]
    return source if count >= _OUTLET_SHARE * len(entries) else ""


def without_secrets(entry: Entry, trust: Trust) -> Entry:
    article = entry.article
    return replace(
        entry,
        id=trust.bare_link(entry.id),
        given_id=entry.given_id and trust.bare_link(entry.given_id),
        url=trust.bare_link(entry.url),
        source=trust.bare_text(entry.source),
        article=replace(article, title=trust.bare_text(article.title), text=trust.bare_text(article.text)),
    )
