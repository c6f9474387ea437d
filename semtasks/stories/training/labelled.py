"""Files of articles with their stories: reading them, holding some stories out, and making their profiles."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from semtasks import console
from semtasks.data.options import PathName, ReadOptions
from semtasks.data.records import Article, Entry, article_hash
from semtasks.errors import InputError
from semtasks.evaluation.grouping import read_gold
from semtasks.model.model import Model
from semtasks.run.stories import FileUsed
from semtasks.stories.grouping import openings, words
from semtasks.stories.grouping.profiles import Profile, Profiles, time_of
from semtasks.stories.grouping.statistics import UNRELATED, Statistics
from semtasks.stories.intake import reading
from semtasks.stories.training.shapes import Feed

_HELD_OUT = 0.2


@dataclass(frozen=True)
class Labelled:
    """One file. Each feed is a collection, in order of time."""

    name: str
    feeds: list[list[Entry]]

    @classmethod
    def read(cls, path: PathName, options: ReadOptions) -> Self:
        feeds = defaultdict(list)
        for entry, feed in read_gold(path, options):
            feeds[feed].append(entry)
        for entries in feeds.values():
            entries.sort(key=lambda entry: time_of(entry.date) if entry.date else -math.inf)
        return cls(str(path), list(feeds.values()))

    @property
    def used(self) -> FileUsed:
        stories = sum(len({entry.story for entry in feed}) for feed in self.feeds)
        articles = sum(map(len, self.feeds))
        return FileUsed(name=Path(self.name).name, articles=articles, stories=stories, feeds=len(self.feeds))

    @property
    def texts(self) -> set[str]:
        return {_text_of(entry) for feed in self.feeds for entry in feed}

    def latest_stories(self) -> "Labelled":
        """Of each feed, the fifth of its stories that begin last. They are as close together as a feed's really are."""
        latest = []
        for feed in self.feeds:
            stories = list(dict.fromkeys(entry.story for entry in feed))
            held_out = set(stories[math.ceil(len(stories) * (1 - _HELD_OUT)) :])
            latest.append([entry for entry in feed if entry.story in held_out])
        return self._with(latest)

    def without_stories_of(self, texts: set[str]) -> "Labelled":
        """Less every story that has one of these `texts`."""
        kept = []
        for feed in self.feeds:
            left_out = {entry.story for entry in feed if _text_of(entry) in texts}
            kept.append([entry for entry in feed if entry.story not in left_out])
        return self._with(kept)

    def _with(self, feeds: Iterable[list[Entry]]) -> "Labelled":
        return replace(self, feeds=[feed for feed in feeds if feed])


def _text_of(entry: Entry) -> str:
    """An empty article is like no other."""
    return article_hash(entry.article.whole or str(entry.place))


def check_enough(train: Sequence[Labelled], dev: Sequence[Labelled]) -> None:
    used = [file.used for file in train]
    if not any(file.feeds for file in dev):
        raise InputError("`train` has too few stories to hold some out; give a feed of at least five, or give `dev`")
    if all(file.stories == file.articles for file in used):
        raise InputError("no story that is left to train on has two articles; the scorer learns from such pairs")
    if all(file.stories == file.feeds for file in used):
        raise InputError("no feed that is left to train on has two stories; the scorer also learns from what differs")


@dataclass(frozen=True)
class Profiled:
    """A feed as grouping sees it."""

    originals: Feed
    """The first article with each text."""
    original_of: np.ndarray
    """For each entry, its place among the originals."""


class Profiler:
    """It embeds a text once, in however many feeds it comes."""

    def __init__(self, encoder: Model, tokens: int) -> None:
        self._encoder, self._tokens = encoder, tokens
        self._vectors: dict[openings.Opening, np.ndarray] = {}
        unrelated = [openings.opening(Article(text), tokens) for text in UNRELATED]
        self.origin = Statistics.empty(openings.embed(encoder, unrelated)).origin

    def of(self, file: Labelled) -> list[Profiled]:
        feeds = [list(_stripped(feed)) for feed in file.feeds]
        wanted = {openings.opening(article, self._tokens) for feed in feeds for article in feed}
        missing = sorted(wanted - self._vectors.keys())
        with console.Meter(f"Embedding {Path(file.name).name}", len(missing), "articles") as meter:
            self._vectors.update(zip(missing, openings.embed(self._encoder, missing, meter.advance), strict=True))
        return [self._of_feed(entries, articles) for entries, articles in zip(file.feeds, feeds, strict=True)]

    def _of_feed(self, entries: Sequence[Entry], articles: Sequence[Article]) -> Profiled:
        first_with: dict[str, int] = {}
        firsts = [first_with.setdefault(article.whole, at) for at, article in enumerate(articles)]
        originals, original_of = np.unique(firsts, return_inverse=True)
        profiles = Profiles.of(self._profile(articles[at], entries[at].date) for at in originals)
        stories = np.unique([entries[at].story for at in originals], return_inverse=True)[1]
        return Profiled(Feed(profiles, stories), original_of)

    def _profile(self, article: Article, date: str) -> Profile:
        vector = self._vectors[openings.opening(article, self._tokens)]
        return Profile(vector, words.terms(article.title, article.text, article.language), article.language, date)


def _stripped(entries: Sequence[Entry]) -> Iterator[Article]:
    boilerplate = reading.boilerplate_of(entries)
    return (reading.stripped(entry, boilerplate) for entry in entries)
