"""The predictions file: writing ours, and reading anyone's."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from semtasks import console
from semtasks.data import cells, labels
from semtasks.data.columns import Columns, normalise
from semtasks.data.options import LabelStyle, PathName, ReadOptions
from semtasks.data.questions import require
from semtasks.data.reading import ID_FIELD
from semtasks.data.records import TASK_NAMES, Place, Question, Record, Task
from semtasks.data.tables import Table
from semtasks.data.writing import write_rows
from semtasks.errors import InputError, listing, quote

_SAME = 1e-6


@dataclass(frozen=True)
class Prediction:
    value: float
    """The chosen option's index, or the pair's score."""
    probabilities: tuple[float, ...] = ()

    @classmethod
    def of(cls, record: Record, output: Iterable[float]) -> "Prediction":
        """Rounded as it will be written, so that a model and its predictions file score the same."""
        numbers = [float(number) for number in output]
        rounded = tuple(float(f"{number:.7g}") for number in numbers)
        return cls(numbers.index(max(numbers)), rounded) if isinstance(record, Question) else cls(rounded[0])


def write_predictions(path: PathName, task: Task, options: int, rows: Iterable[tuple[Record, Prediction]]) -> int:
    return write_rows(path, *prediction_table(task, options, rows))


def prediction_table(
    task: Task, options: int, rows: Iterable[tuple[Record, Prediction]]
) -> tuple[list[str], Iterable[dict[str, object]]]:
    """A header and rows. `options` is the most that any question has."""
    header = ["id", "label", "answer", *(f"p_{i}" for i in range(options))] if task == "mc" else ["pair_id", "Overall"]

    def row(record: Record, prediction: Prediction) -> dict[str, Any]:
        answer = [record.options[int(prediction.value)]] if isinstance(record, Question) else []
        return dict(zip(header, [record.id, prediction.value, *answer, *prediction.probabilities], strict=False))

    return header, (row(*entry) for entry in rows)


@dataclass(frozen=True)
class Entry:
    """A row of a predictions file, as written."""

    value: str
    probabilities: tuple[float, ...]
    place: Place

    def number(self) -> float:
        value = cells.try_number(self.value)
        if value is None:
            raise self.place.error(f"the prediction {quote(self.value)} is not a finite number")
        return value


class PredictionsFile:
    def __init__(self, path: PathName, options: ReadOptions, task: Task | None = None) -> None:
        columns = Columns(options.columns)
        # The ReCAM submission format has no header.
        table = Table(path, columns, options.encoding, ("id", "label") if task != "sim" else ("pair_id", "Overall"))
        self.path = table.path
        header = next(iter(table))[1]
        found = columns.task(header)
        if task and found and found != task and "pairid" in map(normalise, header):
            raise InputError(f"{path} predicts {TASK_NAMES[found]}, but the gold file holds {TASK_NAMES[task]}")
        self.task: Task = task or found or "mc"
        self.entries: dict[str, Entry] = {}
        id_field, value_field = ID_FIELD[self.task], "label" if self.task == "mc" else "overall"
        for place, row in table:
            layout = columns.layout(self.task, row)
            require(layout, row, place, id_field, value_field)
            identifier, value = (cells.text(layout.get(row, name), place, name) for name in (id_field, value_field))
            if not identifier or not value:
                raise place.error(f"the {'prediction' if identifier else id_field} is empty")
            entry = Entry(value, _probabilities(row), place)
            earlier = self.entries.setdefault(identifier, entry)
            if options.duplicates == "last":
                self.entries[identifier] = entry
            elif options.duplicates != "first" and not _same(earlier.value, value):
                raise place.error(
                    f"id {quote(identifier)} has a different prediction in row {earlier.place.row}; "
                    "settle it with --duplicates first or last"
                )

    def entries_for(self, ids: Sequence[str]) -> list[Entry]:
        missing = [identifier for identifier in ids if identifier not in self.entries]
        if missing:
            raise InputError(f"{self.path}: no prediction for {len(missing):,} of the ids: {listing(missing)}")
        wanted = set(ids)
        if extra := [identifier for identifier in self.entries if identifier not in wanted]:
            console.warn(
                f"{self.path}: {len(extra):,} id(s) are not in the gold data and are left out: {listing(extra)}"
            )
        return [self.entries[identifier] for identifier in ids]

    def match(self, records: Sequence[Record], style: LabelStyle = "auto") -> list[Prediction]:
        """The prediction for each record, found by id."""
        entries = self.entries_for([record.id for record in records])
        if self.task == "sim":
            return [Prediction(entry.number()) for entry in entries]
        if style == "auto" and all(entry.probabilities for entry in entries):
            style = "0-based" if all(entry.value.isdigit() for entry in entries) else style  # as we write them
        written = [
            (entry.value, record.options, entry.place)
            for record, entry in zip(records, entries, strict=True)
            if isinstance(record, Question)
        ]
        chosen = labels.resolve(written, style, flag="--prediction-labels")
        return [Prediction(index, entry.probabilities) for index, entry in zip(chosen, entries, strict=True)]


def _probabilities(row: dict[str, Any]) -> tuple[float, ...]:
    named = {normalise(name): value for name, value in row.items()}
    found: list[float] = []
    while (value := cells.try_number(named.get(f"p{len(found)}"))) is not None:
        found.append(value)
    return tuple(found)


def _same(first: str, second: str) -> bool:
    a, b = cells.try_number(first), cells.try_number(second)
    return first == second or (a is not None and b is not None and math.isclose(a, b, abs_tol=_SAME))
