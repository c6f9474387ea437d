"""An index: the SQLite file behind a collection. docs/stories.md describes its tables."""

import io
import json
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from pydantic import BaseModel, ValidationError

from semtasks import console
from semtasks.data.options import PathName
from semtasks.data.writing import check_creatable
from semtasks.errors import InputError, SemtasksError, first_line
from semtasks.stories.profiles import NEAR, WAYS, Census, Profiles
from semtasks.stories.words import TERM

FORMAT_VERSION = 2
TOKENS = 40
Row: TypeAlias = tuple[Any, ...]
"""Typed by the query that gave it."""
_APPLICATION = int.from_bytes(b"smtk")
_READER_WAITS_MS = 600_000
SCHEMA = f"""
    PRAGMA application_id = {_APPLICATION};
    PRAGMA user_version = {FORMAT_VERSION};
    CREATE TABLE state (name TEXT PRIMARY KEY, value);
    CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL);
    CREATE TABLE articles (
        position INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, given_id TEXT, key BLOB, title TEXT, lang TEXT,
        date TEXT, url TEXT, source TEXT, addition INTEGER, vector_key BLOB, skeleton INTEGER,
        junk INTEGER DEFAULT 0, original INTEGER, story INTEGER
    );
    CREATE INDEX by_id ON articles (id);
    CREATE INDEX by_given_id ON articles (given_id) WHERE given_id IS NOT NULL;
    CREATE INDEX by_skeleton ON articles (skeleton) WHERE skeleton IS NOT NULL;
    CREATE INDEX by_original ON articles (original);
    CREATE INDEX by_story ON articles (story);
    CREATE TABLE texts (position INTEGER PRIMARY KEY, terms BLOB, text TEXT);
    CREATE TABLE reports (position INTEGER PRIMARY KEY, sketch BLOB, near BLOB);
    CREATE TABLE stories (story INTEGER PRIMARY KEY, merged_into INTEGER);
    CREATE INDEX by_merger ON stories (merged_into) WHERE merged_into IS NOT NULL;
    CREATE TABLE corrections (first INTEGER, second INTEGER, together INTEGER, PRIMARY KEY (first, second));
    CREATE VIEW corrected (position) AS SELECT first FROM corrections UNION SELECT second FROM corrections;
    CREATE TABLE furniture (key INTEGER PRIMARY KEY)
"""


class Encoder(BaseModel):
    """The model that made an index's vectors."""

    name: str
    """A ready run, a folder's whole path, or a name on the hub."""
    ready: bool
    identity: str
    tokens: int | None = TOKENS
    """How much of each opening it reads. None in an index begun in format 1, where it reads articles as they are."""


def among(values: Iterable[object] | np.ndarray) -> str:
    """The one parameter of `IN (SELECT value FROM json_each(?))`, which `Index` lets a query write as `IN ?`."""
    return json.dumps(values.tolist() if isinstance(values, np.ndarray) else list(values))


def is_index(path: PathName) -> bool:
    if not Path(path).is_file():
        return False
    if not os.access(path, os.R_OK):
        raise InputError(f"can't read {path}: permission denied")
    with closing(sqlite3.connect(f"{Path(path).absolute().as_uri()}?immutable=1", uri=True)) as database:
        try:  # SQLite opens the file itself, since closing it here would drop this process's locks on it
            database.execute("PRAGMA writable_schema = ON")  # a file that is cut short still tells what it was
            return bool(database.execute("PRAGMA application_id").fetchone()[0] == _APPLICATION)
        except sqlite3.DatabaseError:
            return False


