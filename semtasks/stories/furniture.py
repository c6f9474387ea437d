"""Text that repeats across unrelated articles: menus, footers, cookie notices, an outlet's name after each title.

Texts are compared passage by passage. Reprints and quotations repeat passages too, but the articles that hold those are
about one thing, and the passage is about it as well.
"""

import functools
import itertools
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence, Set
from typing import NamedTuple

from semtasks.data.records import Article, Entry
from semtasks.stories import words

_READ = 6000
_UNRELATED = 3
"""So many unrelated articles must hold a passage."""
_ASKED = 12
_BREAK = re.compile(r"(\n|[。！？]| (?:(?<=\w\w\w[.!?।؟] )|[-|–—·•:»]+ ))")
_MARKS = " \n-|–—·•:»"
_HEADLINE = 200
_OPENING = 400


def passages(text: str) -> list[str]:
    """Its lines, its sentences, and what dashes and bars set apart."""
    return [passage for passage in _BREAK.split(text[:_READ])[::2] if passage.strip()]


def key(passage: str) -> int:
    return zlib.crc32(passage.strip().casefold().encode())


def find(articles: Sequence[Article]) -> set[int]:
    """The keys of the passages that are furniture."""
    distinct = sorted(set(articles), key=lambda article: (article.title, article.text))
    holders: defaultdict[int, list[int]] = defaultdict(list)
    for at, article in enumerate(distinct):
        for held in {*map(key, passages(article.title) + passages(article.text))}:
            holders[held].append(at)
    counts = Counter({held: len(places) for held, places in holders.items() if len(places) > 1})

    @functools.lru_cache(10_000)
    def subject(at: int) -> _Subject:
        return _subject(distinct[at], counts)

    found = set()
    for held, count in counts.items():
        asked = [*map(subject, holders[held][:: max(1, count // _ASKED)])] if count >= _UNRELATED else []
        unrelated: list[set[int]] = []
        for about in (about.words for about in asked if about.words and not about.told_in):
            if all(len(about & other) < 0.2 * min(len(about), len(other)) for other in unrelated):
                unrelated.append(about)
        titled_for_it = sum(count in about.told_in for about in asked)
        if len(unrelated) >= max(_UNRELATED, len(asked) / 4, 8 * titled_for_it):
            found.add(held)
    return found


class _Subject(NamedTuple):
    words: set[int]
    """The telling words of an article's title, or of the text that is most its own."""
    told_in: set[int]
    """Where those words are in repeated passages, as a reprint's are: how many articles hold those passages."""


def _subject(article: Article, counts: Counter[int]) -> _Subject:
    def telling(text: str) -> set[int]:
        found = words.ids(text)[:30]
        return set(found[words.rarities(found, article.language) >= words.TELLING].tolist())

    if not article.title and len(article.text) <= _HEADLINE and "\n" not in article.text:
        return _Subject(telling(max(passages(article.text), key=len, default="")), set())
    body = [(counts[key(passage)] or 1, passage) for passage in passages(article.text)]
    blocks = {count: " ".join(passage for held, passage in body if held == count) for count, _ in body}
    own = max(passages(article.title), key=len, default="")
    if len(words.split(own)) < 4 and body:
        least = min(blocks)
        is_footer = all(count == least for count, _ in itertools.dropwhile(lambda one: one[0] != least, body))
        is_credit = len(words.split(blocks[least])) < 12 or (is_footer and 5 * len(blocks[least]) < len(article.text))
        own = "" if is_credit else blocks[least]
    about = telling(own)
    echoes = {
        count: about.intersection(words.ids(text).tolist()) for count, text in blocks.items() if count >= _UNRELATED
    }
    return _Subject(about, {count for count, echo in echoes.items() if len(echo) >= max(2, len(about) / 2)})


def strip(article: Article, furniture: Set[int]) -> Article:
    """The article without the furniture. A headline alone becomes the text, in whichever column it came."""

    def kept(text: str) -> str:
        parts = _BREAK.split(text[:_READ])
        pairs = zip(parts[::2], [*parts[1::2], ""], strict=True)
        return "".join(passage + gap for passage, gap in pairs if key(passage) not in furniture).strip(_MARKS)

    title, text = kept(article.title), kept(article.text)[: words.CHARACTERS]
    if not text or text == title:
        return Article(title, "", article.language)
    return Article(text, title, article.language)


def without_outlet(entry: Entry) -> Article:
    """An entry's article in its language, less the name of its own outlet after its title or text."""

    def cut(text: str) -> str:
        before = text[: -len(entry.source)]
        is_signed = text[len(before) :].casefold() == entry.source.casefold() and before.endswith(" ")
        return before.rstrip(_MARKS) if is_signed else text

    return Article(cut(entry.article.text), cut(entry.article.title), entry.article.language_code)


def opening(article: Article) -> str:
    """What the encoder reads of a stripped article: the title, then the text less its bylines, in small letters."""
    lines = [line for line in article.text.split("\n") if line.strip() != article.title]
    first = next((at for at, line in enumerate(lines) if len(line.encode()) > 60), 0) if article.title else 0
    return " ".join(" ".join([article.title, *lines[first:]])[:_OPENING].casefold().split())
