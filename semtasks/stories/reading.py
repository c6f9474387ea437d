"""What the encoder reads of an article."""

import hashlib
from collections.abc import Callable, Sequence, Set
from typing import NamedTuple

import numpy as np

from semtasks.data.records import Article, Entry
from semtasks.model.model import Model
from semtasks.stories import furniture
from semtasks.stories.identities import key_of

_WITH_A_TITLE = 0.7
"""The share of the tokens that is read where a title sums the article up."""


class Input(NamedTuple):
    key: bytes
    """Of its vector."""
    article: Article
    tokens: int | None


def of_stripped(article: Article, tokens: int) -> Input:
    opening, tokens = furniture.opening(article), round(tokens * _WITH_A_TITLE) if article.title else tokens
    return Input(hashlib.blake2b(f"{tokens} {opening}".encode(), digest_size=16).digest(), Article(opening), tokens)


def read(entry: Entry, known_furniture: Set[int], tokens: int | None) -> tuple[Input | None, Article]:
    """The encoder's input, unless the furniture was all that there was, and the article without it."""
    stripped = furniture.strip(furniture.without_outlet(entry), known_furniture)
    if not stripped.whole:
        return None, stripped
    return Input(key_of(entry.article), entry.article, None) if tokens is None else of_stripped(
        stripped, tokens
    ), stripped


def embed(model: Model, inputs: Sequence[Input], tick: Callable[[float], None] = lambda _: None) -> np.ndarray:
    vectors = np.empty((len(inputs), model.width), "<f4")
    for tokens in dict.fromkeys(one.tokens for one in inputs):
        places = [at for at, one in enumerate(inputs) if one.tokens == tokens]
        vectors[places] = model.vectors([inputs[at].article for at in places], tick, max_length=tokens)
    return vectors
