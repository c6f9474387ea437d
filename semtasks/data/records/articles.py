"""Collections of single articles: a table, rows in memory, or a folder with an article in each file."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import ClassVar, TypeAlias, cast
from urllib.parse import urlsplit

from semtasks import console
from semtasks.data import cells
from semtasks.data.cells import Cells, Row
from semtasks.data.formats import decoding
from semtasks.data.formats.folders import data_files
from semtasks.data.formats.memory import MemoryTable, Rows
from semtasks.data.formats.tables import NoRows, Table, checked_size, is_result
from semtasks.data.notices import Notices
from semtasks.data.options import PathName, Paths, ReadOptions, naming
from semtasks.data.records import Article, Entry, Place, ids, languages
from semtasks.data.records.columns import Columns, Fields, normalise
from semtasks.data.records.dates import Dates, UnclearDate
from semtasks.data.records.quality import is_garbled
from semtasks.errors import InputError, listing, quote

Articles: TypeAlias = "Paths | Rows | MemoryTable"


class ArticleColumns(Columns):
    fields: ClassVar[Fields] = {
        "articles": {
            "id": ("id", "articleid", "docid", "documentid", "uuid", "guid"),
            "text": ("text", "body", "content", "article", "articletext", "maintext", "fulltext", "document"),
            "title": ("title", "headline"),
            "lang": ("lang", "language", "metalang"),
            "date": (
                *("date", "publishdate", "published", "publishedat", "publisheddate", "datepublished"),
                *("datepublish", "pubdate", "publicationdate"),
            ),
            "url": ("url", "link"),
            "story": ("story", "storyid"),
            "source": ("source", "outlet", "publisher", "sitename", "domain"),
        }
    }


class ArticleFile:
    def __init__(self, path: PathName | MemoryTable, options: ReadOptions | None = None) -> None:
        options = options or ReadOptions()
        if options.articles or options.texts:
            raise InputError(
                "`articles` and `texts` supply the text of pairs; name the articles' file or folder itself"
            )
        self._columns, self._encoding = ArticleColumns(options.columns), options.encoding
        self._given = path
        self.path = path.path if isinstance(path, MemoryTable) else Path(path)
        self.notices = Notices()
        self.columns: dict[str, str] = {}
        """The column that each field has been read from."""

    def entries(self, *needed: str, unique_ids: bool = True) -> list[Entry]:
        """Every article, in order. Each must have a column for the `needed` fields."""
        found = []
        read = (self._entry(place, row, needed) for place, row in self._rows())
        for member, group in itertools.groupby(read, lambda entry: entry.place.member):
            entries = list(group)
            dates = Dates(entry.date for entry in entries)
            for index, entry in enumerate(entries):
                if unique_ids and bool(entry.id) != bool(entries[0].id):
                    raise entry.place.error("id is missing in some rows; give every row one, or none")
                implied = f"{_without_suffix(member)}#{index + 1}" if member else str(index)
                found.append(replace(entry, id=entry.id or implied, date=self._date(entry, dates)))
        if unique_ids:
            shared = ids.SharedIds(found)
            for at, entry in enumerate(found):
                if entry.id in shared:
                    self.notices.count(entry.place, ids.SUFFIXED)
                    found[at] = replace(entry, id=shared.own_id(entry, None))
        self.notices.end()
        return found

    def _date(self, entry: Entry, dates: Dates) -> str:
        try:
            return dates.read(entry.date, entry.article.language)
        except UnclearDate as cause:
            self.notices.count(entry.place, f"have a date that {cause}, which was left empty", "Write it as YYYY-MM-DD")
            return ""

    def articles(self) -> list[Article]:
        """The text alone, whatever is in the other columns."""
        found = [self._entry(place, row, ("text",)).article for place, row in self._rows()]
        self.notices.end()
        return found

    def _entry(self, place: Place, row: Cells, needed: Sequence[str]) -> Entry:
        layout = self._columns.layout("articles", row)
        if "text" in needed and "text" not in layout.names and "text1" in Columns({}).layout("sim", row).names:
            raise place.error(f"this is a pair of articles; give single ones, or choose a side with {naming('text')}")
        layout.require(row, place, *needed)
        layout.check_twins(row, place)
        self.columns |= layout.names
        if "text" in needed and "text" in layout.rivals:
            self.notices.say(
                f"{self.path}: the text was read from {quote(layout.names['text'])}, not from "
                f"{listing(layout.rivals['text'])}; choose with {naming('text')}"
            )
        if not place.member:
            for name, column in self._columns.absent(row).items():
                raise place.error(
                    f"{naming(name, column=repr(column))}: there is no such column among {listing(list(row), 20)}"
                )
        ids.check_rounding(layout.get(row, "id"), place, self.notices)
        identifier, text, title, language, date, url, story = (
            cells.text(layout.get(row, name), place, name) for name in list(self._columns.fields["articles"])[:-1]
        )
        source = cell.strip() if isinstance(cell := layout.get(row, "source"), str) else ""
        if "text" in needed and not (text or title):
            self.notices.count(place, "have no text")
        elif "text" in needed and is_garbled(f"{title} {text}"):
            self.notices.count(place, "have garbled text (decoded wrongly before it was saved)")
        article = Article(text, title, languages.code(language))
        return Entry(identifier, article, date, url, story, place, source or _domain(url), identifier or None)

    def _rows(self) -> Iterator[Row]:
        if isinstance(self._given, MemoryTable):
            yield from self._given
        elif self.path.is_dir():
            yield from self._folder()
        elif _is_text(self.path) and self.path.is_file() and "text" not in _first_layout(self.path, self._columns):
            yield self._whole(self.path, Place(str(self.path), 1), _without_suffix(self.path.name))
        else:
            yield from self._table(self.path)

    def _table(self, path: Path) -> Table:
        return Table(path, self._columns, self._encoding, notices=self.notices)

    def _folder(self) -> Iterator[Row]:
        """A file of one article gives it its name as an id, with its folders only where names repeat."""
        members = data_files(self.path, self.notices)
        names = Counter(Path(_without_suffix(member)).name for member in members)
        for member in members:
            path, name = self.path / member, Path(_without_suffix(member)).name
            name = name if names[name] == 1 else _without_suffix(member)
            # The organisers' downloader leaves an empty file where it failed.
            if _is_text(path) or (path.stat().st_size < 8 and not path.read_bytes().strip()):
                yield self._whole(path, Place(str(self.path), 1, member), name)
                continue
            try:
                rows = list(self._table(path))
            except NoRows:
                self.notices.say(f"{path} holds no articles")
                continue
            if is_result(rows[0][1]):
                continue
            for place, row in rows:
                alone = len(rows) == 1 and "id" not in self._columns.layout("articles", row).names
                yield Place(str(self.path), place.row, member), row | {"id": name} if alone else row

    def _whole(self, path: Path, place: Place, name: str) -> Row:
        text = "".join(decoding.lines(path, decoding.detect_encoding(path, self._encoding, self.notices)))
        return checked_size(place, {"id": name, "text": text})


def read_articles(articles: Articles, options: ReadOptions | None = None, *, unique_ids: bool = True) -> list[Entry]:
    """With `unique_ids`, an id that stands for different articles is made to differ, by a suffix or a file's name."""
    entries = [
        entry
        for given in _inputs(articles)
        for entry in ArticleFile(given, options).entries("text", unique_ids=unique_ids)
    ]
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
    return [MemoryTable(articles, "articles")]


