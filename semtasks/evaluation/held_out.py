"""The rows that a run was scored on: their gold labels, which the run keeps, and its predictions for them."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from semtasks.data import cells
from semtasks.data.formats.tables import Table
from semtasks.data.options import ReadOptions
from semtasks.data.records import Record, Task, ids
from semtasks.data.records.columns import Columns
from semtasks.data.writing import write_rows
from semtasks.evaluation.predictions import Prediction, PredictionsFile
from semtasks.run.folder import RunFolder

_HEADER = {"mc": ("id", "label", "text_hash"), "sim": ("pair_id", "Overall", "text_hash")}


class Scored(NamedTuple):
    text_hash: str
    gold: float
    predicted: Prediction


def text_hash(record: Record) -> str:
    """Finds a row in any file, where an id may be only its number. Runs store it: it must not change."""
    text = json.dumps(ids.all_text(record))
    return f"h{hashlib.sha256(text.encode()).hexdigest()[:15]}"  # with a letter, no spreadsheet takes it for a number


def write_gold(path: Path, task: Task, records: Sequence[Record]) -> None:
    rows = (dict(zip(_HEADER[task], (r.id, r.label, text_hash(r)), strict=True)) for r in records)
    write_rows(path, _HEADER[task], rows)


def _predicted(run: RunFolder, task: Task) -> dict[str, Prediction]:
    entries = PredictionsFile(run.dev_predictions, ReadOptions(encoding="utf-8"), task).entries
    scale = run.record().settings.score_scale
    return {name: entry.prediction(scale) for name, entry in entries.items()}


def scored_rows(run: RunFolder, task: Task) -> list[Scored]:
    predicted, rows = _predicted(run, task), []
    for place, row in Table(run.dev_gold, Columns({}), "utf-8"):
        name, label, text = (cells.text(row.get(column), place, column) for column in _HEADER[task])
        gold = cells.try_number(label)
        if gold is None or name not in predicted:
            raise run.damage(f"{place} does not match {run.dev_predictions.name}")
        rows.append(Scored(text, gold, predicted[name]))
    return rows


def predictions_for(run: RunFolder, task: Task, records: Sequence[Record]) -> list[Prediction | None]:
    """None for a record that the run did not hold out. Rows are found by their text, where both sides have it."""
    if run.dev_gold.is_file() and any(any(ids.all_text(record)) for record in records):
        by_text = {row.text_hash: row.predicted for row in scored_rows(run, task)}
        return [by_text.get(text_hash(record)) for record in records]
    by_id = _predicted(run, task)
    return [by_id.get(r.id, by_id.get(named.id)) for r, named in zip(records, ids.qualified(records), strict=True)]
