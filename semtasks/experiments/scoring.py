"""A table's scores, from what its runs left on disk."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from semtasks.data.options import ReadOptions
from semtasks.data.records import Record, Scale, Task
from semtasks.data.records.gold import fingerprint, read_gold
from semtasks.data.records.reading import DataFile
from semtasks.errors import SemtasksError, listing
from semtasks.evaluation import bootstrap, held_out, metrics
from semtasks.evaluation.held_out import Scored
from semtasks.evaluation.metrics import Interval
from semtasks.evaluation.predictions import Prediction, PredictionsFile
from semtasks.experiments import workers
from semtasks.experiments.jobs import Job, Jobs
from semtasks.experiments.tables import Cell, Table, best


def leave_out_trained(cells: Sequence[Cell], jobs: Jobs) -> int:
    """Make `cells` leave out each row that any of their runs will have trained on. Returns how many rows remain."""
    gold = _gold(cells[0].gold) if cells[0].gold else []
    corpora = [jobs.corpus(job) for job in workers.work_of(cells)]
    trained = frozenset(
        held_out.text_hash(record)
        for corpus in corpora
        for record in gold or corpus.dev
        if record in corpus.trained_rows
    )
    rows = gold or [record for job in cells[0].seeds[0] for record in jobs.corpus(job).dev]
    count = sum(held_out.text_hash(record) in trained for record in rows)
    for cell in cells:
        cell.left_out, cell.counts = trained, metrics.RowCounts(trained_on=count)
    return len(rows) - count


def score(cell: Cell, table: Table) -> None:
    if cell.epoch and cell.gold:
        gold = _gold(cell.gold)
        found = [_after_epoch(jobs[0], cell.epoch, gold) for jobs in cell.seeds]
        filled = [Prediction.missing(Scale()) for record in gold if not cell.jobs[0].settings.can_score(record)]
    else:
        seeds = [_rows(jobs, cell, table.task) for jobs in cell.seeds]
        found = [_pooled(rows, table.task) for rows in seeds]
        filled = [row.predicted for row in seeds[0] if row.predicted.filled]
    unit, scores = _unit(table), [value for value, _ in found if value is not None]
    if len(scores) < len(found):
        raise SemtasksError("the predictions or the gold scores are constant, so Pearson is undefined")
    cell.scores, cell.ci95 = [unit * value for value in scores], _scaled(found[0][1], unit)
    cell.counts = replace(cell.counts, filled=len(filled), filled_with=filled[0].value if filled else None)


def compare(table: Table) -> None:
    """A difference is real only if every seed agrees, and p is below 0.05 after Bonferroni's correction."""
    unit = _unit(table)
    for column in table.columns:
        cells = {cell.row: cell for cell in column if cell.scores and not cell.epoch}
        if table.grid and (top := best(list(cells.values()))):
            top.verdict, pairs = "best", [(cell, top) for cell in cells.values() if cell is not top]
        else:
            pairs = [(cell, cells[cell.control]) for cell in cells.values() if cell.control in cells]
        for cell, other in pairs:
            truth, theirs = _by_seed(other, table.task)
            value, interval, p = bootstrap.paired(table.task, truth, _by_seed(cell, table.task)[1], theirs)
            cell.difference = bootstrap.Difference(value * unit, _scaled(interval, unit), p)
            if (np.subtract(cell.scores, other.scores) * value > 0).all() and p * len(pairs) < 0.05:
                cell.verdict = "better" if value > 0 else "worse"
            else:
                cell.verdict = "within noise" if table.grid else "undecided"


def _gold(path: Path) -> list[Record]:
    return read_gold(DataFile(path), None).records


def _unit(table: Table) -> int:
    return 100 if table.percent else 1


def _scaled(interval: Interval | None, unit: int) -> Interval | None:
    return interval and (interval[0] * unit, interval[1] * unit)


def _after_epoch(job: Job, epoch: int, gold: Sequence[Record]) -> tuple[float | None, Interval | None]:
    record = job.folder.record()
    files = {used.sha256: used.files[0] for role, used in record.data.items() if role.startswith("also")}
    scores, name = record.epochs[epoch - 1], files[fingerprint(gold)]
    return scores.also[name], scores.also_ci95[name]


def _pooled(rows: Sequence[Scored], task: Task) -> tuple[float | None, Interval | None]:
    truth, values = _numbers(rows)
    found = metrics.accuracy((truth == values).tolist()) if task == "mc" else metrics.correlation(truth, values)
    return found.score, found.ci95


def _by_seed(cell: Cell, task: Task) -> tuple[np.ndarray, np.ndarray]:
    """The gold labels, and the predictions as [seeds, rows]."""
    found = np.stack([_numbers(_rows(jobs, cell, task)) for jobs in cell.seeds])
    return found[0, 0], found[:, 1]


def _numbers(rows: Sequence[Scored]) -> np.ndarray:
    """[gold or predicted, rows]."""
    return np.array([(row.gold, row.predicted.value) for row in rows], float).T


def _rows(jobs: Sequence[Job], cell: Cell, task: Task) -> list[Scored]:
    """Those that count, with the predictions of one seed."""
    if cell.gold is None:
        rows = [row for job in jobs for row in held_out.scored_rows(job.folder, task)]
        return [row for row in rows if row.text_hash not in cell.left_out]
    records = [record for record in _gold(cell.gold) if held_out.text_hash(record) not in cell.left_out]
    entries = PredictionsFile(jobs[0].predictions(cell.gold), ReadOptions(), task).entries
    if missing := [record.id for record in records if record.id not in entries]:
        raise jobs[0].folder.damage(f"its predictions for {cell.data} lack {listing(missing)}")
    return [Scored(held_out.text_hash(r), r.label or 0, entries[r.id].prediction(Scale())) for r in records]
