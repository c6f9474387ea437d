"""What grouping knows of each article."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from semtasks.stories.grouping.words import TERM

_LEAD = 200
_PART = 2048


class Profile(NamedTuple):
    vector: np.ndarray
    terms: np.ndarray
    language: str
    time: float
    """Days since 1970 in UTC, or NaN. A day without a time is its noon."""
    source: str
    title: str
    text: str
    """Its start is enough."""


@dataclass(frozen=True)
class Profiles:
    vectors: np.ndarray
    terms: list[np.ndarray]
    languages: np.ndarray
    times: np.ndarray
    leads: list[str]
    """The start of each title and text."""

    @classmethod
    def of(cls, profiles: Iterable[Profile]) -> Self:
        listed = list(profiles)
        return cls(
            np.array([one.vector for one in listed], np.float32),
            [one.terms for one in listed],
            np.array([one.language for one in listed], str),
            np.array([one.time for one in listed], float),
            [f"{one.title} {one.text}"[:_LEAD] for one in listed],
        )

    def __len__(self) -> int:
        return len(self.terms)

    def take(self, places: np.ndarray | Sequence[int]) -> "Profiles":
        return Profiles(
            self.vectors[places],
            [self.terms[at] for at in places],
            self.languages[places],
            self.times[places],
            [self.leads[at] for at in places],
        )

    def __add__(self, other: "Profiles") -> "Profiles":
        if not len(self) or not len(other):
            return self if len(self) else other
        return Profiles(
            np.concatenate([self.vectors, other.vectors]),
            self.terms + other.terms,
            np.concatenate([self.languages, other.languages]),
            np.concatenate([self.times, other.times]),
            self.leads + other.leads,
        )

    def parts(self) -> Iterator["Profiles"]:
        """Some at a time, so that what is worked out for each word takes little memory."""
        for start in range(0, len(self), _PART):
            yield self.take(np.arange(start, min(start + _PART, len(self))))

    def all_terms(self) -> tuple[np.ndarray, np.ndarray]:
        """Every article's terms, one article after another, and the article that each term is of."""
        terms = np.frombuffer(b"".join(own.tobytes() for own in self.terms), TERM)
        return terms, np.repeat(np.arange(len(self)), [len(own) for own in self.terms])
