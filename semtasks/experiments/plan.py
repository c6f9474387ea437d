"""The plan and the profiles, read from TOML, and the runs that they come to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError, model_validator

from semtasks.data.options import PathName, check_choice
from semtasks.data.records import Task
from semtasks.errors import InputError, first_problem, quote
from semtasks.experiments.grid import combinations, label
from semtasks.heads.recipes import load_recipe, read_toml, resolve
from semtasks.run.settings import TaskSettings

_HERE = Path(__file__).parent


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class DataSpec(_Strict):
    file: str
    labels: str | None = None
    texts: str | None = None


class RowSpec(_Strict):
    label: str
    paper: list[float] = []
    recipe: str = "paper"
    settings: dict[str, object] = {}
    train: str | None = None
    dev: str | None = None
    backtranslate: bool = False
    epoch: PositiveInt | None = None
    """Report the score after this epoch, not that of the kept model."""
    control: str | None = None
    """The label of the row that it is compared with."""


class TableSpec(_Strict):
    name: str = Field(pattern=r"^[\w.-]+$")
    title: str = ""
    note: str = ""
    task: Task
    columns: dict[str, str] = Field(min_length=1)
    rows: list[RowSpec] = [RowSpec(label="")]
    grid: dict[str, Annotated[list[object], Field(min_length=1)]] = {}
    """Each row is run with each combination of these settings, and compared with the best."""
    train: str = ""
    dev: str | None = None
    on_request: bool = False

    @model_validator(mode="after")
    def _spell_out(self) -> Self:
        self.rows = [
            row.model_copy(
                update={"label": ", ".join(filter(None, [row.label, label(values)])), "settings": row.settings | values}
            )
            for row in self.rows
            for values in combinations(self.grid)
        ]
        if not self.rows or len({row.label for row in self.rows} - {""}) < len(self.rows):
            raise ValueError("a table needs a grid or rows, each with a label of its own")
        if any(len(row.paper) not in (0, len(self.columns)) for row in self.rows):
            raise ValueError("`paper` needs one figure for each column")
        comparable = {row.label for row in self.rows if not row.epoch and not self.grid}
        if any(row.control and not {row.label, row.control} <= comparable for row in self.rows):
            raise ValueError("`control` needs the label of a row, neither row with an `epoch`, and no grid")
        return self


Row = tuple[TableSpec, RowSpec]


class Plan(_Strict):
    data: dict[str, DataSpec]
    tables: list[TableSpec]

    @classmethod
    def load(cls) -> "Plan":
        return cls.model_validate(read_toml(_HERE / "plan.toml"))

    def including(self, tables: Sequence[TableSpec]) -> "Plan":
        """A table of the same name is replaced."""
        return self.model_copy(update={"tables": list({t.name: t for t in (*self.tables, *tables)}.values())})

    def data_for(self, task: Task) -> tuple[str, ...]:
        return tuple(name for name in self.data if name.startswith("news") == (task == "sim"))

    def select(self, only: Sequence[str], source: str = "`only`") -> list[Row]:
        """In the order asked for. Each is a task, a table, or TABLE:ROW."""
        found: dict[tuple[str, str], Row] = {}
        for entry in only or ("mc", "sim"):
            name, _, row_label = entry.partition(":")
            check_choice(source, name, ("mc", "sim", *(table.name for table in self.tables)))
            tables = [t for t in self.tables if t.name == name or (t.task == name and not t.on_request)]
            rows = [(table, row) for table in tables for row in table.rows]
            if row_label:
                check_choice(f"{source} {name}: the row", row_label, tuple(row.label for _, row in rows))
            found |= {(table.name, row.label): (table, row) for table, row in rows if row_label in ("", row.label)}
        return list(found.values())


class Translation(_Strict):
    backend: Literal["local", "apertium", "google", "libre"] = "local"
    via: str = "fr"
    model: str | None = None
    url: str | None = None
    official_data_only: bool = Field(default=False, exclude=True)
    """Whether a file that the user supplies is translated on this machine instead."""


class WarmStart(_Strict):
    """One run that all rows of a recipe go on from."""

    train: str
    rows_after: PositiveInt
    """How many rows of its training set each of them gets. The warm start has the others, so none is seen by both."""
    settings: dict[str, object] = {}


class Profile(_Strict):
    name: str
    description: str
    stand_ins: bool = False
    rows: dict[str, PositiveInt] = {}
    settings: dict[str, dict[str, object]] = {}
    warm_start: dict[str, WarmStart] = {}
    translation: Translation = Translation()
    tables: list[TableSpec] = []
    default: list[str] = []
    """What is run without `only`, in that argument's form and in this order."""

    @classmethod
    def load(cls, name: PathName) -> "Profile":
        path = _HERE / "profiles" / f"{name}.toml" if name in ("paper", "cpu", "smoke") else Path(name)
        if not path.is_file():
            raise InputError(f"`profile` {quote(name)} is neither a file nor one of paper, cpu, smoke")
        try:
            profile = cls.model_validate({"name": path.stem} | read_toml(path))
        except ValidationError as error:
            raise InputError(f"{path}: {first_problem(error)}") from None
        plan = Plan.load().including(profile.tables)
        recipes = {
            f"{table.task}-{row.recipe}": (table.task, row.recipe) for table in plan.tables for row in table.rows
        }
        for key in profile.rows:
            check_choice(f"{path}: in [rows],", key, ("train", "dev", "trial", "test", *plan.data))
        starts = {key: start.settings for key, start in profile.warm_start.items()}
        for section, changes in (("settings", profile.settings), ("warm_start", starts)):
            for key, flags in changes.items():
                check_choice(f"{path}: in [{section}],", key, tuple(recipes))
                try:
                    resolve(recipes[key][0], load_recipe(*recipes[key]), flags)
                except InputError as error:
                    raise InputError(f"{path}: in [{section}.{key}], {error}") from None
        for key, start in profile.warm_start.items():
            check_choice(f"{path}: in [warm_start.{key}], the data set", start.train, plan.data_for(recipes[key][0]))
        try:
            plan.select(profile.default, "in default,")
            for table in profile.tables:
                profile._check(table, plan)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        return profile

    def _check(self, table: TableSpec, plan: Plan) -> None:
        for row in table.rows:
            try:
                (run,) = run_specs(table, row, self, 1)
                for name in (run.train, *table.columns.values(), *filter(None, [run.dev])):
                    check_choice("the data set", name, plan.data_for(table.task))
                if row.epoch and row.epoch > run.settings.epochs:
                    raise InputError(f"it has no epoch {row.epoch}")
            except InputError as error:
                raise InputError(f"in the table {table.name}, row {quote(row.label)}: {error}") from None


