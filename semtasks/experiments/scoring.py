"""Filling a table's cells from what its runs left on disk."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from semtasks.data.options import ReadOptions
from semtasks.data.records import Record, Task
from semtasks.data.records.gold import fingerprint, read_gold
from semtasks.data.records.reading import DataFile
from semtasks.errors import SemtasksError
from semtasks.evaluation import bootstrap, held_out, metrics
from semtasks.evaluation.metrics import Interval
from semtasks.evaluation.predictions import PredictionsFile
from semtasks.experiments.jobs import Job
from semtasks.experiments.tables import Cell, Table, best


def score(cell: Cell, table: Table) -> None:
    found = [_after_epoch(jobs[0], cell) if cell.epoch else _pooled(jobs, cell, table.task) for jobs in cell.seeds]
    unit, scores = _unit(table), [value for value, _ in found if value is not None]
    if len(scores) < len(found):
        raise SemtasksError("the predictions or the gold scores are constant, so Pearson is undefined")
    cell.scores, cell.ci95 = [unit * value for value in scores], _scaled(found[0][1], unit)


def compare_with_best(table: Table) -> None:
    """A row is worse only if every seed agrees, and p is below 0.05 after Bonferroni's correction."""
    for column in table.columns:
        cells = [cell for cell in column if cell.scores and not cell.epoch]
        if not (top := best(cells)):
            continue
        top.verdict, (truth, theirs) = "best", _by_seed(top, table.task)
        for cell in cells:
            if cell is not top:
                value, interval, p = bootstrap.paired(table.task, truth, _by_seed(cell, table.task)[1], theirs)
                cell.difference = bootstrap.Difference(value * _unit(table), _scaled(interval, _unit(table)), p)
                always = all(mine < other for mine, other in zip(cell.scores, top.scores, strict=True))
                cell.verdict = "worse" if always and p * (len(cells) - 1) < 0.05 else "within noise"


def _gold(path: Path) -> list[Record]:
    return read_gold(DataFile(path), None).records


def _unit(table: Table) -> int:
    return 100 if table.percent else 1


def _scaled(interval: Interval | None, unit: int) -> Interval | None:
    return interval and (interval[0] * unit, interval[1] * unit)


def _after_epoch(job: Job, cell: Cell) -> tuple[float | None, Interval | None]:
    assert cell.epoch and cell.gold
    record = job.folder.record()
    files = {used.sha256: used.files[0] for role, used in record.data.items() if role.startswith("also")}
    scores, name = record.epochs[cell.epoch - 1], files[fingerprint(_gold(cell.gold))]
    return scores.also[name], scores.also_ci95[name]


def _pooled(jobs: Sequence[Job], cell: Cell, task: Task) -> tuple[float | None, Interval | None]:
    truth, values = _rows(jobs, cell.gold, task)
    found = metrics.accuracy((truth == values).tolist()) if task == "mc" else metrics.correlation(truth, values)
    return found.score, found.ci95


def _by_seed(cell: Cell, task: Task) -> tuple[np.ndarray, np.ndarray]:
    """The gold labels, and the predictions as [seeds, rows]."""
    found = np.stack([_rows(jobs, cell.gold, task) for jobs in cell.seeds])
    return found[0, 0], found[:, 1]


def _rows(jobs: Sequence[Job], gold: Path | None, task: Task) -> np.ndarray:
    """[gold or predicted, rows]."""
    if gold is None:
        return np.array([(r.gold, r.predicted.value) for job in jobs for r in held_out.scored_rows(job.folder, task)]).T
    records = _gold(gold)
    predictions = PredictionsFile(jobs[0].predictions(gold), ReadOptions(), task).match(records)
    return np.array([[record.label for record in records], [p.value for p in predictions]], float)
