"""Copying the record out of an index of format 1 or 2. The derived part is then built as for any index."""

import json

from semtasks.data import links
from semtasks.data.records import Article, Entry
from semtasks.stories.store.corrections import Correction, Kind
from semtasks.stories.store.index import FORMAT_VERSION, Index
from semtasks.stories.store.settings import Encoder

_TABLES = {
    1: ("model", "articles", "vectors"),
    2: ("state", "articles", "texts", "vectors", "reports", "stories", "corrections", "furniture"),
}
_ENCODER = {1: "SELECT description FROM model", 2: "SELECT value FROM state WHERE name = 'encoder'"}
_ARTICLES = {
    1: "SELECT id, id, 1, NULL, title, text, lang, date, url, NULL, position FROM old_articles ORDER BY position",
    2: """SELECT id, coalesce(given_id, id), addition, story, title, text, lang, date, url, source, position
        FROM old_articles JOIN old_texts USING (position) ORDER BY position""",
}


def encoder_of(index: Index) -> Encoder | None:
    """Whatever the index's format."""
    if index.format_version == FORMAT_VERSION:
        return index.settings.encoder
    stored = json.loads(index.database.value(_ENCODER[index.format_version]))
    return Encoder(stored["name"], stored["ready"], stored["identity"])


def migrate(index: Index) -> None:
    version, encoder = index.format_version, encoder_of(index)
    if version == FORMAT_VERSION or encoder is None:
        return
    database = index.database
    database.run("DROP VIEW IF EXISTS corrected")
    for table in _TABLES[version]:
        database.run(f"ALTER TABLE {table} RENAME TO old_{table}")
    index.create_tables()
    index.settings.encoder = encoder
    positions = _copy_articles(index, version)
    if version == 2:
        _copy_stories_and_corrections(index, positions)
    for table in _TABLES[version]:
        database.run(f"DROP TABLE old_{table}")


def _copy_articles(index: Index, version: int) -> dict[int, int]:
    """Gives the new position of each old one."""
    positions = {}
    for row in index.database.run(_ARTICLES[version]):
        name, given_id, addition, story, title, text, language, date, url, source, old_position = row
        positions[old_position] = index.record.add_article(name, addition, story)
        is_the_host = source in (None, links.domain(links.home(url)))  # which was an archive's, for a wrapped link
        outlet = links.domain(url) if is_the_host else source
        entry = Entry(given_id, Article(text, title, language), date, url, source=outlet, given_id=given_id)
        index.record.add_entry(positions[old_position], entry)
    index.settings.addition = 1 if positions else 0
    return positions


def _copy_stories_and_corrections(index: Index, positions: dict[int, int]) -> None:
    database = index.database
    index.settings.addition = database.value("SELECT value FROM old_state WHERE name = 'addition'")
    database.run("INSERT INTO stories SELECT story, merged_into FROM old_stories")
    for first, second, is_together in database.run("SELECT first, second, together FROM old_corrections").fetchall():
        kind = Kind.TOGETHER if is_together else Kind.APART
        index.corrections.add(Correction(positions[first], positions[second], kind))
