"""Articles in groups, and the pairs of articles by which two groups are compared."""

from typing import NamedTuple, Self

import numpy as np
import scipy

LARGE = 24
"""Groups from this size on are treated alike, so that so many articles can speak for a stored story."""
_SAMPLED_PAIRS = 12
_PRIME = 2_147_483_647
"""Steps of this size go through a list without a repeat, and spread over it."""


class Sample(NamedTuple):
    """Some pairs of articles from each of some pairs of groups."""

    pairs: np.ndarray
    """[2, pairs], those of one pair of groups after another."""
    counts: np.ndarray

    def means(self, values: np.ndarray) -> np.ndarray:
        """For each pair of groups, of a value for each pair of articles."""
        return np.add.reduceat(values, self.counts.cumsum() - self.counts) / self.counts.astype(np.float32)


class Groups:
    """Articles and groups are both numbered from 0, and the groups in the order of the labels that they were given."""

    def __init__(self, labels: np.ndarray) -> None:
        self.labels = np.unique(labels, return_inverse=True)[1]
        self.sizes = np.bincount(self.labels)
        self._members = np.argsort(self.labels, kind="stable")
        self._starts = self.sizes.cumsum() - self.sizes

    @classmethod
    def each_alone(cls, articles: int) -> Self:
        return cls(np.arange(articles))

    def __len__(self) -> int:
        return len(self.sizes)

    def reduce(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        """For each group, of a value for each article."""
        return operation.reduceat(values[self._members], self._starts)

    def averaging(self, groups: np.ndarray, articles: int) -> "scipy.sparse.csr_array":
        """[groups, articles]: the share of each in its group's mean. Up to `LARGE` of them speak for a group."""
        counts = self.sizes[groups].clip(max=LARGE)
        owners, steps = _steps(counts)
        members = self._members_at(groups[owners], steps)
        shares = (1 / counts[owners]).astype(np.float32)
        return scipy.sparse.csr_array((shares, members, np.append(0, counts.cumsum())), (len(groups), articles))

    def sample(self, pairs: np.ndarray) -> Sample:
        """Of [2, pairs] of groups. Each step takes another article of both, and no pair comes twice."""
        pairs = np.sort(pairs, 0)
        counts = self.sizes[pairs].prod(0).clip(max=_SAMPLED_PAIRS)
        owners, steps = _steps(counts)
        laps = steps // np.lcm(*self.sizes[pairs[:, owners]])
        return Sample(self._members_at(pairs[:, owners], np.array([steps, steps + laps])), counts)

    def _members_at(self, groups: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return self._members[self._starts[groups] + steps * _PRIME % self.sizes[groups]]


def _steps(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For so many steps of each owner: whose each is, and which of that owner's."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
