"""Reading articles and stories for users to see."""

from collections.abc import Iterable
from typing import NamedTuple

from semtasks.stories.store.database import Database, among
from semtasks.stories.store.roles import Role


class Listed(NamedTuple):
    """An article as it is shown."""

    position: int
    id: str
    story: int
    addition: int
    role: Role
    original: int
    """The position of the original that it is a copy of, or else its own."""
    title: str
    lang: str
    date: str
    updated: str
    url: str
    source: str


_LISTED = """SELECT position, id, story, addition, role, coalesce(original, position), title, lang, date, updated, url,
    source FROM articles JOIN roles USING (position) JOIN shown USING (position)"""
_NEWS = "FROM articles JOIN roles USING (position) WHERE role != 'junk'"


class Listing:
    """Articles come in the order in which they were added."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Listed]:
        return self._listed("")

    def at(self, positions: Iterable[int]) -> list[Listed]:
        return self._listed("WHERE position IN ?", among(positions))

    def of_stories(self, stories: Iterable[int]) -> list[Listed]:
        return self._listed("WHERE story IN ?", among(stories))

    def ranked(self, stories: Iterable[int] | None, addition: int) -> list[int]:
        """These stories, or all: first those that the addition added to, and then the largest. Junk is among them."""
        order = "GROUP BY story ORDER BY max(addition) = ? DESC, count(*) DESC, story"
        if stories is None:
            return self._database.column(f"SELECT story FROM articles {order}", addition)
        return self._database.column(f"SELECT story FROM articles WHERE story IN ? {order}", among(stories), addition)

    def junk(self) -> list[Listed]:
        return self._listed("WHERE role = 'junk'")

    def texts(self, positions: Iterable[int], characters: int | None = None) -> dict[int, str]:
        """Whole, or the first so many `characters` of each."""
        query = "SELECT shown.position, text FROM shown JOIN versions USING (version) WHERE shown.position IN ?"
        return {position: text[:characters] for position, text in self._database.run(query, among(positions))}

    def sketches(self, positions: Iterable[int]) -> dict[int, bytes]:
        return dict(self._database.run("SELECT position, sketch FROM sketches WHERE position IN ?", among(positions)))

    def matching(self, expression: str) -> list[int]:
        """The articles, but for junk, that an FTS5 expression finds."""
        query = f"SELECT position {_NEWS} AND position IN (SELECT rowid FROM full_text WHERE full_text MATCH ?)"
        return self._database.column(query, expression)

    def stories_matching(self, expression: str) -> set[int]:
        query = f"SELECT story {_NEWS} AND position IN (SELECT rowid FROM full_text WHERE full_text MATCH ?)"
        return set(self._database.column(query, expression))

    def stories_added_to(self, addition: int) -> set[int]:
        return set(self._database.column(f"SELECT story {_NEWS} AND addition = ?", addition))

    def stories_from(self, sources: Iterable[str]) -> set[int]:
        query = "SELECT story FROM shown JOIN articles USING (position) WHERE source IN ?"
        return set(self._database.column(query, among(sources)))

    def stories_in(self, languages: Iterable[str]) -> set[int]:
        query = "SELECT story FROM shown JOIN articles USING (position) WHERE lang IN ?"
        return set(self._database.column(query, among(languages)))

    def updates_from(self, day: str) -> list[tuple[int, str]]:
        """The story and the last change of each article that changed on this day or later."""
        query = "SELECT story, updated FROM shown JOIN articles USING (position) WHERE updated >= ?"
        return self._database.run(query, day).fetchall()

    def sources(self) -> list[str]:
        return self._database.column("SELECT DISTINCT source FROM shown")

    def _listed(self, condition: str, *parameters: object) -> list[Listed]:
        rows = self._database.run(f"{_LISTED} {condition} ORDER BY position", *parameters)
        roles = {role.value: role for role in Role}
        return [
            Listed(at, name, story, addition, roles[role], *rest) for at, name, story, addition, role, *rest in rows
        ]
