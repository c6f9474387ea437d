"""Average linkage on the chances of one story, without ever holding all pairs.

Groups that a likely pair links are put into small blocks, strongest links first, and scipy clusters each block. The
groups that grew then look for their neighbours again, until none grows. A block that holds all that is linked to it
gives the exact result.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage

from semtasks.stories import neighbours
from semtasks.stories.profiles import make_unit

Chances = Callable[[np.ndarray], np.ndarray]
_SAMPLED = 2, 24
"""Two groups are judged by so many pairs of their articles: the fewer, the more groups there are."""
_PAIRS_OF_A_ROUND = 200_000
_BLOCK = 8, 128
_NEVER = 1e9
_PRIME = 2_147_483_647


@dataclass(frozen=True)
class Limits:
    cut: float
    """Groups join if their articles' mean chance is this or more."""
    within: float | None = None
    """The most days between two articles of a group."""
    apart: np.ndarray = field(default_factory=lambda: np.zeros((2, 0), int))
    """[2, pairs] of articles that may not share a group."""


class _Groups:
    def __init__(self, labels: np.ndarray, days: np.ndarray, limits: Limits) -> None:
        self.labels = np.unique(labels, return_inverse=True)[1]
        self.members = neighbours.membership(self.labels, self.labels.max() + 1)
        self.sizes, self._limits = np.diff(self.members.indptr).astype(np.int64), limits
        self.sampled = int(np.clip(_PAIRS_OF_A_ROUND / 16 / max(1, (self.sizes > 1).sum()), *_SAMPLED))
        in_order, starts = days[self.members.indices], self.members.indptr[:-1]
        self._first, self._last = np.fmin.reduceat(in_order, starts), np.fmax.reduceat(in_order, starts)

    def chances(self, pairs: np.ndarray, of_articles: Chances) -> np.ndarray:
        """The mean for each pair of groups, or far below 0 if they may not join."""
        sizes = self.sizes[pairs]
        counts = sizes.prod(0).clip(max=self.sampled)
        owners = np.repeat(np.arange(len(counts)), counts)
        turns = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
        places = np.divmod(turns * _PRIME % sizes.prod(0)[owners], sizes[1, owners])
        articles = self.members.indices[self.members.indptr[pairs[:, owners]] + places]
        means = np.bincount(owners, of_articles(articles), len(counts)) / counts
        return np.where(self.forbidden(pairs), -_NEVER, means)

    def forbidden(self, pairs: np.ndarray) -> np.ndarray:
        def codes(both: np.ndarray) -> np.ndarray:
            return both.min(0) * len(self.sizes) + both.max(0)

        span = np.fmax(*self._last[pairs]) - np.fmin(*self._first[pairs])
        too_long = span > (np.inf if self._limits.within is None else self._limits.within)
        return too_long | np.isin(codes(pairs), codes(self.labels[self._limits.apart]))


def cluster(
    labels: np.ndarray,
    links: np.ndarray,
    strengths: np.ndarray,
    vectors: np.ndarray,
    days: np.ndarray,
    chances: Chances,
    limits: Limits,
) -> np.ndarray:
    """Join the groups that `labels` gives, beginning with the `links` between articles. Groups never split."""
    groups = _Groups(labels, days, limits)
    links = groups.labels[links]
    strengths = np.where(groups.forbidden(links), -_NEVER, strengths)
    while True:
        strong = np.flatnonzero(strengths >= limits.cut)
        joined = _round(groups, links[:, strong[np.argsort(-strengths[strong], kind="stable")]], chances, limits.cut)
        grown = np.flatnonzero(np.bincount(np.unique(joined, return_inverse=True)[1]) > 1)
        if not len(grown):
            return groups.labels
        before, groups = groups, _Groups(joined[groups.labels], days, limits)
        renamed = np.empty(len(before.sizes), int)
        renamed[before.labels] = groups.labels
        nearest = neighbours.by_vector(make_unit(groups.members @ vectors), grown, 2)
        links = _strongest(renamed[links[:, strong]], strengths[strong], len(groups.sizes))
        links = neighbours.distinct(links[:, np.isin(links, grown).any(0)], nearest)
        strengths = groups.chances(links, chances)


def _strongest(links: np.ndarray, strengths: np.ndarray, groups: int) -> np.ndarray:
    """Each group's few strongest links to others, by their sum."""
    between = links[0] != links[1]
    sums = sparse.csr_array((strengths[between], tuple(links[:, between])), shape=(groups, groups))
    sums, best = (sums + sums.T).tocoo(), neighbours.Best(groups, 3)
    best.offer(sums.row, sums.col, sums.data)
    return best.pairs()


def _round(groups: _Groups, links: np.ndarray, chances: Chances, cut: float) -> np.ndarray:
    """A new label for each group."""
    joined = np.arange(len(groups.sizes))
    work = groups.sizes[np.unique(links)].clip(max=groups.sampled).sum()
    blocks = _blocks(links, int(np.clip(2 * _PAIRS_OF_A_ROUND / (work + 1), *_BLOCK)))
    for start in range(0, len(blocks), 256):
        some = blocks[start : start + 256]
        pairs = [block[np.array(np.triu_indices(len(block), 1))] for block in some]
        distances = 1 - groups.chances(np.concatenate(pairs, 1), chances)
        for block, own in zip(some, np.split(distances, np.cumsum([p.shape[1] for p in pairs])), strict=False):
            found = fcluster(linkage(own, "average"), 1 - cut, "distance")
            _, first, inverse = np.unique(found, return_index=True, return_inverse=True)
            joined[block] = block[first][inverse]
    return joined


def _blocks(links: np.ndarray, most: int) -> list[np.ndarray]:
    """Follows the links in their order, but for those that would make a block too large."""
    block_of = {group: [group] for group in np.unique(links).tolist()}
    for one, other in zip(*links.tolist(), strict=True):
        block, absorbed = block_of[one], block_of[other]
        if block is not absorbed and len(block) + len(absorbed) <= most:
            block += absorbed
            block_of.update(dict.fromkeys(absorbed, block))
    return [np.sort(block) for group, block in block_of.items() if block[0] == group and len(block) > 1]
