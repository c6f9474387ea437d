"""Text that repeats across unrelated articles: menus, footers, cookie notices, an outlet's name after each title.

Texts are compared passage by passage. Reprints and quotations repeat passages too, but the articles that hold those are
about one thing, and the passage is about it as well.
"""

import functools
import itertools
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import NamedTuple

from semtasks.data.records import Article, Entry
from semtasks.stories.grouping import words

_BREAK = re.compile(r"(\n|[。！？]| (?:(?<=\w\w\w[.!?।؟] )|[-|–—·•:»]+ ))")
_MARKS = " \n-|–—·•:»"
_UNRELATED = 3
"""So many unrelated articles must hold a passage."""
_OUTWEIGHED = 8
"""So many must, for each sign that it is the text of a reprint."""
_SAMPLE = 12
"""A passage is judged by about so many of the articles that hold it."""
_SUBJECT_WORDS = 30
_HEADLINE = 200
_PLACEHOLDER = 500
"""In bytes, which give a Chinese character about the weight that it has."""


class _Subject(NamedTuple):
    """What an article is about, and how that bears on the text that it shares."""

    words: set[int]
    """The telling words of its title, or of the text that is most its own."""
    echoed_in: set[int]
    """Where those words are in repeated passages, as a reprint's are: the document frequencies of those passages."""
    has_placeholder: bool = False
    """Its whole text is repeated elsewhere, is short, and has none of those words."""
    has_reprint: bool = False
    """Its whole text is repeated elsewhere, and is as long as an article."""


def key(passage: str) -> int:
    return zlib.crc32(passage.strip().casefold().encode())


def passages(text: str) -> list[str]:
    """Its lines, its sentences, and what dashes and bars set apart."""
    return [passage for passage in _BREAK.split(text)[::2] if passage.strip()]


def find(articles: Iterable[Article]) -> set[int]:
    """The keys of the passages that are boilerplate."""
    distinct = sorted(set(articles), key=lambda article: (article.title, article.text))
    held_by: defaultdict[int, list[int]] = defaultdict(list)
    for at, article in enumerate(distinct):
        for passage in set(map(key, passages(article.whole))):
            held_by[passage].append(at)
    frequencies = {passage: len(places) for passage, places in held_by.items() if len(places) > 1}

    @functools.cache
    def subject(at: int) -> _Subject:
        return _subject(distinct[at], frequencies)

    found = set()
    for passage, frequency in frequencies.items():
        sample = held_by[passage][:: max(1, frequency // _SAMPLE)]
        if frequency < _UNRELATED and len(distinct[sample[0]].text) > _PLACEHOLDER:
            continue  # two articles are enough only for a placeholder
        if _is_boilerplate([subject(at) for at in sample], frequency):
            found.add(passage)
    return found


def _is_boilerplate(subjects: Sequence[_Subject], frequency: int) -> bool:
    """From the subjects of the articles that hold a passage."""
    unrelated: list[set[int]] = []
    for subject in subjects:
        if subject.words and not subject.echoed_in and not any(_overlap(subject.words, other) for other in unrelated):
            unrelated.append(subject.words)
    if all(subject.has_placeholder for subject in subjects):
        return len(unrelated) >= 2
    signs_of_a_reprint = sum(frequency in subject.echoed_in for subject in subjects)
    signs_of_a_reprint += all(subject.has_reprint for subject in subjects)
    return len(unrelated) >= max(_UNRELATED, len(subjects) / 4, _OUTWEIGHED * signs_of_a_reprint)


def _overlap(one: set[int], other: set[int]) -> bool:
    return 5 * len(one & other) >= min(len(one), len(other))


def _subject(article: Article, frequencies: Mapping[int, int]) -> _Subject:
    if not article.title and len(article.text) <= _HEADLINE and "\n" not in article.text:
        return _Subject(_telling(_longest_passage(article.text), article.language), set())
    body = [(frequencies.get(key(passage), 1), passage) for passage in passages(article.text)]
    blocks: defaultdict[int, str] = defaultdict(str)
    for frequency, passage in body:
        blocks[frequency] += f"{passage} "
    own = _longest_passage(article.title)
    has_title = len(words.split(own)) >= 4
    if body and not has_title:
        own = _own_text(body, blocks[min(blocks)], article)
    about = _telling(own, article.language)
    repeated = {frequency: text for frequency, text in blocks.items() if frequency > 1}
    echoes = {frequency: len(about.intersection(words.ids(text).tolist())) for frequency, text in repeated.items()}
    enough = max(2, len(about) / 2)
    echoed_in = {frequency for frequency, count in echoes.items() if frequency >= _UNRELATED and count >= enough}
    if not (has_title and body and 1 not in blocks):
        return _Subject(about, echoed_in)
    is_short = len(article.text.encode()) <= _PLACEHOLDER
    return _Subject(about, echoed_in, has_placeholder=is_short and not any(echoes.values()), has_reprint=not is_short)


def _own_text(body: Sequence[tuple[int, str]], rarest: str, article: Article) -> str:
    """The least repeated passages of an article without a title, unless they are only a reprint's credit or footer."""
    least = min(frequency for frequency, _ in body)
    from_there_on = itertools.dropwhile(lambda frequency: frequency != least, (frequency for frequency, _ in body))
    is_footer = set(from_there_on) == {least} and 5 * len(rarest) < len(article.text)
    is_credit = len(words.split(rarest)) < 12
    return "" if is_footer or is_credit else rarest


def _longest_passage(text: str) -> str:
    return max(passages(text), key=len, default="")


def _telling(text: str, language: str) -> set[int]:
    found = words.ids(text)[:_SUBJECT_WORDS]
    return set(found[words.rarities(found, language) >= words.TELLING].tolist())


def strip(article: Article, boilerplate: Set[int]) -> Article:
    """The article without the boilerplate, unless that is all of it. A headline alone becomes the text."""
    title, text = _without(article.title, boilerplate), _without(article.text, boilerplate)
    if not (title or text):
        title, text = article.title, article.text
    if not text or text == title:
        return Article(title, "", article.language)
    return Article(text, title, article.language)


def _without(text: str, boilerplate: Set[int]) -> str:
    parts = _BREAK.split(text)
    with_gaps = zip(parts[::2], [*parts[1::2], ""], strict=True)
    return "".join(passage + gap for passage, gap in with_gaps if key(passage) not in boilerplate).strip(_MARKS)


def without_outlet(entry: Entry) -> Article:
    """An entry's article in its language, less the name of its own outlet after its title or text."""

    def cut(text: str) -> str:
        before = text[: -len(entry.source)]
        is_signed = text[len(before) :].casefold() == entry.source.casefold() and before.endswith(" ")
        return before.rstrip(_MARKS) if is_signed else text

    return Article(cut(entry.article.text), cut(entry.article.title), entry.article.language_code)
