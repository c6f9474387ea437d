"""What the encoder reads of an article that has no boilerplate."""

import hashlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from semtasks.data.records import Article
from semtasks.model.model import Model

_BRIEF = 500
"""A text of up to so many characters has few words to compare, so the encoder reads all its tokens."""
_SHARE_WITH_TITLE, _SHARE_WITHOUT_TITLE = 0.29, 0.41
"""The share of the tokens that is read of a longer text."""
_CHARACTERS = 400
_BYLINE_BYTES = 60


class Opening(NamedTuple):
    key: bytes
    """A hash of the other two, and so of its vector."""
    text: str
    tokens: int


def opening(article: Article, tokens: int) -> Opening:
    """The title and then the text."""
    if len(article.text) > _BRIEF:
        tokens = round(tokens * (_SHARE_WITH_TITLE if article.title else _SHARE_WITHOUT_TITLE))
    start = " ".join(_lines_after_bylines(article))[:_CHARACTERS]
    text = " ".join(f"{_not_shouted(article.title)} {_not_shouted(start)}"[:_CHARACTERS].split())
    return Opening(hashlib.blake2b(f"{tokens} {text}".encode(), digest_size=16).digest(), text, tokens)


def _not_shouted(text: str) -> str:
    """Capitals show the encoder the names, but it makes little of a text that has no small letters."""
    return text.lower() if text.isupper() else text


def _lines_after_bylines(article: Article) -> list[str]:
    """Short lines between a title and the first paragraph name the author, the date or the section."""
    lines = [line for line in article.text.split("\n") if line.strip() != article.title]
    if not article.title:
        return lines
    first = next((at for at, line in enumerate(lines) if len(line.encode()) > _BYLINE_BYTES), 0)
    return lines[first:]


def embed(model: Model, openings: Sequence[Opening], tick: Callable[[float], None] = lambda _: None) -> np.ndarray:
    """[openings, width]: unit vectors."""
    vectors = np.empty((len(openings), model.width), "<f4")
    for tokens in sorted({one.tokens for one in openings}):
        places = [at for at, one in enumerate(openings) if one.tokens == tokens]
        vectors[places] = model.vectors([Article(openings[at].text) for at in places], tick, max_length=tokens)
    return vectors
