"""A weight for each language: an encoder finds any two articles more alike in a language that it knows less well.

Every two-letter code has its place, so that a run's weights mean the same whichever languages it was trained on.
"""

import re

import numpy as np

from semtasks.data import languages
from semtasks.data.records import Article, Pair

COUNT = 26 * 26
NONE = -1


def language(article: Article) -> str:
    return languages.code(article.language) or languages.detect(article.whole)


def place(pair: Pair) -> int:
    """Of the language that both articles are in."""
    code = language(pair.first)
    if not re.fullmatch("[a-z]{2}", code) or code != language(pair.second):
        return NONE
    return 26 * (ord(code[0]) - ord("a")) + ord(code[1]) - ord("a")


def columns(places: list[int]) -> np.ndarray:
    """[pairs, COUNT], with a 1 at each pair's place."""
    return np.array(places)[:, None] == np.arange(COUNT)
