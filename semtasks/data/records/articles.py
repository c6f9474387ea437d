"""The one way in for single articles: from rows to entries, each with its text, id, date and source."""

import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias, cast
from urllib.parse import urlsplit

from semtasks import console
from semtasks.data import cells
from semtasks.data.cells import Cells
from semtasks.data.formats import folders, pages
from semtasks.data.formats.memory import MemoryTable, Rows
from semtasks.data.formats.tables import NoRows, web_format
from semtasks.data.notices import Notices
from semtasks.data.options import PathName, Paths, ReadOptions, naming
from semtasks.data.records import Article, Entry, Place, ids, languages, replies
from semtasks.data.records.article_rows import ArticleRows, first_row, is_text, without_suffix
from semtasks.data.records.columns import Columns, Layout, normalise
from semtasks.data.records.dates import Dates, UnclearDate
from semtasks.data.records.quality import is_garbled
from semtasks.data.records.replies import ArticleColumns
from semtasks.errors import InputError, listing, quote

Articles: TypeAlias = "Paths | Rows | MemoryTable"
_CUT_MARK = re.compile(r"\s*\[\+?\d+ chars\]$")
_SENTENCE_END = re.compile(r"\w\w[.!?؟।](\s|$|</p>)|[。！？]")


class ArticleFile:
    def __init__(
        self, given: PathName | MemoryTable, options: ReadOptions | None = None, *, alone: bool = True
    ) -> None:
        """`alone` is False where other text files are read with this one."""
        options = options or ReadOptions()
        if options.articles or options.texts:
            raise InputError(
                "`articles` and `texts` supply the text of pairs; name the articles' file or folder itself"
            )
        self._rows = ArticleRows(given, options, alone=alone)
        self._columns, self.path, self.notices = self._rows.columns, self._rows.path, self._rows.notices
        self.columns: dict[str, str] = {}
        """For each field, the columns that it has been read from."""

    def entries(self, *needed: str, unique_ids: bool = True) -> list[Entry]:
        """Every article, in order. Each must have a column for the `needed` fields."""
        files = [list(group) for _, group in itertools.groupby(self._read(needed), lambda entry: entry.place.member)]
        # A file shows the order of its own dates. Files of one article each can only show it together.
        together = Dates(entries[0].date for entries in files if len(entries) == 1)
        found = []
        for entries in files:
            dates = Dates(entry.date for entry in entries) if len(entries) > 1 else together
            has_ids, member = any(entry.id for entry in entries), entries[0].place.member
            for index, entry in enumerate(entries):
                given = entry.id or entry.url * has_ids
                if unique_ids and has_ids and not given:
                    raise entry.place.error("id is missing in some rows; give every row one, or none")
                implied = f"{without_suffix(member)}#{index + 1}" if member else str(index)
                if not (source := entry.source) and (source := domain(entry.url)):
                    self._took("source", "the link")
                date = self._date(entry, dates)
                found.append(replace(entry, id=given or implied, given_id=given or None, date=date, source=source))
        shared = ids.SharedIds(found if unique_ids else ())
        for at, entry in enumerate(found):
            if entry.id in shared:
                self.notices.count(entry.place, ids.SUFFIXED)
                found[at] = replace(entry, id=shared.own_id(entry, None))
        self.notices.end(str(self.path) * self._rows.is_folder)
        return found

    def articles(self) -> list[Article]:
        """The text of each row just as it stands, whatever is in the other columns."""
        found = [self._checked(self._entry(place, row, ("text",))[0]).article for place, row in self._rows]
        self.notices.end()
        return found

    def why_empty(self) -> str:
        causes = ", and ".join(f"{len(rows):,} {cause}" for cause, rows in self.notices.left_out.items())
        return f"{self.path} holds no articles" + f": {causes}" * bool(causes)

    def _read(self, needed: Sequence[str]) -> Iterator[Entry]:
        if "text" not in needed:
            yield from (self._entry(place, row, needed)[0] for place, row in self._rows)
            return
        for entry, found in pages.extracted(self._with_pages(needed), self._rows.size()):
            if found is None:
                yield self._checked(entry)
            elif found.fault and not entry.article.text:
                self.notices.leave_out(entry.place, found.fault, "page(s)")
            else:
                yield self._merged(entry, found)

    def _with_pages(self, needed: Sequence[str]) -> Iterator[tuple[Entry, pages.Page | None]]:
        for place, row in self._rows:
            entry, page = self._entry(place, row, needed)
            text = entry.article.text
            if pages.is_page(text):
                page = pages.Page(text, len(text), url=entry.url)
            else:
                try:
                    text = pages.cleaned(text)
                except ValueError as fault:
                    self.notices.count(place, f"{fault}, so their text was left empty")
                    text = ""
            if text.endswith("]"):
                text = _CUT_MARK.sub("", text)
            yield replace(entry, article=replace(entry.article, text=text)), page

    def _merged(self, entry: Entry, found: pages.Extract) -> Entry:
        """What the row itself says wins over its page. A table keeps its row even where the page gives nothing."""
        if found.fault:
            self.notices.count(entry.place, found.fault, "Their text was left empty", "page(s)")
        own = {"title": entry.article.title, "date": entry.date, "url": entry.url, "source": entry.source}
        for name, value in own.items():
            if not value and getattr(found, name):
                own[name] = getattr(found, name)
                self._took(name, "the page")
        article = Article(found.text, own["title"], entry.article.language)
        entry = replace(entry, article=article, date=own["date"], url=own["url"], source=own["source"])
        return entry if found.fault else self._checked(entry)

    def _checked(self, entry: Entry) -> Entry:
        if not entry.article.whole:
            self.notices.count(entry.place, "have no text")
        elif is_garbled(entry.article.whole):
            self.notices.count(entry.place, "have garbled text (decoded wrongly before it was saved)")
        return entry

    def _date(self, entry: Entry, dates: Dates) -> str:
        try:
            return dates.read(entry.date, entry.article.language)
        except UnclearDate as cause:
            self.notices.count(entry.place, f"have a date that {cause}, which was left empty", "Write it as YYYY-MM-DD")
            return ""

    def _entry(self, place: Place, row: Cells, needed: Sequence[str]) -> tuple[Entry, pages.Page | None]:
        layout = self._columns.layout("articles", row)
        self._check_columns(place, row, layout, needed)
        ids.check_rounding(layout.get(row, "id"), place, self.notices)

        def filled(field: str) -> str:
            """The first of the field's columns that this row has something in."""
            names = [layout.names[field], *layout.rivals.get(field, ())] if field in layout.names else []
            for name in names[:1] if field in ("id", "story") else names:
                if value := cells.text(row[name], place, field):
                    self._took(field, name if place.row or field != "id" else "the file's name")
                    return value
            return ""

        page = cell if isinstance(cell := row.get("text"), pages.Page) else None
        if page:
            self._took("text", "the page")
        title, text = filled("title"), "" if page else filled("text")
        if not title and normalise(layout.names.get("text")) in self._columns.fields["articles"]["title"]:
            title, text = text, ""
        elif not (text or page or self._columns.maps("text")):
            text = filled("description")
        if "text" in needed and "text" not in layout.names:
            _check_nothing_longer(place, row, max(title, text, key=len))
        article = Article(text, title, languages.code(filled("lang")))
        entry = Entry(filled("id"), article, filled("date"), filled("url"), filled("story"), place, filled("source"))
        return entry, page

    def _took(self, field: str, column: str) -> None:
        field = "text" if field == "description" else field
        taken = self.columns.setdefault(field, column)
        if taken != column and column not in taken.split(" or "):
            self.columns[field] = f"{taken} or {column}"

    def _check_columns(self, place: Place, row: Cells, layout: Layout, needed: Sequence[str]) -> None:
        if "text" in needed and "text" not in layout.names and "text1" in Columns({}).layout("sim", row).names:
            raise place.error(f"this is a pair of articles; give single ones, or choose a side with {naming('text')}")
        short = layout.names.keys() & {"title", "description"}
        layout.require(row, place, *(field for field in needed if not (field == "text" and short)))
        layout.check_twins(row, place)
        if "text" in needed and not self._columns.maps("text") and "text" in layout.rivals:
            names = (layout.names["text"], *layout.rivals["text"])
            taken, *others = [name for name in names if not cells.is_blank(row[name])] or [""]
            if others := [name for name in others if not pages.has_markup(str(row[name]))]:
                self.notices.say(
                    f"{self.path}: the text was read from {quote(taken)}, not from {listing(others)}; "
                    f"choose with {naming('text')}"
                )


