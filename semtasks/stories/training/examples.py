"""The pairs of articles and of groups that the scorer is fitted on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from semtasks.stories.grouping.clustering import Linkage, cluster
from semtasks.stories.grouping.comparison import Comparison, LinkedComparison
from semtasks.stories.grouping.context import NEGLIGIBLE
from semtasks.stories.grouping.groups import Groups
from semtasks.stories.grouping.ranking import distinct
from semtasks.stories.grouping.scorer import Network
from semtasks.stories.grouping.space import Space, Whitening
from semtasks.stories.grouping.statistics import Statistics
from semtasks.stories.training.shapes import SHAPES, Feed, Generator, redated
from semtasks.stories.training.tables import Table

_MOST_PAIRS = 4000
_LOOSE_CUT = 0.27
"""Groups are joined for the examples at this mean link, so that some are as large as the scorer will make them."""
_WITH_AN_ADDITION = 0.35
"""The share of the collections whose latest articles come only when the others are grouped."""
_LONE_PAIRS = 0.3
"""The weight of a pair in the first round. There are many, and few of them decide anything."""
_MOST_AT_STAKE = 12


@dataclass(frozen=True)
class Drawn:
    """One collection."""

    comparison: Comparison
    stories: np.ndarray
    weight: float


def of_file(feeds: Sequence[Feed], whitening: Whitening, origin: np.ndarray, generator: Generator) -> Iterator[Drawn]:
    """From every shape of a file's collections. Their weights add up to 1, so each file counts alike."""
    for shape in SHAPES:
        cuts = [feed.take(shape.cut(feed, generator)) for feed in _in_turn(feeds, shape.draws, generator)]
        cuts = [redated(cut, generator) for cut in cuts if len(cut) > 1]
        total = sum(np.sqrt(len(cut)) for cut in cuts)
        for cut in cuts:
            statistics = Statistics(origin)
            statistics.count(cut.profiles)
            comparison = Comparison(cut.profiles, Space(whitening, statistics))
            yield Drawn(comparison, cut.stories, shape.share * np.sqrt(len(cut)) / total)


def _in_turn(feeds: Sequence[Feed], draws: int, generator: Generator) -> list[Feed]:
    """So many feeds, or more if the file has more. Each comes about as often as the root of its size says."""
    ends, count = np.sqrt([len(feed) for feed in feeds]).cumsum(), max(draws, len(feeds))
    return [feeds[at] for at in np.searchsorted(ends, (np.arange(count) + generator.random()) * ends[-1] / count)]


def of_articles(drawn: Drawn, generator: Generator) -> Table:
    """For the linking network."""
    pairs = _article_pairs(drawn, generator)
    same = drawn.stories[pairs[0]] == drawn.stories[pairs[1]]
    return Table(drawn.comparison.features(pairs), same, np.ones(len(same))).weighing(drawn.weight)


def _article_pairs(drawn: Drawn, generator: Generator) -> np.ndarray:
    """A sample, in any order, of the likely pairs, the ends of random walks along them, and a few of any."""
    likely, articles = drawn.comparison.likely_pairs, len(drawn.stories)
    steps = np.concatenate([likely, likely[::-1]], 1)
    origins, targets = steps[:, np.argsort(steps[0], kind="stable")]
    starts = np.searchsorted(origins, np.arange(articles + 1))
    walks = [np.tile(np.arange(articles), 4)]
    for _ in range(5):
        here = walks[-1]
        walks.append(targets[generator.integers(starts[here], starts[here + 1])])
    any_pairs = generator.integers(articles, size=(2, articles))
    pairs = distinct(likely, np.array([walks[0], walks[2]]), np.array([walks[0], walks[5]]), any_pairs)
    return generator.permutation(pairs, axis=1)[:, :_MOST_PAIRS]


def of_groups(drawn: Drawn, linking: Network, generator: Generator) -> Table:
    """For the deciding network: what clustering asks about when it goes by the links, and what a search might."""
    comparison, articles = LinkedComparison(drawn.comparison, linking), len(drawn.stories)
    tables: list[Table] = []

    def mean_links(groups: Groups, pairs: np.ndarray) -> np.ndarray:
        features, sizes = comparison.features(groups, pairs), groups.sizes[pairs]
        at_stake = (2 * sizes.prod(0) / sizes.sum(0)).clip(max=_MOST_AT_STAKE)
        weights = np.sqrt(at_stake) * (_LONE_PAIRS if len(groups) == articles else 1)
        tables.append(Table(features, _sameness(groups, drawn.stories, pairs), weights))
        return features["link"]

    searched = _article_pairs(drawn, generator)
    mean_links(Groups.each_alone(articles), searched[:, : searched.shape[1] // 8 + 3])
    earlier = [int(articles * generator.uniform(0.6, 0.95))] if generator.random() < _WITH_AN_ADDITION else []
    labels, undated = np.arange(articles), np.full(articles, np.nan)
    for present in (*earlier, articles):
        is_link = (comparison.links >= NEGLIGIBLE) & (comparison.likely_pairs[1] < present)
        links, strengths = comparison.likely_pairs[:, is_link], comparison.links[is_link]
        labels = cluster(labels, Linkage(mean_links, _LOOSE_CUT, links, strengths, comparison.vectors, undated))
    return Table.joined(tables).thinned(_MOST_PAIRS // 2, generator).weighing(drawn.weight)


def _sameness(groups: Groups, stories: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """From 0 to 1, as groups may be mixed: the cosine of their counts of each story's articles."""
    counts = scipy.sparse.csr_array((np.ones(len(stories)), (groups.labels, stories)))
    lengths = np.sqrt(counts.power(2).sum(1))
    return counts[pairs[0]].multiply(counts[pairs[1]]).sum(1) / lengths[pairs].prod(0)
