"""Cosines of vectors."""

from collections.abc import Iterable

import numpy as np

from semtasks.stories.grouping.profiles import Profiles
from semtasks.stories.grouping.statistics import Statistics


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / _lengths(vectors)[:, None]


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-12)


def centred(profiles: Profiles, statistics: Statistics) -> np.ndarray:
    """Unit vectors as seen from their language's centre, so without what the whole collection has in common."""
    names, languages = np.unique(profiles.languages, return_inverse=True)
    centres = np.array([statistics.centre(name) for name in names.tolist()])
    return unit(profiles.vectors - centres[languages])


class Directions:
    """Vectors in a byte a dimension, which is a quarter of the memory and moves a cosine by about 0.001."""

    def __init__(self, parts: Iterable[np.ndarray]) -> None:
        rows, lengths = [], []
        for part in parts:
            scaled = np.rint(part * (127 / (abs(part).max(1, keepdims=True) + 1e-12)))
            rows.append(scaled.astype(np.int8))
            lengths.append(_lengths(scaled))
        self._rows, self._lengths = np.concatenate(rows), np.concatenate(lengths)

    def unit(self, places: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self._rows[places] / self._lengths[places, None]

    def cosines(self, pairs: np.ndarray) -> np.ndarray:
        first, second = self._rows[pairs].astype(np.float32)
        return np.einsum("ij,ij->i", first, second) / self._lengths[pairs].prod(0)
