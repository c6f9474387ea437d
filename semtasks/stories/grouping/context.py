"""The features of a pair that come from the articles around it.

A cosine of 0.6 is much among lone articles, and little among reports of one kind of event. And two reports that say
little alike may both be like a third.
"""

from collections.abc import Sequence

import numpy as np
import scipy

from semtasks.stories.grouping.features import OF_RIVALS, Features
from semtasks.stories.grouping.ranking import ranks
from semtasks.stories.grouping.vectors import Directions

NEGLIGIBLE = 0.05
"""A pair with a lower chance is no link."""
_CLOSEST = 0.8
"""Anything closer counts as this, or the fit would take near copies for articles from one template."""
_BEST, _THIRD, _EIGHTH = 0, 2, 7


def _closeness(own: Features) -> Features:
    """Three ways of being close. `likeness` joins the vectors, the words and the time between."""
    words = own["words"] ** 2
    days = np.expm1(own["days_apart"])
    timeliness = np.where(own["undated"], 0.7, 0.4 + 0.6 * np.exp(-days / 5))
    found = {"cosine": own["cosine"], "words": words, "likeness": (own["centred_cosine"] / 2 + words) * timeliness}
    return {way: values.clip(0, _CLOSEST) for way, values in found.items()}


class Rivals:
    """How close each article is to its nearest others."""

    def __init__(self, articles: int, pairs: np.ndarray, features: Sequence[Features]) -> None:
        """`features` are those of `pairs`, in parts."""
        owners, parts = pairs.ravel(), [_closeness(own) for own in features]
        self._nearest: dict[str, np.ndarray] = {}
        for way in parts[0]:
            values = np.tile(np.concatenate([part[way] for part in parts]), 2)
            rank = ranks(owners, values)
            kept = rank <= _EIGHTH
            self._nearest[way] = np.zeros((articles, _EIGHTH + 1), np.float32)
            self._nearest[way][owners[kept], rank[kept]] = values[kept]

    def of(self, pairs: np.ndarray, own: Features) -> Features:
        found: Features = {}
        for way, value in _closeness(own).items():
            best, third, eighth = (self._nearest[way][pairs, rank] for rank in (_BEST, _THIRD, _EIGHTH))
            best = np.maximum(best, value)
            found |= {
                f"{way}_against_best": _against(value, best),
                f"{way}_against_third": _against(value, third),
                f"{way}_best_lower": best.min(0),
                f"{way}_best_higher": best.max(0),
                f"{way}_eighth_lower": eighth.min(0),
                f"{way}_eighth_higher": eighth.max(0),
            }
        return {name: found[name] for name in OF_RIVALS}


def _against(value: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """A pair's closeness over the geometric mean of each article's closeness to a rival, who may be missing."""
    return np.log1p(value / np.sqrt((rivals + 0.05).prod(0)))


class Neighbours:
    """The graph of links between articles, weighted by their chances."""

    def __init__(self, vectors: Directions, pairs: np.ndarray, chances: np.ndarray) -> None:
        articles, kept = len(vectors), chances > NEGLIGIBLE
        one_way = scipy.sparse.csr_array((chances[kept], tuple(pairs[:, kept])), (articles, articles), np.float32)
        self._links = one_way + one_way.T
        self._counts, self._best_links = self._links.sum(1), self._links.max(1).toarray().ravel()
        with_itself = self._links + scipy.sparse.eye_array(articles, dtype=np.float32)
        self._with_neighbours = vectors.of_sums(with_itself)

    def of(self, pairs: np.ndarray) -> Features:
        shared = self._links[pairs[0]].multiply(self._links[pairs[1]]).sum(1)
        counts, best_links = self._counts[pairs], self._best_links[pairs]
        return {
            "shared_neighbours": np.log1p(shared),
            "share_of_neighbours": shared / (counts.min(0) + 0.3),
            "fewer_neighbours": np.log1p(counts.min(0)),
            "more_neighbours": np.log1p(counts.max(0)),
            "weaker_best_link": best_links.min(0),
            "stronger_best_link": best_links.max(0),
            "neighbours_cosine": self._with_neighbours.cosines(pairs),
        }
