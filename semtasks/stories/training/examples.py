"""The pairs that the scorer is fitted on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from semtasks.stories.grouping.comparison import Comparison
from semtasks.stories.grouping.ranking import distinct
from semtasks.stories.grouping.space import Space, Whitening
from semtasks.stories.grouping.statistics import Statistics
from semtasks.stories.training.shapes import SHAPES, Feed, Generator, redated

_MOST_PAIRS = 4000


@dataclass(frozen=True)
class Examples:
    """Some pairs of one collection."""

    comparison: Comparison
    pairs: np.ndarray
    same: np.ndarray
    """Whether each is of one story."""
    weights: np.ndarray


def of_file(
    feeds: Sequence[Feed], whitening: Whitening, origin: np.ndarray, generator: Generator
) -> Iterator[Examples]:
    """From every shape of a file's collections. Their weights add up to 1, so each file counts alike."""
    for shape in SHAPES:
        cuts = [feed.take(shape.cut(feed, generator)) for feed in _in_turn(feeds, shape.draws, generator)]
        drawn = [_of_feed(redated(cut, generator), whitening, origin, generator) for cut in cuts if len(cut) > 1]
        total = sum(examples.weights.sum() for examples in drawn)
        for examples in drawn:
            yield replace(examples, weights=examples.weights * shape.share / total)


def _in_turn(feeds: Sequence[Feed], draws: int, generator: Generator) -> list[Feed]:
    """So many feeds, or more if the file has more. Each comes about as often as the root of its size says."""
    ends, count = np.sqrt([len(feed) for feed in feeds]).cumsum(), max(draws, len(feeds))
    return [feeds[at] for at in np.searchsorted(ends, (np.arange(count) + generator.random()) * ends[-1] / count)]


def _of_feed(feed: Feed, whitening: Whitening, origin: np.ndarray, generator: Generator) -> Examples:
    statistics = Statistics(origin)
    statistics.count(feed.profiles)
    comparison = Comparison(feed.profiles, Space(whitening, statistics))
    pairs = _asked_pairs(comparison.likely_pairs, len(feed), generator)
    pairs = pairs[:, generator.permutation(pairs.shape[1])[:_MOST_PAIRS]]
    same = feed.stories[pairs[0]] == feed.stories[pairs[1]]
    return Examples(comparison, pairs, same, np.full(len(same), np.sqrt(len(feed)) / len(same)))


def _asked_pairs(likely: np.ndarray, articles: int, generator: Generator) -> np.ndarray:
    """Those that clustering asks about: the likely pairs, the ends of random walks along them, and a few of any."""
    steps = np.concatenate([likely, likely[::-1]], 1)
    origins, targets = steps[:, np.argsort(steps[0], kind="stable")]
    starts = np.searchsorted(origins, np.arange(articles + 1))
    walks = [np.tile(np.arange(articles), 4)]
    for _ in range(5):
        here = walks[-1]
        walks.append(targets[generator.integers(starts[here], starts[here + 1])])
    any_pairs = generator.integers(articles, size=(2, articles))
    return distinct(likely, np.array([walks[0], walks[2]]), np.array([walks[0], walks[5]]), any_pairs)
