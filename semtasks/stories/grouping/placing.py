"""Placing new articles among stored ones, and scoring stored ones in the same way.

Only the stories near the articles in hand are looked at, so the work grows little with the collection.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
import scipy

from semtasks.data.records import Article
from semtasks.stories.grouping import candidates, sketches, words
from semtasks.stories.grouping.clustering import Linkage, cluster
from semtasks.stories.grouping.comparison import Comparison, LinkedComparison
from semtasks.stories.grouping.context import NEGLIGIBLE
from semtasks.stories.grouping.groups import LARGE, Groups
from semtasks.stories.grouping.profiles import Profile, Profiles
from semtasks.stories.grouping.ranking import no_pairs
from semtasks.stories.grouping.scorer import THRESHOLD, Number, Scorer, Weight, to_chance
from semtasks.stories.grouping.space import Space
from semtasks.stories.grouping.statistics import Statistics
from semtasks.stories.grouping.weights import WordWeights

_CANDIDATES = 3000
_FEWEST_EACH, _MOST_EACH = 6, 64
"""The articles in hand share `_CANDIDATES` stored ones between them, within these bounds."""
_DOUBT = 2
"""The odds of joining a stored story are divided by this. What stays apart is judged again when more has come, but a
story never splits."""


class Stored(Protocol):
    """The originals that have stories. A position is an article's key."""

    def sketches(self) -> Iterator[tuple[np.ndarray, bytes]]:
        """Positions and their sketches joined, some thousands at a time."""

    def profiles(self, positions: np.ndarray) -> Profiles: ...

    def stories(self, positions: np.ndarray) -> np.ndarray:
        """Their ids, from 1."""

    def members(self, stories: np.ndarray, most: int) -> np.ndarray:
        """The positions of a fixed sample of up to `most` articles of each story, and of its corrected ones."""


class Verdict(NamedTuple):
    chance: float
    weights: list[Weight]
    """The features behind it, with the largest effect first."""


@dataclass(frozen=True)
class Limits:
    threshold: float = THRESHOLD
    within: float | None = None
    """The most calendar days between two dated articles of a story."""
    together: np.ndarray = field(default_factory=no_pairs)
    """[2, pairs] of positions."""
    apart: np.ndarray = field(default_factory=no_pairs)


