"""Every setting of a training run, and how recipes and flags combine into them."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from semtasks.data.options import PathName, check_choice
from semtasks.data.records import TASK_NAMES, Scale, Task
from semtasks.errors import InputError, first_line, listing, quote

RECIPES = Path(__file__).parent.parent / "recipes"
HEAD_NAMES: dict[Task, tuple[str, ...]] = {"mc": ("classifier", "cloze"), "sim": ("cross", "bi")}


def _only(*heads: str, default: Any, **bounds: Any) -> Any:
    """A setting that means something to these heads alone."""
    return Field(default=default, json_schema_extra={"heads": list(heads)}, **bounds)


class Settings(BaseModel):
    """What determines a run's result. Runs store these, so a new setting's default must change nothing."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    task: Task
    head: str
    model: str = Field(min_length=1)
    max_length: int = Field(default=256, ge=8)
    epochs: int = Field(default=3, ge=1)
    batch_size: int = Field(default=8, ge=1)
    lr: float = Field(default=2e-5, gt=0)
    head_lr: float | None = Field(default=None, gt=0)
    schedule: Literal["linear", "constant"] = "linear"
    warmup: float = Field(default=0.0, ge=0, le=1)
    weight_decay: float = Field(default=0.0, ge=0)
    adam_epsilon: float = Field(default=1e-8, gt=0)
    max_grad_norm: float = Field(default=1.0, ge=0)
    dropout: float | None = Field(default=None, ge=0, lt=1)
    train_layers: int | None = Field(default=None, ge=0)
    seed: int = Field(default=42, ge=0, lt=2**32)
    limit: int | None = Field(default=None, ge=1)
    keep: Literal["best", "last"] = "best"
    features: bool = _only("cloze", "bi", default=False)
    first_fit: int = _only("cloze", "bi", default=300, ge=3)

    label_smoothing: float = _only("classifier", "cloze", default=0.0, ge=0, lt=1)
    rerank: bool = _only("classifier", "cloze", default=False)
    rerank_model: str = _only("classifier", "cloze", default="bert-large")
    markers: str = _only("classifier", default="<e> </e>")
    marker_tokens: Literal["added", "text"] = _only("classifier", default="added")
    siamese: bool = _only("classifier", default=False)
    frequency_weight: float = _only("cloze", default=0.0)
    answer_prior: bool = _only("cloze", default=False)
    train_length: int | None = _only("cloze", default=None, ge=8)

    scale: str = _only("cross", "bi", default="4:1")
    loss: Literal["mse", "cosine"] = _only("cross", "bi", default="mse")
    titles: bool = _only("cross", "bi", default=True)
    tail: int = _only("cross", "bi", default=0, ge=0)
    overall_weight: float = _only("cross", "bi", default=1.0, gt=0, le=1)
    r_drop: float = _only("cross", "bi", default=0.0, ge=0)
    centre: bool = _only("bi", default=False)
    topics: bool = _only("bi", default=False)

    @field_validator("markers")
    @classmethod
    def _two_markers(cls, value: str) -> str:
        if value.strip().lower() == "none":
            return "none"
        if len(value.split()) != 2:
            raise ValueError("give two markers with a space between them, such as '<e> </e>', or none")
        return " ".join(value.split())

    @field_validator("scale")
    @classmethod
    def _far_and_close(cls, value: str) -> str:
        return str(Scale.parse(value))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        check_choice("--head", self.head, HEAD_NAMES[self.task])
        if self.tail * (2 if self.head == "cross" else 1) + 8 > self.max_length:
            raise InputError(f"a tail of {self.tail} tokens does not fit --max-length {self.max_length}")
        return self

    @property
    def score_scale(self) -> Scale:
        return Scale.parse(self.scale)

    def relevant(self) -> dict[str, Any]:
        """The settings that this head reads."""
        return {name: value for name, value in self.model_dump().items() if applies(name, self.head)}


def applies(name: str, head: str) -> bool:
    extra: Any = Settings.model_fields[name].json_schema_extra if name in Settings.model_fields else None
    return not extra or head in extra["heads"]


def first_problem(error: ValidationError) -> str:
    """Which field of a file is wrong, and how."""
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"


def load_recipe(task: Task, recipe: PathName) -> dict[str, Any]:
    names = sorted(path.stem.removeprefix(f"{task}-") for path in RECIPES.glob(f"{task}-*.toml"))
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
    return _for_head(task, load_recipe(task, base), values.get("head")) | values


def _for_head(task: Task, recipe: Mapping[str, Any], head: str | None) -> dict[str, Any]:
    """A recipe's table named after a head holds what differs when that head is chosen."""
    head = head or recipe["head"]
    check_choice("--head", head, HEAD_NAMES[task])
    merged = {**recipe, **recipe.get(head, {}), "head": head}
    return {name: value for name, value in merged.items() if name not in HEAD_NAMES[task] and applies(name, head)}


def resolve(task: Task, recipe: Mapping[str, Any], flags: Mapping[str, Any]) -> Settings:
    """A flag beats the recipe; a flag that is None was not given."""
    given = {name: value for name, value in flags.items() if value is not None}
    values = _for_head(task, recipe, given.get("head"))
    for name, value in given.items():
        if not applies(name, values["head"]) and value not in (False, "none"):
            raise InputError(f"{_spelling(name)} does not apply to --head {values['head']}")
        values[name] = None if value == "none" and Settings.model_fields.get(name, Field()).default is None else value
    try:
        return Settings(**{**values, "task": task})
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            known = [field for field in Settings.model_fields if applies(field, values["head"])]
            raise InputError(f"there is no setting {quote(name)}; there are {listing(known, 50)}") from None
        cause = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"{_spelling(name)} {quote(problem['input'])}: {cause[0].lower()}{cause[1:]}") from None


def _spelling(name: str) -> str:
    flags = "model epochs batch_size lr max_length seed limit keep markers label_smoothing siamese rerank loss scale"
    return f"--{name.replace('_', '-')}" if name in flags.split() else f"the setting {name}"
