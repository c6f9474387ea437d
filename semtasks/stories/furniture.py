"""Text that repeats across unrelated articles: menus, footers, cookie notices, an outlet's name after each title.

Texts are compared passage by passage. Reprints and quotations repeat passages too, but the articles that hold those are
about one thing, and the passage is about it as well.
"""

import functools
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence, Set

from semtasks.data.records import Article
from semtasks.stories import words

_READ = 6000
_UNRELATED = 3
"""So many unrelated articles must hold a passage."""
_ASKED = 12
_BREAK = re.compile(r"(\n|[。！？]| (?:(?<=\w\w\w[.!?।؟] )|[-|–—·•:»]+ ))")
_HEADLINE = 200
_OWN_TEXT = 60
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
    def subject(at: int) -> set[int]:
        return _subject(distinct[at], counts)

    found = set()
    for held in (held for held, count in counts.items() if count >= _UNRELATED):
        asked = holders[held][:: max(1, counts[held] // _ASKED)]
        unrelated: list[set[int]] = []
        for about in filter(None, map(subject, asked)):
            if all(len(about & other) < 0.2 * min(len(about), len(other)) for other in unrelated):
                unrelated.append(about)
        if len(unrelated) >= max(_UNRELATED, len(asked) / 4):
            found.add(held)
    return found


def _subject(article: Article, counts: Counter[int]) -> set[int]:
    """The telling words of the title, or of the text that is most its own. A reprint's title only repeats its text."""
    is_headline = not article.title and len(article.text) <= _HEADLINE and "\n" not in article.text
    own = words.ids(max(passages(article.text if is_headline else article.title), key=len, default=""))
    body = {} if is_headline else {passage: counts[key(passage)] or 1 for passage in passages(article.text)}
    if len(own) < 4 and not is_headline:
        least = min(body.values(), default=1)
        own = words.ids(" ".join(passage for passage, count in body.items() if count == least))[:30]
        own = own if len(own) >= 12 else own[:0]  # fewer words are a credit or a dateline
    telling = set(own[words.rarities(own, article.language) >= words.TELLING].tolist())
    repeated = words.ids(" ".join(passage for passage, count in body.items() if count >= _UNRELATED))
    has_own_text = sum(len(passage) for passage, count in body.items() if count < _UNRELATED) > _OWN_TEXT
    echoed = len(telling.intersection(repeated.tolist()))
    return telling if echoed < (len(telling) / 2 if has_own_text else 1) else set()


def strip(article: Article, furniture: Set[int]) -> Article:
    """The article without the furniture. A headline alone becomes the text, in whichever column it came."""

    def kept(text: str) -> str:
        parts = _BREAK.split(text[:_READ])
        pairs = zip(parts[::2], [*parts[1::2], ""], strict=True)
        return "".join(passage + gap for passage, gap in pairs if key(passage) not in furniture).strip(" \n-|–—·•:»")

    title, text = kept(article.title), kept(article.text)[: words.CHARACTERS]
    if not text or text == title:
        return Article(title, "", article.language)
    return Article(text, title, article.language)


def opening(article: Article) -> str:
    """What the encoder reads of a stripped article: the title, then the text less its bylines, in small letters."""
    lines = [line for line in article.text.split("\n") if line.strip() != article.title]
    first = next((at for at, line in enumerate(lines) if len(line.encode()) > 60), 0) if article.title else 0
    return " ".join(" ".join([article.title, *lines[first:]])[:_OPENING].casefold().split())
