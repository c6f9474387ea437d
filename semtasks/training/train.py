"""`train-mc` and `train-sim`. All that can be refused without torch is refused here."""

from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path

from semtasks import console
from semtasks.data.options import PathName, Paths, ReadOptions, as_list
from semtasks.data.records import TASK_NAMES, Task
from semtasks.encoders.processes import joined
from semtasks.errors import InputError, explaining_memory
from semtasks.heads.recipes import RECIPE_VERSIONS, complete, load_recipe, resolve
from semtasks.model.loading import name_of
from semtasks.model.model import Model
from semtasks.run import ready
from semtasks.run.folder import Run, RunFolder
from semtasks.run.record import RunRecord
from semtasks.run.settings import TaskSettings
from semtasks.training import lifecycle
from semtasks.training.corpus import Sources, read_corpus
from semtasks.training.options import TrainOptions

_MEMORY_REMEDY = (
    "raise --accumulate (the batch stays the same), add --gradient-checkpointing, "
    "or lower --max-length or the model's size"
)


def train_mc(
    *,
    train: Paths,
    out: PathName,
    dev: PathName | None = None,
    recipe: PathName | None = None,
    also_score: Paths = (),
    resume: bool = False,
    overwrite: bool = False,
    device: str = "auto",
    precision: str = "auto",
    read: ReadOptions | None = None,
    options: TrainOptions | None = None,
    **settings: object,
) -> Run:
    """Fine-tune on multiple-choice questions. `settings`, such as `model` or `epochs`, beat the recipe's."""
    chosen = choose_settings("mc", recipe, settings, out if resume else None)
    sources = Sources(as_list(train), dev, as_list(also_score), read or ReadOptions())
    return run(chosen, sources, out, resume, overwrite, device, precision, options)


def train_sim(
    *,
    train: Paths,
    out: PathName,
    dev: PathName | None = None,
    recipe: PathName | None = None,
    also_score: Paths = (),
    resume: bool = False,
    overwrite: bool = False,
    device: str = "auto",
    precision: str = "auto",
    read: ReadOptions | None = None,
    options: TrainOptions | None = None,
    **settings: object,
) -> Run:
    """Fine-tune on article pairs. `settings`, such as `model` or `epochs`, beat the recipe's."""
    chosen = choose_settings("sim", recipe, settings, out if resume else None)
    sources = Sources(as_list(train), dev, as_list(also_score), read or ReadOptions())
    return run(chosen, sources, out, resume, overwrite, device, precision, options)


def choose_settings(
    task: Task, recipe: PathName | None, flags: Mapping[str, object], resumed: PathName | None = None
) -> TaskSettings:
    """A command that resumes a run reads its recipe in the version that the run began with."""
    earlier = RunFolder(resumed).latest_record() if resumed and RunFolder(resumed).exists() else None
    current = _combine(task, recipe, None, flags, earlier)
    if earlier and lifecycle.changed_settings(earlier, current):
        versions = [current, *(_combine(task, recipe, version, flags, earlier) for version in RECIPE_VERSIONS)]
        # If none fits, the nearest makes the refusal name only what the user changed.
        return min(versions, key=lambda settings: len(lifecycle.changed_settings(earlier, settings)))
    return current


def _combine(
    task: Task, recipe: PathName | None, version: int | None, flags: Mapping[str, object], earlier: RunRecord | None
) -> TaskSettings:
    """A run that is continued from brings its own settings, unless a recipe is named."""
    flags = {name: name_of(value) if isinstance(value, Path | Model) else value for name, value in flags.items()}
    base = load_recipe(task, recipe or "paper", version)
    if flags.get("model") and (parent := _parent(str(flags["model"]), earlier)):
        theirs = parent.finished_record().settings
        if parent.is_ready and str(flags["model"]) in ready.NAMES:
            flags["model"] = parent.path.name  # `news` may come to mean a later version
        if theirs.task != task:
            raise InputError(f"the run {parent.path} is for {TASK_NAMES[theirs.task]}; use train-{theirs.task}")
        if recipe is None:
            base = theirs.model_dump() | {"limit": None}
            if theirs.reranker:
                base["rerank_model"] = str(parent.reranker)
        else:
            base = complete(theirs).fitted_with() | base
    return resolve(task, base, flags)


def _parent(model: str, earlier: RunRecord | None) -> RunFolder | None:
    if earlier and earlier.from_release_1:
        return RunFolder(model) if RunFolder(model).exists() else None  # it took RUN/model for a plain checkpoint
    return RunFolder.named(model)


def run(
    settings: TaskSettings,
    sources: Sources,
    out: PathName,
    resume: bool,
    overwrite: bool,
    device: str,
    precision: str,
    options: TrainOptions | None,
) -> Run:
    if resume and overwrite:
        raise InputError("--resume continues a run and --overwrite replaces it: give one of them")
    folder, main = RunFolder(out), console.is_main_process()
    with joined() as processes:
        if main:
            folder.check_usable(replace=resume or overwrite)
        _protect(folder, [*sources.files, settings.model])
        corpus = read_corpus(settings, sources)
        settings = complete(settings)
        with folder.locked() if main else nullcontext():
            if main:  # again, since another job may have finished meanwhile
                folder.check_usable(replace=resume or overwrite)
            earlier = folder.latest_record() if resume and folder.exists() else None
            processes.wait()  # all have read the folder before the first writes to it
            if earlier:
                lifecycle.check_same(folder, earlier, settings, corpus.used())
            if earlier and earlier.status == "finished":
                console.note(f"The run {out} is already finished.")
                if main:
                    lifecycle.clear_checkpoints(folder)
                return folder.summary()

            from semtasks.training import job

            with explaining_memory(_MEMORY_REMEDY):
                job.train(settings, corpus, folder, earlier, device, precision, processes, options or TrainOptions())
    return folder.summary()


def _protect(folder: RunFolder, inputs: list[PathName]) -> None:
    replaced = {path.resolve() for path in (*folder.results, folder.checkpoints, folder.record_file)}
    for name in inputs:
        path = Path(name).resolve()
        if path.exists() and (path == folder.path.resolve() or replaced & {path, *path.parents}):
            raise InputError(f"training into {folder.path} would destroy the input {name}; choose another --out")
