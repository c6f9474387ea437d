"""What is usual in a collection: how many articles hold each word, and where each language's vectors lie."""

import io
from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from semtasks.stories.grouping.profiles import Profiles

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
WORD_BUCKETS = 2**20
"""Words are counted by the last bits of their ids, so the counts take the same room for any vocabulary."""
_FIXED_POINT = 2**20
"""Vectors are summed as whole numbers, so that the order of counting and uncounting leaves no trace."""


@dataclass(eq=False)
class Statistics:
    origin: np.ndarray
    """The encoder's vector of no story in particular."""
    word_counts: np.ndarray = field(default_factory=lambda: np.zeros(WORD_BUCKETS, np.int32))
    """Document frequencies: how many articles hold each word."""
    languages: Counter[str] = field(default_factory=Counter)
    """How many articles there are of each language."""
    vector_sums: dict[str, np.ndarray] = field(default_factory=dict)
    """For each language, in fixed point."""

    @classmethod
    def empty(cls, unrelated: np.ndarray) -> Self:
        """From the vectors of UNRELATED. Their mean is shrunk by the share of it that chance would give."""
        mean = unrelated.mean(0)
        by_chance = 1 / (len(unrelated) * float(mean @ mean) + 1e-9)
        return cls((mean * max(0, 1 - by_chance)).astype(np.float32))

    def count(self, profiles: Profiles, sign: int = 1) -> None:
        """A `sign` of -1 takes articles out again."""
        for part in profiles.parts():
            terms, _ = part.all_terms()
            np.add.at(self.word_counts, terms["id"] % WORD_BUCKETS, np.int32(sign))
            whole_numbers = np.rint(part.vectors * _FIXED_POINT).astype(np.int64)
            for language, count in Counter(part.languages.tolist()).items():
                total = whole_numbers[part.languages == language].sum(0)
                self.vector_sums[language] = self.vector_sums.get(language, 0) + sign * total
                self.languages[language] += sign * count

    @property
    def articles(self) -> int:
        return self.languages.total()

    def document_frequencies(self, ids: np.ndarray) -> np.ndarray:
        return self.word_counts[ids % WORD_BUCKETS]

    def vector_sum(self, language: str | None = None) -> np.ndarray:
        """Of one language's articles, or of all."""
        sums = [total for name, total in self.vector_sums.items() if language in (None, name)]
        return sum(sums, np.zeros(len(self.origin), np.int64)) / _FIXED_POINT

    def to_bytes(self) -> bytes:
        """As a NumPy archive, which leaves out every count of 0."""
        languages = sorted(+self.languages)
        words = np.flatnonzero(self.word_counts != 0)
        file = io.BytesIO()
        np.savez(
            file,
            origin=self.origin,
            words=np.array([words, self.word_counts[words]], np.int32),
            languages=np.array(languages, str),
            language_counts=np.array([self.languages[name] for name in languages], np.int64),
            vector_sums=np.array([self.vector_sums[name] for name in languages], np.int64),
        )
        return file.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        arrays = np.load(io.BytesIO(stored))
        languages = arrays["languages"].tolist()
        statistics = cls(
            arrays["origin"],
            languages=Counter(dict(zip(languages, arrays["language_counts"].tolist(), strict=True))),
            vector_sums=dict(zip(languages, arrays["vector_sums"], strict=True)),
        )
        np.put(statistics.word_counts, *arrays["words"])
        return statistics

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Statistics) and self.to_bytes() == other.to_bytes()
