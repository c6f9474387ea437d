"""`reproduce`: fill the plan's tables, and write them out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from semtasks import console
from semtasks.data.options import PathName
from semtasks.data.writing import check_creatable
from semtasks.encoders.processes import joined
from semtasks.errors import InputError, first_line
from semtasks.experiments.cells import Cell, Table
from semtasks.experiments.datasets import Datasets
from semtasks.experiments.plan import Plan, Profile, RowSpec, TableSpec, run_specs

if TYPE_CHECKING:
    from semtasks.experiments.planned_runs import PlannedRuns


@dataclass(frozen=True)
class Reproduction:
    path: Path
    """The folder of tables.md, tables.csv, tables.tex and tables.png."""
    text: str
    """The tables as Markdown; for a dry run, the list of runs."""
    not_run: int
    """The cells that have no figure."""


def reproduce(
    *,
    profile: PathName | None = None,
    only: str | Sequence[str] = (),
    dry_run: bool = False,
    seeds: int = 1,
    out: PathName = "results",
    data_dir: PathName = "data",
    data: Mapping[str, PathName] | None = None,
    device: str = "auto",
    precision: str = "auto",
) -> Reproduction:
    """Train and score what the papers' tables need. A cell that fails is marked, and the others go on."""
    if seeds < 1:
        raise InputError("--seeds must be 1 or more")
    plan = Plan.load()
    specs = plan.select([only] if isinstance(only, str) else only)
    chosen = Profile.load(profile or _default_profile(device))
    console.note(f"Profile {chosen.name}: {chosen.description}.")
    folder = Path(out) / chosen.name
    check_creatable(folder.resolve())
    datasets = Datasets(plan, chosen, data or {}, Path(data_dir), folder / "data")
    users = {run: list[str]() for table in specs for row in table.rows for run in run_specs(table, row, chosen, seeds)}
    if dry_run:
        for table in specs:
            for run in {run for row in table.rows for run in run_specs(table, row, chosen, seeds)}:
                users[run].append(table.name)
        lines = [f"{number}. {run} [{', '.join(names)}]" for number, (run, names) in enumerate(users.items(), 1)]
        return Reproduction(folder, "\n".join(lines), 0)

    from semtasks.encoders.runtime import Runtime, claim_device
    from semtasks.experiments import rendering
    from semtasks.experiments.planned_runs import PlannedRuns

    with joined() as processes:
        where = Runtime.for_training(claim_device(device, processes), precision, processes, release_1=False).where
    console.note(f"The tables need {len(users)} run(s); finished ones are skipped.")
    planned = PlannedRuns(chosen, datasets, folder, device, precision)
    tables = [Table(table, [_fill(table, row, chosen, seeds, planned) for row in table.rows]) for table in specs]
    spread = "95% intervals of one seed" if seeds == 1 else f"the mean and standard deviation of {seeds} seeds"
    statement = [
        f"Profile {chosen.name}: {chosen.description}. Ours: {spread}, on {where}."
        + " Some data is not the paper's, so the figures are not the same measurement." * bool(data),
        *(f"{name}: {dataset.statement}" for name, dataset in datasets.used.items()),
        *(f"{name}, back-translated: {how}" for name, how in planned.translations.items()),
        *(
            f"{'Tiny stand-in for ' * chosen.stand_ins}{run}"
            for run, found in planned.outcomes.items()
            if not isinstance(found, Exception)
        ),
    ]
    if console.is_main_process():
        rendering.write_all(folder, tables, statement)
    console.note(f"\nWrote tables.md, .csv, .tex and .png in {folder}")
    failed = sum(bool(cell.reason) for table in tables for cell in table.cells)
    return Reproduction(folder, rendering.markdown(tables, statement), failed)


def _default_profile(device: str) -> str:
    import torch

    gpu = device in ("auto", "cuda") and torch.cuda.is_available()
    console.note("There is a GPU, so the profile is paper." if gpu else "There is no CUDA GPU, so the profile is cpu.")
    return "paper" if gpu else "cpu"


def _fill(table: TableSpec, row: RowSpec, profile: Profile, seeds: int, planned: "PlannedRuns") -> list[Cell]:
    runs, unit = run_specs(table, row, profile, seeds), 100 if table.task == "mc" else 1
    model = "tiny stand-in" if profile.stand_ins else Path(runs[0].settings.model).name
    cells = []
    for (column, data), paper in zip(table.columns.items(), row.paper, strict=True):
        cell = Cell(row.label, column, paper, model, runs[0].train, data)
        try:
            scores = [planned.score(run, data, row.epoch) for run in runs]
        except Exception as error:  # a night's other runs should not be lost to this one, whatever the cause
            cell.reason = first_line(error)
            console.warn(f"{table.name}, {row.label}, {column} was not run: {cell.reason}")
        else:
            interval = scores[0][1]
            cell.scores = [value * unit for value, _ in scores]
            cell.ci95 = interval and (interval[0] * unit, interval[1] * unit)
        cells.append(cell)
    return cells
