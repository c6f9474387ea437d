"""Finding the stored reports that are near some articles, from a few bytes of each."""

import functools
from collections.abc import Iterable, Iterator

import numpy as np
from scipy import sparse

from semtasks.stories.evidence import KEYS, Evidence
from semtasks.stories.index import Index
from semtasks.stories.neighbours import Best
from semtasks.stories.profiles import BUCKETS, Census, unit

_WIDTH = 128
SKETCH = np.dtype([("vector", "i1", _WIDTH), ("keys", "<u4", KEYS)])
Part = tuple[np.ndarray, np.ndarray]
"""Positions in the index, and their SKETCHes."""
_SCALE = 300
_PART = 8192
_COMMON = 300
"""A word that more articles hold leads to none of them."""


def of(evidence: Evidence, chosen: np.ndarray) -> np.ndarray:
    found = np.empty(len(chosen), SKETCH)
    found["vector"] = (_shorter(evidence.centred)[chosen] * _SCALE).round().clip(-127, 127)
    found["keys"] = evidence.keys[chosen]
    return found


def _shorter(vectors: np.ndarray) -> np.ndarray:
    return unit(vectors @ _folding(vectors.shape[1]))


@functools.cache
def _folding(width: int) -> np.ndarray:
    """Adds every 128th dimension, with alternating signs. Stored sketches depend on it."""
    places = np.arange(width)
    return (np.eye(_WIDTH)[places % _WIDTH] * (-1) ** (places // _WIDTH)[:, None]).astype(np.float32)


def stored(index: Index) -> Iterator[Part]:
    found = index.run("SELECT position, sketch FROM reports")
    while rows := found.fetchmany(_PART):
        positions, sketches = zip(*rows, strict=True)
        yield np.array(positions), np.frombuffer(b"".join(sketches), SKETCH)


def nearest(parts: Iterable[Part], evidence: Evidence, census: Census, count: int) -> np.ndarray:
    """[articles, 2 * count] positions, by vector and then by words; -1 where there are too few."""
    vectors, rows = _shorter(evidence.centred), np.arange(len(evidence.centred))
    by_vector, by_words = Best(len(rows), count), Best(len(rows), count)
    holders = census.holders[evidence.keys % BUCKETS]
    asking, places = np.nonzero((evidence.keys > 0) & (holders <= _COMMON))
    words, columns = np.unique(evidence.keys[asking, places], return_inverse=True)
    weights = np.log(2 * _COMMON / (1 + holders[asking, places]), dtype=np.float32)
    wanted = sparse.csr_array((weights, (columns, asking)), shape=(len(words), len(rows)))
    may_be_wanted = np.zeros(4 * BUCKETS, bool)
    may_be_wanted[words % len(may_be_wanted)] = True
    for positions, sketches in parts:
        others, keys = sketches["vector"].astype(np.float32), sketches["keys"].ravel()
        for some in np.split(rows, range(256, len(rows), 256)):
            by_vector.offer_all(some, positions, vectors[some] @ others.T)
        hits = np.flatnonzero(may_be_wanted.take(keys & len(may_be_wanted) - 1))
        at = np.searchsorted(words, keys[hits]).clip(max=len(words) - 1)
        ends = (hits // KEYS)[(real := words[at] == keys[hits])], at[real]
        held = sparse.csr_array((np.ones(len(ends[0]), np.float32), ends), shape=(len(positions), len(words)))
        shared = (held @ wanted).tocoo()
        better = shared.data >= by_words.scores[shared.col, -1]
        by_words.offer(shared.col[better], positions[shared.row[better]], shared.data[better])
    return np.concatenate([by_vector.columns, by_words.columns], 1)
