"""What the scorer reads: a profile of each article, and counts over the collection."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from semtasks.stories.words import TERM

WAYS = 3
"""Of being near: by vector, by words, and by both and the time between."""
NEAR = 8
"""How many of an article's nearest neighbours are remembered."""
BUCKETS = 2**20
"""Words are counted by the last bits of their ids, so the counts take the same room for any vocabulary."""
UNRELATED = (
    "Central bank raises interest rates again as prices keep climbing",
    "A late goal gave the home side its first win of the season, in front of a record crowd.",
    "Firefighters brought a forest fire under control after three days, and villagers went back to their homes.",
    "Parliament passes the budget after a night of debate",
    "A man has been charged with fraud over the sale of forged paintings, prosecutors said on Monday.",
    "Singer cancels her summer tour on doctors' advice",
    "Researchers say that a new vaccine protected nine in ten children in a large trial.",
    "Die Lokführer wollen ab Mittwoch erneut streiken, teilte die Gewerkschaft mit.",
    "Le gouvernement annonce une réforme de l'école primaire",
    "La sequía obliga a limitar el riego en el sur del país",
    "Производитель телефонов представил новую модель со складным экраном.",
    "两国领导人举行会谈，并签署了贸易协议。",
    "افتتاح متحف جديد للفن الحديث في العاصمة",
    "Troops withdrew from the border town as a ceasefire took hold, witnesses said.",
    "Carmaker to close a factory and cut 2,000 jobs",
    "Mayor wins a second term by a narrow margin",
)
"""What their vectors have in common is the encoder's own, and says nothing of a story."""
DAYS = 2**16
"""Days are counted round a circle of this length."""
_ONE_STORY = 0.4, 0.48
"""Between these mean cosines, a collection goes from being of one topic to being of one story."""
_PRIOR_ARTICLES = 40
"""A language's mean vector is shrunk as if so many more articles lay at the origin."""


@dataclass
class Profiles:
    vectors: np.ndarray
    terms: np.ndarray
    """All articles' TERMs, one article after another."""
    starts: np.ndarray
    """Where each article's terms start, and the last one's end."""
    languages: np.ndarray
    days: np.ndarray
    """As `date.toordinal` counts them, or NaN."""
    near: np.ndarray
    """[article, way, rank, similarity or days between]: its nearest neighbours so far."""

    @classmethod
    def of(
        cls,
        vectors: np.ndarray,
        terms: Sequence[np.ndarray],
        languages: Sequence[str],
        days: Sequence[float | None],
    ) -> Self:
        starts, near = np.cumsum([0, *map(len, terms)]), np.zeros((len(terms), WAYS, NEAR, 2), np.float16)
        all_terms = np.frombuffer(b"".join(map(bytes, terms)), TERM)
        return cls(vectors, all_terms, starts, np.array(languages, str), np.array(days, float), near)

    def __len__(self) -> int:
        return len(self.vectors)

    def terms_of(self, at: int) -> np.ndarray:
        return self.terms[self.starts[at] : self.starts[at + 1]]

    def first(self, count: int) -> "Profiles":
        """Without copying."""
        own = self.languages[:count], self.days[:count], self.near[:count]
        return Profiles(self.vectors[:count], self.terms[: self.starts[count]], self.starts[: count + 1], *own)

    def __getitem__(self, chosen: np.ndarray) -> "Profiles":
        lengths = np.diff(self.starts)[chosen]
        packed = self.terms.view(np.uint8)
        edges = (self.starts * TERM.itemsize).tolist()
        terms = np.frombuffer(b"".join(packed[edges[at] : edges[at + 1]].data for at in chosen.tolist()), TERM)
        starts = np.concatenate([[0], lengths.cumsum()])
        return Profiles(
            self.vectors[chosen], terms, starts, self.languages[chosen], self.days[chosen], self.near[chosen]
        )

    def __add__(self, other: "Profiles") -> "Profiles":
        if not len(other):
            return self
        names = "vectors", "terms", "languages", "days", "near"
        joined = {name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in names}
        return Profiles(starts=np.concatenate([self.starts, other.starts[1:] + self.starts[-1]]), **joined)

    def in_parts(self, size: int = 2048) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Some articles at a time: their places, their terms, and which of those articles each term is of."""
        for start, end in itertools.pairwise([*range(0, len(self), size), len(self)]):
            owners = np.repeat(np.arange(end - start), np.diff(self.starts[start : end + 1]))
            yield slice(start, end), self.terms[self.starts[start] : self.starts[end]], owners


@dataclass
class Census:
    """What is usual in a collection. Copies and what is no article are not counted."""

    origin: np.ndarray
    """The encoder's vector of no story in particular."""
    holders: np.ndarray = field(default_factory=lambda: np.zeros(BUCKETS, np.int32))
    """How many articles hold each word."""
    sums: dict[str, np.ndarray] = field(default_factory=dict)
    """For each language, the sum of its articles' vectors, and then their number."""

    days: np.ndarray = field(default_factory=lambda: np.zeros(DAYS, np.int32))
    """How many articles there are of each day."""

    @property
    def articles(self) -> int:
        return round(sum(total[-1] for total in self.sums.values()))

    @property
    def trust(self) -> float:
        """From 1 down to 0 for a collection that is so alike that what is usual in it must be its story."""
        total = sum(self.sums.values(), np.zeros(len(self.origin) + 1))
        offset = np.linalg.norm(total[:-1] / max(1, total[-1]) - self.origin)
        likeness = (offset**2 / max(1e-6, 1 - self.origin @ self.origin) * total[-1] - 1) / max(1, total[-1] - 1)
        return float(np.interp(likeness, _ONE_STORY, [1, 0]) ** 4)

    def count(self, profiles: Profiles, sign: int = 1) -> None:
        for _, terms, _ in profiles.in_parts():
            np.add.at(self.holders, terms["id"] % BUCKETS, np.int32(sign))
        np.add.at(self.days, profiles.days[~np.isnan(profiles.days)].astype(int) % DAYS, sign)
        for language in np.unique(profiles.languages).tolist():
            own = profiles.languages == language
            total = np.append(profiles.vectors.sum(0, float, where=own[:, None]), own.sum())
            self.sums[language] = self.sums.get(language, 0) + sign * total

    def centre(self, language: str) -> np.ndarray:
        total = self.sums.get(language, np.zeros(len(self.origin) + 1)) * self.trust
        return ((total[:-1] + _PRIOR_ARTICLES * self.origin) / (total[-1] + _PRIOR_ARTICLES)).astype(np.float32)


def origin_of(unrelated: np.ndarray) -> np.ndarray:
    """The mean of the unit vectors of unrelated texts, less the share of it that chance would give."""
    mean = unrelated.mean(0)
    return mean * max(0, 1 - 1 / (len(unrelated) * float(mean @ mean) + 1e-9))


def unit(vectors: np.ndarray) -> np.ndarray:
    return make_unit(vectors.copy())


def make_unit(vectors: np.ndarray) -> np.ndarray:
    vectors /= np.sqrt(np.einsum("...i,...i", vectors, vectors) + 1e-12)[..., None]
    return vectors
