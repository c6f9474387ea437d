"""The one way in for data: a file as a stream of questions or pairs, with or without labels."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from semtasks import console
from semtasks.data import cells, labels, pairs, questions
from semtasks.data.columns import Columns, Layout
from semtasks.data.memory import MemoryTable
from semtasks.data.options import PathName, ReadOptions
from semtasks.data.records import TASK_NAMES, Question, Record, Task
from semtasks.data.tables import Table
from semtasks.errors import InputError, listing

ID_FIELD: dict[Task, str] = {"mc": "id", "sim": "pair_id"}


class DataFile:
    """Iterating yields unlabelled records in constant memory; `labelled` reads the whole file."""

    def __init__(
        self, path: PathName | MemoryTable, options: ReadOptions | None = None, *, need_text: bool = True
    ) -> None:
        self.options = options = options or ReadOptions()
        self._columns = Columns(options.columns)
        self._table = path if isinstance(path, MemoryTable) else Table(path, self._columns, options.encoding)
        self.path = path = self._table.path
        place, row = next(iter(self._table))
        task = self._columns.task(row)
        if task is None:
            raise InputError(
                f"{path}: the columns {listing(list(row), 20)} are neither questions (article, question, "
                "option_0, ...) nor pairs (text1, text2); name them with --column FIELD=NAME"
            )
        self.task: Task = task
        self.layout = self._columns.layout(task, row)
        self._texts: pairs.ArticleFolder | pairs.TextFile | None = None
        if task == "sim" and options.articles:
            self._texts = pairs.ArticleFolder(options.articles)
        elif task == "sim" and options.texts:
            texts = Table(options.texts, self._columns, options.encoding)
            self._texts = pairs.TextFile(texts, self._columns, options.duplicates)
        self._need_text = need_text
        if self._texts:
            questions.require(self.layout, row, place, "pair_id")
        elif absent := self._columns.absent(row):
            console.warn(f"{path}: --column names {listing(absent)}, but its columns are {listing(list(row), 20)}")

    def expect(self, task: Task, user: str) -> "DataFile":
        if self.task != task:
            raise InputError(f"{self.path} holds {TASK_NAMES[self.task]}, but {user} is for {TASK_NAMES[task]}")
        return self

    def __iter__(self) -> Iterator[Record]:
        return (record for record, _, _ in self.rows())

    def rows(self) -> Iterator[tuple[Record, dict[str, Any], Layout]]:
        """Each record beside the cells that it was made from."""
        id_field = ID_FIELD[self.task]
        for index, (place, row) in enumerate(self._table):
            layout = self._columns.layout(self.task, row)
            identifier = cells.text(layout.get(row, id_field), place, id_field)
            if bool(identifier) != (id_field in self.layout.names):
                raise place.error(f"{id_field} is missing in some rows; give every row one, or none")
            identifier = identifier or str(index)
            if self.task == "mc":
                yield questions.question(identifier, row, layout, place), row, layout
                continue
            pair = pairs.pair(identifier, row, layout, place)
            if not {"text1", "text2"} <= layout.names.keys():
                if self._texts:
                    pair = self._texts.fill(pair)
                elif self._need_text:
                    raise place.error(
                        f"no text1 and text2 among {listing(list(row), 20)}; supply the text with --articles DIR "
                        "or --texts FILE, or name the columns with --column text1=NAME --column text2=NAME"
                    )
            yield pair, row, layout

    def labelled(self) -> list[Record]:
        """Every row, with its label where it has one."""
        records: list[Record] = []
        written: dict[int, labels.Labelled] = {}
        for record, row, layout in self.rows():
            if not isinstance(record, Question):
                record = replace(record, label=cells.number(layout.get(row, "overall"), record.place, "the score"))
            elif label := cells.text(layout.get(row, "label"), record.place, "label"):
                written[len(records)] = (label, record.options, record.place)
            records.append(record)
        resolved = labels.resolve(list(written.values()), self.options.labels, self.layout.options_from_one)
        for position, index in zip(written, resolved, strict=True):
            records[position] = replace(records[position], label=index)
        return records
