"""From what the user names with --model to each member of an ensemble. Runs are read here without torch."""

from dataclasses import dataclass
from pathlib import Path

from semtasks.data.options import Paths, as_list, check_choice
from semtasks.data.records import TASK_NAMES, Scale, Task
from semtasks.data.records.reading import DataFile
from semtasks.errors import InputError, listing
from semtasks.heads import HEADS, head_class, head_names
from semtasks.heads.recipes import resolve
from semtasks.run.folder import RunFolder
from semtasks.run.record import RunRecord
from semtasks.run.settings import TaskSettings

BATCH_SIZE = 32


@dataclass(frozen=True)
class Member:
    """A run, or with no `record`, a pretrained model that scores untrained."""

    name: str
    settings: TaskSettings
    run: RunFolder | None = None
    record: RunRecord | None = None
    length_is_open: bool = False
    """Neither a run nor the user has set `max_length`, so the head chooses it for this checkpoint."""


def describe(
    models: Paths, task: Task | DataFile | None, head: str | None, max_length: int | None, scale: str | None
) -> list[Member]:
    """`task` may be the file that the members must suit."""
    names = [str(name) for name in as_list(models)]
    if not names:
        raise InputError("give --model: a run, or a pretrained model that can score untrained")
    runs = {name: run for name in names if (run := RunFolder.named(name))}
    records = {name: run.finished_record() for name, run in runs.items()}
    chosen = _task(names, records, task, head)
    if head:
        check_choice("--head", head, head_names(chosen))
    scales: dict[str, str] = {}
    for name, record in records.items():
        if head not in (None, record.settings.head):
            raise InputError(f"the run {name} was trained with --head {record.settings.head}; leave --head out")
        scales[str(record.settings.score_scale)] = name
    if scale:
        scales.setdefault(str(Scale.parse(scale)), "--scale")
    if len(scales) > 1:
        found = listing([f"{value} ({Path(name).name})" for value, name in scales.items()])
        raise InputError(f"different scales can't be combined: {found}. A run keeps the --scale that it was trained on")
    shared = {name: value for record in records.values() for name, value in record.settings.inherited().items()}
    flags = {"max_length": max_length}
    return [
        Member(name, resolve(chosen, records[name].settings.model_dump(), flags), runs[name], records[name])
        if name in runs
        else _untrained(name, chosen, head, flags | {"scale": scale} | shared)
        for name in names
    ]


def _task(names: list[str], records: dict[str, RunRecord], given: Task | DataFile | None, head: str | None) -> Task:
    if isinstance(given, DataFile):
        for name, record in records.items():
            given.expect(record.settings.task, f"the run {name}")
        return given.task
    if given:
        check_choice("task", given, tuple(TASK_NAMES))
    implied = [*(record.settings.task for record in records.values()), *([HEADS[head][0]] if head in HEADS else [])]
    task = given or next(iter(implied), None)
    if task is None:
        raise InputError(f'{names[0]} is not a run, so say what it is for: task="mc" for questions, or "sim" for pairs')
    for name, record in records.items():
        if record.settings.task != task:
            raise InputError(f"the run {name} is for {TASK_NAMES[record.settings.task]}, not {TASK_NAMES[task]}")
    return task


def _untrained(name: str, task: Task, head: str | None, flags: dict[str, object]) -> Member:
    able = [known for known in head_names(task) if head_class(known).untrained is not None]
    if head and head not in able:
        raise InputError(f"{name} is not a run, and --head {head} needs training; train it, or use --head {able[0]}")
    head = head or able[0]
    settings = resolve(task, {"head": head, "model": name, **(head_class(head).untrained or {})}, flags)
    return Member(name, settings, length_is_open=flags["max_length"] is None)
