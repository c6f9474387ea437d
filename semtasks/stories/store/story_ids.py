"""Which story each article is in, and which story an id leads to after mergers."""

from collections.abc import Iterable, Mapping

from semtasks.stories.store.database import Database, among

SCHEMA = """
    CREATE TABLE stories (story INTEGER PRIMARY KEY, merged_into INTEGER);
    CREATE INDEX stories_by_merger ON stories (merged_into) WHERE merged_into IS NOT NULL
"""


class StoryIds:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, positions: Iterable[int]) -> dict[int, int]:
        """Each article's story, or 0 if it has none yet."""
        query = "SELECT position, coalesce(story, 0) FROM articles WHERE position IN ?"
        return dict(self._database.run(query, among(positions)))

    def of_all(self) -> dict[int, int]:
        return dict(self._database.run("SELECT position, coalesce(story, 0) FROM articles"))

    def of_one(self, position: int) -> int:
        return self.of([position])[position]

    def members(self, story: int) -> list[int]:
        return self._database.column("SELECT position FROM articles WHERE story = ? ORDER BY position", story)

    def current(self, story: int) -> int | None:
        """The id itself, or the story that it was merged into. None if there has never been such a story."""
        query = "SELECT coalesce(merged_into, story) FROM stories WHERE story = ?"
        found: int | None = self._database.value(query, str(story))  # as text, a number of any size is harmless
        return found

    def merged_into(self, stories: Iterable[int]) -> dict[int, list[int]]:
        """The ids that lead to each of these, where there are any."""
        found: dict[int, list[int]] = {}
        query = "SELECT merged_into, story FROM stories WHERE merged_into IN ? ORDER BY story"
        for story, former in self._database.run(query, among(stories)):
            found.setdefault(story, []).append(former)
        return found

    def last(self) -> int:
        return int(self._database.value("SELECT coalesce(max(story), 0) FROM stories"))

    def new(self) -> int:
        return self._database.insert("INSERT INTO stories VALUES (NULL, NULL)")

    def move(self, stories: Mapping[int, int]) -> None:
        """Put each article, by position, into a story, or with 0 into none."""
        query = "UPDATE articles SET story = nullif(?2, 0) WHERE position = ?1"
        self._database.run_each(query, sorted(stories.items()))

    def merge(self, story: int, into: int) -> None:
        self._database.run("UPDATE articles SET story = ? WHERE story = ?", into, story)
        self._database.run("UPDATE stories SET merged_into = ?1 WHERE story = ?2 OR merged_into = ?2", into, story)

    def delete_after(self, story: int) -> None:
        """Free the ids above this one, which no user has seen."""
        self._database.run("DELETE FROM stories WHERE story > ?", story)

    def began_and_grew(self, addition: int) -> tuple[int, int]:
        """How many stories an addition began, and to how many older ones it added. Junk is no story."""
        began = self._database.column(
            """SELECT min(addition) = ?1 FROM articles WHERE story IN (
                SELECT story FROM articles JOIN roles USING (position) WHERE addition = ?1 AND role != 'junk'
            ) GROUP BY story""",
            addition,
        )
        return began.count(1), began.count(0)
