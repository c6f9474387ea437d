"""`sweep`: train every combination of some settings on one split, and compare them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

from semtasks import console
from semtasks.data.options import PathName, Paths, ReadOptions, as_list
from semtasks.data.records import Task
from semtasks.data.records.reading import DataFile
from semtasks.data.records.splitting import Fold
from semtasks.data.writing import check_creatable
from semtasks.errors import InputError
from semtasks.experiments import execution, forecast, scoring
from semtasks.experiments.grid import combinations, label, written
from semtasks.experiments.jobs import Job, Jobs, Setup
from semtasks.experiments.tables import Cell, Results, Table
from semtasks.heads.recipes import resolve
from semtasks.model.loading import name_of
from semtasks.model.model import Model
from semtasks.run.folder import RunFolder
from semtasks.run.settings import TaskSettings
from semtasks.training.choices import choose
from semtasks.training.corpus import Sources
from semtasks.training.options import TrainOptions

_NOTE = (
    "A difference is the row's score minus the best row's, averaged over the seeds, with the 95% interval of a paired "
    "bootstrap over the rows. A row is called worse only if every seed agrees, and p is below 0.05 after Bonferroni's "
    "correction. The best row was picked on these rows, so its score is a little high."
)


def sweep(
    *,
    train: Paths,
    out: PathName,
    dev: PathName | None = None,
    grid: Mapping[str, Sequence[object]] | None = None,
    seeds: int = 1,
    folds: int | None = None,
    recipe: PathName | None = None,
    also_score: Paths = (),
    dry_run: bool = False,
    estimate: bool = False,
    keep_weights: str = "all",
    device: str = "auto",
    precision: str = "auto",
    read: ReadOptions | None = None,
    options: TrainOptions | None = None,
    **settings: object,
) -> Results:
    """Train each combination of `grid`, such as {"lr": [1e-5, 2e-5]}, with each seed. `settings` hold for all."""
    setup, folder = Setup(device, precision, keep_weights, options or TrainOptions()), Path(out)
    flags = {name: _plain(value) for name, value in (settings | {"recipe": recipe}).items() if value is not None}
    varied = _checked_grid(grid or {}, flags, seeds)
    if folds is not None and (folds < 2 or dev is not None):
        raise InputError("`folds` must be 2 or more, and takes the place of `dev`")
    if not as_list(train):
        raise InputError("give `train`, the file to train on")
    _check_folder(folder)
    sources = Sources(as_list(train), dev, as_list(also_score), read or ReadOptions())
    with console.without_repeats():
        planner = _Planner(folder, sources, [Fold(index, folds) for index in range(folds or 1)])
        cells = planner.cells(varied, flags, seeds)
        if not (rows := scoring.leave_out_trained(cells, planner.jobs)):
            raise InputError(
                f"every row that would score this sweep ({cells[0].data}) is trained on, by its runs or by a run "
                "that they continue from; give `dev` a file of rows that none of them has seen"
            )
        for cell in cells:
            cell.data += f", {rows:,} rows"
        where = execution.device_name(setup)
        planner.check(cells)
        if estimate:
            return Results(folder, forecast.estimated(cells, setup), 0)
        if dry_run:
            return Results(folder, forecast.numbered([job.label for cell in cells for job in cell.jobs]), 0)
        title = f"{cells[0].column} on {cells[0].data}"
        table = Table("sweep", title, _NOTE, planner.task, [[cell] for cell in cells], grid=True)
        not_run = execution.execute([table], cells, setup, folder)

    from semtasks.experiments import rendering

    shared = [job.settings.model_dump() for cell in cells for job in cell.jobs]
    constant = {name: value for name, value in shared[0].items() if all(other.get(name) == value for other in shared)}
    statement = [
        f"Each figure is {rendering.spread_words(len(cells[0].seeds))}, on {where}.",
        f"Trained on {cells[0].train}.",
        f"All runs have {label(constant)}.",
    ]
    return Results(folder, rendering.write_all(folder, "A sweep", [table], statement), not_run)


def _checked_grid(
    grid: Mapping[str, Sequence[object]], flags: Mapping[str, object], seeds: int
) -> dict[str, Sequence[object]]:
    if seeds < 1:
        raise InputError("`seeds` must be 1 or more")
    grid = {name.replace("-", "_"): values for name, values in grid.items()}
    for name, values in grid.items():
        if isinstance(values, str) or not isinstance(values, Sequence) or not values or "" in values:
            raise InputError(f"`grid` {name} needs a list of values, none of them empty")
        if name in flags or (name == "seed" and seeds > 1):
            raise InputError(f"{name} is given both in `grid` and by itself; leave out one of them")
    return {name: [_plain(value) for value in values] for name, values in grid.items()}


def _plain(value: object) -> object:
    return name_of(value) if isinstance(value, Model) else value


def _check_folder(folder: Path) -> None:
    check_creatable(folder.resolve())
    if RunFolder(folder).exists():
        raise InputError(f"{folder} holds a run; give a sweep a folder of its own")
    if not (folder / "runs").is_dir() and (found := next(folder.glob("tables.*"), None)):
        raise InputError(
            f"{folder} is not a sweep's folder, and a sweep would replace {found.name}; choose another `out`"
        )


@contextmanager
def _naming(combination: Mapping[str, object]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"with {label(combination)}: {error}" if combination else str(error)) from None


class _Planner:
    def __init__(self, folder: Path, sources: Sources, folds: Sequence[Fold]) -> None:
        self.jobs, self._sources, self._folds = Jobs(folder / "runs"), sources, folds
        self.task: Task = DataFile(sources.train[0], sources.read).task

    def cells(self, grid: Mapping[str, Sequence[object]], flags: Mapping[str, object], seeds: int) -> list[Cell]:
        """A grid of seeds gives each row its seeds, not rows of their own."""
        cells: dict[tuple[Job, ...], Cell] = {}
        for combination in combinations({name: values for name, values in grid.items() if name != "seed"}):
            with _naming(combination):
                varied = {name: "none" if value is None else value for name, value in combination.items()}
                given = {"keep": "last", **flags, **varied}
                recipe = given.pop("recipe", None)
                first = choose(self.task, str(recipe) if recipe else None, given).settings
                if first.keep == "best" and first.epochs > 1:
                    raise InputError(
                        '`keep="best"` would pick each run\'s epoch on the rows that score it; '
                        "leave it out, and put epochs in `grid`"
                    )
                numbers = grid.get("seed") or range(first.seed, first.seed + seeds)
                each = [resolve(self.task, first.model_dump(), {"seed": seed}) for seed in numbers]
            cell = self._cell(combination, each)
            if len(set(cell.jobs)) < len(cell.jobs):
                raise InputError("`grid` seed holds one seed twice")
            if (twin := cells.setdefault(tuple(cell.jobs), cell)) is not cell:
                raise InputError(f"{twin.row} and {cell.row} are the same settings; leave out one of them")
        return list(cells.values())

    def _cell(self, combination: Mapping[str, object], seeds: Sequence[TaskSettings]) -> Cell:
        settings, folds = seeds[0], self._folds
        jobs = [[self._job(combination, seed, fold) for fold in folds] for seed in seeds]
        held_out = f"{len(folds)} folds" if len(folds) > 1 else "a held-out tenth"
        return Cell(
            label(combination) or "as given",
            settings.metric.capitalize(),
            Path(settings.model).name,
            ", ".join(Path(file).name for file in self._sources.train),
            Path(self._sources.dev).name if self._sources.dev else held_out,
            varied={name: written(value) for name, value in combination.items()},
            seeds=jobs,
        )

    def _job(self, combination: Mapping[str, object], settings: TaskSettings, fold: Fold) -> Job:
        named = {**combination, "seed": settings.seed} | ({"fold": fold.index + 1} if fold.count else {})
        words = "-".join(f"{name}={Path(written(value)).name[:24]}" for name, value in named.items())
        return self.jobs.job(words, label(named), settings, replace(self._sources, fold=fold))

    def check(self, cells: Sequence[Cell]) -> None:
        """Whatever a head can refuse before its weights load."""
        from semtasks.heads.base import open_head

        for cell in cells:
            if waiting := next((job for job in cell.jobs if not job.folder.exists()), None):
                with _naming(cell.varied):
                    parts = self.jobs.corpus(waiting).parts()
                    open_head(waiting.settings).check(chain(*parts.values()))
