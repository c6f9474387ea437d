"""What is wrong with text that can nevertheless be read."""

import re
from collections import Counter
from collections.abc import Iterable

from semtasks import registry
from semtasks.data.records import Pair, Place, Question, Record, rows_listing
from semtasks.data.records.languages import same_language

_NO_ARTICLE = "an empty article"
_ENGLISH = re.compile("the|of|and|to|is|that|for|with|was|it|on|as|at|by|from|has|have|said|are|be")


def is_garbled(text: str) -> bool:
    """Whether the text was decoded wrongly before it was saved. One sign of that could be real."""
    if (opening := text[:2000]).isascii():
        return False

    from ftfy.badness import badness

    return badness(opening) + opening.count("\ufffd") > 1


def looks_english(text: str) -> bool:
    words = text[:2000].lower().split()
    letters = [character for character in text[:2000] if character.isalpha()]
    mostly_ascii = sum(map(str.isascii, letters)) >= 0.95 * len(letters)
    return mostly_ascii and (
        len(words) < 15 or sum(bool(_ENGLISH.fullmatch(word)) for word in words) >= 0.05 * len(words)
    )


class Survey:
    """Counts over a stream of records."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.rows = self.most_options = self.not_english = 0
        self._file = ""
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, list[Place]] = {}
        for record in records:
            self.add(record)

    def add(self, record: Record) -> None:
        self.rows += 1
        self._file = record.place.file
        if isinstance(record, Question):
            self.most_options = max(self.most_options, len(record.options))
            self._flag("the same option twice", record, len(set(record.options)) < len(record.options))
            self._flag("an empty option", record, "" in record.options)
        if isinstance(record, Pair):
            self.not_english += not all(
                same_language(article.language, "en") if article.language else looks_english(article.text)
                for article in (record.first, record.second)
            )
        self._flag(_NO_ARTICLE, record, not all(record.texts))
        self._flag("garbled text (decoded wrongly before it was saved)", record, any(map(is_garbled, record.inputs)))

    def _flag(self, fault: str, record: Record, present: bool) -> None:
        if present:
            self._counts[fault] += 1
            if self._counts[fault] <= 12:
                self._examples.setdefault(fault, []).append(record.place)

    def warnings(self) -> list[str]:
        return [
            f"{self._file}: {count:,} row(s) have {fault}: {rows_listing(self._examples[fault], count)}"
            for fault, count in self._counts.items()
            # A quiz without any articles is no fault.
            if not (fault == _NO_ARTICLE and count == self.rows and self.most_options)
        ]

    def language_warnings(self, model: str) -> list[str]:
        info = registry.lookup(model)
        if not info or info.languages > 1 or not self.not_english:
            return []
        return [
            f"{model} is English-only, but {self.not_english:,} of {self.rows:,} pairs have text in other "
            "languages; a multilingual model, such as mbert or minilm-multilingual, will do better"
        ]
