"""The entries of whatever a user gives as articles."""

from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeGuard, cast

from semtasks.data.options import ReadOptions
from semtasks.data.records import Entry
from semtasks.data.records.articles import Articles, read_articles
from semtasks.errors import InputError
from semtasks.stories.store.database import is_index

if TYPE_CHECKING:
    from pandas import DataFrame

Given: TypeAlias = "Articles | list[Entry]"


def paths_in(given: object) -> list[Path]:
    items = given if isinstance(given, list | tuple) else [given]
    return [Path(item) for item in items if isinstance(item, str | Path)]


def is_frame(given: object) -> TypeGuard["DataFrame"]:
    """Without importing pandas."""
    return hasattr(given, "reset_index") and hasattr(given, "columns")


def entries_of(articles: Given, read: ReadOptions | None, *, unique_ids: bool = True) -> list[Entry]:
    if isinstance(articles, list) and articles and all(isinstance(item, Entry) for item in articles):
        return cast(list[Entry], articles)
    for path in paths_in(articles):
        if is_index(path):
            raise InputError(f"{path} is an index, and articles are wanted here; name the files that it was made from")
    if is_frame(articles) and articles.index.name == "id" and "id" not in articles:
        articles = articles.reset_index()
    return read_articles(cast(Articles, articles), read, unique_ids=unique_ids)
