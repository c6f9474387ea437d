"""Which rows a run held out and which it trained on, with its gold labels and predictions for the former."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from semtasks import console
from semtasks.data import cells
from semtasks.data.formats.tables import Table
from semtasks.data.options import ReadOptions
from semtasks.data.records import Question, Record, Task, ids
from semtasks.data.records.columns import Columns
from semtasks.data.records.gold import fingerprint
from semtasks.data.records.splitting import all_keys
from semtasks.data.writing import write_rows
from semtasks.errors import listing
from semtasks.evaluation.predictions import Prediction, PredictionsFile
from semtasks.run.folder import RunFolder
from semtasks.run.trained_rows import TrainedRows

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


def trained_rows(run: RunFolder, *at_hand: Sequence[Record]) -> TrainedRows:
    """Those that the run stored. One that stored none knows its data only as a whole, if that is among `at_hand`."""
    if (stored := run.trained_rows()) is not None:
        return stored
    files = "its data"
    if run.exists():
        record = run.record()
        used, files = record.data["train"], listing(record.data["train"].files)
        for rows in (rows for records in at_hand for rows in _trainable(run, record.settings.task, records)):
            if len(rows) >= used.rows and fingerprint(rows[: used.rows]) == used.sha256:
                return TrainedRows.of(rows[: used.rows])
    console.warn(
        f"it is unknown whether the run {run.path} trained on any of these rows, since it stored no list of its own; "
        f"a score is too high if they overlap {files}"
    )
    return TrainedRows()


def _trainable(run: RunFolder, task: Task, records: Sequence[Record]) -> Iterator[list[Record]]:
    """What training takes from these rows, before `limit`: with a dev file, and without one."""
    whole = [record for record in records if isinstance(record, Question) or all(record.texts)]
    yield whole
    if run.dev_predictions.is_file():
        predicted = predictions_for(run, task, whole)
        held = all_keys([record for record, found in zip(whole, predicted, strict=True) if found is not None])
        yield [record for record in whole if not record.article_keys & held]
