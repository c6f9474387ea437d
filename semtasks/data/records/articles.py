"""The one way in for single articles: from rows to entries, each with its text, id, date and source."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias, cast

from semtasks import console
from semtasks.data import links
from semtasks.data.cells import Cells
from semtasks.data.formats import folders
from semtasks.data.formats.memory import MemoryTable, Rows
from semtasks.data.formats.tables import NoRows, web_format
from semtasks.data.notices import Notices
from semtasks.data.options import PathName, Paths, ReadOptions
from semtasks.data.records import Article, Entry, ids, languages, placeholders, replies
from semtasks.data.records.article_rows import ArticleRows, first_row, is_text, without_suffix
from semtasks.data.records.columns import Columns, normalise
from semtasks.data.records.dates import Dates, UnclearDate
from semtasks.data.records.drafts import Draft, Drafts
from semtasks.data.records.replies import ArticleColumns
from semtasks.errors import InputError

Articles: TypeAlias = "Paths | Rows | MemoryTable"
_LOOKED_AT = 20


class ArticleFile:
    def __init__(
        self,
        given: PathName | MemoryTable,
        options: ReadOptions | None = None,
        *,
        alone: bool = True,
        notices: Notices | None = None,
    ) -> None:
        """`alone` is False where other text files are read with this one."""
        options = options or ReadOptions()
        if options.articles or options.texts:
            raise InputError(
                "`articles` and `texts` supply the text of pairs; name the articles' file or folder itself"
            )
        self._rows = ArticleRows(given, options, notices or Notices(), alone=alone)
        self._drafts = Drafts(self._rows)
        self.path, self.notices = self._rows.path, self._rows.notices
        self.columns = self._drafts.origins
        """For each field, the columns that it has been read from."""

    def entries(self, *needed: str, unique_ids: bool = True) -> list[Entry]:
        """Every article, in order. Each must have a column for the `needed` fields."""
        by_file = itertools.groupby(self._drafts.read(needed), lambda draft: draft.entry.place.member)
        files = [list(rows) for _, rows in by_file]
        # A file shows the order of its own dates. Files of one article each can only show it together.
        together = _dates_of([drafts[0] for drafts in files if len(drafts) == 1])
        found = []
        for drafts in files:
            dates = _dates_of(drafts) if len(drafts) > 1 else together
            has_ids, member = any(draft.entry.id for draft in drafts), drafts[0].entry.place.member
            for index, draft in enumerate(placeholders.replaced(drafts, self.notices)):
                entry = draft.entry
                given = entry.id or (entry.url if has_ids else "")
                if unique_ids and has_ids and not given:
                    raise entry.place.error("id is missing in some rows; give every row one, or none")
                implied = f"{without_suffix(member)}#{index + 1}" if member else str(index)
                date, updated = self._times(draft, dates)
                article = _in_feed_language(entry.article, draft.feed_language)
                settled = replace(entry, article=article, date=date, updated=updated, url=links.target(entry.url))
                found.append(replace(settled, id=given or implied, given_id=given or None))
        shared = ids.SharedIds(found if unique_ids else ())
        for at, entry in enumerate(found):
            if entry.id in shared:
                self.notices.count(entry.place, ids.SUFFIXED)
                found[at] = replace(entry, id=shared.own_id(entry, None))
        self.notices.end(str(self.path) * self._rows.is_folder)
        return found

    def articles(self) -> list[Article]:
        """The text of each row just as it stands, whatever is in the other columns."""
        found = list(self._drafts.as_they_stand())
        self.notices.end()
        return found

    def why_empty(self) -> str:
        causes = ", and ".join(f"{len(rows):,} {cause}" for cause, rows in self.notices.left_out.items())
        return f"{self.path} holds no articles" + (f": {causes}" if causes else "")

    def _times(self, draft: Draft, dates: Dates) -> tuple[str, str]:
        """When it was published and when it was last changed. The second stands in where the first is unknown."""
        entry = draft.entry

        def countries() -> Iterator[str]:
            yield links.domain(entry.url).rpartition(".")[2].upper()
            yield languages.country(draft.feed_language)
            yield languages.country(entry.article.language_code)

        def read(written: str, name: str, outcome: str) -> str:
            try:
                return dates.read(written, entry.article.language or languages.code(draft.feed_language), countries)
            except UnclearDate as cause:
                self.notices.count(entry.place, f"have {name} that {cause}, {outcome}", "Write it as YYYY-MM-DD")
                return ""

        updated = read(entry.updated, "a time of update", "which was left empty")
        date = read(entry.date, "a date", "so their update's was taken" if updated else "which was left empty")
        return date or updated, updated


def _dates_of(drafts: list[Draft]) -> Dates:
    return Dates(written for draft in drafts for written in (draft.entry.date, draft.entry.updated))


def _in_feed_language(article: Article, label: str) -> Article:
    """Many feeds declare their software's default language. So it holds only where the text does not show another."""
    if article.language or not languages.code(label):
        return article
    return replace(article, language=languages.unless_refuted(label, article.whole))


