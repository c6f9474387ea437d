"""`reproduce`: the papers' tables as a plan of runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from semtasks import console
from semtasks.data.options import PathName
from semtasks.data.writing import check_creatable
from semtasks.errors import InputError, SemtasksError, first_line
from semtasks.experiments import execution, forecast, scoring, workers
from semtasks.experiments.datasets import Datasets
from semtasks.experiments.jobs import Job, Jobs, Setup
from semtasks.experiments.plan import Plan, Profile, RowSpec, RunSpec, TableSpec, run_specs
from semtasks.experiments.tables import Cell, Results, Table
from semtasks.training.corpus import Sources


def reproduce(
    *,
    profile: PathName | None = None,
    only: str | Sequence[str] = (),
    dry_run: bool = False,
    estimate: bool = False,
    seeds: int = 1,
    out: PathName = "results",
    data_dir: PathName = "data",
    data: Mapping[str, PathName] | None = None,
    keep_weights: str = "all",
    device: str = "auto",
    precision: str = "auto",
) -> Results:
    """Train and score what the papers' tables need. A cell that fails is marked, and the others go on."""
    if seeds < 1:
        raise InputError("`seeds` must be 1 or more")
    setup, chosen = Setup(device, precision, keep_weights), Profile.load(profile or _default_profile(device))
    plan = Plan.load().including(chosen.tables)
    asked = plan.select(([only] if isinstance(only, str) else only) or chosen.default)
    console.note(f"Profile {chosen.name}: {chosen.description}.")
    folder = Path(out) / chosen.name
    check_creatable(folder.resolve())
    datasets = Datasets(plan, chosen, data or {}, Path(data_dir), folder / "data", device)
    if dry_run and not estimate:
        users: dict[RunSpec, dict[str, None]] = {}
        for spec, row in asked:
            for run in run_specs(spec, row, chosen, seeds):
                for needed in filter(None, (run.start, run)):
                    users.setdefault(needed, {})[spec.name] = None
        return Results(folder, forecast.numbered([f"{run} [{', '.join(by)}]" for run, by in users.items()]), 0)

    where, planner = execution.device_name(setup), _Planner(chosen, datasets, folder, seeds, estimate)
    with console.without_repeats():
        rows = {(spec.name, row.label): planner.cells(spec, row, asked_for=True) for spec, row in asked}
        cells = [cell for row in rows.values() for cell in row]
        tables = [planner.table(spec, rows) for spec in plan.tables if any(spec is other for other, _ in asked)]
        if estimate:
            return Results(folder, forecast.estimated(cells, setup), 0)
        not_run = execution.execute(tables, cells, setup, folder)

    from semtasks.experiments import rendering

    made = dict.fromkeys(job.label for job in workers.work_of([cell for cell in cells if cell.scores]))
    statement = [
        f"Profile {chosen.name}: {chosen.description}. Ours is {rendering.spread_words(seeds)}, on {where}."
        + " Some data is not the paper's, so the figures are not the same measurement." * bool(data),
        *(f"{name}: {dataset.statement}" for name, dataset in datasets.used.items()),
        *(f"{'Tiny stand-in for ' * chosen.stand_ins}{run}" for run in made),
    ]
    return Results(
        folder, rendering.write_all(folder, "Results beside the published figures", tables, statement), not_run
    )


def _default_profile(device: str) -> str:
    from semtasks.encoders.runtime import choose_device

    gpu = choose_device(device).type == "cuda"
    console.note("There is a GPU, so the profile is paper." if gpu else "There is no CUDA GPU, so the profile is cpu.")
    return "paper" if gpu else "cpu"


class _Planner:
    def __init__(self, profile: Profile, datasets: Datasets, folder: Path, seeds: int, estimate: bool) -> None:
        self._profile, self._datasets, self._folder = profile, datasets, folder
        self._seeds, self._estimate, self._jobs = seeds, estimate, Jobs(folder / "runs")

    def table(self, spec: TableSpec, asked: Mapping[tuple[str, str], list[Cell]]) -> Table:
        rows = [asked.get((spec.name, row.label)) or self.cells(spec, row, asked_for=False) for row in spec.rows]
        table = Table(
            spec.name, spec.title or spec.name, spec.note, spec.task, rows, bool(spec.grid), spec.task == "mc"
        )
        for together in table.columns if table.compared_with else [[cell] for cell in table.cells]:
            cells = [cell for cell in together if cell.seeds]
            if cells and not scoring.leave_out_trained(cells, self._jobs):
                for cell in cells:
                    cell.seeds, cell.reason = [], f"every row of {cell.data} is trained on"
        return table

    def cells(self, table: TableSpec, row: RowSpec, *, asked_for: bool) -> list[Cell]:
        runs, cells = run_specs(table, row, self._profile, self._seeds), []
        model = "tiny stand-in" if self._profile.stand_ins else Path(runs[0].settings.model).name
        for at, (column, data) in enumerate(table.columns.items()):
            cell = Cell(row.label, column, model, runs[0].train, data, row.paper[at] if row.paper else None)
            cell.control = row.control
            cells.append(cell)
            if not asked_for:
                cell.reason = f'not asked for; `only="{table.name}"` runs every row'
                continue
            try:
                cell.gold, cell.epoch = self._datasets.file(data), row.epoch
                cell.seeds = [[self._job(run)] for run in runs]
            except (SemtasksError, OSError) as error:
                cell.reason = first_line(error)
                console.warn(f"{table.name}, {row.label}, {column} was not run: {cell.reason}")
        return cells

    def _job(self, spec: RunSpec) -> Job:
        datasets, settings = self._datasets, spec.settings
        train, also = [datasets.file(spec.train, spec.part)], [datasets.file(name) for name in spec.also]
        dev = datasets.file(spec.dev) if spec.dev else None
        if spec.backtranslate:
            train.append(datasets.backtranslated(spec.train, spec.part, pretend=self._estimate))
        name = f"{settings.task}-{Path(settings.model).name}"
        if self._profile.stand_ins:
            from semtasks.experiments.stand_ins import stand_in_for

            models = self._folder.resolve() / "models"
            fields = [field for field in ("model", "rerank_model") if hasattr(settings, field)]
            tiny = {field: stand_in_for(getattr(settings, field), models) for field in fields}
            settings = settings.model_copy(update=tiny)
        start = self._job(spec.start) if spec.start else None
        return self._jobs.job(name, str(spec), settings, Sources(train, dev, also), start)
