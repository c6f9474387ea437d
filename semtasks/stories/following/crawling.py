"""Fetching pages as a robot should: within each site's robots.txt, and at the pace that it asks for."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from functools import partial
from http import HTTPStatus
from typing import NamedTuple

from protego import Protego
from yarl import URL

from semtasks.data import limits
from semtasks.stories.following import addresses, client, schedule
from semtasks.stories.following.addresses import Trust
from semtasks.stories.following.client import Answer, Client, Failure, Request

SECONDS_FOR_A_HOST = 120
_OUT_OF_TIME = f"its host has had its {SECONDS_FOR_A_HOST} s of this poll, so it waits for a later one"
_ROBOTS_READ = 500 * 1024  # as much as RFC 9309 asks
_ACCEPT = {"Accept": "text/html, application/xhtml+xml, */*;q=0.5"}


class Postponed(Failure):
    """The page was not asked for, and a later poll may do so."""


class Link(NamedTuple):
    url: URL
    trust: Trust
    """That of the feed which gave it."""


class Crawler:
    """For the pages of one poll."""

    def __init__(self, rested_until: Callable[[str], float]) -> None:
        """`rested_until` gives the time until which a host asked earlier polls to leave it alone."""
        self.resting: dict[str, float] = {}
        """The same, as hosts ask it of this poll."""
        self._rested_until = rested_until
        self._http = Client()
        self._rules: dict[tuple[URL, bool], Protego | Failure] = {}
        self._last_asked: dict[str, float] = {}
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def answers(self, links: Iterable[Link]) -> Iterator[tuple[Link, Answer | Failure]]:
        """As they come."""
        return client.interleaved(map(self._visit, client.by_host(links, lambda link: link.url)))

    async def _visit(self, on_one_host: list[Link]) -> AsyncIterator[tuple[Link, Answer | Failure]]:
        seconds_left = float(SECONDS_FOR_A_HOST)
        for link in on_one_host:
            started = time.monotonic()
            admit = partial(self._admit, trust=link.trust, latest=started + seconds_left)
            answer: Answer | Failure
            try:
                answer = await self._http.get(Request(link.url, link.trust, limits.PAGE_SIZE, _ACCEPT), admit)
                self._heed(answer)
            except Failure as failure:
                answer = failure
            seconds_left -= time.monotonic() - started
            yield link, answer

    async def _admit(self, url: URL, trust: Trust, latest: float) -> None:
        """Returns once the page may be asked for. `latest` is the last moment for that, by the monotonic clock."""
        host = addresses.host(url)
        async with self._turns[host]:
            self._check_resting(host)
            if time.monotonic() > latest:
                raise Postponed(_OUT_OF_TIME)
            rules = await self._rules_for(url, trust)
            if not rules.can_fetch(str(url.with_user(None)), client.AGENT):
                raise Failure("robots.txt forbids it")
            start = time.monotonic()
            if host in self._last_asked:
                start = max(start, self._last_asked[host] + (rules.crawl_delay(client.AGENT) or 0))
            if start > latest:
                raise Postponed(_OUT_OF_TIME)
            await asyncio.sleep(start - time.monotonic())
            self._last_asked[host] = start

    def _check_resting(self, host: str) -> None:
        if self.resting.get(host, self._rested_until(host)) > time.time():
            raise Postponed(f"{host} asked for a pause, so it waits for a later poll")

    def _heed(self, answer: Answer) -> None:
        now = time.time()
        until = schedule.retry_after(answer.headers, now)
        if not until and answer.status == HTTPStatus.TOO_MANY_REQUESTS:
            until = now + schedule.HOUR
        if until:
            self.resting[addresses.host(answer.url)] = until

    async def _rules_for(self, url: URL, trust: Trust) -> Protego:
        # A private host is closed to one feed, and open to the feed that lives there.
        site = url.origin(), trust.may_be_private(url)
        if site not in self._rules:
            try:
                self._rules[site] = await self._fetched_rules(url, trust)
            except Failure as failure:
                self._rules[site] = failure
        if isinstance(rules := self._rules[site], Failure):
            raise rules.with_traceback(None)
        return rules

    async def _fetched_rules(self, url: URL, trust: Trust) -> Protego:
        """By RFC 9309, a site without robots.txt allows all, and one that fails to give it allows nothing."""
        answer = await self._http.get(Request(url.with_path("/robots.txt"), trust, limits.PAGE_SIZE, {}))
        self._heed(answer)
        self._check_resting(addresses.host(answer.url))
        if answer.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise Failure(f"robots.txt gave {answer.status_line}, which forbids it")
        return Protego.parse(answer.body[:_ROBOTS_READ].decode("utf-8-sig", "replace"))
