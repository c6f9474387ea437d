"""What two articles' words have in common."""

from typing import NamedTuple

import numpy as np
import scipy

from semtasks.stories.grouping.profiles import Profiles
from semtasks.stories.grouping.statistics import Statistics
from semtasks.stories.grouping.weights import WordWeights

KINDS = ("words", "words_anywhere", "opening", "title", "subject", "names", "numbers", "wording")
"""The properties of `WordWeights` that pairs are compared by."""
_STEP = 0.1
"""Weights are kept as bytes, in such steps."""


class Overlap(NamedTuple):
    """Of some pairs, by one kind of weight. All are sums of products of weights."""

    shared: np.ndarray
    """[pairs]"""
    matched: np.ndarray
    """[2, pairs]: each article's own weight of the words that the other holds anywhere."""
    total: np.ndarray
    """[2, pairs]"""

    @property
    def cosine(self) -> np.ndarray:
        return self.shared / np.sqrt((self.total + _STEP**2).prod(0))

    @property
    def coverage(self) -> np.ndarray:
        return self.matched / (self.total + _STEP**2)

    @property
    def unmatched(self) -> np.ndarray:
        return (self.total - self.matched).clip(min=0)


class Words:
    def __init__(self, profiles: Profiles, statistics: Statistics) -> None:
        ids, weights, totals, counts = [], [], [], []
        for part in profiles.parts():
            weighed = WordWeights(part, statistics)
            steps = np.rint(np.column_stack([getattr(weighed, kind) for kind in KINDS]) / _STEP).clip(max=255)
            ids.append(weighed.ids.astype(np.int32))
            weights.append(steps.astype(np.uint8))
            counts.append(np.bincount(weighed.owners, minlength=len(part)))
            totals.append(_sums(np.square(steps * _STEP), _starts(counts[-1])))
        self._weights, self._totals = np.concatenate(weights), np.concatenate(totals)
        rows_from_1 = np.arange(1, len(self._weights) + 1, dtype=np.int32)
        entries = rows_from_1, np.concatenate(ids), _starts(np.concatenate(counts))
        self._rows = scipy.sparse.csr_array(entries, (len(profiles), 2**30))
        """For each article and word, its row of `_weights`. They count from 1, as a sparse array drops a 0."""

    def overlaps(self, pairs: np.ndarray) -> dict[str, Overlap]:
        first, second = self._rows[pairs[0]], self._rows[pairs[1]]
        in_first, in_second = first.multiply(_ones_like(second)), second.multiply(_ones_like(first))
        left, right = (self._weights.take(rows.data - 1, 0) * np.float32(_STEP) for rows in (in_first, in_second))
        shared = _sums(left * right, in_first.indptr)
        matched = np.array([_sums(side**2, in_first.indptr) for side in (left, right)])
        totals = self._totals[pairs]
        return {kind: Overlap(shared[:, at], matched[..., at], totals[..., at]) for at, kind in enumerate(KINDS)}


def _ones_like(matrix: "scipy.sparse.csr_array") -> "scipy.sparse.csr_array":
    return scipy.sparse.csr_array((np.ones_like(matrix.data), matrix.indices, matrix.indptr), matrix.shape)


def _starts(counts: np.ndarray) -> np.ndarray:
    return np.append(0, counts.cumsum()).astype(np.int32)


def _sums(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Of the rows from each start to the next."""
    ones, rows = np.ones(len(values), np.float32), np.arange(len(values), dtype=starts.dtype)
    return scipy.sparse.csr_array((ones, rows, starts), (len(starts) - 1, len(values))) @ values
