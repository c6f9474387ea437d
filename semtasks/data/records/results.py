"""The files that semtasks itself writes. Among a folder's data they are not read, and may be written again."""

from collections.abc import Iterable
from pathlib import Path

from semtasks.data.formats import folders
from semtasks.data.formats.tables import NoRows, Table, web_format
from semtasks.data.notices import Notices
from semtasks.data.records.columns import Columns
from semtasks.errors import InputError

_GROUPED = {"id", "story", "story_size", "title", "lang", "date", "url"}
_FOUND = {"query_id", "rank", "id", "Overall", "cosine", "title"}
# Each table as it was first released, and as it is now.
_ARTICLE_TABLES = (
    *(_GROUPED, _GROUPED | {"source", "copy_of", "junk"}),
    *(_FOUND, _FOUND | {"story", "date", "source", "url"}),
    {"query_id", "rank", "id", "title", "story", "date", "source", "url", "lang"},  # of `search --match`
)
_STORIES = {
    *("story", "status", "headline", "size", "reports", "sources", "languages", "first", "latest"),
    *("first_source", "merged"),
}


def is_result(header: Iterable[str]) -> bool:
    """Whether these are the columns that `group`, `search` or `stories` writes.

    A table of articles with one column more is the user's own work, and may hold the only copy of something.
    """
    names = set(header)
    return names - {"updated"} in _ARTICLE_TABLES or (names >= _STORIES and "text" not in names)


def is_result_file(path: Path) -> bool:
    """Whether replacing a file loses nothing of the user's: it is such a table, a report, or without any rows."""
    if folders.is_report(path):
        return True
    if web_format(path):
        return False
    try:
        _, row = next(iter(Table(path, Columns({}), notices=Notices(silent=True))))
    except InputError as error:
        return isinstance(error, NoRows) and not path.name.lower().endswith(".txt")
    return is_result(row)
