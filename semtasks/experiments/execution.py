"""What `sweep` and `reproduce` share: from tables that name their runs, to tables with their figures."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from semtasks import console
from semtasks.encoders.processes import joined
from semtasks.errors import SemtasksError, first_line
from semtasks.experiments import scoring, workers
from semtasks.experiments.jobs import Job, Setup
from semtasks.experiments.tables import Cell, Table, best


def device_name(setup: Setup) -> str:
    """It refuses a device or precision that every run would refuse."""
    from semtasks.encoders.runtime import Runtime, choose_device

    with joined() as processes:
        return Runtime.for_training(choose_device(setup.device), setup.precision, processes).where


def execute(tables: Sequence[Table], order: Sequence[Cell], setup: Setup, folder: Path) -> int:
    """Carry out the runs of the cells in `order`, and score them. Returns how many of those got no figure."""
    needed = workers.work_of(order)
    work = {job: data for job, data in needed.items() if not _done(job, data)}
    console.note(f"The plan has {len(needed)} run(s), of which {len(needed) - len(work)} are finished.")
    pending = set(work)
    _score_ended(tables, pending, {}, setup)
    failures: dict[Job, str] = {}
    for job, failure in workers.carry_out(work, setup, folder / "logs"):
        pending.remove(job)
        cause = job.start and failures.get(job.start)
        failures[job] = f"its warm start failed: {cause}" if cause else failure
        _score_ended(tables, pending, failures, setup)
    for table in tables:
        scoring.compare(table)
    return sum(bool(cell.reason) for cell in order)


def _done(job: Job, data: Sequence[Path]) -> bool:
    with suppress(SemtasksError):  # a damaged run says so when its turn comes
        return job.done(data)
    return False


def _score_ended(tables: Sequence[Table], pending: set[Job], failures: dict[Job, str], setup: Setup) -> None:
    """Score each cell whose runs have all ended, and drop the weights that need not be kept."""
    for table in tables:
        for cell in table.cells:
            if cell.scores or cell.reason or pending.intersection(cell.jobs):
                continue
            try:
                for job in cell.jobs:
                    if not job.done(cell.to_predict):
                        raise SemtasksError(failures[job])
                scoring.score(cell, table)
            except (SemtasksError, OSError) as error:
                cell.reason = first_line(error)
                console.warn(f"{table.name}, {cell.row}, {cell.column} was not run: {cell.reason}")
    if setup.keep_weights != "all":
        with joined() as processes:
            processes.wait()
            _drop_weights(tables, setup.keep_weights == "best")


def _drop_weights(tables: Sequence[Table], keep_best: bool) -> None:
    cells = [cell for table in tables for cell in table.cells]
    winners = [best(column) for table in tables for column in table.columns] if keep_best else []
    # A cell without a figure may yet need its runs' weights: to predict with, or because it turns out the best.
    waiting = [cell for cell in cells if not cell.scores and (keep_best or cell.gold)]
    kept = {job for cell in (*winners, *waiting) if cell for job in cell.jobs}
    for job in {job for cell in cells for job in cell.jobs} - kept:
        if _done(job, ()):
            job.folder.drop_weights()
