"""`train-mc` and `train-sim`. All that can be refused without torch is refused here."""

from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from semtasks import console
from semtasks.data.options import PathName, Paths, ReadOptions, as_list
from semtasks.data.records import TASK_NAMES, Task
from semtasks.errors import InputError
from semtasks.runs.folder import Run, RunFolder
from semtasks.runs.settings import Settings, load_recipe, resolve
from semtasks.training import lifecycle
from semtasks.training.corpus import read_corpus
from semtasks.training.options import TrainOptions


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
    read: ReadOptions | None = None,
    options: TrainOptions | None = None,
    **settings: Any,
) -> Run:
    """Fine-tune on multiple-choice questions. `settings`, such as `model` or `epochs`, beat the recipe's."""
    chosen = choose_settings("mc", recipe, settings)
    return run(chosen, train, dev, also_score, out, resume, overwrite, device, read, options)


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
    read: ReadOptions | None = None,
    options: TrainOptions | None = None,
    **settings: Any,
) -> Run:
    """Fine-tune on article pairs. `settings`, such as `model` or `epochs`, beat the recipe's."""
    chosen = choose_settings("sim", recipe, settings)
    return run(chosen, train, dev, also_score, out, resume, overwrite, device, read, options)


def choose_settings(task: Task, recipe: PathName | None, flags: Mapping[str, Any]) -> Settings:
    """A run that is continued from brings its own settings, unless a recipe is named."""
    flags = {name: str(value) if isinstance(value, Path) else value for name, value in flags.items()}
    base = load_recipe(task, recipe or "paper")
    if flags.get("model") and (parent := RunFolder(flags["model"])).exists():
        inherited = parent.finished_record().settings
        if inherited.task != task:
            raise InputError(f"the run {parent.path} is for {TASK_NAMES[inherited.task]}; use train-{inherited.task}")
        if recipe is None:
            base = inherited.relevant() | {"limit": None}
            if inherited.rerank:
                base["rerank_model"] = str(parent.reranker)
        elif task == "sim":
            base = {"scale": inherited.scale} | base
    return resolve(task, base, flags)


def run(
    settings: Settings,
    train: Paths,
    dev: PathName | None,
    also_score: Paths,
    out: PathName,
    resume: bool,
    overwrite: bool,
    device: str,
    read: ReadOptions | None,
    options: TrainOptions | None,
) -> Run:
    if resume and overwrite:
        raise InputError("--resume continues a run and --overwrite replaces it: give one of them")
    folder, main, read = RunFolder(out), console.is_main_process(), read or ReadOptions()
    if main:
        folder.check_usable(replace=resume or overwrite)
    inputs = [
        *as_list(train),
        *as_list(dev),
        *as_list(also_score),
        *as_list(read.texts),
        *as_list(read.articles),
    ]
    _protect(folder, [*inputs, settings.model])
    corpus = read_corpus(settings, as_list(train), dev, as_list(also_score), read)
    with folder.locked() if main else nullcontext():
        if main:  # again, since another job may have finished meanwhile
            folder.check_usable(replace=resume or overwrite)
        earlier = folder.latest_record() if resume and folder.exists() else None
        if earlier:
            lifecycle.check_same(folder, earlier, settings, corpus.used())
        if earlier and earlier.status == "finished":
            console.note(f"The run {out} is already finished.")
            if main:
                lifecycle.clear_checkpoints(folder)
            return folder.summary()

        from semtasks.encoders import devices
        from semtasks.training import job

        with devices.explaining_memory(job.MEMORY_REMEDY):
            job.train(settings, corpus, folder, earlier, devices.choose(device), options or TrainOptions())
        devices.wait_for_all()
    return folder.summary()


def _protect(folder: RunFolder, inputs: list[PathName]) -> None:
    replaced = {path.resolve() for path in (*folder.results, folder.checkpoints, folder.record_file)}
    for name in inputs:
        path = Path(name).resolve()
        if path.exists() and (path == folder.path.resolve() or replaced & {path, *path.parents}):
            raise InputError(f"training into {folder.path} would destroy the input {name}; choose another --out")
