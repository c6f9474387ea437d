"""Where a run's settings come from: the run that is resumed, the run that it continues from, or a recipe."""

from pathlib import Path

from semtasks.data.options import PathName
from semtasks.data.records import TASK_NAMES, Task
from semtasks.errors import InputError
from semtasks.heads.recipes import Choices, Values, load_recipe, recipe_parts, typed
from semtasks.model.loading import name_of
from semtasks.model.model import Model
from semtasks.run import ready
from semtasks.run.folder import RunFolder
from semtasks.run.record import RunRecord
from semtasks.run.settings import TaskSettings


def choose(task: Task, recipe: PathName | None, given: Values, resumed: RunRecord | None = None) -> Choices:
    """A `resumed` run has its stored settings, whatever an upgrade has done to its recipe."""
    given = {name: name_of(value) if isinstance(value, Path | Model) else value for name, value in given.items()}
    model = str(given.get("model") or "")
    parent = RunFolder.named(model) if model else None
    if parent and parent.is_ready and model in ready.NAMES:
        # `news` may come to mean a later version.
        kept = resumed and ready.NAMES[model] != model and resumed.settings.model in ready.NAMES
        given["model"] = resumed.settings.model if resumed and kept else parent.path.name
    name, own = recipe_parts(task, recipe) if recipe else (None, {})
    if resumed:
        return Choices(task, _of_task(task, resumed, "that is resumed").model_dump() | dict(own), given, name)
    if parent is None:
        return Choices(task, load_recipe(task, recipe or "paper"), given, name or "paper")
    theirs = _of_task(task, parent.finished_record(), str(parent.path))
    if recipe:
        return Choices(task, typed(theirs).fitted_with() | dict(load_recipe(task, recipe)), given, name)
    reranker = {"rerank_model": str(parent.reranker)} if theirs.reranker else {}
    return Choices(task, theirs.model_dump() | {"limit": None} | reranker, given, "none")


def _of_task(task: Task, record: RunRecord, called: str) -> TaskSettings:
    if (theirs := record.settings.task) != task:
        raise InputError(f"the run {called} is for {TASK_NAMES[theirs]}, not {TASK_NAMES[task]}")
    return record.settings
