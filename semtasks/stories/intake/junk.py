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
_SEPARATION = 0.4
_LONGEST = 1500
_SURE, _POSSIBLE = 0.38, 0.12
"""How much like a notice, from 0 to 1, a page must be: by itself, and at many links of one day."""
_DAYS, _LINKS_OF_A_DAY = 3, 5


class Probe:
    """Tells from a vector how much its text reads as a notice."""

    def __init__(self, notices: np.ndarray, news: np.ndarray) -> None:
        """A kernel ridge regression that gives these notices 1, and 0 to this news and to all that is like neither.

        It gives every text 0 for an encoder that can't tell the two apart when each is left out in turn.
        """
        self._centre = news.mean(0)
        self._examples = self._centred(np.concatenate([notices, news]))
        is_notice = np.arange(len(self._examples)) < len(notices)
        inverse = np.linalg.inv(self._kernel(self._examples) + _RIDGE * np.eye(len(is_notice)))
        weights = inverse @ is_notice
        left_out = is_notice - weights / np.diag(inverse)
        separation = left_out[is_notice].mean() - left_out[~is_notice].mean()
        self._weights = weights if separation >= _SEPARATION else np.zeros_like(weights)

    def likeness(self, vector: np.ndarray) -> float:
        return float(self._kernel(self._centred(vector)) @ self._weights)

    def _centred(self, vectors: np.ndarray) -> np.ndarray:
        centred = vectors - self._centre
        return centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-9)

    def _kernel(self, centred: np.ndarray) -> np.ndarray:
        return (centred @ self._examples.T).clip(min=0) ** 2


def could_be_junk(article: Article) -> bool:
    return len(article.whole) <= _LONGEST


def is_junk(article: Article, likeness: float, appearances: Sequence[Appearance]) -> bool:
    """`appearances` are those of this very title and text."""
    return not article.whole or likeness >= _SURE or _is_shown_everywhere(appearances, likeness)


def _is_shown_everywhere(appearances: Sequence[Appearance], likeness: float) -> bool:
    pages: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for appearance in appearances:
        if link := links.cleaned(appearance.url):
            # One article can stand in several sections, and under parameters that only track its readers.
            page = link.partition("?")[0].rpartition("/")[2]
            pages[appearance.source.casefold()][page] = appearance.date[:10]
    for days in pages.values():
        if len(set(days.values()) - {""}) >= _DAYS or (len(days) >= _LINKS_OF_A_DAY and likeness >= _POSSIBLE):
            return True
    return False
