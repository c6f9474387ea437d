"""The space in which vectors are compared, which depends on the encoder and on the collection."""

from dataclasses import dataclass

import numpy as np

from semtasks.stories.grouping.profiles import Profiles
from semtasks.stories.grouping.statistics import Statistics
from semtasks.stories.grouping.vectors import unit

_SAME_ENCODER = 0.98
"""The cosine of two origins from which they are one encoder's, in whatever precision it ran."""
_POWER_WITHOUT_WHITENING = 1.5
"""Another encoder's cosines run higher than whitened ones, and are raised to this power to match them."""
_PRIOR_ARTICLES = 30
"""A mean vector is shrunk as if so many more articles lay at the wider mean."""


@dataclass(frozen=True, eq=False)
class Whitening:
    """A linear map of one encoder's vectors. It shrinks the directions in which the reports of one story differ, such
    as language and style, and leaves a vector about 1 long."""

    origin: np.ndarray
    """`Statistics.origin`, which tells the encoder."""
    mean: np.ndarray
    matrix: np.ndarray

    def suits(self, origin: np.ndarray) -> bool:
        return origin.shape == self.origin.shape and unit(np.array([origin, self.origin])).prod(0).sum() > _SAME_ENCODER


class Space:
    def __init__(self, whitening: Whitening, statistics: Statistics) -> None:
        self.statistics = statistics
        origin = statistics.origin
        if whitening.suits(origin):
            self._mean, self._matrix, self.power = whitening.mean, whitening.matrix, 1.0
        else:
            self.power = _POWER_WITHOUT_WHITENING
            self._mean = origin
            self._matrix = np.eye(len(origin), dtype=np.float32) / np.sqrt(max(1e-6, 1 - origin @ origin))
        self._sum = self._offset(statistics.vector_sum(), statistics.articles)

    def plain(self, profiles: Profiles) -> np.ndarray:
        """Unit vectors, as seen from the mean of all news."""
        return unit(self._offset(profiles.vectors))

    def centred(self, profiles: Profiles) -> np.ndarray:
        """Unit vectors, as seen from the mean of their language in this collection."""
        names, languages = np.unique(profiles.languages, return_inverse=True)
        centres = np.array([self._centre(name) for name in names.tolist()])
        return unit(self._offset(profiles.vectors) - centres[languages])

    @property
    def mean_cosine(self) -> float:
        """Of two articles of the collection, from 0 for unrelated texts to 1 for equal ones."""
        articles, total = self.statistics.articles, self.statistics.vector_sum()
        if articles < 2:
            return 0
        between_articles = (total @ total - articles) / (articles * (articles - 1))
        between_unrelated = self.statistics.origin @ self.statistics.origin
        return float((between_articles - between_unrelated) / (1 - between_unrelated + 1e-6))

    def _centre(self, language: str) -> np.ndarray:
        """Few articles leave it near the collection's mean, and that near the mean of all news."""
        of_all = self._sum / (self.statistics.articles + _PRIOR_ARTICLES)
        articles = self.statistics.languages[language]
        total = self._offset(self.statistics.vector_sum(language), articles)
        return (total + _PRIOR_ARTICLES * of_all) / (articles + _PRIOR_ARTICLES)

    def _offset(self, vectors: np.ndarray, summed: int = 1) -> np.ndarray:
        return (vectors - summed * self._mean).astype(np.float32, copy=False) @ self._matrix