class Index:
    def __init__(self, path: PathName | None) -> None:
        """With no path, it is gone once it is closed. Each use must be inside `reading` or `writing`."""
        self.path = path
        if path is not None and not is_index(path):
            if Path(path).exists() and not (Path(path).is_file() and Path(path).stat().st_size == 0):
                raise InputError(f"{path} exists and is not an index; choose another name")
            check_creatable(Path(path).absolute().parent)
            Path(path).parent.mkdir(parents=True, exist_ok=True)
        self._lock = threading.RLock()
        self._writes = 0
        self._connect("" if path is None else Path(path).absolute())
        with self.reading():
            version = self.format_version
            size = self.value("PRAGMA page_count") * self.value("PRAGMA page_size")
            if path is not None and Path(path).stat().st_size < size:
                raise sqlite3.DatabaseError("it is cut short")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, and this semtasks reads up to {FORMAT_VERSION}; upgrade semtasks"
            )

    def _connect(self, target: PathName) -> None:
        with self._explaining():
            self._database = sqlite3.connect(target, isolation_level=None, check_same_thread=False)
            for setting in (f"busy_timeout = {_READER_WAITS_MS}", "trusted_schema = OFF", "cache_size = -65536"):
                self._database.execute(f"PRAGMA {setting}")

    def copy(self) -> "Index":
        """One with no file of its own."""
        other = Index(None)
        self._database.backup(other._database)
        other.path = self.path
        return other

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        name = self.path or "in the temporary folder"
        try:
            yield
        except (sqlite3.DatabaseError, ValidationError) as error:
            if isinstance(error, sqlite3.ProgrammingError):
                raise
            if isinstance(error, sqlite3.OperationalError) and error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
                raise SemtasksError(f"can't use the index {name}: {error}. What it held is unchanged") from error
            raise InputError(f"the index {name} is damaged ({first_line(error)}); use a copy, or embed anew") from None

    @contextmanager
    def reading(self) -> Iterator[None]:
        """All that is read inside is of one whole state."""
        with self._lock, self._explaining(), self._database:
            self._database.execute("BEGIN")
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """All that is written inside takes effect, or nothing does. It waits for any other writer."""
        with self._lock, self._explaining(), self._database:
            self._database.execute("PRAGMA busy_timeout = 2000")  # SQLite's own waiting is deaf to Ctrl-C
            try:
                if not self._begin():
                    console.note(f"Waiting for another job that is writing {self.path}.")
                    while not self._begin():
                        pass
            finally:
                self._database.execute(f"PRAGMA busy_timeout = {_READER_WAITS_MS}")
            self._writes += 1
            yield

    def _begin(self) -> bool:
        try:
            self._database.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
        return self._database.in_transaction

    def create(self, encoder: Encoder) -> None:
        for statement in SCHEMA.split(";"):
            self.run(statement)
        self["encoder"], self["addition"] = encoder.model_dump_json(), 0

    def shrink(self) -> None:
        """Write the file anew, so that no trace of what was deleted stays in it."""
        with self._lock, self._explaining():
            self._database.execute("VACUUM")

    def run(self, query: str, *parameters: object) -> sqlite3.Cursor:
        return self._database.execute(query.replace("IN ?", "IN (SELECT value FROM json_each(?))"), parameters)

    def run_each(self, query: str, rows: Iterable[Sequence[object]]) -> None:
        self._database.executemany(query, rows)

    def value(self, query: str, *parameters: object) -> Any:
        """The first of the first row, or None."""
        return next(self.run(query, *parameters), [None])[0]

    def numbers(self, query: str, *parameters: object) -> np.ndarray:
        """[columns, rows]."""
        found = self.run(query, *parameters)
        return np.array(found.fetchall(), np.int64).reshape(-1, len(found.description)).T

    def __getitem__(self, name: str) -> Any:
        return self.value("SELECT value FROM state WHERE name = ?", name)

    def __setitem__(self, name: str, value: str | int | bytes) -> None:
        self.run("INSERT OR REPLACE INTO state VALUES (?, ?)", name, value)

    @property
    def format_version(self) -> int:
        return int(self.value("PRAGMA user_version"))

    @property
    def version(self) -> tuple[int, int]:
        """Changes whenever this process or another has written."""
        return self.value("PRAGMA data_version"), self._writes

    @property
    def encoder(self) -> Encoder:
        return Encoder.model_validate_json(self["encoder"])

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        return dict(np.load(io.BytesIO(stored))) if (stored := self[name]) else {}

    def store_arrays(self, name: str, arrays: dict[str, np.ndarray]) -> None:
        np.savez(file := io.BytesIO(), allow_pickle=False, **arrays)
        self[name] = file.getvalue()

    def census(self) -> Census:
        stored = self.arrays("census")
        census = Census(stored["origin"], sums=dict(zip(stored["languages"].tolist(), stored["sums"], strict=True)))
        census.holders[stored["buckets"]] = stored["holders"]
        census.days[stored["days"]] = stored["of_the_days"]
        return census

    def store_census(self, census: Census) -> None:
        buckets = np.flatnonzero(census.holders).astype(np.int32)
        languages = {"languages": np.array([*census.sums], str), "sums": np.array([*census.sums.values()])}
        days = {"days": np.flatnonzero(census.days), "of_the_days": census.days[census.days != 0]}
        words = {"buckets": buckets, "holders": census.holders[buckets]}
        self.store_arrays("census", {"origin": census.origin, **languages, **words, **days})

    def furniture(self) -> set[int]:
        return {key for (key,) in self.run("SELECT key FROM furniture")}

    def profiles(self, positions: np.ndarray, width: int) -> Profiles:
        """In the order given. An empty article's vector is 0."""
        found = self.run(
            """SELECT vector, terms, lang, julianday(substr(date, 1, 10)) - 1721424.5, near FROM json_each(?) AS wanted
            CROSS JOIN articles ON position = wanted.value JOIN texts USING (position)
            LEFT JOIN reports USING (position) LEFT JOIN vectors ON vectors.key = vector_key""",
            among(positions),
        )
        vectors, near = (
            np.zeros((len(positions), width), np.float32),
            np.zeros((len(positions), WAYS * NEAR * 2), np.float16),
        )
        terms, ends, languages, days = bytearray(), [0], [], []
        for at, (vector, own, language, day, nearest) in enumerate(found):
            vectors[at] = np.frombuffer(vector, "<f4") if vector else 0
            near[at] = np.frombuffer(nearest, "<f2") if nearest else 0
            terms += own
            ends.append(len(terms) // TERM.itemsize)
            languages.append(language)
            days.append(day)
        rest = np.array(languages, str), np.array(days, float), near.reshape(-1, WAYS, NEAR, 2)
        return Profiles(vectors, np.frombuffer(terms, TERM), np.array(ends), *rest)
