"""How a recipe and a user's own values combine into a head's settings."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from semtasks.data.options import PathName, check_choice
from semtasks.data.records import TASK_NAMES, Task
from semtasks.errors import InputError, first_line, listing, quote
from semtasks.heads import HEADS, head_class, head_names
from semtasks.run.settings import SHARED, TaskSettings

Values = Mapping[str, object]
RECIPES = Path(__file__).parent.parent / "recipes"


def recipe_names(task: Task) -> tuple[str, ...]:
    return tuple(sorted(path.stem.removeprefix(f"{task}-") for path in RECIPES.glob(f"{task}-*.toml")))


def recipe_parts(task: Task, recipe: PathName) -> tuple[str, Values]:
    """The name of the built-in recipe that it starts from, and what a user's file changes."""
    if recipe in recipe_names(task) or not Path(recipe).is_file():
        return str(recipe), {}
    values = {name.replace("-", "_"): value for name, value in read_toml(Path(recipe)).items()}
    if values.pop("task", task) != task:
        raise InputError(f"{recipe} is not a recipe for {TASK_NAMES[task]}")
    return str(values.pop("base", "paper")), values


def load_recipe(task: Task, recipe: PathName) -> Values:
    """A table that is named after a head holds what differs when that head is chosen."""
    (name, own), names = recipe_parts(task, recipe), recipe_names(task)
    if name == str(recipe) and name not in names:
        raise InputError(f"`recipe` {quote(recipe)} is neither a file nor one of {listing(names)}")
    check_choice(f"{recipe}: base", name, names)
    base = read_toml(RECIPES / f"{task}-{name}.toml")
    tables = {head: _for_head(task, base, head) | _for_head(task, own, head) for head in head_names(task)}
    return {"head": own.get("head", base["head"]), **tables}


def read_toml(path: Path) -> dict[str, object]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: not a readable TOML file ({first_line(error)})") from None


def _for_head(task: Task, recipe: Values, head: object) -> dict[str, object]:
    table = recipe.get(str(head))
    merged = {**recipe, **(table if isinstance(table, dict) else {}), "head": head}
    return {name: value for name, value in merged.items() if name not in head_names(task)}


@dataclass(frozen=True)
class Choices:
    """What a user asked for. A value in `given` beats the recipe's, and None there was not given."""

    task: Task
    recipe: Values
    given: Values = field(default_factory=dict)
    recipe_name: str | None = None

    @cached_property
    def settings(self) -> TaskSettings:
        """Complete and checked, in the head's own class. What a recipe holds for other heads is left out."""
        self._validated(SHARED[self.task])  # the head's class needs torch, so first refuse what can be without it
        kind = head_class(self._head).settings_type
        for name in sorted(self._values.keys() - kind.model_fields.keys()):
            if not any(name in head_class(head).settings_type.model_fields for head in HEADS):
                raise InputError(f"there is no setting {quote(name)}; there are {listing(list(kind.model_fields), 50)}")
            if self.given.get(name) not in (None, False, "none"):
                raise InputError(f'`{name}` does not apply to `head="{self._head}"`')
        return self._validated(kind)

    @property
    def shared(self) -> TaskSettings:
        """The settings that all heads have, which suffice to read data. Unless others were given, without torch."""
        kind = SHARED[self.task]
        return self._validated(kind) if self.given.keys() <= kind.model_fields.keys() else self.settings

    @property
    def _head(self) -> str:
        head = self.given.get("head") or self.recipe["head"]
        check_choice("`head`", head, head_names(self.task))
        return str(head)

    @property
    def _values(self) -> dict[str, object]:
        given = {name: value for name, value in self.given.items() if value is not None}
        return _for_head(self.task, self.recipe, self._head) | given | {"task": self.task}

    def _validated(self, kind: type[TaskSettings]) -> TaskSettings:
        fields = kind.model_fields
        values = {name: value for name, value in self._values.items() if name in fields}
        cleared = {name: None for name, value in values.items() if value == "none" and fields[name].default is None}
        try:
            return kind.model_validate(values | cleared)
        except ValidationError as error:
            problem = error.errors()[0]
            cause = problem["msg"].removeprefix("Value error, ")
            raise InputError(
                f"`{problem['loc'][0]}` {quote(problem['input'])}: {cause[0].lower()}{cause[1:]}"
            ) from None


def resolve(task: Task, recipe: Values, given: Values | None = None) -> TaskSettings:
    return Choices(task, recipe, given or {}).settings


def typed(stored: TaskSettings) -> TaskSettings:
    """A run's record is read without torch, so its head's own settings are plain data until they pass through here."""
    return stored if type(stored) not in SHARED.values() else resolve(stored.task, stored.model_dump())
