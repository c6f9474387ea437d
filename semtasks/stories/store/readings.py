"""What is derived from each article by itself: the version that it shows, its words and its vector."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from semtasks.data.records import Article, Entry
from semtasks.stories.store.database import Database, among

SCHEMA = """
    CREATE TABLE shown (
        position INTEGER PRIMARY KEY, version INTEGER NOT NULL, digest BLOB NOT NULL, vector_key BLOB NOT NULL,
        title TEXT, lang TEXT, date TEXT, updated TEXT, url TEXT, source TEXT
    );
    CREATE INDEX shown_by_digest ON shown (digest);
    CREATE TABLE terms (position INTEGER PRIMARY KEY, fingerprints TEXT NOT NULL, terms BLOB NOT NULL);
    CREATE TABLE vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL);
    CREATE TABLE boilerplate (key INTEGER PRIMARY KEY)
"""
VECTOR = np.dtype("<f4")


class Appearance(NamedTuple):
    """Where and when a text was shown."""

    position: int
    source: str
    url: str
    date: str


def digest_of(article: Article) -> bytes:
    """Equal for the very same title and text."""
    return hashlib.blake2b(f"{article.title}\0{article.text}".encode(), digest_size=12).digest()


class Readings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, position: int, shown: Entry, vector_key: bytes, terms: bytes, fingerprints: list[int]) -> None:
        article = shown.article
        query = "SELECT version FROM versions WHERE position = ? AND text = ?"
        version = self._database.value(query, position, article.text)
        self._database.run(
            "INSERT INTO shown VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(position, version, digest_of(article), vector_key),
            *(article.title, article.language, shown.date, shown.updated, shown.url, shown.source),
        )
        self._database.run(
            "INSERT INTO terms (position, fingerprints, terms) VALUES (?, ?, ?)",
            position,
            json.dumps(fingerprints),
            terms,
        )

    def set_details(self, position: int, shown: Entry) -> None:
        """Those that nothing else is derived from."""
        query = "UPDATE shown SET (updated, url, source) = (?, ?, ?) WHERE position = ?"
        self._database.run(query, shown.updated, shown.url, shown.source, position)

    def delete(self, positions: Sequence[int]) -> None:
        for table in ("shown", "terms"):
            self._database.run(f"DELETE FROM {table} WHERE position IN ?", among(positions))

    def clear(self) -> None:
        """All but the vectors, which take long to make and depend only on their keys."""
        for table in ("shown", "terms", "boilerplate"):
            self._database.run(f"DELETE FROM {table}")

    def shown(self, positions: Iterable[int]) -> dict[int, Entry]:
        rows = self._database.run(
            """SELECT shown.position, id, shown.title, text, lang, date, updated, url, source
            FROM shown JOIN articles USING (position) JOIN versions USING (version) WHERE shown.position IN ?""",
            among(positions),
        )
        return {
            position: Entry(name, Article(text, title, language), date, url, source=source, updated=updated)
            for position, name, title, text, language, date, updated, url, source in rows
        }

    def fingerprints(self, positions: Iterable[int]) -> dict[int, list[int]]:
        rows = self._database.run("SELECT position, fingerprints FROM terms WHERE position IN ?", among(positions))
        return {position: json.loads(keys) for position, keys in rows}

    def latest(self, count: int) -> list[int]:
        return self._database.column("SELECT position FROM shown ORDER BY position DESC LIMIT ?", count)

    def in_order(self, positions: Iterable[int]) -> list[int]:
        """By date, in an order that the order of the input can't change."""
        query = """SELECT position FROM shown JOIN articles USING (position) WHERE position IN ?
            ORDER BY date, digest, url, source, id"""
        return self._database.column(query, among(positions))

    def appearances(self, article: Article) -> list[Appearance]:
        """Of the articles that show this very title and text."""
        query = "SELECT position, source, url, date FROM shown WHERE digest = ?"
        return [Appearance(*row) for row in self._database.run(query, digest_of(article))]

    def dates(self) -> Iterable[tuple[int, str]]:
        """The position and first publication of each dated article."""
        return self._database.run("SELECT position, date FROM shown WHERE date != ''")

    def has_vector(self, key: bytes) -> bool:
        return bool(self._database.value("SELECT 1 FROM vectors WHERE key = ?", key))

    def vector(self, key: bytes) -> np.ndarray:
        return np.frombuffer(self._database.value("SELECT vector FROM vectors WHERE key = ?", key), VECTOR)

    def vectors_of(self, positions: Iterable[int]) -> dict[int, np.ndarray]:
        query = "SELECT position, vector FROM shown JOIN vectors ON key = vector_key WHERE position IN ?"
        rows = self._database.run(query, among(positions))
        return {position: np.frombuffer(vector, VECTOR) for position, vector in rows}

    def add_vectors(self, keys: Iterable[bytes], vectors: np.ndarray) -> None:
        rows = zip(keys, map(bytes, vectors.astype(VECTOR)), strict=True)
        self._database.run_each("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    def delete_unused_vectors(self) -> None:
        self._database.run("DELETE FROM vectors WHERE key NOT IN (SELECT vector_key FROM shown)")

    def boilerplate(self) -> set[int]:
        return set(self._database.column("SELECT key FROM boilerplate"))

    def add_boilerplate(self, keys: Iterable[int]) -> None:
        self._database.run_each("INSERT OR IGNORE INTO boilerplate VALUES (?)", zip(keys))
