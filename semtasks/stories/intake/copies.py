"""Reprints of one text. A copy adds or drops whole sentences or credits, and changes no word inside a sentence."""

import hashlib
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from rapidfuzz import fuzz

from semtasks.data.records import Article

_SENTENCE = re.compile(r".+?(?:$|[。！？]|[.!?।؟][\"'’”»]? |: | [-|–—·•]+ |(?<=\))\s?[-–—]+)", re.MULTILINE)
_FULL_STOP = re.compile(r"[。！？.!?।؟][\"'’”»]?$")
_LAYOUT = re.compile(r"[\s'\"‘’“”«»„]+|[.,;:!?。、…–—·•|।؟،-]+(?!\d)")
"""What reprints differ in without saying anything else. A mark before a digit stays, as in 0.5 and -5."""
_CREDIT = 100
_TELLING = 35
"""The most bytes of a credit, and the fewest of a sentence by which a copy can be known."""
_FINGERPRINTS = 3
_KEPT = 0.6
"""The share of the shorter text that both must have."""
_SIMILAR = 70
"""From this likeness in percent on, one sentence is the other with a word changed."""


class Sentence(NamedTuple):
    written: str
    said: str
    """Without letter case, spaces, quotation marks and punctuation."""

    @property
    def size(self) -> int:
        return len(self.said.encode())

    @property
    def could_be_credit(self) -> bool:
        """A byline, a dateline or a label, which no full stop ends."""
        return self.size <= _CREDIT and not _FULL_STOP.search(self.written)


def sentences(text: str) -> Iterator[Sentence]:
    for match in _SENTENCE.finditer(text):
        if said := _said(match[0]):
            yield Sentence(match[0].strip(), said)


def _said(text: str) -> str:
    return _LAYOUT.sub("", unicodedata.normalize("NFKC", text).casefold())


def fingerprints(article: Article) -> list[int]:
    """A copy shares at least one: those of the first telling sentences, or else that of the whole."""
    telling = (sentence.said for sentence in sentences(article.text) if sentence.size >= _TELLING)
    first = list(itertools.islice(telling, _FINGERPRINTS))
    whole = _said(article.whole) if not first else article.whole
    return [_hash(text) for text in dict.fromkeys([whole, *first])]


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=6).digest())


def is_copy(one: Article, other: Article) -> bool:
    """For articles without their boilerplate."""
    if _said(one.whole) == _said(other.whole):
        return True
    if _changes_a_word(list(sentences(one.title)), list(sentences(other.title))):
        return False
    first, second = list(sentences(one.text)), list(sentences(other.text))
    matcher = SequenceMatcher(None, [own.said for own in first], [own.said for own in second], autojunk=False)
    steps = matcher.get_opcodes()
    shared = 0
    for at, (kind, start, end, other_start, other_end) in enumerate(steps):
        dropped, added = first[start:end], second[other_start:other_end]
        is_first, is_last = at == 0, at == len(steps) - 1
        if kind == "equal" or _joined(dropped) == _joined(added):
            shared += sum(sentence.size for sentence in dropped)
        elif is_last and not is_first and _is_cut_off(dropped, added):
            shared += min(len(_joined(side).encode()) for side in (dropped, added))
        elif kind == "replace" and not ((is_first or is_last) and _swaps_credits(dropped, added, is_last)):
            return False
    shorter = min(sum(sentence.size for sentence in side) for side in (first, second))
    return shared >= max(_TELLING, _KEPT * shorter)


def _joined(some: Sequence[Sentence]) -> str:
    return "".join(sentence.said for sentence in some)


def _is_cut_off(one: Sequence[Sentence], other: Sequence[Sentence]) -> bool:
    """Whether one text breaks off inside a sentence that the other goes on with."""
    short, long = sorted((one, other), key=lambda side: len(_joined(side)))
    has_ended = bool(short) and bool(_FULL_STOP.search(short[-1].written.removesuffix("...")))
    return not has_ended and _joined(long).startswith(_joined(short))


def _swaps_credits(dropped: Sequence[Sentence], added: Sequence[Sentence], is_last: bool) -> bool:
    """Whether two texts only begin or end with other credits, or with other sentences altogether."""
    dropped, added = ([own for own in side if not own.could_be_credit] for side in (dropped, added))
    if is_last and dropped and added and _differ_in_names(dropped[-1], added[-1]):
        dropped, added = dropped[:-1], added[:-1]
    return not _changes_a_word(dropped, added)


def _differ_in_names(one: Sentence, other: Sentence) -> bool:
    """As 'Reporting by Ann Lee.' and 'Reporting by Bo Park.' do. The first word has its capital anyway."""
    first, second = one.written.split(), other.written.split()
    are_names = all(word[0].isupper() for word in set(first) ^ set(second))
    return max(one.size, other.size) <= _CREDIT and first[0] == second[0] and are_names


def _changes_a_word(first: Sequence[Sentence], second: Sequence[Sentence]) -> bool:
    ones, others = {own.said for own in first}, {own.said for own in second}
    pairs = itertools.product(ones - others, others - ones)
    return any(fuzz.ratio(one, other) >= _SIMILAR for one, other in pairs)
