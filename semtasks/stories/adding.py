"""An addition: first the vectors, which are kept as they are finished, and then all the rest at once."""

import itertools
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from semtasks import console
from semtasks.data.records import Article, Entry
from semtasks.encoders.processes import Processes
from semtasks.model.model import Model
from semtasks.stories import furniture, identities, junk, placing, reading, words
from semtasks.stories.copies import is_reprint
from semtasks.stories.identities import Row, key_of
from semtasks.stories.index import Index, among
from semtasks.stories.profiles import UNRELATED, Census, origin_of, unit

T = TypeVar("T")
_REFERENCES = [
    Entry("", Article(text.casefold(), "", "en")) for text in (*junk.NOTICES, *junk.NEWS_ON_NOTICES, *UNRELATED)
]
_RECENT = 1000
"""So many of the latest articles help to tell the furniture of new ones."""


@dataclass(frozen=True)
class Added:
    """What an addition did, in numbers."""

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    """Known already, just as they are."""
    renamed: int = 0
    """Added with a suffix, since another article has their id."""
    copies: int = 0
    junk: int = 0
    new_stories: int = 0
    grown_stories: int = 0
    embedded: int = 0

    def __str__(self) -> str:
        return (
            f"Added: {self.added:,}, of which {self.copies:,} copies and {self.junk:,} junk. "
            f"Updated: {self.updated:,}. Unchanged: {self.unchanged:,}. "
            f"New stories: {self.new_stories:,}. Stories that grew: {self.grown_stories:,}."
        )


def add(
    index: Index,
    entries: Sequence[Entry],
    model: Callable[[], Model],
    processes: Processes,
    as_given: placing.Strictness | None = None,
) -> Added:
    """With `as_given`, every entry becomes an article under its own id, and is grouped as strictly as that says.

    The first process alone looks at the index, and the others help it to embed.
    """
    with index.reading():
        tokens, known = index.encoder.tokens, index.furniture()
        recent = index.run(
            "SELECT text, title, lang FROM articles JOIN texts USING (position) ORDER BY position DESC LIMIT ?", _RECENT
        )
        known |= furniture.find([*itertools.starmap(Article, recent), *map(furniture.without_outlet, entries)])
    added, embedded = Added(), 0
    while True:
        missing: list[reading.Input] = []
        if processes.rank == 0:
            with index.writing():  # another job may have written while this one embedded, so it looks again
                rows = [*map(Row, entries)] if as_given else identities.changes(index, entries, known)
                read = [row.entry for row in rows if row.has_new_text]
                missing = _missing(index, read + _REFERENCES * bool(read and not index["notices"]), known, tokens)
                if not missing:
                    added = _store(index, rows, known, as_given or placing.Strictness())
        if not (missing := processes.gather(missing)):
            return replace(added, unchanged=len(entries) - added.added - added.updated, embedded=embedded)
        embedded += len({one.key for one in missing} - {one.key for one in _inputs(_REFERENCES, set(), tokens)})
        with console.Meter("Embedding", len(missing), "articles") as meter:
            for window in _windows(missing):
                keys, vectors = (one.key for one in window), reading.embed(model(), window, meter.advance)
                if processes.rank == 0:
                    with index.writing():
                        stored = zip(keys, map(bytes, vectors), strict=True)
                        index.run_each("INSERT OR IGNORE INTO vectors VALUES (?, ?)", stored)


def _inputs(entries: Sequence[Entry], known: Set[int], tokens: int | None) -> Iterator[reading.Input]:
    return filter(None, (reading.read(entry, known, tokens)[0] for entry in entries))


def _missing(index: Index, entries: Sequence[Entry], known: Set[int], tokens: int | None) -> list[reading.Input]:
    """A vector's last digits depend on its batch. In the order of the keys, the input's order can't change them."""
    query = "SELECT 1 FROM vectors WHERE key = ?"
    return sorted({one.key: one for one in _inputs(entries, known, tokens) if not index.value(query, one.key)}.values())


