"""What the user said about the grouping."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from semtasks.stories.store.database import Database, among

SCHEMA = """
    CREATE TABLE corrections (
        first INTEGER NOT NULL, second INTEGER NOT NULL, kind TEXT NOT NULL, UNIQUE (first, second, kind)
    )
"""


class Kind(StrEnum):
    TOGETHER = "together"
    APART = "apart"
    ALONE = "alone"
    JUNK = "junk"
    NOT_JUNK = "not junk"


class Correction(NamedTuple):
    """Of two articles, by position. A correction of one article names it twice."""

    first: int
    second: int
    kind: Kind


class Corrections:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Correction]:
        """In the order in which they were made."""
        rows = self._database.run("SELECT first, second, kind FROM corrections ORDER BY rowid")
        return [Correction(first, second, Kind(kind)) for first, second, kind in rows]

    def named(self, *kinds: Kind) -> set[int]:
        """The articles that a correction of these kinds names."""
        return {at for first, second, kind in self.all() if kind in kinds for at in (first, second)}

    def pairs(self, kind: Kind) -> list[tuple[int, int]]:
        return [(one.first, one.second) for one in self.all() if one.kind is kind]

    def add(self, correction: Correction) -> None:
        """Junk and not junk replace each other."""
        both = sorted((correction.first, correction.second))
        if correction.kind in (Kind.JUNK, Kind.NOT_JUNK):
            self._database.run("DELETE FROM corrections WHERE first = ? AND kind IN ('junk', 'not junk')", both[0])
        self._database.run("INSERT OR REPLACE INTO corrections VALUES (?, ?, ?)", *both, correction.kind.value)

    def forget(self, first: int, second: int) -> bool:
        """Whether there was one."""
        query = "DELETE FROM corrections WHERE (first, second) = (?, ?)"
        return self._database.run(query, *sorted((first, second))).rowcount > 0

    def delete_of(self, positions: Sequence[int]) -> None:
        gone = among(positions)
        self._database.run("DELETE FROM corrections WHERE first IN ? OR second IN ?", gone, gone)
