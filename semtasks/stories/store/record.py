"""The record: every version of every article, just as it came, and the marks of those that were removed.

An article has versions, which differ in title or text. A version has arrivals, which differ in the details that it
came with: its id, link, outlet, language and dates.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from semtasks.data import links
from semtasks.data.records import Article, Entry
from semtasks.errors import InputError, quote
from semtasks.stories.store.database import Database, among

SCHEMA = """
    CREATE TABLE articles (
        position INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, addition INTEGER NOT NULL, story INTEGER
    );
    CREATE INDEX articles_by_id ON articles (id);
    CREATE INDEX articles_by_addition ON articles (addition);
    CREATE INDEX articles_by_story ON articles (story, addition);
    CREATE TABLE former_ids (id TEXT PRIMARY KEY, position INTEGER NOT NULL);
    CREATE TABLE versions (version INTEGER PRIMARY KEY, position INTEGER NOT NULL, title TEXT, text TEXT);
    CREATE INDEX versions_by_position ON versions (position);
    CREATE TABLE arrivals (
        arrival INTEGER PRIMARY KEY, version INTEGER NOT NULL, given_id TEXT, address TEXT,
        url TEXT, source TEXT, lang TEXT, date TEXT, updated TEXT, is_summary INTEGER
    );
    CREATE INDEX arrivals_by_version ON arrivals (version);
    CREATE INDEX arrivals_by_given_id ON arrivals (given_id);
    CREATE INDEX arrivals_by_address ON arrivals (address);
    CREATE TABLE removals (mark BLOB PRIMARY KEY) WITHOUT ROWID
"""


def article_link(url: str) -> str:
    """The cleaned link, unless it is only a site's home page, which some feeds give for every entry."""
    link = links.cleaned(url)
    return link if set(link) & set("/?#") else ""


def address_of(entry: Entry) -> str:
    """Its cleaned link. Without one, a hash that stays the same when its file is named from another folder."""
    if link := article_link(entry.url):
        return link
    file_name = (entry.given_id or "").rpartition("/")[2]
    content = "\0".join([file_name, entry.source, *entry.inputs])
    return hashlib.blake2b(content.encode(), digest_size=12).hexdigest()


class Held(NamedTuple):
    """An article of the record."""

    position: int
    id: str
    entries: list[Entry]
    """Each arrival of each version, in the order in which they came. An entry's `id` is its `given_id`."""


class Record:
    def __init__(self, database: Database) -> None:
        self._database = database

    def __len__(self) -> int:
        return int(self._database.value("SELECT count(*) FROM articles"))

    def positions(self) -> list[int]:
        return self._database.column("SELECT position FROM articles ORDER BY position")

    def find(self, name: str) -> int | None:
        """The article that has this id, or else the one with a version that had it."""
        position: int | None = self._database.value(
            """SELECT position FROM articles WHERE id = ?1
            UNION ALL SELECT position FROM former_ids WHERE id = ?1
            UNION ALL SELECT position FROM arrivals JOIN versions USING (version) WHERE given_id = ?1""",
            name,
        )
        return position

    def position_of(self, name: object) -> int:
        """For an id that a user typed."""
        position = self.find(str(name).encode(errors="replace").decode())
        if position is None:
            raise InputError(f"no article of the index {self._database.name} has the id {quote(name)}")
        return position

    def ids(self, positions: Iterable[int]) -> dict[int, str]:
        return dict(self._database.run("SELECT position, id FROM articles WHERE position IN ?", among(positions)))

    def articles(self, positions: Iterable[int]) -> list[Held]:
        """In the order in which they were added."""
        rows = self._database.run(
            """SELECT position, id, given_id, title, text, url, source, lang, date, updated, is_summary
            FROM articles JOIN versions USING (position) JOIN arrivals USING (version)
            WHERE position IN ? ORDER BY arrival""",
            among(positions),
        )
        entries: defaultdict[tuple[int, str], list[Entry]] = defaultdict(list)
        for position, name, given_id, title, text, url, source, language, date, updated, is_summary in rows:
            article = Article(text, title, language)
            details = {"url": url, "source": source, "date": date, "updated": updated}
            entry = Entry(given_id, article, given_id=given_id, is_summary=bool(is_summary), **details)
            entries[position, name].append(entry)
        return [Held(position, name, own) for (position, name), own in sorted(entries.items())]

    def known_by(self, given_ids: Iterable[str], addresses: Iterable[str]) -> list[Held]:
        """The articles that have one of these ids, or came with one of them or under one of these addresses."""
        ids = among(given_ids)
        positions = self._database.column(
            """SELECT position FROM articles WHERE id IN ?
            UNION SELECT position FROM arrivals JOIN versions USING (version) WHERE given_id IN ?
            UNION SELECT position FROM arrivals JOIN versions USING (version) WHERE address IN ?""",
            ids,
            ids,
            among(addresses),
        )
        return self.articles(positions)

    def entries_at(self, url: str) -> list[Entry]:
        """All versions of the articles under this link."""
        return [entry for held in self.known_by((), [links.cleaned(url)]) for entry in held.entries]

    def add_article(self, name: str, addition: int, story: int | None = None) -> int:
        query = "INSERT INTO articles (id, addition, story) VALUES (?, ?, ?)"
        return self._database.insert(query, name, addition, story)

    def add_entry(self, position: int, entry: Entry) -> None:
        """A text that the article already has is not stored again."""
        version = position, entry.article.title, entry.article.text
        key = self._database.value("SELECT version FROM versions WHERE (position, title, text) = (?, ?, ?)", *version)
        if key is None:
            key = self._database.insert("INSERT INTO versions VALUES (NULL, ?, ?, ?)", *version)
        self._database.run(
            "INSERT INTO arrivals VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(key, entry.given_id, address_of(entry), entry.url, entry.source),
            *(entry.article.language, entry.date, entry.updated, entry.is_summary),
        )

    def absorb(self, position: int, other: int) -> None:
        """Make the other article's versions this one's. The other's id then leads here."""
        self._database.run("UPDATE versions SET position = ? WHERE position = ?", position, other)
        self._database.run("UPDATE former_ids SET position = ? WHERE position = ?", position, other)
        query = "INSERT OR REPLACE INTO former_ids SELECT id, ? FROM articles WHERE position = ?"
        self._database.run(query, position, other)
        self._database.run("DELETE FROM articles WHERE position = ?", other)

    def delete(self, positions: Sequence[int]) -> None:
        gone = among(positions)
        self._database.run(
            "DELETE FROM arrivals WHERE version IN (SELECT version FROM versions WHERE position IN ?)", gone
        )
        for table in ("versions", "former_ids", "articles"):
            self._database.run(f"DELETE FROM {table} WHERE position IN ?", gone)

    def has_removals(self) -> bool:
        return bool(self._database.value("SELECT 1 FROM removals"))

    def has_mark(self, mark: bytes) -> bool:
        return bool(self._database.value("SELECT 1 FROM removals WHERE mark = ?", mark))

    def add_marks(self, marks: Iterable[bytes]) -> None:
        self._database.run_each("INSERT OR IGNORE INTO removals VALUES (?)", zip(marks))
