"""Average linkage on the chances of one story, without ever holding all pairs.

Groups that a likely pair links are put into small blocks, strongest links first, and each block is clustered in full.
The groups that grew then look for their neighbours again, until none grows. A block that holds all that is linked to
it gives the exact result.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from semtasks.stories.grouping.ranking import Best, distinct, ranks
from semtasks.stories.grouping.vectors import Directions

_SAMPLED_PAIRS = 16
"""Two groups are judged by so many pairs of their articles."""
_BLOCK = 24
_AT_ONCE = 256
_STRONGEST_LINKS, _NEAREST_CENTRES = 3, 2
"""How many other groups a group that grew is scored against."""
_PRIME = 2_147_483_647
"""Steps of this size go through a table of pairs without a repeat, and spread over its rows and columns."""


@dataclass(frozen=True)
class Linkage:
    """What clustering needs to know of the articles, which it numbers from 0."""

    chances: Callable[[np.ndarray], np.ndarray]
    """Of [2, pairs]."""
    cut: float
    """Groups join if their articles' mean chance is this or more."""
    vectors: Directions
    days: np.ndarray
    within: float | None
    """The most days between two articles of a group."""
    apart: np.ndarray
    """[2, pairs] of articles that may not share a group."""


def cluster(labels: np.ndarray, links: np.ndarray, strengths: np.ndarray, linkage: Linkage) -> np.ndarray:
    """Join the groups that `labels` gives, beginning with the `links` between articles. Groups never split."""
    groups = _Groups(labels, linkage)
    candidates = groups.labels[links]
    chances = np.where(groups.forbidden(candidates), -np.inf, strengths)
    while True:
        order = np.argsort(-chances, kind="stable")
        joined = _join(groups, candidates[:, order[chances[order] >= linkage.cut]], linkage.cut)
        grown = np.flatnonzero(np.bincount(joined) > 1)
        if not len(grown):
            return groups.labels
        groups = _Groups(joined[groups.labels], linkage)
        candidates = distinct(groups.most_linked(grown, links, strengths), groups.nearest(grown))
        chances = groups.chances(candidates)


class _Groups:
    def __init__(self, labels: np.ndarray, linkage: Linkage) -> None:
        self.labels, self._linkage = np.unique(labels, return_inverse=True)[1], linkage
        self.sizes = np.bincount(self.labels)
        self._members = np.argsort(self.labels, kind="stable")
        self._starts = self.sizes.cumsum() - self.sizes
        self._first_days = np.fmin.reduceat(linkage.days[self._members], self._starts)
        self._last_days = np.fmax.reduceat(linkage.days[self._members], self._starts)

    def chances(self, pairs: np.ndarray) -> np.ndarray:
        """The mean for each pair of groups, or minus infinity if they may not join."""
        sizes = self.sizes[pairs]
        counts = sizes.prod(0).clip(max=_SAMPLED_PAIRS)
        owners = np.repeat(np.arange(len(counts)), counts)
        turns = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
        rows, columns = sizes[:, owners]
        places = np.divmod(turns * _PRIME % (rows * columns), columns)
        articles = self._members[self._starts[pairs[:, owners]] + places]
        means = np.bincount(owners, self._linkage.chances(articles), len(counts)) / counts
        return np.where(self.forbidden(pairs), -np.inf, means)

    def forbidden(self, pairs: np.ndarray) -> np.ndarray:
        def codes(both: np.ndarray) -> np.ndarray:
            return both.min(0) * len(self.sizes) + both.max(0)

        kept_apart = np.isin(codes(pairs), codes(self.labels[self._linkage.apart]))
        if self._linkage.within is None:
            return kept_apart
        span = np.fmax(*self._last_days[pairs]) - np.fmin(*self._first_days[pairs])
        return kept_apart | (span > self._linkage.within)

    def most_linked(self, asking: np.ndarray, links: np.ndarray, strengths: np.ndarray) -> np.ndarray:
        """[2, pairs]: each of `asking` with the groups that its articles' links lead to most, by their sum."""
        ends = self.labels[links]
        kept = (ends[0] != ends[1]) & ~self.forbidden(ends)
        sums = scipy.sparse.csr_array((strengths[kept], tuple(ends[:, kept])), (len(self.sizes), len(self.sizes)))
        sums = (sums + sums.T).tocoo()
        pairs = np.array([sums.row, sums.col])[:, ranks(sums.row, sums.data) < _STRONGEST_LINKS]
        return pairs[:, np.isin(pairs, asking).any(0)]

    def nearest(self, asking: np.ndarray) -> np.ndarray:
        """[2, pairs], by mean vector. In a very large story, an article's links all stay within its own corner."""
        several, articles = np.flatnonzero(self.sizes > 1), np.arange(len(self.labels))
        entries = np.ones(len(articles), np.float32), (self.labels, articles)
        membership = scipy.sparse.csr_array(entries, (len(self.sizes), len(self._linkage.vectors)))
        centres = self._linkage.vectors.sums(membership[several]).units(np.arange(len(several)))
        best, own = Best(len(asking), _NEAREST_CENTRES + 1), centres[np.searchsorted(several, asking)]
        for start in range(0, len(asking), _AT_ONCE):
            rows = slice(start, start + _AT_ONCE)
            best.offer(rows, several, own[rows] @ centres.T)
        rows, others = best.pairs()
        return np.array([asking[rows], others])


