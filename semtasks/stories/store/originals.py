"""The stored originals, as grouping reads them. This is `grouping.placing.Stored` on SQLite."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from semtasks.stories.grouping import words
from semtasks.stories.grouping.profiles import Profile, Profiles
from semtasks.stories.store.database import Database, among
from semtasks.stories.store.readings import VECTOR

_SKETCHES_AT_ONCE = 8192


class Originals:
    def __init__(self, database: Database, left_out: Iterable[int] = (), latest: int | None = None) -> None:
        """No search finds the articles that are `left_out`, nor any but the `latest` so many that were stored."""
        self._database = database
        self._left_out = among(left_out)
        self._latest = latest

    def sketches(self) -> Iterator[tuple[np.ndarray, bytes]]:
        last = self._database.value("SELECT coalesce(max(turn), 0) FROM sketches")
        query = "SELECT position, sketch FROM sketches WHERE turn > ? AND position NOT IN ?"
        found = self._database.run(query, last - (self._latest or last), self._left_out)
        while True:
            positions, sketches = [], []
            # Row by row, since a list of rows would set Python's garbage collector off, which takes longer than this.
            for position, sketch in itertools.islice(found, _SKETCHES_AT_ONCE):
                positions.append(position)
                sketches.append(sketch)
            if not positions:
                return
            yield np.array(positions), b"".join(sketches)

    def profiles(self, positions: np.ndarray) -> Profiles:
        """Of any articles, in the order given."""
        rows = self._database.run(
            """SELECT vector, terms, lang, date FROM json_each(?) AS wanted
            CROSS JOIN shown ON position = wanted.value JOIN terms USING (position)
            JOIN vectors ON vectors.key = vector_key""",
            among(positions),
        )
        return Profiles.of(
            Profile(np.frombuffer(vector, VECTOR), np.frombuffer(terms, words.TERM), language, date)
            for vector, terms, language, date in rows
        )

    def stories(self, positions: np.ndarray) -> np.ndarray:
        query = "SELECT coalesce(story, 0) FROM json_each(?) CROSS JOIN articles ON position = value"
        return np.array(self._database.column(query, among(positions)), np.int64)

    def members(self, stories: np.ndarray, most: int) -> np.ndarray:
        """A sample of each story by digest, with its first and last by date, and all that a correction names."""
        positions = self._database.column(
            """SELECT position FROM (
                SELECT position, date, row_number() OVER (PARTITION BY story ORDER BY digest, position) AS turn,
                    row_number() OVER (PARTITION BY story ORDER BY date = '', date) AS from_first,
                    row_number() OVER (PARTITION BY story ORDER BY date DESC) AS from_last
                FROM articles JOIN sketches USING (position) JOIN shown USING (position)
                WHERE story IN ? AND position NOT IN ?
            ) WHERE turn <= ? OR from_first = 1 OR from_last = 1
            OR position IN (SELECT first FROM corrections UNION SELECT second FROM corrections) ORDER BY position""",
            among(stories),
            self._left_out,
            most,
        )
        return np.array(positions, np.int64)
