"""A story as it is shown: its articles in order of time, and what can be told from them."""

import datetime
import textwrap
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from semtasks.stories.grouping.sketches import centrality
from semtasks.stories.intake.versions import moment
from semtasks.stories.store.index import Index
from semtasks.stories.store.listing import Listed
from semtasks.stories.store.roles import Role

_HEADLINE = 160
_RECENT = datetime.timedelta(days=1)
_STRAY_GAP = datetime.timedelta(days=14)
_SURELY_STRAY = datetime.timedelta(days=365)
_UNDATED = datetime.datetime.max.replace(tzinfo=datetime.UTC)


def by_time(articles: Iterable[Listed]) -> list[Listed]:
    """The undated ones last."""
    return sorted(articles, key=lambda article: moment(article.date) if article.date else _UNDATED)


def copy_of(articles: Sequence[Listed]) -> dict[int, str]:
    """For each reprint among these, by position, the id of the earliest article with its text."""
    reprinted = {article.original for article in articles if article.role is Role.COPY}
    earliest: dict[int, Listed] = {}
    found = {}
    for article in by_time(article for article in articles if article.original in reprinted):
        if earliest.setdefault(article.original, article) is not article:
            found[article.position] = earliest[article.original].id
    return found


def outlets(articles: Iterable[Listed]) -> list[str]:
    """Each once, in any letter case."""
    spellings: dict[str, str] = {}
    for article in articles:
        if article.source:
            spellings.setdefault(article.source.casefold(), article.source)
    return list(spellings.values())


@dataclass
class Story:
    id: int
    articles: list[Listed]
    """In order of time."""
    new: list[Listed]
    titles: dict[int, str] = field(default_factory=dict)
    """By position, with the opening words of an article that has none. `describe` fills this and the next two."""
    lead: Listed | None = None
    """The article that gives the headline."""
    merged: list[int] = field(default_factory=list)

    @property
    def status(self) -> str:
        return "new" if len(self.new) == len(self.articles) else "grew" if self.new else "unchanged"

    @property
    def headline(self) -> str:
        return self.titles[self.lead.position] if self.lead else ""

    @cached_property
    def dated(self) -> list[Listed]:
        """Without the strays: dates in the future, and a few that lie long before all the others."""
        dated = [article for article in self.articles if article.date]
        soon = datetime.datetime.now(datetime.UTC) + _STRAY_GAP
        dated = [article for article in dated if moment(article.date) < soon] or dated
        times = [moment(article.date) for article in dated]
        for strays in range(len(dated) // 2, 0, -1):
            gap, span_of_the_rest = times[strays] - times[strays - 1], times[-1] - times[strays]
            shortest_gap = _STRAY_GAP if 2 * strays < len(dated) else _SURELY_STRAY
            if gap > max(shortest_gap, 3 * span_of_the_rest):
                return dated[strays:]
        return dated

    @property
    def firsts(self) -> list[Listed]:
        """The earliest article, and those that are not known to be later: of its minute, or of its day with no time."""
        if not self.dated:
            return []
        first, minute = self.dated[0], moment(self.dated[0].date).replace(second=0, microsecond=0)
        return [
            article
            for article in self.dated
            if article.date == first.date[:10] or moment(article.date) - minute < datetime.timedelta(minutes=1)
        ]

    def row(self) -> dict[str, object]:
        first = self.dated[0] if self.dated else None
        return {
            "story": self.id,
            "status": self.status,
            "headline": self.headline,
            "size": len(self.articles),
            "reports": len({article.original for article in self.articles}),
            "sources": outlets(self.articles),
            "languages": list(dict.fromkeys(article.lang for article in self.articles if article.lang)),
            "first": first.date if first else "",
            "latest": self.dated[-1].date if first else "",
            "first_source": first.source if first else "",
            "merged": self.merged,
        }

    def article_rows(self) -> list[dict[str, object]]:
        new = {article.position for article in self.new}
        return [
            {
                "id": article.id,
                "title": self.titles[article.position],
                "url": article.url,
                "source": article.source,
                "date": article.date,
                "lang": article.lang,
                "new": article.position in new,
            }
            for article in self.articles
        ]


def gather(articles: Iterable[Listed], new: Container[int], min_sources: int | None = None) -> list[Story]:
    """Junk is in no story. `new` holds positions."""
    members: defaultdict[int, list[Listed]] = defaultdict(list)
    for article in by_time(articles):
        if article.role is not Role.JUNK:
            members[article.story].append(article)
    return [
        Story(story, own, [article for article in own if article.position in new])
        for story, own in members.items()
        if not min_sources or len(outlets(own)) >= min_sources
    ]


def describe(index: Index, stories: Sequence[Story], language: str | None = None, recent: bool = False) -> None:
    """The headline is the title of the most central report: in the `language` if one is, and a `recent` one."""
    articles = [article for story in stories for article in story.articles]
    openings = index.listing.texts((article.position for article in articles if not article.title), 2 * _HEADLINE)
    central = _centrality(index, [article for article in articles if article.role is Role.ORIGINAL])
    merged = index.story_ids.merged_into(story.id for story in stories)
    for story in stories:
        story.merged = merged.get(story.id, [])
        story.titles = {own.position: own.title or _shortened(openings[own.position]) for own in story.articles}
        candidates = [article for article in story.articles if article.lang == language] or story.articles
        candidates = [article for article in candidates if article.title] or candidates
        if recent:
            new = set(story.new)
            candidates = _recent([article for article in candidates if article in new] or candidates)
        story.lead = max(candidates, key=lambda article: central[article.original])  # of equals, the earliest


def _recent(articles: list[Listed]) -> list[Listed]:
    dated = [article for article in articles if article.date]
    return [article for article in dated if moment(dated[-1].date) - moment(article.date) <= _RECENT] or articles


def _centrality(index: Index, originals: Sequence[Listed]) -> dict[int, float]:
    if not originals:
        return {}
    positions = [article.position for article in originals]
    sketches = index.listing.sketches(positions)
    labels = np.unique([article.story for article in originals], return_inverse=True)[1]
    found = centrality(b"".join(sketches[position] for position in positions), labels)
    return dict(zip(positions, found.tolist(), strict=True))


def _shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _HEADLINE else textwrap.wrap(text, _HEADLINE)[0] + "…"
