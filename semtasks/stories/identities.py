"""Whether an article that is being added is new, known, or an edit of a known one, and which id it gets."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

import numpy as np

from semtasks.data.records import Article, Entry
from semtasks.stories import copies, furniture, words
from semtasks.stories.index import Index

_SHORT = 25
"""In a text of fewer words, any changed word may make it another article."""


@dataclass
class Row:
    """An article of the collection as an addition would leave it."""

    entry: Entry
    position: int | None = None
    stored: Entry | None = None

    @property
    def has_new_text(self) -> bool:
        return self.stored is None or self.stored.inputs != self.entry.inputs


def key_of(article: Article) -> bytes:
    return hashlib.blake2b(json.dumps([article.title, article.text]).encode(), digest_size=16).digest()


def _digest(*parts: object) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=6).hexdigest()


def changes(index: Index, entries: Sequence[Entry], known_furniture: Set[int]) -> list[Row]:
    """The rows that adding these would make or change."""
    by_id: dict[str, list[Row]] = {}
    touched: dict[int, Row] = {}
    files: dict[int, tuple[str, str]] = {}
    repeats: Counter[tuple[tuple[str, str], str]] = Counter()
    for entry in entries:
        file, given = (entry.place.file, entry.place.member), entry.given_id
        if given is None:
            given = _digest(*entry.inputs, entry.url, entry.source, entry.date)
            count = repeats[file, given] = repeats[file, given] + 1
            given += f"-{count}" * (count > 1)
        if given not in by_id:
            by_id[given] = _stored(index, given)
        rows = [row for row in by_id[given] if not _are_from_two_outlets(row.entry, entry)]
        same = next((row for row in rows if row.entry.inputs == entry.inputs), None)
        editable = (row for row in rows if files.get(id(row)) != file)  # one file does not edit itself
        if row := same or next((row for row in editable if _is_edit(row.entry, entry, known_furniture)), None):
            old = row.entry
            article = replace(entry.article, language=entry.article.language or old.article.language)
            details = {name: getattr(entry, name) or getattr(old, name) for name in ("date", "url", "source")}
            row.entry = replace(old, article=article, **details)
        else:
            is_taken = by_id[given] or index.value("SELECT 1 FROM articles WHERE id = ?", given)
            own = f"{given}~{_digest(*entry.inputs, entry.url, entry.source)[:8]}" if is_taken else given
            by_id[given].append(row := Row(replace(entry, id=own, given_id=given)))
        touched[id(row)], files[id(row)] = row, file
    return [row for row in touched.values() if row.entry != row.stored]


def _stored(index: Index, given: str) -> list[Row]:
    found = index.run(
        """SELECT position, id, text, title, lang, date, url, source FROM articles JOIN texts USING (position)
        WHERE given_id = ?1 OR id = ?1""",
        given,
    )
    entries = {
        position: Entry(name, Article(text, title, language), date, url, source=source, given_id=given)
        for position, name, text, title, language, date, url, source in found
    }
    return [Row(entry, position, entry) for position, entry in entries.items()]


def _are_from_two_outlets(one: Entry, other: Entry) -> bool:
    differ = len({one.source.casefold(), other.source.casefold()} - {""}) == 2
    return differ and not (one.url and one.url == other.url)


def _is_edit(old: Entry, new: Entry, known_furniture: Set[int]) -> bool:
    """In doubt it is not, since keeping both loses nothing."""
    stripped = (furniture.strip(entry.article, known_furniture) for entry in (old, new))
    before, after = (words.terms(side.title, side.text, old.article.language) for side in stripped)
    lost, gained = before[~np.isin(before["id"], after["id"])], after[~np.isin(after["id"], before["id"])]
    if len(after) <= len(before) / 2:  # a stub must not replace the text
        return False
    if old.url and old.url == new.url:
        return len(lost) <= 0.7 * len(before)
    if copies.is_reprint(before, after):
        return True
    has_moved = (old.url and new.url) or (old.day and new.day and old.day != new.day)
    same_title = bool(old.article.title) and old.article.title == new.article.title
    if has_moved or not (len(before) >= _SHORT or same_title):
        return len(before) >= _SHORT and not len(lost[lost["at"] != words.TITLE_ONLY])
    if not same_title:
        lost, gained = (terms[terms["at"] != words.TITLE_ONLY] for terms in (lost, gained))
    swapped, names = (min(_count(lost, rarity), _count(gained, rarity)) for rarity in (words.TELLING, words.NAME))
    few = swapped <= 1 + _count(before, words.TELLING) // (5 if same_title else 40)
    return len(lost) <= 0.3 * len(before) and few and names <= _count(before, words.NAME) // (10 if same_title else 25)


def _count(terms: np.ndarray, rarity: int) -> int:
    """Of the words this rare. Numbers are left out, as they are what edits change."""
    return int(((terms["rarity"] >= rarity) & ~words.are_numbers(terms)).sum())