def _check_nothing_longer(place: Place, row: Cells, taken: str) -> None:
    """A headline must not silently stand in for a text that is there under another name."""
    for name, cell in row.items():
        if isinstance(cell, str) and len(cell) > 3 * len(taken) and len(_SENTENCE_END.findall(cell)) > 2:
            raise place.error(
                f"no column is named text, and {quote(name)} may hold it; say which does with {naming('text')}"
            )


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
        columns, first = ArticleColumns(options.columns if options else {}), Path(path)
        if first.is_dir():
            first /= folders.data_files(first, Notices(silent=True), also=web_format)[0]
        if web_format(first):
            return True
        try:
            row = first_row(first, columns)
        except InputError as error:
            return is_text(first) or (isinstance(error, NoRows) and ".json" in first.suffixes)
        if (items := replies.listed(row, columns)) == [] or not row:
            return True
        row = replies.flat(next((item for item in items or () if isinstance(item, dict)), row), columns)
        held, scored = columns.held(row), "overall" in Columns({}).layout("sim", row).names
        near = held & {"title", "description", "url", "date"} or (("text" in held or is_text(first)) and not scored)
        return bool(near) and not _is_question_or_pair(row)
    return False


def _is_question_or_pair(row: Cells) -> bool:
    names = [name.rpartition(".")[2] for name in row]
    question, pair = Columns({}).layout("mc", names), Columns({}).layout("sim", names)
    marks = {"question", "questions", "pairid"} & set(map(normalise, names))
    return bool(marks or question.has_options or {"text1", "text2"} & pair.names.keys())


def domain(url: str) -> str:
    with suppress(ValueError):
        return (urlsplit(f"//{url}" if url.startswith("www.") else url).hostname or "").removeprefix("www.")
    return ""
