"""Finding the articles that are worth scoring against others, by their sketches.

Two sketches are as alike as the product of their vectors, plus the cosine of their keywords.
"""

from collections.abc import Iterable

import numpy as np
import scipy

from semtasks.stories.grouping import sketches
from semtasks.stories.grouping.profiles import Profiles
from semtasks.stories.grouping.ranking import Best, distinct
from semtasks.stories.grouping.space import Space
from semtasks.stories.grouping.statistics import WORD_BUCKETS, Statistics

_NEAREST = 12
_WHOLE_VECTORS_UP_TO = 10_000
"""Among more articles, comparing each with all would take too long, and shorter vectors are compared."""
_COMMON = 300
"""A word that more articles hold leads to none of them."""
_ASKING_AT_ONCE, _OTHERS_AT_ONCE = 256, 4096


def likely_pairs(profiles: Profiles, space: Space, asking: int | None = None) -> np.ndarray:
    """[2, pairs], the lower place first: each article, or each of the first `asking`, with its nearest."""
    width = profiles.vectors.shape[1] if len(profiles) <= _WHOLE_VECTORS_UP_TO else sketches.WIDTH
    sketched = sketches.of(profiles, space, width)
    everyone = [(np.arange(len(profiles)), sketched)]
    with_itself = _NEAREST + 1
    return distinct(nearest(sketched[:asking], everyone, space.statistics, with_itself).pairs())


def nearest(
    asking: np.ndarray, among: Iterable[tuple[np.ndarray, np.ndarray]], statistics: Statistics, count: int
) -> Best:
    """For each sketch of `asking`, the most alike. `among` gives names for some others, and their sketches."""
    search = _Search(asking, statistics, count)
    for names, others in among:
        for start in range(0, len(others), _OTHERS_AT_ONCE):
            some = slice(start, start + _OTHERS_AT_ONCE)
            search.look_through(names[some], others[some])
    return search.best


class _Search:
    def __init__(self, asking: np.ndarray, statistics: Statistics, count: int) -> None:
        self.best, self._vectors = Best(len(asking), count), asking["vector"]
        is_rare = statistics.document_frequencies(asking["keywords"]) <= _COMMON
        owners, places = np.nonzero(is_rare & (asking["weights"] > 0))
        buckets, columns = np.unique(asking["keywords"][owners, places] % WORD_BUCKETS, return_inverse=True)
        self._numbers = np.zeros(WORD_BUCKETS, np.int32)
        """From 1 for each keyword that is asked for."""
        self._numbers[buckets] = np.arange(1, len(buckets) + 1)
        weights = asking["weights"][owners, places].astype(np.float32)
        self._wanted = scipy.sparse.csr_array((weights, (owners, columns + 1)), (len(asking), len(buckets) + 1))
        """[asking, keywords]"""

    def look_through(self, names: np.ndarray, others: np.ndarray) -> None:
        vectors, keywords = others["vector"].astype(np.float32), self._keywords_of(others)
        for start in range(0, len(self._vectors), _ASKING_AT_ONCE):
            rows = slice(start, start + _ASKING_AT_ONCE)
            likeness = self._vectors[rows].astype(np.float32) @ vectors.T
            shared = (self._wanted[rows] @ keywords).tocoo()
            likeness[shared.row, shared.col] += shared.data
            self.best.offer(rows, names, likeness)

    def _keywords_of(self, others: np.ndarray) -> "scipy.sparse.csr_array":
        """[keywords, others]"""
        numbers = self._numbers.take(others["keywords"] % np.uint32(WORD_BUCKETS))
        owners, places = np.nonzero(numbers > 0)
        entries = others["weights"][owners, places].astype(np.float32), (numbers[owners, places], owners)
        return scipy.sparse.csr_array(entries, (self._wanted.shape[1], len(others)))
