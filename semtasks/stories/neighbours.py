"""Which pairs of articles are worth scoring: those near by vector, and those that share a telling word."""

import numpy as np
from scipy import sparse

from semtasks.stories.profiles import NEAR, unit

_EXACT = 8000
_CELL = 400
_PROBES = 8
_SCORES_AT_ONCE = 4_000_000
_FOLLOWING = 6


class Best:
    """The highest scores of each row so far, and the columns that gave them; -1 where there are too few."""

    def __init__(self, rows: int, count: int) -> None:
        self.scores, self.columns = np.full((rows, count), -np.inf, np.float32), np.full((rows, count), -1)

    def offer(self, rows: np.ndarray, columns: np.ndarray, scores: np.ndarray) -> None:
        """Scores for a list of pairs."""
        count, touched = self.scores.shape[1], np.unique(rows)
        rows = np.concatenate([touched.repeat(count), rows])
        scores = np.concatenate([self.scores[touched].ravel(), scores])
        columns = np.concatenate([self.columns[touched].ravel(), columns])
        order = np.lexsort([-scores, rows])
        kept = order[np.searchsorted(rows[order], touched)[:, None] + np.arange(count)]
        self.scores[touched], self.columns[touched] = scores[kept], columns[kept]

    def offer_all(self, rows: np.ndarray, columns: np.ndarray, scores: np.ndarray) -> None:
        """Scores for [rows, columns]. Most can't be among the best, and are passed over without sorting."""
        count, floor = self.scores.shape[1], self.scores[rows, -1]
        if len(columns) > count and (unfilled := np.isinf(floor)).any():
            floor[unfilled] = np.nextafter(np.partition(scores[unfilled], -count)[:, -count], -np.inf)
        row, column = np.divmod(np.flatnonzero(scores > floor[:, None]), len(columns))
        self.offer(rows[row], columns[column], scores[row, column])

    def pairs(self) -> np.ndarray:
        rows, ranks = np.nonzero(self.columns >= 0)
        return np.stack([rows, self.columns[rows, ranks]])


def by_vector(vectors: np.ndarray, asking: np.ndarray, count: int = NEAR) -> np.ndarray:
    """[2, pairs]: each of `asking` with its nearest. Among many vectors, only the nearest cells are looked through."""
    best = Best(len(vectors), count + 1)
    for rows, columns in _cells(vectors, asking):
        members, step = vectors[columns], max(1, _SCORES_AT_ONCE // len(columns))
        for part in np.split(rows, range(step, len(rows), step)):
            best.offer_all(part, columns, vectors[part] @ members.T)
    return best.pairs()


def _cells(vectors: np.ndarray, asking: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Who looks into each cell of a rough k-means, and who lives there."""
    if len(asking) * len(vectors) <= _EXACT**2:
        return [(asking, np.arange(len(vectors)))]
    mean = vectors.mean(0)  # without which one large story would fall into a few cells
    sample = vectors[:: _CELL // 40] - mean
    centres = unit(sample[::40])
    for _ in range(4):
        centres = unit(membership(_closest(sample, 0, centres, 1)[:, 0], len(centres)) @ sample)
    cells = _closest(vectors, mean, centres, min(_PROBES, len(centres)))
    homes = membership(cells[:, 0], len(centres)).tolil().rows
    return [
        (asking[rows], np.array(home))
        for probes in (cells[asking, :1], cells[asking, 1:])  # the own cell first, which sets a high floor
        for rows, home in zip(_visitors(probes, len(centres)), homes, strict=True)
        if len(rows) and home
    ]


def _visitors(probes: np.ndarray, cells: int) -> list[np.ndarray]:
    table = membership(probes.ravel(), cells)
    return np.split(table.indices // probes.shape[1], table.indptr[1:-1])


def _closest(vectors: np.ndarray, mean: np.ndarray | int, centres: np.ndarray, count: int) -> np.ndarray:
    parts = np.array_split(vectors, len(vectors) // 4096 + 1)
    return np.concatenate([np.argsort((mean - part) @ centres.T)[:, :count].copy() for part in parts])


def membership(labels: np.ndarray, groups: int) -> sparse.csr_array:
    """[groups, members], with a 1 where one is in the other."""
    ones, members = np.ones(len(labels), np.float32), np.arange(len(labels))
    return sparse.csr_array((ones, (labels, members)), shape=(groups, len(labels)))


def by_words(keys: np.ndarray, days: np.ndarray, count: int = NEAR) -> np.ndarray:
    """[2, pairs]: each article with those that share most of its `keys`. A key links only articles close in time."""
    owners, places = np.nonzero(keys)
    words = keys[owners, places]
    order = np.lexsort([np.nan_to_num(days)[owners], words])
    owners, words = owners[order].astype(np.int32), words[order]
    links = sparse.csr_array((len(keys), len(keys)), dtype=np.int16)
    for step in range(1, _FOLLOWING + 1):
        same = words[step:] == words[:-step]
        ends = owners[step:][same], owners[:-step][same]
        links += sparse.csr_array((np.ones(len(ends[0]), np.int16), ends), shape=links.shape)
    links, best = (links + links.T).tocsr(), Best(len(keys), count)
    for start in range(0, len(keys), 8192):
        part = links[start : start + 8192].tocoo()
        best.offer(part.row + start, part.col, part.data.astype(np.float32))
    return best.pairs()


def distinct(*pairs: np.ndarray) -> np.ndarray:
    """Each pair of two once, with the lower first."""
    low, high = np.sort(np.concatenate(pairs, 1).astype(np.int64), 0)
    return np.stack(np.divmod(np.unique((low << 32 | high)[low != high]), 2**32))
