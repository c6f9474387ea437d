"""What is wrong with text that can nevertheless be read."""

import re
from collections import Counter
from collections.abc import Iterable

from semtasks import registry
from semtasks.data.records import Pair, Place, Question, Record, rows_listing

_ASCII_RUN = re.compile(r"([ -~]{4})[ -~]+([ -~]{4})")
_TELLING = 300
_NO_ARTICLE = "an empty article"


def is_garbled(text: str) -> bool:
    """Whether the text was decoded wrongly before it was saved. One sign of that could be real."""
    if (opening := text[:2000]).isascii():
        return False
    # The test is slow, and only letters outside ASCII and their neighbours can fail it.
    telling = _ASCII_RUN.sub(r"\1\2", opening)[:_TELLING]

    from ftfy.badness import badness

    return badness(telling) + opening.count("\ufffd") > 1


def is_english_only(model: str) -> bool:
    return bool((info := registry.lookup(model)) and info.languages == 1)


def language_warning(records: Iterable[Record], model: str) -> str:
    pairs = (record for record in (records if is_english_only(model) else ()) if isinstance(record, Pair))
    foreign = Counter(any(side.sure_language_code not in ("", "en") for side in (p.first, p.second)) for p in pairs)
    return (
        f"{model} is English-only, but {foreign[True]:,} of {foreign.total():,} pairs have text in other "
        "languages; a multilingual model, such as mbert or minilm-multilingual, will do better"
    ) * bool(foreign[True])


class Survey:
    """Counts over a stream of records."""

    def __init__(self, records: Iterable[Record]) -> None:
        self.rows = self.most_options = 0
        self._file = ""
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, list[Place]] = {}
        for record in records:
            self._add(record)

    def _add(self, record: Record) -> None:
        self.rows += 1
        self._file = record.place.file
        if isinstance(record, Question):
            self.most_options = max(self.most_options, len(record.options))
            self._flag("the same option twice", record, len(set(record.options)) < len(record.options))
            self._flag("an empty option", record, "" in record.options)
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
