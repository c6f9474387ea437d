"""Keeping the best few of many scores."""

import numpy as np


def ranks(owners: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each score's place among those of its owner, from 0 for the highest. Of equal scores, the first comes first."""
    span = 2 * float(abs(scores).max(initial=0)) + 1
    order = np.argsort(owners * span - scores, kind="stable")  # by owner and then score, quicker than `lexsort`
    counts = np.bincount(owners)
    found = np.empty(len(order), int)
    found[order] = np.arange(len(order)) - np.repeat(counts.cumsum() - counts, counts)
    return found


def no_pairs() -> np.ndarray:
    return np.zeros((2, 0), int)


def distinct(*pairs: np.ndarray) -> np.ndarray:
    """[2, pairs]: each pair of two different numbers once, with the lower first."""
    first, second = np.concatenate(pairs, 1).astype(np.int64)
    codes = np.minimum(first, second) * 2**32 + np.maximum(first, second)
    return np.array(np.divmod(np.unique(codes[first != second]), 2**32))


class Best:
    """The highest scores of each row so far, and the names of the columns that gave them, or else -1."""

    def __init__(self, rows: int, count: int) -> None:
        self.scores = np.full((rows, count), -np.inf, np.float32)
        self.names = np.full((rows, count), -1)

    def offer(self, rows: slice, names: np.ndarray, scores: np.ndarray) -> None:
        """`scores` is [rows, names]. Most can't be among the best, and are passed over without sorting."""
        known_scores, known_names = self.scores[rows], self.names[rows]
        count, floor = known_scores.shape[1], known_scores[:, -1]
        if len(names) > count and np.isinf(floor).any():
            floor = np.nextafter(np.partition(scores, -count)[:, -count], -np.inf)
        row, column = np.divmod(np.flatnonzero(scores > floor[:, None]), len(names))
        known = np.nonzero(known_names >= 0)
        all_rows = np.concatenate([known[0], row])
        all_scores = np.concatenate([known_scores[known], scores[row, column]])
        all_names = np.concatenate([known_names[known], names[column]])
        rank = ranks(all_rows, all_scores)
        kept = rank < count
        known_scores[all_rows[kept], rank[kept]] = all_scores[kept]
        known_names[all_rows[kept], rank[kept]] = all_names[kept]

    def pairs(self) -> np.ndarray:
        """[2, pairs] of a row and a name."""
        found = self.names >= 0
        return np.array([np.nonzero(found)[0], self.names[found]])
