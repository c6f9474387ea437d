"""How much each word of an article counts."""

import numpy as np

from semtasks.stories.grouping import words
from semtasks.stories.grouping.profiles import Profiles
from semtasks.stories.grouping.statistics import Statistics

_STOP_WORDS = 27
"""A word of a lower rarity is left out."""
_WORDS_OF_AN_ARTICLE = 200
_PRIOR_ARTICLES = 100
"""A word's share of the articles is shrunk as if so many more held it as often as its language does."""
_HALF_WEIGHT_AT = 30
"""In the opening, the word at this place counts half as much as one in the title."""


class WordWeights:
    """Of the terms of some articles, one article after another. Each property is one way to weigh them."""

    def __init__(self, profiles: Profiles, statistics: Statistics) -> None:
        terms, owners = profiles.all_terms()
        kept = np.flatnonzero(terms["rarity"] >= _STOP_WORDS)
        terms, self.owners = terms.take(kept), owners[kept]
        self.ids = terms["id"]
        # Two of a word's articles are not counted, as they may be the very pair that is judged.
        others = (statistics.document_frequencies(self.ids) - 2).clip(min=0).astype(np.float32)
        in_language = (_WORDS_OF_AN_ARTICLE * 10 ** (terms["rarity"] / np.float32(-10))).clip(max=0.9)
        in_collection = (others + _PRIOR_ARTICLES * in_language) / (statistics.articles + _PRIOR_ARTICLES)
        self._idf = -np.log(in_collection + 1e-4).clip(max=0)
        self._language_idf = -np.log(in_language)
        self._frequency = 1 + np.log(terms["count"].clip(max=6), dtype=np.float32)
        self._in_title = terms["titled"]
        self._in_text = terms["at"] != words.TITLE_ONLY
        self._earliness = _HALF_WEIGHT_AT / (_HALF_WEIGHT_AT + terms["at"].astype(np.float32))
        self._earliness[self._in_title] = 1
        self._is_number = words.are_numbers(terms)
        self._is_name = (terms["rarity"] >= words.NAME) & ~self._is_number

    @property
    def words(self) -> np.ndarray:
        """TF-IDF."""
        return self._idf * self._frequency

    @property
    def words_anywhere(self) -> np.ndarray:
        """By rarity in the language alone, which still works where the whole collection is one story."""
        return self._language_idf * self._frequency

    @property
    def opening(self) -> np.ndarray:
        return self._idf * self._earliness

    @property
    def title(self) -> np.ndarray:
        return self._idf * self._in_title

    @property
    def subject(self) -> np.ndarray:
        """The title's words that the text has too."""
        return self.title * self._in_text

    @property
    def names(self) -> np.ndarray:
        """Those of the text: the earlier, the more."""
        return self.opening * (self._is_name & self._in_text)

    @property
    def numbers(self) -> np.ndarray:
        return self._idf * self._is_number

    @property
    def wording(self) -> np.ndarray:
        """The ordinary words, each alike. Articles from one template share them all."""
        return (~self._is_name & ~self._is_number).astype(np.float32)

    @property
    def telling(self) -> np.ndarray:
        """For choosing the few words that best stand for an article."""
        return self.words + 2 * self.opening
