"""Why a pair got its score: what the bi head weighed, and where the two articles come closest."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np

from semtasks.data.records import Article, Pair
from semtasks.data.records.segmenting import split

if TYPE_CHECKING:
    from semtasks.heads.bi import Evidence

COLUMNS = ("from_meaning", "from_words", "from_rest", "shared", "differing", "sentence1", "sentence2")
_SENTENCES, _CHARACTERS = 40, 6000
_FEWEST_BYTES = 20


class BiModel(Protocol):
    """A `Model` with the bi head."""

    def evidence(self, pair: Pair) -> "Evidence": ...

    def vectors(self, articles: Sequence[Article]) -> np.ndarray: ...


def explain(model: BiModel, pair: Pair) -> dict[str, object]:
    """A value for each of `COLUMNS`."""
    parts, shared, differing = model.evidence(pair)
    values = [
        *(round(part, 4) for part in parts),
        shared,
        differing,
        *closest_sentences(model, pair.first, pair.second),
    ]
    return dict(zip(COLUMNS, values, strict=True))


def closest_sentences(model: BiModel, first: Article, second: Article) -> tuple[str, str]:
    """Of each one's title and first sentences, the two whose vectors are nearest. Empty if either has none."""
    ours, theirs = _sentences(first), _sentences(second)
    if not (ours and theirs):
        return "", ""
    vectors = model.vectors([Article(sentence) for sentence in ours + theirs])
    cosines = vectors[: len(ours)] @ vectors[len(ours) :].T
    row, column = np.unravel_index(cosines.argmax(), cosines.shape)
    return ours[row], theirs[column]


def _sentences(article: Article) -> list[str]:
    lines = [article.title, *article.text[:_CHARACTERS].splitlines()]
    found = [sentence.strip() for line in lines for sentence in split(line, article.language_code) if sentence.strip()]
    # A scrap such as 'Read more' matches its like in any other article.
    whole = [sentence for sentence in found if len(sentence.encode()) >= _FEWEST_BYTES]
    return (whole or found)[:_SENTENCES]
