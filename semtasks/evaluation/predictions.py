"""The predictions file: writing ours, and reading anyone's."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import get_args

from semtasks import console
from semtasks.data import cells
from semtasks.data.cells import Cells
from semtasks.data.formats.tables import Table
from semtasks.data.options import LabelStyle, PathName, ReadOptions, check_choice
from semtasks.data.records import TASK_NAMES, Place, Question, Record, Scale, Task, ids, labels
from semtasks.data.records.columns import ID_FIELD, LABEL_FIELD, Columns, normalise
from semtasks.data.writing import write_rows
from semtasks.errors import InputError, listing, quote
from semtasks.evaluation import predicted_column

_SAME = 1e-6


@dataclass(frozen=True)
class Prediction:
    value: float
    """The chosen option's index, or the pair's score."""
    probabilities: tuple[float, ...] = ()
    filled: bool = False
    """Whether `value` is only the constant that stands in for no prediction. It is written as an empty cell."""

    @classmethod
    def missing(cls, scale: Scale) -> "Prediction":
        """For a pair that lacks an article. The middle of the scale is the guess that can be least far off."""
        return cls((scale.far + scale.close) / 2, filled=True)

    @classmethod
    def of(cls, record: Record, output: Iterable[float]) -> "Prediction":
        """Rounded as it will be written, so that a model and its predictions file score the same."""
        numbers = [float(number) for number in output]
        rounded = tuple(float(f"{number:.7g}") for number in numbers)
        return cls(numbers.index(max(numbers)), rounded) if isinstance(record, Question) else cls(rounded[0])

    def is_tie(self, record: Question) -> bool:
        """Whether only the order of the options decided the answer."""
        chances, top = zip(record.options, self.probabilities, strict=True), max(self.probabilities)
        return len({option for option, chance in chances if math.isclose(chance, top, rel_tol=1e-5)}) > 1


def write_predictions(path: PathName, task: Task, options: int, rows: Iterable[tuple[Record, Prediction]]) -> int:
    return write_rows(path, *prediction_table(task, options, rows))


def prediction_table(
    task: Task, options: int, rows: Iterable[tuple[Record, Prediction]]
) -> tuple[list[str], Iterable[dict[str, object]]]:
    """A header and rows. `options` is the most that any question has."""
    header = ["id", "label", "answer", *(f"p_{i}" for i in range(options))] if task == "mc" else ["pair_id", "Overall"]

    def row(record: Record, prediction: Prediction) -> Cells:
        answer = [record.options[int(prediction.value)]] if isinstance(record, Question) else []
        value = None if prediction.filled else prediction.value
        return dict(zip(header, [record.id, value, *answer, *prediction.probabilities], strict=False))

    return header, (row(*entry) for entry in rows)


@dataclass(frozen=True)
class Entry:
    """A row of a predictions file, as written."""

    value: str
    probabilities: tuple[float, ...]
    place: Place

    def prediction(self, scale: Scale) -> Prediction:
        """Where it is written as a number. `predict` leaves the cell empty for a pair that lacks an article."""
        return Prediction(self.number(), self.probabilities) if self.value else Prediction.missing(scale)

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
        self.path, self._notices = table.path, table.notices
        place, header = next(iter(table))
        found = columns.task(header)
        if task and found and found != task and "pairid" in map(normalise, header):
            raise InputError(f"{path} predicts {TASK_NAMES[found]}, but the gold file holds {TASK_NAMES[task]}")
        self.task: Task = task or found or "mc"
        self.entries: dict[str, Entry] = {}
        id_field, column = (
            ID_FIELD[self.task],
            predicted_column.choose(self.task, place, header, columns, self._notices),
        )
        self._column = column
        value_columns = Columns({LABEL_FIELD[self.task]: column})
        self._notices.begin()
        for place, row in table:
            layout, values = columns.layout(self.task, row), value_columns.layout(self.task, row)
            layout.require(row, place, id_field)
            for used in (layout, values):
                used.check_twins(row, place)
            if value_columns.absent(row):
                raise place.error(f"no {column} among {listing(list(row), 20)}, though the first row has it")
            identifier = cells.text(layout.get(row, id_field), place, id_field)
            value = cells.text(values.get(row, LABEL_FIELD[self.task]), place, column)
            if ids.is_rounded(layout.get(row, id_field)):
                self._notices.say(f"{path}: a spreadsheet damaged ids such as {quote(identifier)} by rounding them")
            if not identifier or not (value or self.task == "sim"):
                raise place.error(f"the {'prediction' if identifier else id_field} is empty")
            entry = Entry(value, _probabilities(row), place)
            earlier = self.entries.setdefault(identifier, entry)
            if options.duplicates == "last":
                self.entries[identifier] = entry
            elif options.duplicates != "first" and not _same(earlier.value, value):
                raise place.error(
                    f"id {quote(identifier)} has a different prediction in row {earlier.place.row}; "
                    "if they are for different rows, give each the id that `semtasks predict` writes for it; "
                    'if for the same, settle it with `duplicates="first"` or `duplicates="last"`'
                )
        self._notices.end()
        if not any(entry.value for entry in self.entries.values()):
            raise InputError(f"{self.path}: every prediction is empty, in the column {column}")

    def entries_for(self, wanted: Sequence[str]) -> list[Entry]:
        missing = [identifier for identifier in wanted if identifier not in self.entries]
        if missing:
            raise InputError(f"{self.path}: no prediction for {len(missing):,} of the ids: {listing(missing)}")
        known = set(wanted)
        if extra := [identifier for identifier in self.entries if identifier not in known]:
            console.warn(
                f"{self.path}: {len(extra):,} id(s) are not in the gold data and are left out: {listing(extra)}"
            )
        return [self.entries[identifier] for identifier in wanted]

    def match(
        self, records: Sequence[Record], style: LabelStyle = "auto", scale: Scale | None = None
    ) -> list[Prediction]:
        """The prediction for each record, found by id."""
        check_choice("`prediction_labels`", style, get_args(LabelStyle))
        entries = self.entries_for([record.id for record in records])
        if self.task == "sim":
            found = _scores(records, entries, scale or Scale())
        else:
            found = self._choices(records, entries, style)
        # A model can answer a few questions right, but it hits no score exactly.
        enough = len(records) >= (3 if self.task == "sim" else 50)
        if enough and all(record.label == p.value for record, p in zip(records, found, strict=True)):
            self._notices.say(
                f"{self.path}: the column {self._column} equals the gold labels in every row, so it may be the gold; "
                f"if another holds the predictions, give {predicted_column.NAMING}"
            )
        return found

    def _choices(self, records: Sequence[Record], entries: list[Entry], style: LabelStyle) -> list[Prediction]:
        if style == "auto" and all(entry.probabilities for entry in entries):
            style = "0-based" if all(entry.value.isdigit() for entry in entries) else style  # as we write them
        written = [
            (entry.value, record, entry.place)
            for record, entry in zip(records, entries, strict=True)
            if isinstance(record, Question)
        ]
        chosen = labels.resolve(written, style, setting="prediction_labels")
        return [Prediction(index, entry.probabilities) for index, entry in zip(chosen, entries, strict=True)]


def _scores(records: Sequence[Record], entries: Sequence[Entry], scale: Scale) -> list[Prediction]:
    empty = [(record, entry) for record, entry in zip(records, entries, strict=True) if not entry.value]
    for record, entry in empty:
        if all(record.texts):
            raise entry.place.error(f"the prediction is empty, though {record.place} has both articles")
    if empty and any(record.label is not None and record.label not in scale for record in records):
        raise empty[0][1].place.error(
            f"the prediction is empty, and would count as the middle of the scale {scale}, which the gold scores are "
            "not on; declare theirs with `scale`"
        )
    return [entry.prediction(scale) for entry in entries]


def _probabilities(row: Cells) -> tuple[float, ...]:
    named = {normalise(name): value for name, value in row.items()}
    found: list[float] = []
    while (value := cells.try_number(named.get(f"p{len(found)}"))) is not None:
        found.append(value)
    return tuple(found)


def _same(first: str, second: str) -> bool:
    a, b = cells.try_number(first), cells.try_number(second)
    return first == second or (a is not None and b is not None and math.isclose(a, b, abs_tol=_SAME))
