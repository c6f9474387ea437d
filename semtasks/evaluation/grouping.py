"""A grouping into stories beside the gold one: reading both, their scores, and where they differ most."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from semtasks import console
from semtasks.data import cells
from semtasks.data.notices import Notices
from semtasks.data.options import PathName, ReadOptions
from semtasks.data.records import Entry
from semtasks.data.records.article_rows import ArticleRows
from semtasks.data.records.articles import ArticleFile, holds_stories
from semtasks.data.records.columns import normalise
from semtasks.errors import InputError, listing, quote
from semtasks.evaluation.bcubed import bcubed
from semtasks.evaluation.metrics import Score
from semtasks.evaluation.pairwise import pair_scores

_Key = TypeVar("_Key", bound=Hashable)


class Story(NamedTuple):
    """Each feed is a collection of its own, so one label in two feeds names two stories."""

    feed: str
    label: str


class Placed(NamedTuple):
    entry: Entry
    language: str
    gold: Story
    found: Story


class Fault(NamedTuple):
    """A story on one side that is several on the other."""

    story: Story
    parts: dict[Story, list[Placed]]
    """The largest first."""

    @property
    def size(self) -> int:
        return sum(map(len, self.parts.values()))

    @property
    def pairs(self) -> int:
        """The number of pairs whose two articles are in different parts."""
        return (self.size**2 - sum(len(part) ** 2 for part in self.parts.values())) // 2


def is_grouping(gold: PathName, options: ReadOptions) -> bool:
    return holds_stories(gold, _of_gold(options))


def _of_gold(options: ReadOptions) -> ReadOptions:
    return replace(options, columns={field: name for field, name in options.columns.items() if field != "prediction"})


def read_grouping(gold: PathName, predictions: PathName, options: ReadOptions) -> list[Placed]:
    """`options.columns` describes the gold file, but for `prediction`, which names the other's column of stories."""
    gold_options = _of_gold(options)
    named = {"story": options.columns["prediction"]} if "prediction" in options.columns else {}
    rows = _with_feeds(gold, gold_options)
    wanted, labelled = [entry for entry, _ in rows], [entry for entry, _ in _labelled(rows, gold, options)]
    _by_id(labelled)
    found = _by_id(ArticleFile(predictions, replace(options, columns=named)).entries("story"))
    if missing := [entry.id for entry in labelled if entry.id not in found]:
        raise InputError(f"{predictions}: no story for {len(missing):,} of the ids: {listing(missing)}")
    if extra := sorted(found.keys() - {entry.id for entry in wanted}):
        console.warn(f"{predictions}: {len(extra):,} id(s) are not in the gold data and are left out: {listing(extra)}")
    if noise := sum(found[entry.id].story == "-1" for entry in labelled):
        console.warn(f"{predictions}: the {noise:,} article(s) in story -1 count as one story, not as unassigned")

    placed = []
    for entry, feed in rows:
        if entry.story:
            given = found[entry.id]
            language = entry.article.language or given.article.language  # `group` writes those that it detected
            placed.append(Placed(entry, language, Story(feed, entry.story), Story(feed, given.story)))
    _warn_of_stories_across_feeds(gold, (article.gold for article in placed))
    return placed


def read_gold(path: PathName, options: ReadOptions) -> list[tuple[Entry, str]]:
    """Each article that has a story, with its feed."""
    return _labelled(_with_feeds(path, options), path, options)


def _with_feeds(path: PathName, options: ReadOptions) -> list[tuple[Entry, str]]:
    return list(zip(ArticleFile(path, options).entries("story"), _feeds(path, options), strict=True))


def _labelled(rows: list[tuple[Entry, str]], path: PathName, options: ReadOptions) -> list[tuple[Entry, str]]:
    labelled = [(entry, feed) for entry, feed in rows if entry.story]
    if len(labelled) < len(rows):
        if not (options.skip_unlabelled and labelled):
            place = next(entry.place for entry, _ in rows if not entry.story)
            raise place.error("the story is empty; fill it in, or give `skip_unlabelled=True`")
        console.warn(f"{path}: left out {len(rows) - len(labelled):,} row(s) without a story")
    return labelled


def _by_id(entries: Sequence[Entry]) -> dict[str, Entry]:
    found: dict[str, Entry] = {}
    for entry in entries:
        if not entry.story:
            raise entry.place.error("the story is empty; give an article that stands alone a story of its own")
        if (earlier := found.setdefault(entry.id, entry)).story != entry.story:
            raise entry.place.error(f"id {quote(entry.id)} has another story in row {earlier.place.row}; keep one")
    return found


def _feeds(path: PathName, options: ReadOptions) -> list[str]:
    """Each row's `feed`. A column of that name that the user gave to another field is that field."""
    rows = ArticleRows(path, options, Notices(silent=True), alone=True)  # reading the entries gave the warnings
    is_taken = "feed" in map(normalise, options.columns.values())
    feeds = []
    for place, row in rows:
        cell = next((cell for name, cell in row.items() if normalise(name) == "feed"), None)
        feeds.append("" if is_taken else cells.text(cell, place, "feed"))
    return feeds


def _warn_of_stories_across_feeds(gold: PathName, stories: Iterable[Story]) -> None:
    feeds_of = Counter(story.label for story in set(stories))
    if shared := sorted(label for label, feeds in feeds_of.items() if feeds > 1):
        console.warn(
            f"{gold}: {len(shared):,} story label(s) are in several feeds, and count as another story in each: "
            f"{listing(shared)}. If the feeds are one collection, rename the column feed"
        )


def score_grouping(articles: Sequence[Placed]) -> Score:
    """With several feeds, each one's own score is among the `groups`."""
    feeds = _grouped(articles, lambda article: article.gold.feed)
    groups = {feed: _score(feeds[feed]) for feed in sorted(feeds)} if len(feeds) > 1 else {}
    return replace(_score(articles), groups=groups)


def _score(articles: Sequence[Placed]) -> Score:
    gold, found = [article.gold for article in articles], [article.found for article in articles]
    pairs = pair_scores(gold, found, [article.language for article in articles])
    return replace(bcubed(gold, found), alone=bcubed(gold, range(len(gold))).score, pairs=pairs)


def merges(articles: Sequence[Placed]) -> list[Fault]:
    """The found stories that hold several gold ones, those with the most wrong pairs first."""
    return _faults(articles, lambda article: article.found, lambda article: article.gold)


def splits(articles: Sequence[Placed]) -> list[Fault]:
    """The gold stories that were found as several, those with the most missed pairs first."""
    return _faults(articles, lambda article: article.gold, lambda article: article.found)


def _faults(
    articles: Sequence[Placed], whole: Callable[[Placed], Story], part: Callable[[Placed], Story]
) -> list[Fault]:
    stories = (Fault(story, _grouped(members, part)) for story, members in _grouped(articles, whole).items())
    return sorted((fault for fault in stories if fault.pairs), key=lambda fault: -fault.pairs)


def _grouped(articles: Sequence[Placed], key: Callable[[Placed], _Key]) -> dict[_Key, list[Placed]]:
    """The largest group first."""
    groups = defaultdict(list)
    for article in articles:
        groups[key(article)].append(article)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))
