"""From what a user types after `--match` to an expression of SQLite's full-text search.

Nothing that is typed reaches SQLite as syntax: each term is reduced to its words and quoted.
"""

import re
import unicodedata
from collections import deque

from semtasks.errors import InputError, quote
from semtasks.stories.store.full_text import EVERY_ARTICLE, STOP, tokens

# A quotation mark inside a word opens no phrase, since Hebrew writes its acronyms with one.
_PART = re.compile(r'["“„][^"“”]*["“”]?\*?|[()]|[^\s()]+')
_PHRASE = re.compile(r'["“„][^"“”]*["“”]\*?')
_FULL_WIDTH = str.maketrans("（）＊＂", '()*"')
_OPERATORS = "AND", "OR", "NOT"
_DEEPEST = 8
_JOINED_PREFIXES = {
    "ARABIC": [first + second for first in ("", "و", "ف") for second in ("", "ب", "ك", "ل", "ال", "بال", "كال", "لل")],
    "HEBREW": [a + b + c + d for a in ("", "ו") for b in ("", "ש") for c in ("", *"בכלמ") for d in ("", "ה")],
}
"""These scripts write 'and', 'the' and some prepositions as part of the next word."""


def expression(query: str) -> str:
    """NOT binds tightest, then AND or a space, then OR."""
    return _Parser(query).whole()


def muted(query: str) -> str | None:
    """For a query that only says what it does not want, the expression that finds that."""
    parser = _Parser(query)
    parser.whole()
    return parser.muted


class _Parser:
    def __init__(self, query: str) -> None:
        self._query = query
        self.muted: str | None = None
        self._parts = deque(_PART.findall(query.translate(_FULL_WIDTH)))

    def whole(self) -> str:
        found = self._any_of(0)
        if self._parts:
            raise self._error("closes a bracket that was not opened")
        return found

    def _any_of(self, depth: int) -> str:
        alternatives = [self._all_of(depth)]
        while self._takes("OR"):
            alternatives.append(self._all_of(depth))
        if len(alternatives) > 1:
            self.muted = None
        return " OR ".join(alternatives)

    def _all_of(self, depth: int) -> str:
        wanted: list[str] = []
        unwanted: list[str] = []
        while True:
            is_negated = self._takes("NOT")
            (unwanted if is_negated else wanted).append(self._operand(depth))
            if not self._takes("AND") and (not self._parts or self._parts[0] in ("OR", ")")):
                break
        self.muted = None if wanted else " OR ".join(unwanted)  # the outermost call is the last to get here
        found = f"({' AND '.join(wanted)})" if wanted else f'"{EVERY_ARTICLE}"'
        return f"{found} NOT ({' OR '.join(unwanted)})" if unwanted else found

    def _operand(self, depth: int) -> str:
        if not self._parts:
            raise self._error("ends where a word is wanted")
        part = self._parts.popleft()
        if part in (*_OPERATORS, ")"):
            raise self._error(f"has {part} where a word is wanted")
        if part != "(":
            return self._term(part)
        if depth == _DEEPEST:
            raise self._error(f"has brackets more than {_DEEPEST} deep")
        inside = self._any_of(depth + 1)
        if not self._takes(")"):
            raise self._error("opens a bracket that is not closed")
        return f"({inside})"

    def _term(self, part: str) -> str:
        is_phrase = part[0] in '"“„'
        if is_phrase and not _PHRASE.fullmatch(part):
            raise self._error("opens a quotation that is not closed")
        text = part.removesuffix("*")
        if "*" in text:
            raise self._error("has a * that does not end a word")
        if not is_phrase and text.startswith("-"):
            raise self._error(f"has {quote(part)}; write NOT to leave a word out")
        words = " ".join(tokens(text).split()).strip(f" {STOP}")
        if not any(map(str.isalnum, words)):
            raise self._error(f"has {quote(part)}, which holds no letter or digit")
        script = unicodedata.name(words[0], "").partition(" ")[0]
        star = " *" if part.endswith("*") else ""
        joined = [prefix + words for prefix in _JOINED_PREFIXES.get(script, [""])]
        if words.startswith("ال"):  # after the preposition ل, the article loses its first letter
            joined += [f"{conjunction}ل{words[1:]}" for conjunction in ("", "و", "ف")]
        spellings = [f'"{spelling}"{star}' for spelling in joined]
        return spellings[0] if len(spellings) == 1 else f"({' OR '.join(spellings)})"

    def _takes(self, part: str) -> bool:
        is_next = bool(self._parts) and self._parts[0] == part
        if is_next:
            self._parts.popleft()
        return is_next

    def _error(self, cause: str) -> InputError:
        example = '(flood* OR "heavy rain") Porto NOT football'
        return InputError(f"`match` {quote(self._query)} {cause}. A query looks like this: {example}")
