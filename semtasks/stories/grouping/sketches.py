"""Finding the articles that are worth scoring against others, from a few bytes of each.

Two sketches are as alike as the cosine of their vectors, plus that of their keywords, plus a little for being close in
time.
"""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from semtasks.stories.grouping.profiles import Profiles
from semtasks.stories.grouping.ranking import Best, ranks
from semtasks.stories.grouping.statistics import WORD_BUCKETS, Statistics
from semtasks.stories.grouping.vectors import centred, unit
from semtasks.stories.grouping.weights import WordWeights

WIDTH = 128
_KEYWORDS = 20
_PERIODS = np.array([11, 17, 29, 47, 83, 149, 263, 467])
"""In days. Waves of these lengths are all in step only for times that are close."""
_SAME_TIME = 0.2
"""What two articles of one moment gain."""
_SCALE = 250
_COMMON = 300
"""A word that more articles hold leads to none of them."""
_ASKING_AT_ONCE, _OTHERS_AT_ONCE = 256, 4096


def dtype(width: int = WIDTH) -> np.dtype:
    """Indexes store the default."""
    vector = "vector", "i1", width + 2 * len(_PERIODS)
    return np.dtype([vector, ("keywords", "<u4", _KEYWORDS), ("weights", "u1", _KEYWORDS)])


def of(profiles: Profiles, statistics: Statistics, width: int = WIDTH) -> np.ndarray:
    parts = [_of_part(part, statistics, width) for part in profiles.parts()]
    return np.concatenate(parts) if parts else np.zeros(0, dtype(width))


def _of_part(profiles: Profiles, statistics: Statistics, width: int) -> np.ndarray:
    sketches = np.zeros(len(profiles), dtype(width))
    angles = 2 * np.pi * profiles.times[:, None] / _PERIODS
    waves = np.nan_to_num(np.hstack([np.sin(angles), np.cos(angles)])) * np.sqrt(_SAME_TIME / len(_PERIODS))
    vectors = np.hstack([_folded(centred(profiles, statistics), width), waves])
    sketches["vector"] = np.rint(vectors * _SCALE).clip(-127, 127)

    weighed = WordWeights(profiles, statistics)
    telling = weighed.telling
    rank = ranks(weighed.owners, telling)
    kept = rank < _KEYWORDS
    places = weighed.owners[kept], rank[kept]
    weights = np.zeros((len(profiles), _KEYWORDS), np.float32)
    weights[places] = telling[kept]
    sketches["keywords"][places] = weighed.ids[kept]
    sketches["weights"] = np.rint(unit(weights) * _SCALE)
    return sketches


def _folded(vectors: np.ndarray, width: int) -> np.ndarray:
    """Shorter vectors with about the same cosines: every `width`th dimension is added, with alternating signs."""
    folded = np.zeros((len(vectors), width), np.float32)
    for turn, start in enumerate(range(0, vectors.shape[1], width)):
        piece = vectors[:, start : start + width]
        folded[:, : piece.shape[1]] += (-1) ** turn * piece
    return unit(folded)


def nearest(
    asking: np.ndarray, among: Iterable[tuple[np.ndarray, np.ndarray]], statistics: Statistics, count: int
) -> Best:
    """For each sketch of `asking`, the most alike. `among` gives names for the others, and their sketches."""
    best, keywords = Best(len(asking), count), _Keywords(asking, statistics)
    for names, others in among:
        for start in range(0, len(others), _OTHERS_AT_ONCE):
            some = slice(start, start + _OTHERS_AT_ONCE)
            _compare(asking, keywords, names[some], others[some], best)
    return best


def _compare(asking: np.ndarray, keywords: "_Keywords", names: np.ndarray, others: np.ndarray, best: Best) -> None:
    vectors, held = others["vector"].astype(np.float32), keywords.held_by(others)
    for start in range(0, len(asking), _ASKING_AT_ONCE):
        rows = slice(start, start + _ASKING_AT_ONCE)
        likeness = asking["vector"][rows].astype(np.float32) @ vectors.T
        shared = (keywords.wanted[rows] @ held).tocoo()
        likeness[shared.row, shared.col] += shared.data
        best.offer(rows, names, likeness)


class _Keywords:
    """Those of the asking sketches, numbered from 1."""

    def __init__(self, asking: np.ndarray, statistics: Statistics) -> None:
        is_rare = statistics.document_frequencies(asking["keywords"]) <= _COMMON
        kept = np.nonzero(is_rare & (asking["weights"] > 0))
        buckets, columns = np.unique(asking["keywords"][kept] % WORD_BUCKETS, return_inverse=True)
        self._numbers = np.zeros(WORD_BUCKETS, np.int32)
        self._numbers[buckets] = np.arange(1, len(buckets) + 1)
        weights = asking["weights"][kept].astype(np.float32)
        self.wanted = sparse.csr_array((weights, (kept[0], columns + 1)), (len(asking), len(buckets) + 1))
        """[asking, keywords]"""

    def held_by(self, others: np.ndarray) -> sparse.csr_array:
        """[keywords, others]"""
        numbers = self._numbers.take(others["keywords"] & (WORD_BUCKETS - 1))
        held = np.nonzero(numbers > 0)
        weights = others["weights"][held].astype(np.float32)
        return sparse.csr_array((weights, (numbers[held], held[0])), (self.wanted.shape[1], len(others)))


def centrality(sketches: bytes, labels: np.ndarray) -> np.ndarray:
    """The cosine of each article with the mean of those that have its label."""
    vectors = np.frombuffer(sketches, dtype())["vector"][:, :WIDTH].astype(np.float32)
    stories, own = np.unique(labels, return_inverse=True)
    sums = np.zeros((len(stories), WIDTH), np.float32)
    np.add.at(sums, own, vectors)
    return np.einsum("ij,ij->i", vectors, unit(sums)[own]) / _SCALE