@dataclass(frozen=True)
class Grouper:
    scorer: Scorer
    statistics: Statistics
    stored: Stored

    @property
    def _space(self) -> Space:
        return Space(self.scorer.whitening, self.statistics)

    def sketches(self, profiles: Profiles) -> list[bytes]:
        return [sketch.tobytes() for sketch in sketches.of(profiles, self._space)]

    def place(
        self, positions: np.ndarray, profiles: Profiles, stories: np.ndarray, limits: Limits
    ) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the new articles and then of the stored ones that it looked at, and a label for each.

        The statistics count the new articles, and `stored` does not hold them. `stories` has 0 for each, or the story
        that it keeps. Equal labels are one story. Stories may merge, but never split.
        """
        if not len(positions):
            return positions, np.zeros(0, int)
        cut, new = to_chance(limits.threshold), len(positions)
        linked, unlinked = self._surroundings(profiles, cut)
        speakers = self.stored.members(np.union1d(self.stored.stories(linked), stories[stories > 0]), LARGE)
        # These only point to their stories. If they spoke for them, a few stray articles would draw in all their kind.
        pointers = np.setdiff1d(linked, speakers)
        context = unlinked[~np.isin(unlinked, speakers)][: _CANDIDATES // 3]
        positions = np.concatenate([positions, speakers])
        stories = np.concatenate([stories, self.stored.stories(speakers)])
        profiles = profiles + self.stored.profiles(np.concatenate([speakers, pointers, context]))

        comparison = self._compare(profiles)
        stand_ins = np.append(np.arange(len(positions)), _first_places(self.stored.stories(pointers), stories))
        first, second = comparison.likely_pairs
        is_link = (comparison.links >= min(cut, NEGLIGIBLE)) & (first < new) & (second < len(stand_ins))

        def chances(groups: Groups, pairs: np.ndarray) -> np.ndarray:
            found = comparison.chances(self.scorer.deciding, groups, pairs)
            has_stored = groups.reduce(np.logical_or, np.arange(len(positions)) >= new)
            return np.where(has_stored[pairs].any(0), doubted(found), found)

        linkage = Linkage(
            chances,
            cut,
            stand_ins[comparison.likely_pairs[:, is_link]],
            comparison.links[is_link],
            comparison.vectors,
            profiles.days,
            np.inf if limits.within is None else limits.within,
            _places(limits.apart, positions),
        )
        return positions, cluster(_first_labels(stories, _places(limits.together, positions)), linkage)

    def _surroundings(self, profiles: Profiles, cut: float) -> tuple[np.ndarray, np.ndarray]:
        """The stored articles that may be of one story with a new one, and the others that are near, nearest first."""
        near = self._near(profiles)
        if not len(near):
            return near, near
        comparison = Comparison(profiles + self.stored.profiles(near), self._space, asking=len(profiles))
        is_likely = comparison.links(self.scorer.linking) >= min(cut, NEGLIGIBLE)
        is_linked = np.isin(len(profiles) + np.arange(len(near)), comparison.likely_pairs[1, is_likely])
        return near[is_linked], near[~is_linked]

    def _near(self, profiles: Profiles) -> np.ndarray:
        """The positions of the stored articles that are nearest to any of these, each one's very nearest first."""
        count = int(np.clip(_CANDIDATES // len(profiles), _FEWEST_EACH, _MOST_EACH))
        by_rank = self._nearest_sketches(profiles, count).T.ravel()
        return np.array(list(dict.fromkeys(by_rank[by_rank >= 0].tolist())), int)

    def _nearest_sketches(self, profiles: Profiles, count: int) -> np.ndarray:
        """[profiles, count] positions, the nearest first; -1 where there are too few."""
        stored = ((positions, np.frombuffer(joined, sketches.dtype())) for positions, joined in self.stored.sketches())
        return candidates.nearest(sketches.of(profiles, self._space), stored, self.statistics, count).names

    def _compare(self, profiles: Profiles) -> LinkedComparison:
        return LinkedComparison(Comparison(profiles, self._space), self.scorer.linking)

    def nearest(self, profiles: Profiles, count: int = _MOST_EACH) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each query, the positions of at least `count` stored articles and their chances, best first.

        The same few are always scored together, so `count` can't change the best. Any more follow them, with no higher
        chance than theirs.
        """
        for at, found in enumerate(self._nearest_sketches(profiles, max(count, _MOST_EACH))):
            query, found = profiles.take(np.array([at])), found[found >= 0]
            chances = self._chances_of_query(query, found[:_MOST_EACH])
            if len(found) > _MOST_EACH:
                further = self._chances_of_query(query, found)[_MOST_EACH:]
                chances = np.concatenate([chances, further.clip(max=chances.min())])
            order = np.argsort(-chances, kind="stable")
            yield found[order], chances[order]

    def _chances_of_query(self, query: Profiles, others: np.ndarray) -> np.ndarray:
        return self._chances_of_first(self._compare(query + self.stored.profiles(others)), len(others))

    def chances(self, position: int, others: np.ndarray) -> np.ndarray:
        """Of one stored article with each of some others."""
        return self._chances_of_first(self._compare_stored(np.append(position, others)), len(others))

    def _chances_of_first(self, comparison: LinkedComparison, others: int) -> np.ndarray:
        """Of the first article with each of the next so many."""
        pairs = np.array([np.zeros(others, int), np.arange(1, others + 1)])
        return comparison.chances(self.scorer.deciding, Groups.each_alone(others + 1), pairs)

    def judge(self, ones: np.ndarray, others: np.ndarray) -> Verdict:
        """Of two groups of stored articles."""
        comparison = self._compare_stored(np.concatenate([ones, others]))
        groups = Groups(np.repeat([0, 1], [len(ones), len(others)]))
        features = comparison.features(groups, np.array([[0], [1]]))
        return Verdict(self.scorer.deciding.chances(features).item(), self.scorer.deciding.weigh(features))

    def _compare_stored(self, positions: np.ndarray) -> LinkedComparison:
        """These first, in the light of their neighbours as in `place`."""
        profiles = self.stored.profiles(positions)
        return self._compare(profiles + self.stored.profiles(np.setdiff1d(self._near(profiles), positions)))

    def telling_words(self, article: Article) -> list[str]:
        """Its names, numbers and rare words as they are first written, with those that weigh most first."""
        written: dict[int, str] = {}
        for word in words.split(f"{article.title}\n{article.text[: words.CHARACTERS]}"):
            written.setdefault(words.id_of(word), word)
        terms = words.terms(article.title, article.text, article.language_code)
        terms = terms[words.are_facts(terms, words.TELLING)]
        alone = Profiles.of([Profile(self.statistics.origin, terms, "", "")])
        weighed = WordWeights(alone, self.statistics)
        heaviest_first = weighed.ids[np.argsort(-weighed.telling, kind="stable")].tolist()
        return [written[word] for word in heaviest_first if word in written]


def doubted(chance: Number) -> Number:
    """As it counts where one of the two is stored."""
    return chance / (chance + _DOUBT * (1 - chance))


def _places(pairs: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Those pairs of positions that are among these, as places in them."""
    order = np.argsort(positions)
    among = pairs[:, np.isin(pairs, positions).all(0)]
    return order[np.searchsorted(positions, among, sorter=order)]


def _first_places(wanted: np.ndarray, stories: np.ndarray) -> np.ndarray:
    distinct, first = np.unique(stories, return_index=True)
    return first[np.searchsorted(distinct, wanted)]


def _first_labels(stories: np.ndarray, together: np.ndarray) -> np.ndarray:
    """An article starts in its story, or else alone, and with all that must be together with it."""
    alone = np.arange(-len(stories), 0)
    labels = np.unique(np.where(stories > 0, stories, alone), return_inverse=True)[1]
    graph = scipy.sparse.coo_array((np.ones(together.shape[1]), tuple(labels[together])), (len(labels), len(labels)))
    return scipy.sparse.csgraph.connected_components(graph, directed=False)[1][labels]
