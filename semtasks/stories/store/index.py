"""An index: its file, its format, and the parts that it is made of. docs/stories.md describes the tables."""

import uuid
from pathlib import Path
from typing import Self

from semtasks.data.options import PathName
from semtasks.data.writing import check_creatable
from semtasks.errors import InputError
from semtasks.stories.store import (
    corrections,
    full_text,
    readings,
    record,
    roles,
    settings,
    story_ids,
    subscriptions,
    watches,
)
from semtasks.stories.store.database import APPLICATION_ID, Database, is_index
from semtasks.stories.store.listing import Listing

FORMAT_VERSION = 3
_PARTS = settings, record, corrections, story_ids, subscriptions, watches, readings, roles, full_text


class Index:
    """Each use must be inside `reading` or `writing`."""

    def __init__(self, database: Database, path: Path | None) -> None:
        self.database, self.path = database, path
        self.reading, self.writing = database.reading, database.writing
        self.settings = settings.Settings(database)
        self.listing = Listing(database)
        # The record: what came, and what the user said.
        self.record = record.Record(database)
        self.corrections = corrections.Corrections(database)
        self.story_ids = story_ids.StoryIds(database)
        self.subscriptions = subscriptions.Subscriptions(database)
        self.watches = watches.Watches(database)
        # What is derived from it.
        self.readings = readings.Readings(database)
        self.roles = roles.Roles(database)
        self.full_text = full_text.FullText(database)

    @classmethod
    def open(cls, path: PathName | None) -> Self:
        """It is made if need be. One of an earlier format is left as it is, for `migration`."""
        if path is not None and not is_index(path):
            _prepare_new(Path(path))
        index = cls(Database(path), None if path is None else Path(path))
        with index.reading():
            version = index.format_version
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, and this semtasks reads up to {FORMAT_VERSION}; upgrade semtasks"
            )
        if not version:
            with index.writing():
                if not index.format_version:  # another job may just have made it
                    index.create_tables()
        return index

    @property
    def format_version(self) -> int:
        return int(self.database.value("PRAGMA user_version"))

    def create_tables(self) -> None:
        self.database.run(f"PRAGMA application_id = {APPLICATION_ID}")
        self.database.run(f"PRAGMA user_version = {FORMAT_VERSION}")
        for part in _PARTS:
            self.database.run_script(part.SCHEMA)
        self.settings.uuid = str(uuid.uuid4())

    def copy(self) -> "Index":
        """One that is gone once it is closed."""
        return Index(self.database.copy(), None)

    def close(self) -> None:
        self.database.close()


def _prepare_new(path: Path) -> None:
    is_empty_file = path.is_file() and path.stat().st_size == 0
    if path.exists() and not is_empty_file and not is_index(path):  # another job may just have made it
        raise InputError(f"{path} exists and is not an index; choose another name")
    check_creatable(path.absolute().parent)
    path.parent.mkdir(parents=True, exist_ok=True)
