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
_CREDIT = re.compile(
    r"^\W*(?:by|von|par|por|di) (?-i:[A-Z])[^.!?]*$|^\W*(?:source|quelle|fuente):|(?:reporting|editing) by "
    r"|(?:first|originally) (?:appeared|published)|appeared first|copyright|©|记者|来源|编辑|المصدر|источник",
    re.IGNORECASE,
)
"""Two credits may differ by one word. Any other passage may only give way to a wholly different one."""
_LONGEST_CREDIT = 120
_TELLING = 35
"""The fewest bytes of a sentence by which a copy can be known."""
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
    def is_credit(self) -> bool:
        return self.size <= _LONGEST_CREDIT and bool(_CREDIT.search(self.written))

    @property
    def is_terse(self) -> bool:
        """A statement so short that one changed word leaves nothing alike, as in 'Paris wins.' A dateline is none."""
        return self.size < _TELLING and bool(_FULL_STOP.search(self.written) or re.search(r"\d$", self.written))


def sentences(text: str) -> Iterator[Sentence]:
    for match in _SENTENCE.finditer(text):
        if said := _said(match[0]):
            yield Sentence(match[0].strip(), said)


def _said(text: str) -> str:
    return _LAYOUT.sub("", unicodedata.normalize("NFKC", text).casefold())


def first_sentences(text: str, count: int) -> list[str]:
    """Of those that are long enough to tell, without their layout."""
    telling = (sentence.said for sentence in sentences(text) if sentence.size >= _TELLING)
    return list(itertools.islice(telling, count))


def fingerprints(article: Article) -> list[int]:
    """A copy shares at least one: those of the first telling sentences, or else that of the whole."""
    first = first_sentences(article.text, _FINGERPRINTS)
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
        elif kind == "replace" and not ((is_first or is_last) and _swaps_credits(dropped, added)):
            return False
    shorter = min(sum(sentence.size for sentence in side) for side in (first, second))
    return shared >= max(_TELLING, _KEPT * shorter)


def _joined(some: Sequence[Sentence]) -> str:
    return "".join(sentence.said for sentence in some)


def _is_cut_off(one: Sequence[Sentence], other: Sequence[Sentence]) -> bool:
    """Whether one text breaks off inside a sentence that the other goes on with."""
    short, long = sorted((one, other), key=lambda side: len(_joined(side)))
    has_ended = bool(short) and bool(_FULL_STOP.search(short[-1].written.removesuffix("...")))
    start, whole = _joined(short), _joined(long)
    return not has_ended and whole.startswith(start) and not whole[len(start) : len(start) + 1].isdigit()


def _swaps_credits(dropped: Sequence[Sentence], added: Sequence[Sentence]) -> bool:
    """Whether two texts only begin or end with other credits, or with other sentences altogether."""
    dropped, added = ([own for own in side if not own.is_credit] for side in (dropped, added))
    if any(own.is_terse for own in dropped) and any(own.is_terse for own in added):
        return False
    return not _changes_a_word(dropped, added)


def _changes_a_word(first: Sequence[Sentence], second: Sequence[Sentence]) -> bool:
    ones, others = {own.said for own in first}, {own.said for own in second}
    pairs = itertools.product(ones - others, others - ones)
    return any(fuzz.ratio(one, other) >= _SIMILAR for one, other in pairs)
