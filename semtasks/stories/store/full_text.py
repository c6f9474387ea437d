"""Finding articles by their words, with SQLite's full-text search.

The table holds the words and no text, so deleting an article takes the very tokens that added it. `tokens` is
therefore part of the format.
"""

import re
import unicodedata
from collections.abc import Mapping

from semtasks.data.records import Article
from semtasks.stories.store.database import Database

SCHEMA = "CREATE VIRTUAL TABLE full_text USING fts5(title, text, content='', columnsize=0, tokenize='ascii')"
EVERY_ARTICLE = "§"
"""A token that each article has, since a query can only take away from something."""
STOP = "¦"
"""Stands for the punctuation of scripts without spaces, so that no match runs across it."""
_UNSPACED = ("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR")
_IGNORED_MARKS = ("COMBINING", "ARABIC", "HEBREW", "VARIATION")
"""Accents and vowel points. The marks of other scripts are part of the spelling."""
_PLAIN_LETTERS = {"ł": "l", "ø": "o", "đ": "d", "ı": "i", "ـ": "", "ʼ": " ", "ʻ": " ", "ی": "ي", "ى": "ي", "ک": "ك"}
_HALF_WIDTH = re.compile("[\uff61-\uffdc]+")


class _Folding(dict[int, str]):
    """What each character becomes, worked out when it is first met."""

    def __missing__(self, code: int) -> str:
        self[code] = _folded(chr(code))
        return self[code]


def _folded(character: str) -> str:
    name, category = unicodedata.name(character, ""), unicodedata.category(character)
    if category == "Cf":  # such as a soft hyphen, or a joiner
        return " " if name == "ZERO WIDTH SPACE" else ""
    if category[0] not in "LNM":
        return f" {STOP} " if unicodedata.east_asian_width(character) in "WF" and category[0] == "P" else " "
    if category == "Nd":
        return str(unicodedata.digit(character))
    if name.startswith(_UNSPACED):
        return f" {character} "
    parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    return "".join(_PLAIN_LETTERS.get(part, part) for part in parts if not _is_ignored(part))


def _is_ignored(character: str) -> bool:
    return unicodedata.category(character) == "Mn" and unicodedata.name(character, "").startswith(_IGNORED_MARKS)


_FOLDING = _Folding()


def tokens(text: str) -> str:
    """Words without case or accents, between spaces. In a script without spaces, each character is a word."""
    text = _HALF_WIDTH.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    return unicodedata.normalize("NFC", text).translate(_FOLDING)


class FullText:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, articles: Mapping[int, Article]) -> None:
        self._database.run_each("INSERT INTO full_text (rowid, title, text) VALUES (?, ?, ?)", _rows(articles))

    def delete(self, articles: Mapping[int, Article]) -> None:
        query = "INSERT INTO full_text (full_text, rowid, title, text) VALUES ('delete', ?, ?, ?)"
        self._database.run_each(query, _rows(articles))

    def purge(self) -> None:
        """Until now a deleted article's words were only marked as deleted."""
        self._database.run("INSERT INTO full_text (full_text) VALUES ('optimize')")

    def clear(self) -> None:
        self._database.run("INSERT INTO full_text (full_text) VALUES ('delete-all')")


def _rows(articles: Mapping[int, Article]) -> list[tuple[int, str, str]]:
    return [
        (position, f"{EVERY_ARTICLE} {tokens(article.title)}", tokens(article.text))
        for position, article in sorted(articles.items())
    ]
