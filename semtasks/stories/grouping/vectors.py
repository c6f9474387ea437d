"""Cosines of vectors."""

from collections.abc import Iterable

import numpy as np
import scipy

_ROWS_AT_ONCE = 1024


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / _lengths(vectors)[:, None]


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-12)


class Directions:
    """Vectors in a byte a dimension, which is a quarter of the memory and moves a cosine by about 0.001."""

    def __init__(self, parts: Iterable[np.ndarray], power: float = 1) -> None:
        """Their cosines are raised to `power`, and keep their signs."""
        self._power = power
        rows, lengths = [], []
        for part in parts:
            scaled = np.rint(part * (127 / (abs(part).max(1, keepdims=True) + 1e-12)))
            rows.append(scaled.astype(np.int8))
            lengths.append(_lengths(scaled))
        self._rows, self._lengths = np.concatenate(rows), np.concatenate(lengths)

    def __len__(self) -> int:
        return len(self._rows)

    def units(self, places: np.ndarray) -> np.ndarray:
        return self._rows[places] / self._lengths[places, None]

    def cosines(self, pairs: np.ndarray) -> np.ndarray:
        first, second = self._rows[pairs].astype(np.float32)
        return self.raised(np.einsum("ij,ij->i", first, second) / self._lengths[pairs].prod(0))

    def raised(self, cosines: np.ndarray) -> np.ndarray:
        return np.sign(cosines) * abs(cosines) ** self._power

    def sums(self, weights: "scipy.sparse.csr_array") -> np.ndarray:
        """One for each row of `weights`, which says how much it takes of each unit vector."""
        needed, columns = np.unique(weights.indices, return_inverse=True)
        compact = scipy.sparse.csr_array((weights.data, columns, weights.indptr), (weights.shape[0], len(needed)))
        return compact @ self.units(needed)

    def of_sums(self, weights: "scipy.sparse.csr_array") -> "Directions":
        starts = range(0, weights.shape[0], _ROWS_AT_ONCE)
        return Directions((self.sums(weights[start : start + _ROWS_AT_ONCE]) for start in starts), self._power)