def _domain(url: str) -> str:
    with suppress(ValueError):
        return (urlsplit(url if "//" in url else f"//{url}" * url.startswith("www.")).hostname or "").removeprefix(
            "www."
        )
    return ""


def holds_stories(path: PathName, options: ReadOptions | None) -> bool:
    """Whether a file gives articles their story, and holds neither questions nor pairs."""
    mapped = options.columns if options else {}
    if "story" in map(normalise, mapped):
        return True
    with suppress(InputError):
        columns = ArticleColumns(mapped)
        row = _first_row(path, columns)
        other = {*Columns({}).layout("mc", row).names, *Columns({}).layout("sim", row).names}
        nested = any(isinstance(cell, list | dict) and normalise(name) == "questions" for name, cell in row.items())
        return "story" in columns.layout("articles", row).names and not (nested or other & {"question", "text1"})
    return False


def holds_articles(path: PathName, options: ReadOptions | None) -> bool:
    """Whether a file or folder has single articles, and no sign of being meant as questions or pairs."""
    mapped = options.columns if options else {}
    with suppress(InputError):
        columns, first = ArticleColumns(mapped), Path(path)
        if first.is_dir():
            first /= data_files(first, Notices(silent=True))[0]
            if _is_text(first) and not _first_layout(first, columns):
                return True
        row = _first_row(first, columns)
        labelled = Columns({}).task(row) or "overall" in Columns({}).layout("sim", row).names
        return "text" in columns.layout("articles", row).names and not labelled
    return False


def _first_row(path: PathName, columns: Columns) -> Cells:
    return next(iter(Table(path, columns, notices=Notices(silent=True))))[1]


def _first_layout(path: Path, columns: Columns) -> dict[str, str]:
    """Of a .txt file, which may be a table or just an article."""
    with suppress(InputError):
        names = columns.layout("articles", _first_row(path, columns)).names
        return names if len(names) > 1 else {}
    return {}


def _is_text(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(".txt")


def _without_suffix(name: str) -> str:
    return Path(name.removesuffix(".gz")).with_suffix("").as_posix()
