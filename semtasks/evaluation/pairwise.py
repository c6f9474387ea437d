"""Scoring a grouping by its pairs of articles, which unlike B-cubed can be told apart by their two languages."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class PairScore:
    gold: int
    """The number of pairs that share a gold story."""
    found: int
    """The number that share a found story."""
    right: int
    """The number that share both."""

    @property
    def precision(self) -> float | None:
        return self.right / self.found if self.found else None

    @property
    def recall(self) -> float | None:
        return self.right / self.gold if self.gold else None

    def to_dict(self) -> dict[str, float | None]:
        return {"precision": self.precision, "recall": self.recall, **asdict(self)}

    def __sub__(self, part: "PairScore") -> "PairScore":
        return PairScore(self.gold - part.gold, self.found - part.found, self.right - part.right)


def pair_scores(gold: Sequence[Hashable], found: Sequence[Hashable], languages: Sequence[str]) -> dict[str, PairScore]:
    """The scores of `all` pairs, and of those `within_languages` and `across_languages`.

    The last two leave out the articles whose language is empty.
    """
    articles = list(zip(gold, found, languages, strict=True))
    known = [(right, given) for right, given, language in articles if language]
    within = _score([((right, language), (given, language)) for right, given, language in articles if language])
    return {
        "all": _score([(right, given) for right, given, _ in articles]),
        "within_languages": within,
        "across_languages": _score(known) - within,
    }


def _score(labels: Sequence[tuple[Hashable, Hashable]]) -> PairScore:
    return PairScore(
        gold=_equal_pairs(right for right, _ in labels),
        found=_equal_pairs(given for _, given in labels),
        right=_equal_pairs(labels),
    )


def _equal_pairs(labels: Iterable[Hashable]) -> int:
    return sum(count * (count - 1) // 2 for count in Counter(labels).values())
