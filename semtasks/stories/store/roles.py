"""Each article's role, with the fingerprints and the sketch by which an original is found again."""

from collections.abc import Iterable, Sequence
from enum import StrEnum

from semtasks.stories.store.database import Database, among

SCHEMA = """
    CREATE TABLE roles (position INTEGER PRIMARY KEY, role TEXT NOT NULL, original INTEGER);
    CREATE INDEX roles_by_original ON roles (original) WHERE original IS NOT NULL;
    CREATE TABLE fingerprints (key INTEGER, position INTEGER, PRIMARY KEY (key, position)) WITHOUT ROWID;
    CREATE INDEX fingerprints_by_position ON fingerprints (position);
    CREATE TABLE sketches (turn INTEGER PRIMARY KEY, position INTEGER NOT NULL UNIQUE, sketch BLOB NOT NULL)
"""


class Role(StrEnum):
    ORIGINAL = "original"
    """It takes part in grouping, and the collection's statistics count it."""
    COPY = "copy"
    """It follows its original."""
    JUNK = "junk"
    """It stands alone."""


class Roles:
    """Only `intake/roles.py` changes these, since the statistics must change with them."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, positions: Iterable[int]) -> dict[int, Role]:
        rows = self._database.run("SELECT position, role FROM roles WHERE position IN ?", among(positions))
        return {position: Role(role) for position, role in rows}

    def having(self, role: Role, positions: Iterable[int]) -> list[int]:
        """Those of these articles that have the role, in the order given."""
        positions = list(positions)
        roles = self.of(positions)
        return [position for position in positions if roles.get(position) is role]

    def originals_of(self, positions: Iterable[int]) -> dict[int, int]:
        """For the copies among these."""
        query = "SELECT position, original FROM roles WHERE original NOT NULL AND position IN ?"
        return dict(self._database.run(query, among(positions)))

    def copies_of(self, positions: Iterable[int]) -> dict[int, int]:
        """Each copy of one of these, with its original."""
        return dict(self._database.run("SELECT position, original FROM roles WHERE original IN ?", among(positions)))

    def with_fingerprint(self, key: int, most: int) -> list[int]:
        """The originals that have it, the latest first."""
        query = "SELECT position FROM fingerprints WHERE key = ? ORDER BY position DESC LIMIT ?"
        return self._database.column(query, key, most)

    def add(self, position: int, role: Role, original: int | None = None, fingerprints: Iterable[int] = ()) -> None:
        self._database.run("INSERT INTO roles VALUES (?, ?, ?)", position, role.value, original)
        self._database.run_each("INSERT INTO fingerprints VALUES (?, ?)", ((key, position) for key in fingerprints))

    def add_sketches(self, positions: Sequence[int], sketches: Sequence[bytes]) -> None:
        self._database.run_each("INSERT INTO sketches VALUES (NULL, ?, ?)", zip(positions, sketches, strict=True))

    def delete(self, positions: Iterable[int]) -> None:
        gone = among(positions)
        for table in ("roles", "fingerprints", "sketches"):
            self._database.run(f"DELETE FROM {table} WHERE position IN ?", gone)

    def clear(self) -> None:
        for table in ("roles", "fingerprints", "sketches"):
            self._database.run(f"DELETE FROM {table}")