def _windows(items: list[T]) -> Iterator[list[T]]:
    """Each is stored when it is done. Small ones come first, so that even a short job on a laptop keeps its work."""
    start = 0
    while start < len(items):
        end = start + min(max(start // 4, 64), 1024)
        yield items[start:end]
        start = end


def _store(index: Index, rows: Sequence[Row], known: Set[int], strictness: placing.Strictness) -> Added:
    if not rows:
        return Added()
    fresh, tokens = [row for row in rows if row.position is None], index.encoder.tokens
    if any(row.has_new_text for row in rows) and not index["notices"]:
        _store_references(index, tokens)
    index.run_each("INSERT OR IGNORE INTO furniture VALUES (?)", zip(known - index.furniture()))
    index["addition"] += bool(fresh)
    edited = {row.position: _terms(index, row.position) for row in rows if row.position and row.has_new_text}
    reports = placing.withdraw(index, [*edited]).tolist()
    with console.Meter("Reading the words", len(rows), "articles") as meter:
        for row in rows:
            store_article(index, row, known, tokens, index["addition"])
            meter.advance()
    rewritten = [position for position, old in edited.items() if not is_reprint(old, _terms(index, position))]
    placing.hand_over(index, rewritten)
    placing.ensure_reports(index, sorted({*reports, *rewritten}))
    if fresh:
        group(index, strictness)
    copies, no_articles = index.run(
        "SELECT total(original != position), total(junk) FROM articles WHERE position IN ?",
        added := among(row.position for row in fresh),
    ).fetchone()
    (began,) = index.numbers(
        """SELECT min(addition) = ? FROM articles
        WHERE story IN (SELECT story FROM articles WHERE position IN ? AND NOT junk) GROUP BY story""",
        index["addition"],
        added,
    )
    renamed = sum(row.entry.given_id not in (None, row.entry.id) for row in fresh)
    counts = int(copies), int(no_articles), int(began.sum()), int((began == 0).sum())
    return Added(len(fresh), len(rows) - len(fresh), 0, renamed, *counts)


def _terms(index: Index, position: int) -> np.ndarray:
    return np.frombuffer(index.value("SELECT terms FROM texts WHERE position = ?", position), words.TERM)


def _store_references(index: Index, tokens: int | None) -> None:
    keys = (one.key for one in _inputs(_REFERENCES, set(), tokens))
    vectors = np.array(
        [np.frombuffer(index.value("SELECT vector FROM vectors WHERE key = ?", key), "<f4") for key in keys]
    )
    if not index["census"]:
        index.store_census(Census(origin_of(vectors[-len(UNRELATED) :])))
    index.store_arrays("notices", {"weights": junk.probe(unit(vectors - index.census().origin))})


def store_article(index: Index, row: Row, known: Set[int], tokens: int | None, addition: int) -> None:
    """Sets the row's position, if it had none."""
    entry, article, language = row.entry, row.entry.article, row.entry.article.language_code
    if row.position is None:
        query = "INSERT INTO articles (id, given_id, addition) VALUES (?, ?, ?)"
        row.position = index.run(query, entry.id, entry.given_id, addition).lastrowid
    details = language, entry.date, entry.url, entry.source
    index.run("UPDATE articles SET (lang, date, url, source) = (?, ?, ?, ?) WHERE position = ?", *details, row.position)
    if row.has_new_text:
        given, stripped = reading.read(entry, known, tokens)
        read = key_of(article), article.title, given and given.key, junk.skeleton(article)
        index.run(
            "UPDATE articles SET (key, title, vector_key, skeleton) = (?, ?, ?, ?) WHERE position = ?",
            *read,
            row.position,
        )
        terms = words.terms(stripped.title, stripped.text, language)
        index.run("INSERT OR REPLACE INTO texts VALUES (?, ?, ?)", row.position, terms.tobytes(), article.text)


def group(index: Index, strictness: placing.Strictness) -> None:
    """Set the junk aside, and place the other articles that have no story."""
    found = junk.find(index)
    placing.withdraw(index, found)
    index.run("UPDATE articles SET junk = 1, story = NULL WHERE position IN ?", among(found))
    placing.hand_over(index, found)
    placing.place(index, strictness)