def _join(groups: _Groups, links: np.ndarray, cut: float) -> np.ndarray:
    """A new label for each group, from 0 without a gap."""
    joined = np.arange(len(groups.sizes))
    for block, chances in _scored(groups, _blocks(links)):
        joined[block] = block[average_linkage(chances, groups.sizes[block], cut)]
    return np.unique(joined, return_inverse=True)[1]


def _blocks(links: np.ndarray) -> list[np.ndarray]:
    """Follows the links in their order, but for those that would make a block too large."""
    block_of = {group: [group] for group in np.unique(links).tolist()}
    for one, other in links.T.tolist():
        block, absorbed = block_of[one], block_of[other]
        if block is not absorbed and len(block) + len(absorbed) <= _BLOCK:
            block += absorbed
            block_of.update(dict.fromkeys(absorbed, block))
    return [np.sort(block) for group, block in block_of.items() if block[0] == group and len(block) > 1]


def _scored(groups: _Groups, blocks: list[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each block with the square table of its groups' chances. Many are scored at once, which is far quicker."""
    for start in range(0, len(blocks), _AT_ONCE):
        some = blocks[start : start + _AT_ONCE]
        cells = [np.array(np.triu_indices(len(block), 1)) for block in some]
        chances = groups.chances(np.concatenate([block[own] for block, own in zip(some, cells, strict=True)], 1))
        for block, (rows, columns) in zip(some, cells, strict=True):
            table = np.full((len(block), len(block)), -np.inf)
            table[rows, columns] = table[columns, rows] = chances[: len(rows)]
            chances = chances[len(rows) :]
            yield block, table


def average_linkage(chances: np.ndarray, sizes: np.ndarray, cut: float) -> np.ndarray:
    """For each group, the first group that it joins. Unlike SciPy's, this starts from groups of any sizes.

    `chances` is a square table with minus infinity for a group and itself, and for groups that may not join.
    """
    chances, sizes, labels = chances.copy(), sizes.copy(), np.arange(len(sizes))
    while chances.max() >= cut:
        kept, absorbed = divmod(int(chances.argmax()), len(sizes))
        total = sizes[kept] + sizes[absorbed]
        chances[kept] = chances[:, kept] = (sizes[kept] * chances[kept] + sizes[absorbed] * chances[absorbed]) / total
        chances[absorbed] = chances[:, absorbed] = -np.inf
        sizes[kept] = total
        labels[labels == absorbed] = kept
    return labels
