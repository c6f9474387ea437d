"""Stored filters, and which articles the digests of each have told of."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

from semtasks.stories.store.database import Database, among

SCHEMA = """
    CREATE TABLE watches (name TEXT PRIMARY KEY, filter TEXT NOT NULL);
    CREATE TABLE told (watch TEXT, position INTEGER, PRIMARY KEY (watch, position)) WITHOUT ROWID
"""


@dataclass(frozen=True)
class Filter:
    """Which stories to show. A story must pass each part that is given, by any one of its articles."""

    match: str | None = None
    source: Sequence[str] = ()
    lang: Sequence[str] = ()
    min_sources: int | None = None
    since: str | None = None
    """As the user wrote it, since '24h' means another time each day."""
    top: int | None = None

    @property
    def is_empty(self) -> bool:
        return all(value in (None, (), []) for value in asdict(self).values())


class Watches:
    """The digest of no watch keeps its mark under the empty name."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> dict[str, Filter]:
        rows = self._database.run("SELECT name, filter FROM watches ORDER BY name")
        return {name: Filter(**json.loads(stored)) for name, stored in rows}

    def put(self, name: str, chosen: Filter) -> None:
        self._database.run("INSERT OR REPLACE INTO watches VALUES (?, ?)", name, json.dumps(asdict(chosen)))

    def delete(self, name: str) -> None:
        self._database.run("DELETE FROM watches WHERE name = ?", name)
        self._database.run("DELETE FROM told WHERE watch = ?", name)

    def untold(self, name: str) -> dict[int, int]:
        """The story of each article, but for junk, that no digest of this watch has told of."""
        query = """SELECT position, story FROM articles JOIN roles USING (position) WHERE role != 'junk'
            AND NOT EXISTS (SELECT 1 FROM told WHERE watch = ? AND told.position = articles.position)"""
        return dict(self._database.run(query, name))

    def mark_told(self, name: str, positions: Iterable[int]) -> None:
        self._database.run("INSERT OR IGNORE INTO told SELECT ?, value FROM json_each(?)", name, among(positions))

    def forget(self, positions: Iterable[int]) -> None:
        self._database.run("DELETE FROM told WHERE position IN ?", among(positions))
