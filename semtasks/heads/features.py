"""What two articles share on the surface: words, names, numbers and dates.

Nothing is learned from a corpus. A word's weight comes from its ids in the model's vocabulary, which rise as words get
rarer. Each language starts at other ids, so only an order among one article's words treats all languages alike.
"""

import itertools
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from semtasks.encoders.tokens import Vocabulary

NAMES = (
    "words",
    "opening",
    "phrases",
    "spelling",
    "names",
    "numbers",
    "dates",
    "length_gap",
    "shorter_length",
)
_ACROSS_LANGUAGES = np.array([name != "phrases" for name in NAMES])
_ACROSS_SCRIPTS = np.array([name in ("numbers", "dates") for name in NAMES])
_CHARACTERS = 6000
_STEM = 5
_TERMS_SHOWN = 10
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff"
_WORD = re.compile(f"(?=([{_UNSPACED}]{{2}}))|((?:[^\\W\\d_{_UNSPACED}]|[\u064b-\u065f\u0900-\u0dff])+)")
_ACCENTS = re.compile("[\u0300-\u036f\u064b-\u065f]")
_NUMBER = re.compile(r"\d{1,15}(?:[.,]\d{1,15}){0,5}")
_DATE = re.compile(
    r"(?<!\d)(?:(?:19|20)\d\d|\d\d?(?=[./-]\d\d?[./-]\d)|(?<=\d[./-])\d\d?(?=[./-]\d)|\d\d?(?=[月日]))(?!\d)"
)
Rarity = Literal["vocabulary", "article"]
Bag = dict[str, float]


@dataclass(frozen=True)
class Profile:
    """One article, reduced to what is compared."""

    bags: tuple[Bag, ...]
    log_length: float
    script: str


def _fold(word: str) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", word)) if not word.isascii() else word


def _opening(text: str) -> str:
    return unicodedata.normalize("NFKC", text[:_CHARACTERS])


def _words(text: str) -> list[str]:
    return [pair or word for pair, word in _WORD.findall(text)]


def _digits(number: str) -> str:
    return re.sub(r"\D", "", number)


def _bag(terms: list[tuple[str, float]]) -> Bag:
    """A unit vector in which a term's weights add as squares, so that repeats count less and less."""
    squares: Bag = {}
    for term, weight in terms:
        if weight:
            squares[term] = squares.get(term, 0) + weight * weight
    total = sum(squares.values())
    return {term: math.sqrt(square / total) for term, square in squares.items()}


def cosine(first: Bag, second: Bag) -> float:
    # fsum is exact, so the order of the articles can't change even the last digit.
    return math.fsum(first[term] * second[term] for term in first.keys() & second.keys())


class Profiler:
    def __init__(self, vocabulary: Vocabulary, rarity: Rarity) -> None:
        self._vocabulary, self._rarity = vocabulary, rarity
        self._known: dict[str, tuple[str, float]] = {}

    def weigh(self, words: list[str]) -> list[tuple[str, float]]:
        """Each of an article's words without accents, and its weight: 0 for the commonest, 1 for rare ones."""
        if len(self._known) > 100_000:
            self._known.clear()
        new = [word for word in set(words) if word not in self._known]
        for word, pieces in zip(new, self._vocabulary.encode([f" {word}" for word in new]), strict=True):
            self._known[word] = (_fold(word), sum(math.log(piece + 1) for piece in pieces))
        information = np.array([self._known[word][1] for word in words])
        if self._rarity == "vocabulary":
            weights = (information - 6) / 7
        else:  # about the commonest third of any running text is articles, prepositions and the like
            weights = 2 * (np.searchsorted(np.sort(information), information) / max(len(words), 1) - 0.3)
        return list(zip((self._known[word][0] for word in words), weights.clip(0, 1).tolist(), strict=True))

    def profile(self, text: str) -> Profile:
        start = _opening(text)
        written = _words(start)
        words = self.weigh([word.casefold() for word in written])
        # News puts the story first, so early words weigh more. Five letters stand in for a stem.
        stems = [(word[:_STEM], weight / math.sqrt(1 + at / 40)) for at, (word, weight) in enumerate(words)]
        numbers = list(map(_digits, _NUMBER.findall(start)))
        bags = (
            stems,
            stems[:20],
            [(f"{a} {b}", x + y) for (a, x), (b, y) in itertools.pairwise(stems)],
            [(word[at : at + 4], weight) for word, weight in words[:200] for at in range(len(word) - 3)],
            [stem for stem, word in zip(stems, written, strict=True) if word[0].isupper()],
            [(str(int(number)), float(min(len(number), 3))) for number in numbers],
            [(str(int(part)), 1.0) for part in _DATE.findall(start)],
        )
        scripts = Counter(unicodedata.name(word[0], "?").split()[0] for word in written[:200])
        return Profile(
            tuple(map(_bag, bags)),
            math.log(len(text) + 1),
            scripts.most_common(1)[0][0] if scripts else "",
        )


def compare(first: Profile, second: Profile, across: bool) -> np.ndarray:
    """[2, features]: a row for pairs in one language and a row for pairs across two. NaN is 'no evidence'."""
    shared = [math.sqrt(cosine(a, b)) if a and b else np.nan for a, b in zip(first.bags, second.bags, strict=True)]
    lengths = [abs(first.log_length - second.log_length) / 4, min(first.log_length, second.log_length) / 4]
    values = np.full((2, len(NAMES)), np.nan)
    values[int(across)] = shared + lengths
    # Words that can't be shared are no evidence of another story.
    values[1, ~(_ACROSS_LANGUAGES if first.script == second.script else _ACROSS_SCRIPTS)] = np.nan
    return values


def terms(profiles: Sequence[Profile], texts: Sequence[str], values: np.ndarray) -> tuple[list[str], list[str]]:
    """The words and numbers that both have, and the names and numbers that only one has: as written, heaviest first.

    `values` are what `compare` made of the two. A feature that was no evidence gives no terms.
    """
    shared: Bag = defaultdict(float)
    differing: Bag = defaultdict(float)
    for name in ("words", "names", "numbers"):
        at = NAMES.index(name)
        if np.isnan(values[:, at]).all():
            continue
        first, second = (profile.bags[at] for profile in profiles)
        for term, weight in (first | second).items():
            if term in first and term in second:
                shared[term] += first[term] * second[term]
            elif name != "words":
                differing[term] += weight * weight
    written: dict[str, str] = {}
    openings = list(map(_opening, texts))
    for word in sorted(itertools.chain(*map(_words, openings)), key=lambda word: not word[0].isupper()):
        written.setdefault(_fold(word.casefold())[:_STEM], word)
    for number in itertools.chain(*map(_NUMBER.findall, openings)):
        written.setdefault(str(int(_digits(number))), number)

    def heaviest(bag: Bag) -> list[str]:
        return [written[term] for term in sorted(bag, key=bag.__getitem__, reverse=True)[:_TERMS_SHOWN]]

    return heaviest(shared), heaviest({term: weight for term, weight in differing.items() if term not in shared})
