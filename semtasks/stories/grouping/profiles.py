"""What grouping knows of each article."""

import datetime
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from semtasks.data.records.dates import instant
from semtasks.stories.grouping.words import TERM

_EPOCH = instant("1970-01-01")
_PART = 2048


class Profile(NamedTuple):
    vector: np.ndarray
    terms: np.ndarray
    language: str
    date: str
    """As an `Entry` has it. It may be empty."""


@dataclass(frozen=True)
class Profiles:
    vectors: np.ndarray
    terms: list[np.ndarray]
    languages: np.ndarray
    times: np.ndarray
    """As `time_of` gives them."""
    days: np.ndarray
    """The numbers of the calendar days that the sources gave, or NaN."""

    @classmethod
    def of(cls, profiles: Iterable[Profile]) -> Self:
        listed = list(profiles)
        return cls(
            np.array([one.vector for one in listed], np.float32),
            [one.terms for one in listed],
            np.array([one.language for one in listed], str),
            np.array([time_of(one.date) for one in listed], float),
            np.array([_day(one.date) if one.date else np.nan for one in listed], float),
        )

    def __len__(self) -> int:
        return len(self.terms)

    def take(self, places: np.ndarray) -> "Profiles":
        terms = [self.terms[at] for at in places.tolist()]
        return Profiles(self.vectors[places], terms, self.languages[places], self.times[places], self.days[places])

    def __add__(self, other: "Profiles") -> "Profiles":
        if not len(self) or not len(other):
            return self if len(self) else other
        return Profiles(
            np.concatenate([self.vectors, other.vectors]),
            self.terms + other.terms,
            np.concatenate([self.languages, other.languages]),
            np.concatenate([self.times, other.times]),
            np.concatenate([self.days, other.days]),
        )

    def parts(self) -> Iterator["Profiles"]:
        """Some at a time, so that what is worked out for each word takes little memory."""
        for start in range(0, len(self), _PART):
            yield self.take(np.arange(start, min(start + _PART, len(self))))

    def all_terms(self) -> tuple[np.ndarray, np.ndarray]:
        """Every article's terms, one article after another, and the article that each term is of."""
        terms = np.frombuffer(b"".join(own.tobytes() for own in self.terms), TERM)
        return terms, np.repeat(np.arange(len(self)), [len(own) for own in self.terms])


def time_of(date: str) -> float:
    """In days since 1970, or NaN. A day without a time counts as its noon."""
    if not date:
        return np.nan
    days = (instant(date) - _EPOCH) / datetime.timedelta(days=1)
    return days if "T" in date else days + 0.5


def _day(date: str) -> int:
    return datetime.date.fromisoformat(date[:10]).toordinal()