class Part(NamedTuple):
    """A seeded draw of a data set's rows, or the rest of them."""

    drawn: int
    rest: bool = False


@dataclass(frozen=True)
class RunSpec:
    """Equal specs are one run."""

    settings: TaskSettings
    train: str
    dev: str | None = None
    also: tuple[str, ...] = ()
    backtranslate: bool = False
    part: Part | None = None
    start: "RunSpec | None" = None

    def __str__(self) -> str:
        s = self.settings
        usual = resolve(s.task, load_recipe(s.task, "paper"), {"head": s.head}).model_dump()
        always = ("head", "epochs", "max_length", "batch_size", "lr")
        shown = [f"{k}={v}" for k, v in s.model_dump().items() if k != "model" and (k in always or v != usual[k])]
        model = f"{s.model}{' from the warm start' if self.start else ', the warm start,' * bool(self.part)}"
        return f"{model} on {self.train}{' with back-translation' * self.backtranslate}: {', '.join(shown)}"


def run_specs(table: TableSpec, row: RowSpec, profile: Profile, seeds: int) -> list[RunSpec]:
    """A row's own settings beat the profile's, which beat the recipe's. Each seed has a warm start of its own."""
    key, recipe = f"{table.task}-{row.recipe}", load_recipe(table.task, row.recipe)
    common, warm = profile.settings.get(key, {}), profile.warm_start.get(key)
    first = resolve(table.task, recipe, common | row.settings)
    also, runs = tuple(table.columns.values()) if row.epoch else (), []
    for seed in range(first.seed, first.seed + seeds):
        settings = first.model_copy(update={"seed": seed})
        run = RunSpec(settings, row.train or table.train, row.dev or table.dev, also, row.backtranslate)
        if warm:
            same = {"head": first.head, "model": first.model, "seed": seed}
            settings = resolve(table.task, recipe, common | warm.settings | same)
            start = RunSpec(settings, warm.train, part=Part(warm.rows_after, rest=True))
            run = replace(run, part=Part(warm.rows_after), start=start)
        runs.append(run)
    return runs
