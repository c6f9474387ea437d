"""The typed records that every reader yields, and the scale that pairs are scored on."""

import hashlib
import math
import re
from dataclasses import dataclass, field
from typing import Literal

from semtasks.errors import InputError, quote

Task = Literal["mc", "sim"]
TASK_NAMES: dict[Task, str] = {"mc": "multiple-choice questions", "sim": "article pairs"}
PLACEHOLDER = "@placeholder"
ASPECTS = ("geography", "entities", "time", "narrative", "style", "tone")
OFFICIAL_PAIR_ID = re.compile(r"(\d{6,})_(\d{6,})")


def article_hash(text: str) -> str:
    """Identifies an article whatever its spacing. Back-translated files store it: it must not change."""
    return hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Place:
    """Where a record came from, for messages."""

    file: str = ""
    row: int = 0

    def __str__(self) -> str:
        return f"{self.file}, row {self.row}"

    def error(self, cause: str) -> InputError:
        return InputError(f"{self}: {cause}")


@dataclass(frozen=True)
class Question:
    id: str
    article: str
    question: str
    options: tuple[str, ...]
    label: int | None = None
    sources: tuple[str, ...] = ()
    """For a back-translated row, the hash of the article that it was made from."""
    place: Place = field(default=Place(), compare=False)

    @property
    def texts(self) -> tuple[str, ...]:
        return (self.article,)

    @property
    def inputs(self) -> tuple[str, ...]:
        """All that a model may read."""
        return (self.article, self.question, *self.options)

    @property
    def article_keys(self) -> set[str]:
        """Two rows that share a key share an article."""
        return {*self.sources, article_hash(self.article or self.question)}


@dataclass(frozen=True)
class Article:
    text: str = ""
    title: str = ""
    language: str = ""

    @property
    def whole(self) -> str:
        return f"{self.title}\n{self.text}".strip()


@dataclass(frozen=True)
class Pair:
    id: str
    first: Article
    second: Article
    label: float | None = None
    """The Overall score, on the file's own scale."""
    aspects: tuple[float | None, ...] = (None,) * len(ASPECTS)
    sources: tuple[str, ...] = ()
    place: Place = field(default=Place(), compare=False)

    @property
    def texts(self) -> tuple[str, ...]:
        return (self.first.text, self.second.text)

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(value for side in (self.first, self.second) for value in (side.title, side.text, side.language))

    @property
    def languages(self) -> str:
        if not (self.first.language or self.second.language):
            return ""
        return f"{self.first.language or '?'}-{self.second.language or '?'}"

    @property
    def article_keys(self) -> set[str]:
        # An official id names both articles, which finds one that was crawled twice with other text.
        official = OFFICIAL_PAIR_ID.fullmatch(self.id)
        hashes = {article_hash(text) for text in self.texts if text}
        return {*self.sources, *hashes, *(official.groups() if official else ())}


Record = Question | Pair


@dataclass(frozen=True)
class Scale:
    """The scores of unrelated articles (`far`) and of the same story (`close`)."""

    far: float = 4.0
    close: float = 1.0

    @classmethod
    def parse(cls, text: str) -> "Scale":
        try:
            far, close = map(float, text.split(":"))
        except ValueError:
            far = close = math.nan
        if not math.isfinite(far - close) or far == close:
            raise InputError(f"--scale {quote(text)} is not FAR:CLOSE, two different numbers such as 4:1 or 0:1")
        return cls(far, close)

    def __str__(self) -> str:
        return f"{self.far:.12g}:{self.close:.12g}"

    def __contains__(self, score: float) -> bool:
        return min(self.far, self.close) <= score <= max(self.far, self.close)

    def to_task(self, score: float) -> float:
        """Onto the task's scale, 4 to 1, on which every model is trained."""
        return 4 - 3 * (score - self.far) / (self.close - self.far)

    def from_task(self, score: float) -> float:
        """Back from the task's scale, and inside this one."""
        low, high = sorted((self.far, self.close))
        return min(max(self.far + (4 - score) / 3 * (self.close - self.far), low), high)
