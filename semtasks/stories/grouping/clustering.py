"""Joining groups of articles in rounds, the surest first, without ever holding all pairs.

At first only linked groups are judged. A group that grew is then judged afresh against those that it is most linked
to, and those whose centres are nearest.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import scipy

from semtasks.stories.grouping.groups import Groups
from semtasks.stories.grouping.ranking import Best, distinct, no_pairs, ranks
from semtasks.stories.grouping.vectors import Directions

_SLACK = 0.1
"""Two groups wait for a later round if one of them has a chance with a third that is so much higher."""
_MOST_LINKED, _NEAREST_CENTRES = 3, 3
_AT_ONCE = 256


@dataclass(frozen=True)
class Linkage:
    """What clustering needs to know of the articles, which it numbers from 0."""

    chances: Callable[[Groups, np.ndarray], np.ndarray]
    """That [2, pairs] of groups are one story."""
    cut: float
    """Groups join at this chance or more."""
    links: np.ndarray
    """[2, pairs] of articles that may be of one story."""
    strengths: np.ndarray
    vectors: Directions
    days: np.ndarray
    within: float = np.inf
    """The most days between two articles of a group."""
    apart: np.ndarray = field(default_factory=no_pairs)
    """[2, pairs] of articles that may not share a group."""


def cluster(labels: np.ndarray, linkage: Linkage) -> np.ndarray:
    """Join the groups that `labels` gives. Groups never split."""
    groups, waiting, chances = Groups(labels), no_pairs(), np.zeros(0)
    asked = distinct(groups.labels[linkage.links])
    while True:
        asked = asked[:, _are_allowed(groups, asked, linkage)]
        found = linkage.chances(groups, asked)
        waiting = np.hstack([waiting, asked[:, found >= linkage.cut]])
        chances = np.append(chances, found[found >= linkage.cut])
        if not len(chances):
            return groups.labels
        joined = _join(groups, _surest(waiting, chances), linkage)
        groups, has_grown = Groups(joined[groups.labels]), np.bincount(joined) > 1
        waiting = joined[waiting]
        is_stale = has_grown[waiting].any(0)
        near = _most_linked(groups, has_grown, linkage), _nearest(groups, has_grown, linkage.vectors)
        asked = distinct(_best_of_each(waiting[:, is_stale], chances[is_stale], 1), *near)
        waiting, chances = waiting[:, ~is_stale], chances[~is_stale]


def _are_allowed(groups: Groups, pairs: np.ndarray, linkage: Linkage) -> np.ndarray:
    def codes(both: np.ndarray) -> np.ndarray:
        return both.min(0) * len(groups) + both.max(0)

    kept_apart = np.isin(codes(pairs), codes(groups.labels[linkage.apart]))
    first, last = _first_and_last_days(groups, linkage)
    return ~kept_apart & (last[pairs].max(0) - first[pairs].min(0) <= linkage.within)


def _first_and_last_days(groups: Groups, linkage: Linkage) -> tuple[np.ndarray, np.ndarray]:
    """A group without dates ends before it begins, and so lengthens no other."""
    first, last = (groups.reduce(end, linkage.days) for end in (np.fmin, np.fmax))
    return np.nan_to_num(first, nan=np.inf), np.nan_to_num(last, nan=-np.inf)


def _surest(pairs: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """The pairs that need not wait, the likeliest first."""
    best = np.full(pairs.max() + 1, -np.inf)
    np.maximum.at(best, pairs.ravel(), np.tile(chances, 2))
    is_ready = chances >= best[pairs].max(0) - _SLACK
    return pairs[:, is_ready][:, np.argsort(-chances[is_ready], kind="stable")]


def _join(groups: Groups, pairs: np.ndarray, linkage: Linkage) -> np.ndarray:
    """A new label for each group, from 0 without a gap.

    A group takes in smaller ones until it has doubled, after which it must be judged again. It also stops after a
    guest that must stay apart from something, as that may be the next guest.
    """
    sizes, has_limits = groups.sizes.tolist(), set(groups.labels[linkage.apart].ravel().tolist())
    first, last = (days.tolist() for days in _first_and_last_days(groups, linkage))
    host_of: dict[int, int] = {}
    room_of: dict[int, int] = {}
    for one, other in pairs.T.tolist():
        host, guest = (one, other) if sizes[one] >= sizes[other] else (other, one)
        if host in host_of or guest in host_of or guest in room_of:
            continue
        room = room_of.get(host, sizes[host]) - sizes[guest]
        begins, ends = min(first[host], first[guest]), max(last[host], last[guest])
        if room >= 0 and ends - begins <= linkage.within:
            host_of[guest], first[host], last[host] = host, begins, ends
            room_of[host] = 0 if guest in has_limits else room
    joined = np.arange(len(groups))
    joined[list(host_of)] = list(host_of.values())
    return np.unique(joined, return_inverse=True)[1]


def _best_of_each(pairs: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """The pairs of two groups that are among the best of either."""
    differ = pairs[0] != pairs[1]
    both_ways = np.hstack([pairs[:, differ], pairs[::-1, differ]])
    return both_ways[:, ranks(both_ways[0], np.tile(scores[differ], 2)) < count]


def _most_linked(groups: Groups, has_grown: np.ndarray, linkage: Linkage) -> np.ndarray:
    """[2, pairs] with a group that grew, by the sum of the links between their articles."""
    ends = np.sort(groups.labels[linkage.links], 0)
    sums = scipy.sparse.csr_array((linkage.strengths, tuple(ends)), (len(groups), len(groups))).tocoo()
    pairs = np.array([sums.row, sums.col], int)
    kept = _are_allowed(groups, pairs, linkage)
    best = _best_of_each(pairs[:, kept], sums.data[kept], _MOST_LINKED)
    return best[:, has_grown[best].any(0)]


def _nearest(groups: Groups, has_grown: np.ndarray, vectors: Directions) -> np.ndarray:
    """[2, pairs], by mean vector. In a large story, an article's links may all stay within its own corner."""
    several = np.flatnonzero(groups.sizes > 1)
    centres = vectors.of_sums(groups.averaging(several, len(vectors))).units(np.arange(len(several)))
    asking = np.flatnonzero(has_grown[several])
    best = Best(len(asking), _NEAREST_CENTRES + 1)
    for start in range(0, len(asking), _AT_ONCE):
        rows = slice(start, start + _AT_ONCE)
        best.offer(rows, several, centres[asking[rows]] @ centres.T)
    rows, others = best.pairs()
    return np.array([several[asking[rows]], others])
