"""A few bytes of each article, by which its nearest are found among a million: a short vector, and its keywords.

The vector ends in some numbers that bring articles a little closer if they are close in time.
"""

import numpy as np

from semtasks.stories.grouping.profiles import Profiles
from semtasks.stories.grouping.ranking import ranks
from semtasks.stories.grouping.space import Space
from semtasks.stories.grouping.vectors import unit
from semtasks.stories.grouping.weights import WordWeights

WIDTH = 128
_KEYWORDS = 20
_PERIODS = np.array([11, 17, 29, 47, 83, 149, 263, 467])
"""In days. Waves of these lengths are all in step only for times that are close."""
_SAME_TIME = 0.2
"""What two articles of one moment gain."""
_SCALE = 250
"""Both halves of a sketch are unit vectors times this, in whole numbers."""


def dtype(width: int = WIDTH) -> np.dtype:
    """Indexes store the default."""
    vector = "vector", "i1", width + 2 * len(_PERIODS)
    return np.dtype([vector, ("keywords", "<u4", _KEYWORDS), ("weights", "u1", _KEYWORDS)])


def of(profiles: Profiles, space: Space, width: int = WIDTH) -> np.ndarray:
    parts = [_of_part(part, space, width) for part in profiles.parts()]
    return np.concatenate(parts) if parts else np.zeros(0, dtype(width))


def _of_part(profiles: Profiles, space: Space, width: int) -> np.ndarray:
    sketches = np.zeros(len(profiles), dtype(width))
    angles = 2 * np.pi * profiles.times[:, None] / _PERIODS
    waves = np.nan_to_num(np.hstack([np.sin(angles), np.cos(angles)])) * np.sqrt(_SAME_TIME / len(_PERIODS))
    vectors = np.hstack([_folded(space.centred(profiles), width), waves])
    sketches["vector"] = np.rint(vectors * _SCALE).clip(-127, 127)

    weighed = WordWeights(profiles, space.statistics)
    telling = weighed.telling
    rank = ranks(weighed.owners, telling)
    kept = rank < _KEYWORDS
    places = weighed.owners[kept], rank[kept]
    weights = np.zeros((len(profiles), _KEYWORDS), np.float32)
    weights[places] = telling[kept]
    sketches["keywords"][places] = weighed.ids[kept]
    sketches["weights"] = np.rint(unit(weights) * _SCALE)
    return sketches


def _folded(vectors: np.ndarray, width: int) -> np.ndarray:
    """Shorter vectors with about the same cosines: every `width`th dimension is added, with alternating signs."""
    folded = np.zeros((len(vectors), width), np.float32)
    for turn, start in enumerate(range(0, vectors.shape[1], width)):
        piece = vectors[:, start : start + width]
        folded[:, : piece.shape[1]] += (-1) ** turn * piece
    return unit(folded)


def centrality(sketches: bytes, labels: np.ndarray) -> np.ndarray:
    """The cosine of each article with the mean of those that have its label."""
    vectors = np.frombuffer(sketches, dtype())["vector"][:, :WIDTH].astype(np.float32)
    stories, own = np.unique(labels, return_inverse=True)
    sums = np.zeros((len(stories), WIDTH), np.float32)
    np.add.at(sums, own, vectors)
    return np.einsum("ij,ij->i", vectors, unit(sums)[own]) / _SCALE
