"""The SQLite file behind an index: its connection, its transactions, and what to say when it fails.

It keeps SQLite's rollback journal. An index is then one file at rest, and works on a network drive and on a read-only
one. The price is that readers wait while a large write is stored, so all waiting is announced and can be interrupted.
"""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from semtasks import console
from semtasks.data.options import PathName
from semtasks.errors import InputError, SemtasksError, first_line

APPLICATION_ID = int.from_bytes(b"smtk")
_SETTINGS = (
    "busy_timeout = 0",  # SQLite's own waiting is silent, and deaf to Ctrl-C
    "trusted_schema = OFF",
    "secure_delete = ON",  # deleted text is overwritten in the same transaction
    "cache_size = -65536",
)
_RETRY_S = 0.02
_QUIET_WAIT_S = 1


def among(values: Iterable[object] | np.ndarray) -> str:
    """The one parameter of `IN ?`, which `Database.run` expands to a table of these values."""
    return json.dumps(values.tolist() if isinstance(values, np.ndarray) else list(values))


def is_index(path: PathName) -> bool:
    if not Path(path).is_file():
        return False
    if not os.access(path, os.R_OK):
        raise InputError(f"can't read {path}: permission denied")
    # SQLite opens the file itself, since closing it here would drop this process's locks on it.
    with closing(sqlite3.connect(uri_of(path) + "?immutable=1", uri=True)) as connection:
        try:
            connection.execute("PRAGMA writable_schema = ON")  # a file that is cut short still tells what it was
            return bool(connection.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID)
        except sqlite3.DatabaseError:
            return False


def uri_of(path: PathName) -> str:
    """With no host in it, which SQLite would refuse: `Path.as_uri` takes a Windows share's server for one."""
    return "file:" + quote(os.fsencode(path), safe="")


class Database:
    """Each use must be inside `reading` or `writing`. Threads take turns."""

    def __init__(self, path: PathName | None) -> None:
        """With no path, it is gone once it is closed."""
        self.name = "in the temporary folder" if path is None else str(path)
        self._lock = threading.RLock()
        with self._explaining():
            target = "" if path is None else Path(path).absolute()
            self._connection = sqlite3.connect(target, isolation_level=None, check_same_thread=False)
            for setting in _SETTINGS:
                self._patiently(f"PRAGMA {setting}")
        with self.reading():
            size = self.value("PRAGMA page_count") * self.value("PRAGMA page_size")
            if path is not None and Path(path).stat().st_size < size:
                raise sqlite3.DatabaseError("it is cut short")

    def close(self) -> None:
        self._connection.close()

    def copy(self) -> "Database":
        """One with no file of its own."""
        other = Database(None)
        with self.reading():
            self._connection.backup(other._connection)
        return other

    @contextmanager
    def reading(self) -> Iterator[None]:
        """All that is read inside is of one whole state."""
        with self._transaction("BEGIN"):
            self._patiently("PRAGMA schema_version")  # the first read takes the lock, so no later one can be refused
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """All that is written inside takes effect, or nothing does."""
        with self._transaction("BEGIN IMMEDIATE"):
            yield

    def shrink(self) -> None:
        """Give the free pages back to the disk. It needs room for two more copies of the file while it runs."""
        with self._lock, self._explaining():
            self._patiently("VACUUM")

    def run(self, query: str, *parameters: object) -> sqlite3.Cursor:
        return self._connection.execute(query.replace("IN ?", "IN (SELECT value FROM json_each(?))"), parameters)

    def run_each(self, query: str, rows: Iterable[Sequence[object]]) -> None:
        self._connection.executemany(query, rows)

    def run_script(self, statements: str) -> None:
        """Unlike sqlite3's `executescript`, it stays inside the transaction."""
        for statement in statements.split(";"):
            self._connection.execute(statement)

    def insert(self, query: str, *parameters: object) -> int:
        """Gives the new row's key."""
        return self.run(query, *parameters).lastrowid or 0

    def value(self, query: str, *parameters: object) -> Any:
        """The first column of the first row, or None. Its type is the query's."""
        return next(self.run(query, *parameters), [None])[0]

    def column(self, query: str, *parameters: object) -> list[Any]:
        """The first column of every row. Its type is the query's."""
        return [row[0] for row in self.run(query, *parameters)]

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._lock, self._explaining():
            if self._connection.in_transaction:  # a user's function, called by this thread, uses the index too
                yield
                return
            self._patiently(begin)
            try:
                yield
                self._patiently("COMMIT")
            finally:
                self._connection.rollback()

    def _patiently(self, statement: str) -> None:
        """Try again for as long as another job holds the file."""
        start, has_spoken = time.monotonic(), False
        while True:
            try:
                self._connection.execute(statement).fetchall()
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
            if not has_spoken and time.monotonic() - start > _QUIET_WAIT_S:
                console.warn(f"waiting for another job that is using {self.name}")
                has_spoken = True
            time.sleep(_RETRY_S)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
            raise
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.OperationalError) and error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
                raise SemtasksError(f"can't use the index {self.name}: {error}. What it held is unchanged") from error
            cause = first_line(error)
            raise InputError(f"the index {self.name} is damaged ({cause}); use a copy, or embed anew") from error
