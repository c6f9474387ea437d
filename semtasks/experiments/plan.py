"""The plan and the profiles, read from TOML, and the runs that they come to."""

import hashlib
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, PositiveInt, ValidationError

from semtasks.data.options import PathName, check_choice
from semtasks.data.records import Task
from semtasks.errors import InputError, first_line, first_problem, quote
from semtasks.heads.recipes import complete, load_recipe, resolve
from semtasks.run.settings import Settings, TaskSettings

_HERE = Path(__file__).parent


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class DataSpec(_Strict):
    file: str
    labels: str | None = None
    texts: str | None = None
    apart_from: str | None = None


class RowSpec(_Strict):
    label: str
    paper: list[float]
    recipe: str = "paper"
    settings: dict[str, object] = {}
    train: str | None = None
    dev: str | None = None
    backtranslate: bool = False
    epoch: int | None = None
    """Report the score after this epoch, not that of the kept model."""


class TableSpec(_Strict):
    name: str
    title: str
    note: str
    task: Task
    columns: dict[str, str]
    rows: list[RowSpec]
    train: str = ""
    dev: str | None = None


class Plan(_Strict):
    data: dict[str, DataSpec]
    tables: list[TableSpec]

    @classmethod
    def load(cls) -> "Plan":
        return cls.model_validate(tomllib.loads((_HERE / "plan.toml").read_text("utf-8")))

    def select(self, only: Sequence[str]) -> list[TableSpec]:
        for name in only:
            check_choice("--only", name, ("mc", "sim", *(table.name for table in self.tables)))
        return [table for table in self.tables if not only or {table.name, table.task} & set(only)]


class Translation(_Strict):
    backend: Literal["google", "libre", "local"] = "local"
    model: str | None = None
    url: str | None = None


class Profile(_Strict):
    name: str
    description: str
    stand_ins: bool = False
    rows: dict[str, PositiveInt] = {}
    settings: dict[str, dict[str, object]] = {}
    translation: Translation = Translation()

    @classmethod
    def load(cls, name: PathName) -> "Profile":
        path = _HERE / "profiles" / f"{name}.toml" if name in ("paper", "cpu", "smoke") else Path(name)
        if not path.is_file():
            raise InputError(f"--profile {quote(name)} is neither a file nor one of paper, cpu, smoke")
        try:
            profile = cls.model_validate({"name": path.stem} | tomllib.loads(path.read_text("utf-8-sig")))
        except ValidationError as error:
            raise InputError(f"{path}: {first_problem(error)}") from None
        except ValueError as error:
            raise InputError(f"{path}: not a readable TOML file ({first_line(error)})") from None
        plan = Plan.load()
        recipes = {
            f"{table.task}-{row.recipe}": (table.task, row.recipe) for table in plan.tables for row in table.rows
        }
        for key in profile.rows:
            check_choice(f"{path}: in [rows],", key, ("train", "dev", "trial", "test", *plan.data))
        for key, flags in profile.settings.items():
            check_choice(f"{path}: in [settings],", key, tuple(recipes))
            try:
                resolve(recipes[key][0], load_recipe(*recipes[key]), flags)
            except InputError as error:
                raise InputError(f"{path}: in [settings.{key}], {error}") from None
        return profile


@dataclass(frozen=True)
class RunSpec:
    """Equal specs are one run."""

    settings: TaskSettings
    train: str
    dev: str | None
    also: tuple[str, ...]
    backtranslate: bool

    def folder_name(self, files: list[str]) -> str:
        """Without the defaults, so that a setting added by a later release does not rename finished runs."""
        settings = self.settings
        chosen = {"task": settings.task} | _in_order(settings.model_dump(exclude_defaults=True))
        return f"{settings.task}-{Path(settings.model).name}-{digest(chosen, files)}"

    def __str__(self) -> str:
        s = self.settings
        usual = complete(resolve(s.task, load_recipe(s.task, "paper"), {"head": s.head})).model_dump()
        always = ("head", "epochs", "max_length", "batch_size", "lr")
        shown = [
            f"{k}={v}" for k, v in _in_order(s.model_dump()).items() if k != "model" and (k in always or v != usual[k])
        ]
        return f"{s.model} on {self.train}{' with back-translation' * self.backtranslate}: {', '.join(shown)}"


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:10]


def _in_order(values: dict[str, object]) -> dict[str, object]:
    """As release 1 listed them, since the names of its runs depend on it."""
    return {name: values[name] for name in (*Settings.model_fields, "features", "first_fit") if name in values} | values


def run_specs(table: TableSpec, row: RowSpec, profile: Profile, seeds: int) -> list[RunSpec]:
    """A row's own settings beat the profile's, which beat the recipe's."""
    flags = profile.settings.get(f"{table.task}-{row.recipe}", {}) | row.settings
    settings = complete(resolve(table.task, load_recipe(table.task, row.recipe), flags))
    also = tuple(table.columns.values()) if row.epoch else ()
    return [
        RunSpec(
            settings.model_copy(update={"seed": settings.seed + offset}),
            row.train or table.train,
            row.dev or table.dev,
            also,
            row.backtranslate,
        )
        for offset in range(seeds)
    ]