def read_articles(articles: Articles, options: ReadOptions | None = None, *, unique_ids: bool = True) -> list[Entry]:
    """With `unique_ids`, an id that stands for different articles is made to differ, by a suffix or a file's name."""
    inputs = _inputs(articles)
    texts = sum(not isinstance(given, MemoryTable) and is_text(Path(given)) for given in inputs)
    entries, empty = [], []
    for given in inputs:
        file = ArticleFile(given, options, alone=texts == 1)
        entries += (found := file.entries("text", unique_ids=unique_ids))
        if not found and not isinstance(given, MemoryTable):
            empty.append(file.why_empty())
    if empty and not entries:
        raise InputError("; ".join(empty[:8]))
    for cause in empty:
        console.warn(cause)
    first: dict[str, Entry] = {}
    if not unique_ids or all(first.setdefault(entry.id, entry).inputs == entry.inputs for entry in entries):
        return entries
    console.warn("the files use the same ids for different articles, so each id got its file's name before it")
    return ids.qualified(entries)


def _inputs(articles: Articles) -> list[PathName | MemoryTable]:
    if isinstance(articles, str | PathLike | MemoryTable):
        return [articles]
    if isinstance(articles, Iterator | Sequence):
        items = list(articles)
        if all(isinstance(item, str | PathLike) for item in items):
            return cast(list[PathName | MemoryTable], items)
        articles = cast(Rows, items)
    return [MemoryTable(cast(Rows, articles), "articles")]


def holds_stories(path: PathName, options: ReadOptions | None) -> bool:
    """Whether a file gives articles their story, and holds neither questions nor pairs."""
    mapped = options.columns if options else {}
    if "story" in map(normalise, mapped):
        return True
    with suppress(InputError):
        columns = ArticleColumns(mapped)
        row = first_row(path, columns)
        return "story" in columns.held(row) and not _is_question_or_pair(replies.flat(row, columns))
    return False


def holds_articles(path: PathName, options: ReadOptions | None) -> bool:
    """Whether a file or folder is nearer to single articles than to questions or pairs."""
    with suppress(InputError):
        columns = ArticleColumns(options.columns if options else {})
        files = [Path(path)]
        if Path(path).is_dir():
            files = [Path(path, name) for name in folders.data_files(Path(path), Notices(silent=True), also=web_format)]
        verdicts = (_holds_articles(file, columns) for file in files[:_LOOKED_AT])
        return next((verdict for verdict in verdicts if verdict is not None), False)
    return False


def _holds_articles(file: Path, columns: ArticleColumns) -> bool | None:
    """None for a file that shows neither, such as a saved reply that is broken."""
    if web_format(file):
        return True
    try:
        row = first_row(file, columns)
    except InputError as error:
        return True if is_text(file) or (isinstance(error, NoRows) and ".json" in file.suffixes) else None
    items = replies.listed(row, columns)
    if items == [] or not row or replies.is_error(row, columns):
        return True
    row = replies.flat(next((item for item in items or () if isinstance(item, dict)), row), columns)
    if _is_question_or_pair(row):
        return False
    held, scored = columns.held(row), "overall" in Columns({}).layout("sim", row).names
    near = held & {"title", "description", "url", "date"} or (("text" in held or is_text(file)) and not scored)
    return True if near else None


def _is_question_or_pair(row: Cells) -> bool:
    names = [name.rpartition(".")[2] for name in row]
    question, pair = Columns({}).layout("mc", names), Columns({}).layout("sim", names)
    marks = {"question", "questions", "pairid"} & set(map(normalise, names))
    return bool(marks or question.has_options or {"text1", "text2"} & pair.names.keys())
