"""How a recipe and flags combine into a head's settings."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from semtasks.data.options import PathName, check_choice
from semtasks.data.records import TASK_NAMES, Task
from semtasks.errors import InputError, first_line, listing, quote
from semtasks.heads import HEADS, head_class, head_names
from semtasks.run.settings import SHARED, Settings, TaskSettings

Values = Mapping[str, object]
S = TypeVar("S", bound=Settings)
RECIPES = Path(__file__).parent.parent / "recipes"
RECIPE_VERSIONS = (1,)
_FLAGS = "model epochs batch_size lr max_length seed limit keep markers label_smoothing siamese rerank loss scale"


def load_recipe(task: Task, recipe: PathName, version: int | None = None) -> dict[str, object]:
    """With a `version` of 1, `fast` means `fast-1`, as a file's base too."""
    names = sorted(path.stem.removeprefix(f"{task}-") for path in RECIPES.glob(f"{task}-*.toml"))
    if recipe in names and f"{recipe}-{version}" in names:
        recipe = f"{recipe}-{version}"
    path = RECIPES / f"{task}-{recipe}.toml" if recipe in names else Path(recipe)
    if not path.is_file():
        raise InputError(f"--recipe {quote(recipe)} is neither a file nor one of {listing(names)}")
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: not a readable TOML file ({first_line(error)})") from None
    if values.pop("task", task) != task:
        raise InputError(f"{path} is not a recipe for {TASK_NAMES[task]}")
    if recipe in names:
        return values
    base = values.pop("base", "paper")
    check_choice(f"{path}: base", base, tuple(names))
    values = {name.replace("-", "_"): value for name, value in values.items()}
    return _for_head(task, load_recipe(task, base, version), values.get("head")) | values


def _for_head(task: Task, recipe: Values, head: object) -> dict[str, object]:
    """A recipe's table named after a head holds what differs when that head is chosen."""
    head = head or recipe["head"]
    check_choice("--head", head, head_names(task))
    table = recipe.get(str(head))
    merged = {**recipe, **(table if isinstance(table, dict) else {}), "head": head}
    return {name: value for name, value in merged.items() if name not in head_names(task)}


def resolve(task: Task, recipe: Values, flags: Values) -> TaskSettings:
    """A flag beats the recipe; a flag that is None was not given.

    The head is imported only to check a flag that is not shared. Its recipe's own values wait for `complete`.
    """
    given = {name: value for name, value in flags.items() if value is not None}
    values = _for_head(task, recipe, given.get("head")) | {"task": task}
    head, shared = str(values["head"]), SHARED[task]
    own = not given.keys() <= shared.model_fields.keys()
    fields = (head_class(head).settings_type if own else shared).model_fields
    for name, value in given.items():
        if name in fields:
            values[name] = None if value == "none" and fields[name].default is None else value
        elif not _is_some_heads(name):
            raise _unknown(name, head)
        elif value not in (False, "none"):
            raise InputError(f"{_spelling(name)} does not apply to --head {head}")
    settings = _validated(shared, values | {"task": task})
    return complete(settings) if own else settings


def complete(settings: Settings) -> TaskSettings:
    """As its head's own class of settings. What a recipe holds for other heads is left out."""
    kind, values = head_class(settings.head).settings_type, settings.model_dump()
    for name in [name for name in values if name not in kind.model_fields]:
        if not _is_some_heads(name):
            raise _unknown(name, settings.head)
        del values[name]
    return _validated(kind, values)


def _is_some_heads(name: str) -> bool:
    return any(name in head_class(head).settings_type.model_fields for head in HEADS)


def _unknown(name: str, head: str) -> InputError:
    known = list(head_class(head).settings_type.model_fields)
    return InputError(f"there is no setting {quote(name)}; there are {listing(known, 50)}")


def _validated(kind: type[S], values: Values) -> S:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        cause, name = problem["msg"].removeprefix("Value error, "), _spelling(str(problem["loc"][0]))
        raise InputError(f"{name} {quote(problem['input'])}: {cause[0].lower()}{cause[1:]}") from None


def _spelling(name: str) -> str:
    return f"--{name.replace('_', '-')}" if name in _FLAGS.split() else f"the setting {name}"
