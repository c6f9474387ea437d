"""An index: one SQLite file with a collection's articles, their vectors, and which model made those."""

import hashlib
import json
import math
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ValidationError

from semtasks.data.options import PathName
from semtasks.data.records import Article
from semtasks.data.writing import atomic
from semtasks.errors import InputError, SemtasksError, first_line

FORMAT_VERSION = 1
_APPLICATION = int.from_bytes(b"smtk")
_SCHEMA = f"""
    PRAGMA application_id = {_APPLICATION};
    PRAGMA user_version = {FORMAT_VERSION};
    CREATE TABLE model (description TEXT NOT NULL);
    CREATE TABLE vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL);
    CREATE TABLE articles (
        position INTEGER PRIMARY KEY, id TEXT, key BLOB, title TEXT, opening TEXT, lang TEXT, writing TEXT, date TEXT,
        url TEXT, given_lang TEXT, text TEXT
    );
"""


class Maker(BaseModel):
    """The model behind an index, and as much of its head as grouping needs, so that grouping need not load it."""

    name: str
    """A ready model's version, a folder's whole path, or a name on the hub."""
    ready: bool
    identity: str
    slope: float
    bias: float
    alignment: str

    def cosine_for(self, score: float) -> float:
        """At which the bi head gives this score, on the task's scale, to a pair that is usual in all else."""
        return 0.5 + (2 * math.atanh((2.5 - score) / 1.6) - self.bias) / self.slope


class Listed(NamedTuple):
    """An article without its text."""

    id: str
    key: bytes
    """Of its title and text. Empty for an article that has neither."""
    title: str
    opening: str
    lang: str
    """As given, or else as detected."""
    writing: str
    date: str
    url: str


@dataclass(frozen=True)
class Contents:
    articles: list[Listed]
    vectors: np.ndarray
    """Of the distinct articles, in the order of their keys, which the input's order can't change."""
    rows: np.ndarray
    """Each article's row in `vectors`; -1 for an empty one."""


def key_of(article: Article) -> bytes:
    content = json.dumps([article.title, article.text]).encode()
    return hashlib.blake2b(content, digest_size=16).digest() if article.whole else b""


class Index:
    def __init__(self, database: sqlite3.Connection, path: PathName) -> None:
        self._database, self.path = database, path
        self.maker = Maker.model_validate_json(database.execute("SELECT description FROM model").fetchone()[0])

    def keys(self) -> set[bytes]:
        return {key for (key,) in self._database.execute("SELECT key FROM vectors")}

    def ids(self) -> set[str]:
        return {identifier for (identifier,) in self._database.execute("SELECT id FROM articles")}

    def add_vectors(self, keys: Sequence[bytes], vectors: np.ndarray) -> None:
        """Once this returns, a kill does not lose them."""
        with self._database:
            rows = zip(keys, (vector.tobytes() for vector in vectors.astype("<f4")), strict=True)
            self._database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    def set_articles(self, articles: Iterable[tuple[Listed, Article]], maker: Maker) -> None:
        """All at once, so that the index is the old collection until it is the new one."""
        with self._database:
            self._database.execute("UPDATE model SET description = ?", [maker.model_dump_json()])
            self._database.execute("DELETE FROM articles")
            rows = ((at, *listed, article.language, article.text) for at, (listed, article) in enumerate(articles))
            self._database.executemany(f"INSERT INTO articles VALUES ({', '.join('?' * 11)})", rows)

    def article(self, position: int) -> Article:
        found = self._database.execute("SELECT text, title, given_lang FROM articles WHERE position = ?", [position])
        return Article(*found.fetchone())

    def contents(self) -> Contents:
        found = self._database.execute(f"SELECT {', '.join(Listed._fields)} FROM articles ORDER BY position")
        articles = [Listed(*row) for row in found]
        if not articles:
            raise InputError(f"the index {self.path} is unfinished; repeat its `semtasks embed` command")
        rows = {key: row for row, key in enumerate(sorted({article.key for article in articles} - {b""}))}
        vectors, filled = np.zeros((0, 0), np.float32), 0
        for key, vector in self._database.execute("SELECT key, vector FROM vectors"):
            if key in rows:
                vectors = vectors if filled else np.empty((len(rows), len(vector) // 4), np.float32)
                vectors[rows[key]] = np.frombuffer(vector, "<f4")
                filled += 1
        if filled < len(rows):
            raise InputError(f"the index {self.path} has lost some vectors; repeat its `semtasks embed` command")
        return Contents(articles, vectors, np.array([rows.get(article.key, -1) for article in articles]))


def is_index(path: PathName) -> bool:
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        header = file.read(72)
    return header.startswith(b"SQLite format 3\0") and int.from_bytes(header[68:]) == _APPLICATION


def _begin(database: sqlite3.Connection, maker: Maker) -> None:
    database.executescript(_SCHEMA)
    with database:
        database.execute("INSERT INTO model VALUES (?)", [maker.model_dump_json()])


def create(path: PathName, maker: Maker) -> None:
    with _explaining(path), atomic(path) as temporary, closing(sqlite3.connect(temporary)) as database:
        _begin(database, maker)


@contextmanager
def opened(path: PathName) -> Iterator[Index]:
    with _explaining(path), closing(sqlite3.connect(Path(path).absolute(), timeout=60)) as database:
        if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, and this semtasks reads up to {FORMAT_VERSION}; upgrade semtasks"
            )
        database.execute("PRAGMA trusted_schema = OFF")
        yield Index(database, path)


@contextmanager
def passing(maker: Maker) -> Iterator[Index]:
    """An index that is gone afterwards, so that articles take the very path that a stored index takes."""
    with _explaining("in the temporary folder"), closing(sqlite3.connect("")) as database:
        _begin(database, maker)
        yield Index(database, "")


@contextmanager
def _explaining(path: PathName) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, ValidationError) as error:
        if isinstance(error, sqlite3.OperationalError) and error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
            raise SemtasksError(f"can't use the index {path}: {error}. What it held is unchanged") from error
        raise InputError(f"the index {path} is damaged ({first_line(error)}); delete it and embed again") from None
