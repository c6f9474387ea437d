"""`train_mc` and `train_sim`, up to the first step that needs torch. `job.py` goes on from there."""

from collections.abc import Mapping
from pathlib import Path

from semtasks import console
from semtasks.data.options import PathName, Paths, ReadOptions, as_list
from semtasks.encoders.processes import joined
from semtasks.errors import InputError, explaining_memory
from semtasks.heads.recipes import Choices, typed
from semtasks.run.folder import Run, RunFolder
from semtasks.run.record import DataUsed, RunRecord
from semtasks.training import writing
from semtasks.training.choices import choose
from semtasks.training.corpus import Sources, read_corpus
from semtasks.training.options import TrainOptions

_MEMORY_REMEDY = (
    "raise `accumulate` (the batch stays the same), add `gradient_checkpointing=True`, "
    "or lower `max_length` or the model's size"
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
    choices = choose("mc", recipe, settings, _resumed(RunFolder(out), resume))
    sources = Sources(as_list(train), dev, as_list(also_score), read or ReadOptions())
    return run(choices, sources, out, resume, overwrite, device, precision, options)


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
    choices = choose("sim", recipe, settings, _resumed(RunFolder(out), resume))
    sources = Sources(as_list(train), dev, as_list(also_score), read or ReadOptions())
    return run(choices, sources, out, resume, overwrite, device, precision, options)


def run(
    choices: Choices,
    sources: Sources,
    out: PathName,
    resume: bool,
    overwrite: bool,
    device: str,
    precision: str,
    options: TrainOptions | None,
) -> Run:
    shared, folder = choices.shared, RunFolder(out)
    if resume and overwrite:
        raise InputError("`resume` continues a run and `overwrite` replaces it: give one of them")
    with joined() as processes:
        folder.check_usable(replace=resume or overwrite)
        _protect(folder, [*sources.files, shared.model])
        earlier = _resumed(folder, resume)
        corpus = read_corpus(shared, sources, limit_first=bool(earlier and earlier.limit_first))
        with writing.claimed(folder):
            folder.check_usable(replace=resume or overwrite)  # again, since another job may have finished meanwhile
            earlier = _resumed(folder, resume)
            processes.wait()  # all have read the folder before the first writes to it
            if earlier:
                _check_same(folder, earlier, choices, corpus.used())
            if earlier and earlier.status == "finished":
                console.note(f"The run {out} is already finished.")
                writing.clear_checkpoints(folder)
                return folder.summary()

            from semtasks.training import job

            with explaining_memory(_MEMORY_REMEDY):
                job.train(choices, corpus, folder, earlier, device, precision, processes, options or TrainOptions())
    return folder.summary()


def _resumed(folder: RunFolder, resume: bool) -> RunRecord | None:
    return folder.latest_record() if resume and folder.exists() else None


def _protect(folder: RunFolder, inputs: list[PathName]) -> None:
    replaced = {path.resolve() for path in (*folder.results, folder.checkpoints, folder.record_file)}
    for name in inputs:
        path = Path(name).resolve()
        if path.exists() and (path == folder.path.resolve() or replaced & {path, *path.parents}):
            raise InputError(f"training into {folder.path} would destroy the input {name}; choose another `out`")


def _check_same(folder: RunFolder, earlier: RunRecord, choices: Choices, data: Mapping[str, DataUsed]) -> None:
    before, now = typed(earlier.settings).model_dump(), choices.settings.model_dump()
    if earlier.recipe and choices.recipe_name:
        before["recipe"], now["recipe"] = earlier.recipe, choices.recipe_name
    changed = [name for name in before if name in now and before[name] != now[name]]
    changes = [f"{name} was {before[name]!r} and is now {now[name]!r}" for name in changed]
    if not changes:  # a changed limit or seed changes the rows too, which would only confuse
        for role in dict.fromkeys([*earlier.data, *data]):
            old, new = earlier.data.get(role), data.get(role)
            if not (old and new and old.sha256 == new.sha256):
                was, now_is = (f"{', '.join(used.files)} ({used.rows} rows)" if used else "none" for used in (old, new))
                changes.append(f"the {role} data differs: it was {was} and is now {now_is}")
    if changes:
        raise InputError(
            f"can't resume {folder.path}: {'; '.join(changes)}. "
            "Repeat the original command, or start again with `overwrite=True`"
        )
