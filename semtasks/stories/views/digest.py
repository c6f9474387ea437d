"""The digest: the stories with articles that no earlier digest of a watch has told of."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from semtasks.data import links
from semtasks.errors import InputError, listing, quote
from semtasks.stories.intake.versions import moment
from semtasks.stories.store.index import Index
from semtasks.stories.store.listing import Listed
from semtasks.stories.store.watches import Filter
from semtasks.stories.views import filtering
from semtasks.stories.views import story as story_view
from semtasks.stories.views.story import Story, outlets

TOP = 20
_LINKS = 4
_NAMES_SHOWN = 6


class Link(NamedTuple):
    title: str
    outlet: str
    url: str
    """Empty unless it is an http or https address."""


@dataclass(frozen=True)
class Item:
    """One story of a digest, in words."""

    story: Story
    growth: str
    first: str
    links: list[Link]
    not_covered: list[str]
    """The followed outlets that have no article in it."""

    @property
    def silence(self) -> str:
        return f"Not covered by {listing(self.not_covered, _NAMES_SHOWN)}." if self.not_covered else ""

    def row(self) -> dict[str, object]:
        return self.story.row() | {
            "articles": self.story.article_rows(),
            "new_sources": outlets(self.story.new),
            "first_sources": outlets(self.story.firsts),
            "not_covered": self.not_covered,
        }


@dataclass(frozen=True)
class Digest:
    """What is new for one watch."""

    watch: str
    """Empty for the digest of everything."""
    items: list[Item]
    left_out: int
    """The stories below the top."""
    time: datetime.datetime
    index_uuid: str

    @property
    def stories(self) -> list[dict[str, object]]:
        """As `stories --json` prints them."""
        return [item.row() for item in self.items]

    @property
    def title(self) -> str:
        return f"Digest: {self.watch}" if self.watch else "Digest"

    @property
    def summary(self) -> str:
        if not self.items:
            return "Nothing is new since the last digest."
        total = _counted(len(self.items) + self.left_out, "story has", "stories have")
        rest = f" These are the top {len(self.items):,}, with {self.left_out:,} left out." if self.left_out else ""
        return f"{total} new articles.{rest}"


def filter_of(index: Index, watch: str) -> Filter:
    watches = index.watches.all()
    if watch and watch not in watches:
        known = f"It has {listing(list(watches))}" if watches else "Make one with `semtasks watch`"
        raise InputError(f"{index.path or 'the collection'} has no watch called {quote(watch)}. {known}")
    return watches.get(watch, Filter())


def set_watch(index: Index, name: str | None, chosen: Filter | None) -> None:
    """With no filter, drop it. A watch that gets another filter keeps its mark."""
    if not (name and name.strip() and name.isprintable()):
        raise InputError("give the watch a name, as in: semtasks watch news.index floods --match flood*")
    if chosen is None:
        filter_of(index, name)
        index.watches.delete(name)
    elif chosen.is_empty and not index.watches.all().get(name, chosen).is_empty:
        raise InputError(f"give the watch {quote(name)} its new filter, or remove it with `drop`")
    else:
        index.watches.put(name, chosen)


def gather(index: Index, watch: str, top: int | None, language: str | None) -> tuple[Digest, list[int]]:
    """Also gives the articles that it tells of, with those of the stories that it leaves out."""
    chosen, untold = filter_of(index, watch), index.watches.untold(watch)
    wanted, passing = set(untold.values()), filtering.stories(index, chosen)
    if passing is not None:
        wanted &= passing
    stories = story_view.gather(index.listing.of_stories(wanted), untold, chosen.min_sources)
    stories.sort(key=lambda story: (-len(outlets(story.new)), -len(story.new), -len(story.articles), story.id))

    top = next(number for number in (top, chosen.top, TOP) if number is not None)
    shown = stories[: top or None]
    language = language or next(iter(chosen.lang), None)
    story_view.describe(index, shown, language, recent=True)
    followed = sorted(index.subscriptions.outlets(), key=str.casefold)
    items = [_item(story, followed, language) for story in shown]
    now = datetime.datetime.now().astimezone().replace(microsecond=0)
    told = [article.position for story in stories for article in story.new]
    return Digest(watch, items, len(stories) - len(shown), now, index.settings.uuid), told


def _item(story: Story, followed: Sequence[str], language: str | None) -> Item:
    covered = {outlet.casefold() for outlet in outlets(story.articles)}
    not_covered = [outlet for outlet in followed if outlet.casefold() not in covered]
    return Item(story, _growth(story), _who_was_first(story), _links(story, language), not_covered)


def _growth(story: Story) -> str:
    articles, sources = len(story.articles), len(outlets(story.articles))
    languages = len({article.lang for article in story.articles} - {""})
    spread = f" from {_counted(sources, 'outlet', 'outlets')}" if sources else ""
    if languages > 1:
        spread += f" in {languages} languages"
    if story.status == "new":
        return f"New, with {_counted(articles, 'article', 'articles')}{spread}."
    return f"Grew from {articles - len(story.new):,} to {articles:,} articles{spread}."


def _who_was_first(story: Story) -> str:
    if not story.firsts:
        return ""
    names, date = outlets(story.firsts), story.firsts[0].date
    when = f"{moment(date).astimezone():%Y-%m-%d %H:%M %Z}" if "T" in date else date
    if len(names) > 1:
        return f"First, in a tie: {listing(names, _NAMES_SHOWN)}, on {when}."
    return f"First: {names[0]}, on {when}." if names else f"First reported on {when}."


def _links(story: Story, language: str | None) -> list[Link]:
    """One from each of a few outlets: the headline's, and then new ones in the reader's language, the latest first."""
    new, language = set(story.new), language or (story.lead.lang if story.lead else None)

    def preference(article: Listed) -> tuple[bool, ...]:
        return article != story.lead, article not in new, not links.is_web_link(article.url), article.lang != language

    by_outlet: dict[str, Listed] = {}
    latest_first = story.articles[::-1]
    for article in sorted(latest_first, key=preference):
        by_outlet.setdefault(article.source.casefold() or article.id, article)
    return [
        Link(story.titles[article.position], article.source, article.url if links.is_web_link(article.url) else "")
        for article in list(by_outlet.values())[:_LINKS]
    ]


def _counted(number: int, one: str, several: str) -> str:
    return f"{number:,} {one if number == 1 else several}"
