"""The typed records that every reader yields, and the scale that pairs are scored on."""

import hashlib
import math
import re
from dataclasses import dataclass, field
from typing import Literal

from semtasks.data.places import Place as Place
from semtasks.data.places import rows_listing as rows_listing
from semtasks.data.records.languages import code, detect, of_both
from semtasks.errors import InputError, quote

Task = Literal["mc", "sim"]
TASK_NAMES: dict[Task, str] = {"mc": "multiple-choice questions", "sim": "article pairs"}
PLACEHOLDER = "@placeholder"
ASPECTS = ("geography", "entities", "time", "narrative", "style", "tone")
OFFICIAL_PAIR_ID = re.compile(r"(\d{6,})_(\d{6,})")


def article_hash(text: str) -> str:
    """Identifies an article whatever its spacing. Back-translated files store it: it must not change."""
    return hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:16]


@dataclass(frozen=True, slots=True)
class Question:
    id: str
    article: str
    question: str
    options: tuple[str, ...]
    label: int | None = None
    sources: tuple[str, ...] = ()
    """For a back-translated row, the hash of the article that it was made from."""
    place: Place = field(default=Place(), compare=False)
    keys: tuple[str, ...] = field(default=(), compare=False)
    """What the file calls each option, such as A to D, where it says."""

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


@dataclass(frozen=True, slots=True)
class Article:
    text: str = ""
    title: str = ""
    language: str = ""
    """As the user gave it, if at all."""

    @property
    def whole(self) -> str:
        return f"{self.title}\n{self.text}".strip()

    @property
    def language_code(self) -> str:
        """The language as given, or else as detected. Empty only for an article with no label and no letters."""
        return code(self.language) or detect(self.whole)

    @property
    def sure_language_code(self) -> str:
        """Like `language_code`, but empty where the text is too short to tell."""
        return code(self.language) or detect(self.whole, sure=True)


@dataclass(frozen=True, slots=True)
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
    def language_codes(self) -> tuple[str, str]:
        """As given, or else as detected. Each article's text is evidence for the other's language too."""
        return of_both((self.first.language, self.second.language), (self.first.whole, self.second.whole))

    @property
    def languages(self) -> str:
        if not (self.first.language or self.second.language):
            return ""
        return f"{code(self.first.language) or '?'}-{code(self.second.language) or '?'}"

    @property
    def article_keys(self) -> set[str]:
        # An official id names both articles, which finds one that was crawled twice with other text.
        official = OFFICIAL_PAIR_ID.fullmatch(self.id)
        hashes = {article_hash(text) for text in self.texts if text}
        return {*self.sources, *hashes, *(official.groups() if official else ())}


Record = Question | Pair


@dataclass(frozen=True, slots=True)
class Entry:
    """An article in a collection."""

    id: str
    article: Article
    date: str = ""
    """As 2024-01-31, 2024-01-31T09:30:00 or 2024-01-31T09:30:00+01:00. The day is the one that the source gave."""
    url: str = ""
    story: str = ""
    place: Place = field(default=Place(), compare=False)
    source: str = ""
    """The outlet's name, or else the link's domain."""
    given_id: str | None = None
    """From an id column, or the name of a file of one article. None where `id` only counts rows."""
    updated: str = ""
    """When this text was last changed, if the source says so. It is written as `date` is."""
    is_summary: bool = False
    """Whether the text is a feed's or a service's description of the article, and not the article itself."""

    @property
    def day(self) -> str:
        return self.date[:10]

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.article.title, self.article.text)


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
            raise InputError(f"`scale` {quote(text)} is not FAR:CLOSE, two different numbers such as 4:1 or 0:1")
        return cls(far, close)

    def __str__(self) -> str:
        return f"{self.far:.12g}:{self.close:.12g}"

    @property
    def meaning(self) -> str:
        way = "higher" if self.close > self.far else "lower"
        return f"{way} scores mean more alike ({self.close:g} is the same story and {self.far:g} is unrelated)"

    def __contains__(self, score: float) -> bool:
        return min(self.far, self.close) <= score <= max(self.far, self.close)

    def to_task(self, score: float) -> float:
        """Onto the task's scale, 4 to 1, on which every model is trained."""
        return 4 - 3 * (score - self.far) / (self.close - self.far)

    def from_task(self, score: float) -> float:
        """Back from the task's scale, and inside this one."""
        low, high = sorted((self.far, self.close))
        return min(max(self.far + (4 - score) / 3 * (self.close - self.far), low), high)
