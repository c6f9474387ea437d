"""What is no article: robot checks, error pages and placeholders.

Such a page is short, and either reads as a notice to the encoder, in any language, or is the very same text that one
outlet shows at link after link.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from semtasks.data import links
from semtasks.data.records import Article
from semtasks.stories.store.readings import Appearance

_RIDGE = 0.3
_SEPARATION = 0.45
_LONGEST = 1500
_SURE, _POSSIBLE = 0.72, 0.25
"""How much like a notice, from 0 to 1, a page must be: by itself, and at many links of one day."""
_DAYS, _LINKS_OF_A_DAY = 3, 5


class Probe:
    """Tells from a vector how much its text reads as a notice."""

    def __init__(self, notices: np.ndarray, news: np.ndarray, origin: np.ndarray) -> None:
        """A ridge regression that gives these notices 1 and this news 0.

        It gives all texts 0 for an encoder that can't tell the two apart when each is left out in turn.
        """
        self._origin = origin
        vectors = self._centred(np.concatenate([notices, news]))
        is_notice = np.arange(len(vectors)) < len(notices)
        inverse = np.linalg.inv(vectors @ vectors.T + _RIDGE * np.eye(len(vectors)))
        left_out = is_notice - inverse @ is_notice / np.diag(inverse)
        separation = left_out[is_notice].mean() - left_out[~is_notice].mean()
        self._weights = vectors.T @ inverse @ is_notice if separation >= _SEPARATION else np.zeros(len(origin))

    def likeness(self, vector: np.ndarray) -> float:
        return float(self._centred(vector) @ self._weights)

    def _centred(self, vectors: np.ndarray) -> np.ndarray:
        centred = vectors - self._origin
        return centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-9)


def could_be_junk(article: Article) -> bool:
    return len(article.whole) <= _LONGEST


def is_junk(article: Article, likeness: float, appearances: Sequence[Appearance]) -> bool:
    """`appearances` are those of this very title and text."""
    return not article.whole or likeness >= _SURE or _is_shown_everywhere(appearances, likeness)


def _is_shown_everywhere(appearances: Sequence[Appearance], likeness: float) -> bool:
    pages: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for appearance in appearances:
        if link := links.cleaned(appearance.url):
            page = link.rpartition("/")[2]  # one article can stand in several sections
            pages[appearance.source.casefold()][page] = appearance.date[:10]
    for days in pages.values():
        if len(set(days.values()) - {""}) >= _DAYS or (len(days) >= _LINKS_OF_A_DAY and likeness >= _POSSIBLE):
            return True
    return False
