"""Vectors into stories by average linkage, without ever holding all their pairs.

Two groups join when their articles are close enough on average, so one article that is like both does not join them.
A large collection is first cut into blocks, along the weakest links between neighbours, and each block is clustered
exactly. Stories that may have relatives in another block then meet in a further round, each as a single item.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.sparse import csgraph
from scipy.spatial.distance import squareform

from semtasks import console
from semtasks.stories import neighbours

BLOCK = 2000
_SMALL_BLOCK = 200
_NEIGHBOURS = 16
_ROUNDS = 6
_NEVER = 1e12
_ESTABLISHED = 5
"""From this size, a group shows how close the articles of one story are in this collection."""
Group = np.ndarray


@dataclass(frozen=True)
class Points:
    vectors: np.ndarray
    writings: np.ndarray
    """Each point's row and column in `kept`."""
    kept: np.ndarray
    """The share of a cosine that each two writings keep."""
    days: np.ndarray
    """NaN where there is no date."""


def cluster(points: Points, cosine: float, within: float | None, block: int = BLOCK) -> list[Group]:
    """Groups whose parts have at least this mean `cosine`, and whose dates are at most `within` days apart."""
    settled: list[Group] = []
    groups = list(np.arange(len(points.vectors))[:, None])
    for _ in range(_ROUNDS):
        if len(groups) <= block:
            return settled + [_joined(groups, story) for story in _link(points, groups, cosine, within)]
        blocks, doubtful = _blocks(points, groups, cosine, block)
        before, unsettled = len(groups) + len(settled), list[Group]()
        with console.Meter("Grouping", len(groups), "articles") as meter:
            for members in blocks:
                own = [groups[at] for at in members]
                for story in _link(points, own, cosine, within):
                    (unsettled if doubtful[members[story]].any() else settled).append(_joined(own, story))
                meter.advance(len(members))
        groups = unsettled
        if before - len(groups) - len(settled) <= before // 1000:
            break
    return settled + groups


def _joined(groups: Sequence[Group], chosen: np.ndarray) -> Group:
    return np.concatenate([groups[at] for at in chosen])


def by_label(labels: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(labels) else []


def _summing(labels: np.ndarray, columns: np.ndarray, width: int, weights: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((weights.astype(np.float32), (labels, columns)), shape=(labels.max() + 1, width))


def _flat(groups: Sequence[Group]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All their points, each point's group, and the groups' sizes."""
    sizes = np.array([len(group) for group in groups])
    return np.concatenate(groups), np.repeat(np.arange(len(groups)), sizes), sizes


def _blocks(points: Points, groups: Sequence[Group], cosine: float, most: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Blocks of at most `most` groups, and for each group, whether it may have a close one in another block."""
    members, owners, sizes = _flat(groups)
    means = _summing(owners, members, len(points.vectors), 1 / sizes[owners]) @ points.vectors
    near, products = neighbours.graph(means, min(_NEIGHBOURS, len(groups)))
    close = products >= cosine * points.kept.min()
    first, second = np.nonzero(close)[0], near[close]
    links = sparse.csr_array((3 - products[close], (first, second)), shape=(len(groups),) * 2)
    tree, sets = csgraph.minimum_spanning_tree(links).tocoo(), hierarchy.DisjointSet(range(len(groups)))
    for one, other in np.column_stack([tree.row, tree.col])[np.argsort(tree.data, kind="stable")].tolist():
        if sets.subset_size(one) + sets.subset_size(other) <= most:
            sets.merge(one, other)
    labels = np.array([sets[at] for at in range(len(groups))])
    doubtful, cut = close.all(1), labels[first] != labels[second]
    doubtful[first[cut]] = doubtful[second[cut]] = True
    blocks: list[list[int]] = [[]]
    for part in by_label(labels):  # small ones share a block, since each call costs more than their pairs do
        if blocks[-1] and len(blocks[-1]) + len(part) > min(_SMALL_BLOCK, most):
            blocks.append([])
        blocks[-1] += part.tolist()
    return [np.array(members) for members in blocks], doubtful


def _mean_cosines(points: Points, groups: Sequence[Group]) -> np.ndarray:
    """Between each two groups' points, each cosine divided by what its writings keep. Sums of vectors give it."""
    members, owners, sizes = _flat(groups)
    total, own = np.zeros((len(groups),) * 2, np.float32), points.writings[members]
    shares = {writing: at for writing in np.unique(own) if len(at := np.flatnonzero(own == writing))}
    vectors, weights = points.vectors[members], 1 / sizes[owners]
    for writing, at in shares.items():
        rows, labels = np.unique(owners[at], return_inverse=True)
        theirs = _summing(owners, np.arange(len(members)), len(members), weights / points.kept[writing, own]) @ vectors
        total[rows] += (_summing(labels, at, len(members), weights[at]) @ vectors) @ theirs.T
    return total


def _link(points: Points, groups: Sequence[Group], cosine: float, within: float | None) -> list[np.ndarray]:
    """Which of the groups make one story."""
    if len(groups) < 2:
        return [np.arange(len(groups))] * len(groups)
    distances = np.maximum(1 - _mean_cosines(points, groups).astype(float), 0)
    members, _, sizes = _flat(groups)
    inner = distances.diagonal() * sizes**2 / 2
    if within is not None:
        first, last = (_by_group(extreme, points.days[members], sizes) for extreme in (np.fmin, np.fmax))
        apart = np.subtract.outer(last, first) > within
        distances[apart | apart.T] = _NEVER
    tree = hierarchy.linkage(squareform(distances, checks=False), "average")
    return by_label(_cut(tree, sizes.tolist(), inner.tolist(), 1 - cosine))


def _by_group(extreme: np.ufunc, values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return extreme.reduceat(values, np.cumsum(sizes) - sizes)


def _cut(tree: np.ndarray, sizes: list[int], inner: list[float], limit: float) -> np.ndarray:
    """A label for each leaf. `inner` is the sum of the distances within it.

    Look-alike stories, such as two earthquakes, can be within the limit of each other. What gives them away is that
    each is much closer within itself, so for two established groups that gap counts twice against them. Near copies
    are closer than any story is, so they count as no closer than half the limit.
    """
    leaves, merges, accepted = len(sizes), [(int(a), int(b), height) for a, b, height, _ in tree.tolist()], []
    for one, other, height in merges:
        gap = 0.0
        if min(sizes[one], sizes[other]) >= _ESTABLISHED:
            spreads = [2 * inner[at] / (sizes[at] * (sizes[at] - 1)) for at in (one, other)]
            gap = max(height - max(*spreads, limit / 2), 0)
        accepted.append(height + 2 * gap <= limit)
        inner.append(inner[one] + inner[other] + height * sizes[one] * sizes[other])
        sizes.append(sizes[one] + sizes[other])
    labels = list(range(len(sizes)))
    for at in reversed(range(len(merges))):
        if accepted[at] or labels[leaves + at] != leaves + at:
            labels[merges[at][0]] = labels[merges[at][1]] = labels[leaves + at]
    return np.array(labels[:leaves])
