"""Smaller collections cut from a labelled one, since the scorer must also serve a few articles, or a search's."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from semtasks.stories.grouping import words
from semtasks.stories.grouping.profiles import Profiles
from semtasks.stories.grouping.ranking import ranks

Generator = np.random.Generator


@dataclass(frozen=True)
class Feed:
    """One collection of labelled articles, in order of time."""

    profiles: Profiles
    stories: np.ndarray
    """A number for each article's story."""

    def __len__(self) -> int:
        return len(self.stories)

    def take(self, places: np.ndarray) -> "Feed":
        return Feed(self.profiles.take(places), self.stories[places])


def _run(feed: Feed, size: int, generator: Generator) -> np.ndarray:
    """The places of so many articles in a row."""
    start = int(generator.integers(max(0, len(feed) - size) + 1))
    return np.arange(start, min(start + size, len(feed)))


def long_stretch(feed: Feed, generator: Generator) -> np.ndarray:
    return _run(feed, generator.choice([500, 1000, 2000]), generator)


def first_additions(feed: Feed, generator: Generator) -> np.ndarray:
    return _run(feed, generator.choice([5, 10, 20, 40, 80, 200]), generator)


def few_stories(feed: Feed, generator: Generator) -> np.ndarray:
    """A few stories, each with a few of its articles."""
    near = _run(feed, generator.choice([100, 500, 2000]), generator)
    stories = generator.choice(feed.stories[near], generator.choice([2, 3, 5, 10, 20]))
    places = near[np.isin(feed.stories[near], stories)]
    return _at_most(feed, places, generator.choice([1, 2, 3, 6, 12]), generator)


def mostly_alone(feed: Feed, generator: Generator) -> np.ndarray:
    return _thinned(feed, _run(feed, generator.choice([10, 30, 100, 500]), generator), generator)


def one_story(feed: Feed, generator: Generator) -> np.ndarray:
    """A larger story is more likely to be drawn."""
    chances = np.bincount(feed.stories)[feed.stories].clip(max=30) - 0.99
    story = generator.choice(feed.stories, p=chances / chances.sum())
    return _at_most(feed, np.flatnonzero(feed.stories == story), generator.choice([5, 20, 60, 400]), generator)


def search(feed: Feed, generator: Generator) -> np.ndarray:
    """Articles whose titles share a word, as an alert gives them. The word is one that several stories have."""
    terms, owners = feed.profiles.all_terms()
    telling = terms["titled"] & (terms["rarity"] >= words.TELLING - 4) & ~words.are_numbers(terms)
    ids, owners = terms["id"][telling], owners[telling]
    with_stories = np.unique(ids.astype(np.int64) << 32 | feed.stories[owners]) >> 32
    names, stories = np.unique(with_stories, return_counts=True)
    if not (stories >= 4).any():
        return owners[:0]
    chances = np.where(stories >= 4, stories.clip(max=20), 0)
    found = owners[ids == generator.choice(names, p=chances / chances.sum())]
    return np.sort(generator.permutation(found)[:50])


def quiet_search(feed: Feed, generator: Generator) -> np.ndarray:
    """A search in which nearly every article tells another story."""
    return _thinned(feed, search(feed, generator), generator)


def _thinned(feed: Feed, places: np.ndarray, generator: Generator) -> np.ndarray:
    """Only one story in seven keeps more than one article."""
    room = np.where(generator.random(feed.stories.max() + 1) < 1 / 7, 3, 1)
    return _at_most(feed, places, room[feed.stories[places]], generator)


def _at_most(feed: Feed, places: np.ndarray, room: np.ndarray | int, generator: Generator) -> np.ndarray:
    """So many of each story, at random."""
    return places[ranks(feed.stories[places], generator.random(len(places))) < room]


@dataclass(frozen=True)
class Shape:
    cut: Callable[[Feed, Generator], np.ndarray]
    draws: int
    """How many are cut from each training file."""
    share: float
    """Of the file's weight in the fit."""


SHAPES = (
    Shape(long_stretch, 5, 0.44),
    Shape(first_additions, 24, 0.18),
    Shape(few_stories, 24, 0.12),
    Shape(mostly_alone, 16, 0.08),
    Shape(one_story, 16, 0.07),
    Shape(search, 12, 0.07),
    Shape(quiet_search, 12, 0.04),
)


def redated(feed: Feed, generator: Generator) -> Feed:
    """Mostly as it is, but sometimes with days alone, or without some or all of its dates."""
    times = feed.profiles.times
    some_undated = np.where(generator.random(len(feed)) < 0.3, np.nan, times)
    ways = [times, np.floor(times) + 0.5, some_undated, np.full(len(feed), np.nan)]
    chosen = ways[generator.choice(len(ways), p=[0.65, 0.15, 0.05, 0.15])]
    return Feed(replace(feed.profiles, times=chosen), feed.stories)
