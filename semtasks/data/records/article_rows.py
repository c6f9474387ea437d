"""A file, a folder of any mix of files, or rows in memory, as flat rows of one article each."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from semtasks.data import cells
from semtasks.data.cells import Cells, Row
from semtasks.data.formats import decoding, feeds, folders, plain_text
from semtasks.data.formats.memory import MemoryTable
from semtasks.data.formats.tables import NoRows, Table, web_format
from semtasks.data.notices import Notices
from semtasks.data.options import PathName, ReadOptions, naming
from semtasks.data.records import Place, replies
from semtasks.data.records.replies import ArticleColumns
from semtasks.data.records.results import is_result
from semtasks.errors import InputError, listing


class _OwnResult(Exception):
    pass


class ArticleRows:
    def __init__(self, given: PathName | MemoryTable, options: ReadOptions, notices: Notices, *, alone: bool) -> None:
        self._memory = given if isinstance(given, MemoryTable) else None
        self.path = given.path if isinstance(given, MemoryTable) else Path(given)
        self.is_folder = self._memory is None and self.path.is_dir()
        self._options, self._alone = options, alone and not self.is_folder
        self.columns, self.notices = ArticleColumns(options.columns), notices

    def size(self) -> int:
        """In bytes, for showing progress."""
        if self._memory is not None:
            return sum(len(cell) for _, row in self._memory for cell in row.values() if isinstance(cell, str))
        paths = [self.path / name for name in folders.files(self.path)] if self.is_folder else [self.path]
        return sum(path.stat().st_size for path in paths if path.is_file())

    def __iter__(self) -> Iterator[Row]:
        """A column that the user names need be in only some rows, since records leave out their empty fields."""
        unseen, last = set(self.columns.absent(()).items()), None
        for last in self._folder() if self.is_folder else self._file(self.path, without_suffix(self.path.name)):
            if unseen:
                unseen &= self.columns.absent(last[1]).items()
            yield last
        if unseen and last:
            (field, name), (place, row) = min(unseen), last
            raise place.error(
                f"{naming(field, column=repr(name))}: there is no such column among {listing(list(row), 30)}"
            )

    def _folder(self) -> Iterator[Row]:
        """A file of one article gives it its name as an id, with its folders only where names repeat."""
        members = folders.data_files(self.path, self.notices, also=web_format)
        names = Counter(Path(without_suffix(member)).name for member in members)
        results = []
        for member in members:
            path, name = self.path / member, Path(without_suffix(member)).name
            started = False
            try:
                for place, row in self._file(path, name if names[name] == 1 else without_suffix(member)):
                    started = True
                    yield place.within(str(self.path)), row
            except _OwnResult:
                results.append(member)
            except InputError as error:
                # What a program saved from the web can be anything. A table is the user's, who can correct it.
                if started or not (web_format(path) or _is_reply(path)):
                    raise
                self.notices.say(str(error))
                self.notices.leave_out(Place(str(path)), "could not be read", "file(s)")
        folders.say_results(self.path, results, self.notices)

    def _file(self, path: Path, name: str) -> Iterator[Row]:
        """`name` is the id for an article that has the file to itself."""
        number, records = 0, self._records(path)
        top = list(itertools.islice(records, 2))
        if self.is_folder and top and is_result(top[0][1]):
            raise _OwnResult
        for place, record in itertools.chain(top, records):
            if feeds.is_json_feed(record):
                _, record = feeds.from_json(record)
            items = replies.listed(record, self.columns) if record or len(top) > 1 else []
            if not items and replies.is_error(record, self.columns):
                number += 1
                self.notices.leave_out(place, "are a service's error message", "item(s)")
            elif items is None:
                number, row = number + 1, replies.flat(record, self.columns)
                whole = not place.row or (self.is_folder and len(top) == 1)
                if whole and _is_reply(path) and not replies.is_article(record, self.columns):
                    raise place.error(f"no text among {listing(list(row), 20)}; name it with {naming('text')}")
                yield place, row | {"id": name} if whole and "id" not in self.columns.held(row) else row
            for item in items or ():
                place = replace(place, row=(number := number + 1))
                if isinstance(item, dict) and replies.is_article(item, self.columns):
                    yield place, {key: cells.repaired(cell) for key, cell in replies.flat(item, self.columns).items()}
                else:
                    self.notices.leave_out(place, "have neither title nor text", "item(s)")
        if not number and self.is_folder:
            self.notices.count(Place(str(path)), "hold no articles", unit="file(s)")

    def _records(self, path: Path) -> Iterator[Row]:
        if self._memory is not None:
            yield from self._memory
        elif self.is_folder and path.suffix == ".json" and _is_blank(path):
            yield Place(str(path)), {"text": ""}  # as the organisers' downloader leaves it where it failed
        elif is_text(path) and not web_format(path) and (self.is_folder or not self._is_table(path)):
            yield from plain_text.rows(path, self._options, self.notices, alone=self._alone)
        else:
            with suppress(NoRows):
                yield from Table(path, self.columns, self._options.encoding, notices=self.notices)

    def _is_table(self, text_file: Path) -> bool:
        with suppress(InputError):
            row = first_row(text_file, self.columns)
            held = self.columns.held(row)
            named = list(row) == ["text"] or (len(held) > 1 and bool(held & {"text", "title"}))
            return self._options.txt == "auto" and (named or bool(replies.listed(row, self.columns)))
        return False


def first_row(path: PathName, columns: ArticleColumns) -> Cells:
    return next(iter(Table(path, columns, notices=Notices(silent=True))))[1]


def _is_blank(path: Path) -> bool:
    with decoding.open_bytes(path) as file:
        return path.stat().st_size < 8 and not file.read().strip()


def _is_reply(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(".json")


def is_text(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(".txt") and path.is_file()


def without_suffix(name: str) -> str:
    return re.sub(r"(\.[^./]+)?(\.gz)?$", "", name, count=1) or name
