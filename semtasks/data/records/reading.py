"""The one way in for data: a file, a folder or rows in memory as a stream of questions or pairs."""

import functools
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeVar, cast

from semtasks.data import cells
from semtasks.data.cells import Cells, Row
from semtasks.data.formats.memory import MemoryTable
from semtasks.data.formats.tables import Table
from semtasks.data.options import PathName, ReadOptions, naming
from semtasks.data.records import (
    TASK_NAMES,
    Pair,
    Place,
    Question,
    Record,
    Scale,
    Task,
    first_row,
    ids,
    labels,
    pairs,
    questions,
)
from semtasks.data.records.columns import ID_FIELD, Columns, Layout
from semtasks.data.records.shapes import Flattener
from semtasks.errors import InputError, listing

Item = tuple[Record, Cells, Layout]
_Value = TypeVar("_Value", bound=Hashable)


class DataFile:
    """Iterating streams unlabelled records; `labelled` reads the whole file."""

    def __init__(
        self, path: PathName | MemoryTable, options: ReadOptions | None = None, *, need_text: bool = True
    ) -> None:
        self.options = options = options or ReadOptions()
        self._columns, self._need_text = Columns(options.columns), need_text
        # Where no text is wanted from it, a file of ids and labels is data. Otherwise it is an earlier output.
        leave_out = _is_prediction if need_text and not (options.articles or options.texts) else None
        self._table = (
            path if isinstance(path, MemoryTable) else Table(path, self._columns, options.encoding, leave_out=leave_out)
        )
        self.path, self.notices = self._table.path, self._table.notices
        self._flattener = Flattener(self._columns, self.notices, not (options.articles or options.texts), need_text)
        place, row = next(self._flat_rows(), (None, {}))
        if place is None:
            raise InputError(f"{self.path}: there are no questions or pairs in it")
        task = self._columns.task(row)
        if task is None:
            raise first_row.no_task(place, row)
        self.task: Task = task
        self.header, self.layout = list(row), self._columns.layout(task, row)
        self._texts: pairs.ArticleFolder | pairs.TextFile | None = None
        if task == "sim" and options.articles:
            self._texts = pairs.ArticleFolder(options.articles, self.notices)
        elif task == "sim" and options.texts:
            texts = Table(options.texts, self._columns, options.encoding, notices=self.notices)
            self._texts = pairs.TextFile(texts, self._columns, options.duplicates)
        if self._texts:
            self.layout.require(row, place, "pair_id")
        first_row.check_columns(task, place, row, self._columns, self.notices, joined=bool(self._texts))

    @property
    def inputs(self) -> list[PathName]:
        """Every path that is read, for `check_output`."""
        return [*self._table.files, *filter(None, (self.options.texts, self.options.articles))]

    def expect(self, task: Task, user: str) -> "DataFile":
        if self.task != task:
            raise InputError(f"{self.path} holds {TASK_NAMES[self.task]}, but {user} is for {TASK_NAMES[task]}")
        return self

    def __iter__(self) -> Iterator[Record]:
        return (record for record, _, _ in self.rows())

    def rows(self) -> Iterator[Item]:
        """Each record beside a flat row that reads back as that record, with the same options."""
        shared, id_field = self._shared_ids, ID_FIELD[self.task]
        # `duplicates` asks for rows that are alike to be merged, which goes by their ids.
        copies: Counter[str] | None = Counter() if self.options.duplicates == "error" else None
        no_article = "article" in self.layout.names
        self.notices.begin()
        for record, row, layout in self._items():
            if shared is not None and record.id in shared:
                self.notices.count(record.place, ids.SUFFIXED)
                record = replace(record, id=shared.own_id(record, copies))
                row = row | {layout.names[id_field]: record.id}
            if self._texts and isinstance(record, Pair) and not _has_text(layout):
                record = self._texts.fill(record)
            no_article = no_article and not record.texts[0]
            yield record, row, layout
        self.notices.end()
        if no_article:
            self.notices.say(
                f"{self.path}: every row has an empty article; if another of {listing(self.header, 20)} holds it, "
                f"give {naming('article')}"
            )

    def labelled(self, scale: Scale | None = None) -> list[Record]:
        """Every row, with its label where it has one. `scale` says whether -1 is a score or the mark for none."""
        pool: dict[Hashable, Hashable] = {}

        def once(value: _Value) -> _Value:
            """Articles, options and scores repeat, and training holds every record."""
            return cast(_Value, pool.setdefault(value, value))

        records: list[Record] = []
        written: list[str] = []
        for record, row, layout in self.rows():
            if isinstance(record, Question):
                options, keys = once(tuple(map(once, record.options))), once(record.keys)
                records.append(replace(record, article=once(record.article), options=options, keys=keys))
                written.append(once(cells.text(layout.get(row, "label"), record.place, "label")))
            else:
                first, second = once(record.first), once(record.second)
                score = cells.number(layout.get(row, "overall"), record.place, "the score")
                records.append(replace(record, first=first, second=second, label=score, aspects=once(record.aspects)))
        pool.clear()
        if self.task == "mc":
            self._answer(records, written)
        elif _marks_none(records, scale):
            records = [replace(record, label=None) if record.label == labels.NONE else record for record in records]
        return records

    def _answer(self, records: list[Record], written: list[str]) -> None:
        given = {
            position: (label, record, record.place)
            for position, (label, record) in enumerate(zip(written, records, strict=True))
            if label and isinstance(record, Question)
        }
        for position, none in zip(list(given), labels.withheld(list(given.values()), self.options.labels), strict=True):
            if none:
                del given[position]
        chosen = labels.resolve(list(given.values()), self.options.labels, first_option=self.layout.first_option)
        for position, index in zip(list(given), chosen, strict=True):
            records[position] = replace(given.pop(position)[1], label=index)

    def _flat_rows(self) -> Iterator[Row]:
        for place, record in self._table:
            yield from self._flattener.rows(place, record)

    @functools.cached_property
    def _shared_ids(self) -> ids.SharedIds | None:
        if ID_FIELD[self.task] not in self.layout.names and not self.path.is_dir():
            return None
        return ids.SharedIds(record for record, _, _ in self._items())

    def _items(self) -> Iterator[Item]:
        """Each row with the id that the file gives or implies, which others may share."""
        id_field, first, member, index = ID_FIELD[self.task], self.layout, "", 0
        for place, row in self._flat_rows():
            layout = self._columns.layout(self.task, row)
            if place.member != member:
                first, member, index = layout, place.member, 0
            layout.check_twins(row, place)
            cell = layout.get(row, id_field)
            identifier = cells.text(cell, place, id_field)
            if bool(identifier) != (id_field in first.names):
                raise place.error(f"{id_field} is missing in some rows; give every row one, or none")
            ids.check_rounding(cell, place, self.notices)
            if member and not identifier:
                identifier = f"{Path(member).with_suffix('').as_posix()}#{index + 1}"
                row = row | {id_field: identifier}
                layout = self._columns.layout(self.task, row)
            yield replace(self._record(place, row, layout, first), id=identifier or str(index)), row, layout
            index += 1

    def _record(self, place: Place, row: Cells, layout: Layout, first: Layout) -> Record:
        if self.task == "mc":
            if layout.options and first.options and (layout.first_option == 1) != (first.first_option == 1):
                raise place.error(
                    f"the options start at {layout.options[0]} here and at {first.options[0]} in the first row, so "
                    "one is missing, and a label could point to the wrong one; add it"
                )
            return questions.question(row, layout, place)
        if self._need_text and not self._texts and not _has_text(layout):
            raise place.error(
                f"no text1 and text2 among {listing(list(row), 20)}; supply the text with `articles=DIR` "
                f"or `texts=FILE`, or name the columns with {naming('text1', 'text2')}"
            )
        return pairs.pair(row, layout, place, self.notices)


def _is_prediction(row: Cells) -> bool:
    return list(row) == ["pair_id", "Overall"] or list(row)[:4] == ["id", "label", "answer", "p_0"]


def _has_text(layout: Layout) -> bool:
    return "text1" in layout.names and "text2" in layout.names


def _marks_none(records: list[Record], scale: Scale | None) -> bool:
    """Without a scale, other negative scores show that -1 is one too."""
    if scale:
        return labels.NONE not in scale
    return not any(record.label is not None and labels.NONE != record.label < 0 for record in records)
