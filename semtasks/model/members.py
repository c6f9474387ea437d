"""The members of a model, as far as they are known without their weights. Runs are read here without torch."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from semtasks.data.options import check_choice
from semtasks.data.records import TASK_NAMES, Record, Scale, Task
from semtasks.data.records.reading import DataFile
from semtasks.errors import InputError, listing
from semtasks.evaluation import held_out
from semtasks.heads import HEADS, head_class, head_names
from semtasks.heads.recipes import resolve
from semtasks.run.folder import RunFolder
from semtasks.run.settings import TaskSettings
from semtasks.run.trained_rows import TrainedRows

if TYPE_CHECKING:
    from semtasks.encoders.pretrained import Pretrained
    from semtasks.model.scorer import Scorer

BATCH_SIZE = 32


@dataclass
class Member:
    """A run, or a pretrained model that scores untrained."""

    name: str
    """As the user gave it."""
    settings: TaskSettings
    run: RunFolder | None = None
    max_length: int | None = None
    """If the user gave one. Without it, the head chooses the length that a pretrained model reads."""
    revision: str | None = None
    scorer: "Scorer | None" = None
    """Once its weights are loaded."""

    @cached_property
    def source(self) -> "Pretrained":
        from semtasks.heads.base import source_of

        source = source_of(self.name)
        if self.run or source.folder or not self.revision:
            return source
        return replace(source, revision=self.revision.partition(" ")[0])

    @cached_property
    def location(self) -> str:
        """What finds it again from any folder."""
        if self.run and self.run.is_ready:
            return self.run.path.name
        path = self.run.path if self.run else Path(self.name).expanduser()
        return str(path.resolve()) if path.is_dir() else self.name

    @cached_property
    def identity(self) -> str:
        """Indexes store it: it must not change."""
        if self.run:
            reading = [getattr(self.settings, name, None) for name in ("max_length", "titles", "tail")]
            files = sorted((self.run.record().checksums or self.run.checksums()).items())
            return hashlib.sha256(repr([reading, files]).encode()).hexdigest()

        from semtasks.heads.base import revision_of

        return f"{revision_of(self.source)} {self.max_length or ''}".strip()

    @cached_property
    def _stored_rows(self) -> TrainedRows | None:
        return self.run.trained_rows() if self.run else None

    def trained_rows(self, at_hand: Sequence[Record]) -> TrainedRows:
        return self._stored_rows or (held_out.trained_rows(self.run, at_hand) if self.run else TrainedRows())

    def outlive_files(self) -> None:
        """Read now what may be asked later, when its files may have changed or gone."""
        _ = self.location, self._stored_rows, self.settings.head == "bi" and self.identity


def describe(
    models: Sequence[str | Member],
    task: Task | DataFile | None,
    head: str | None,
    max_length: int | None,
    scale: str | None,
    revision: str | None,
) -> list[Member]:
    """`task` may be the file that the members must suit. A member that is given is only checked."""
    given = [model if isinstance(model, Member) else _run(model, max_length) for model in models]
    if not given:
        raise InputError("give `model`: a run, or a pretrained model that can score untrained")
    known = [member for member in given if isinstance(member, Member)]
    chosen = _task(given, task, head)
    if head:
        check_choice("`head`", head, head_names(chosen))
    for member in known:
        if head not in (None, member.settings.head):
            raise InputError(f"the {_called(member)} has the {member.settings.head} head; leave `head` out")
        if max_length not in (None, member.max_length):
            raise InputError(f"the {_called(member)} is loaded already; give `max_length` to `load`")
    scales = {str(member.settings.score_scale): Path(member.name).name for member in known}
    if scale:
        scales.setdefault(str(Scale.parse(scale)), "`scale`")
    if len(scales) > 1:
        found = listing([f"{value} ({name})" for value, name in scales.items()])
        raise InputError(f"different scales can't be combined: {found}. A run keeps the scale that it was trained on")
    shared = {name: value for member in known for name, value in member.settings.inherited().items()}
    values = {"max_length": max_length, "scale": scale} | shared
    return [
        one
        if isinstance(one, Member)
        else Member(one, _untrained(one, chosen, head, values), None, max_length, revision)
        for one in given
    ]


def _run(name: str, max_length: int | None) -> Member | str:
    """Or the name again, if it is not a run's."""
    if not (run := RunFolder.named(name)):
        return name
    settings = run.finished_record().settings
    if max_length is not None:
        settings = resolve(settings.task, settings.model_dump(), {"max_length": max_length})
    return Member(name, settings, run, max_length)


def _called(member: Member) -> str:
    return f"{'run' if member.run else 'model'} {member.name}"


def _task(models: Sequence[Member | str], given: Task | DataFile | None, head: str | None) -> Task:
    known = [member for member in models if isinstance(member, Member)]
    if isinstance(given, DataFile):
        for member in known:
            given.expect(member.settings.task, f"the {_called(member)}")
        return given.task
    if given:
        check_choice("`task`", given, tuple(TASK_NAMES))
    implied = [*(member.settings.task for member in known), *([HEADS[head][0]] if head in HEADS else [])]
    task = given or next(iter(implied), None)
    if task is None:
        raise InputError(f'{models[0]} is not a run, so say what it is for: task="mc" for questions, "sim" for pairs')
    for member in known:
        if member.settings.task != task:
            raise InputError(f"the {_called(member)} is for {TASK_NAMES[member.settings.task]}, not {TASK_NAMES[task]}")
    return task


def _untrained(name: str, task: Task, head: str | None, values: dict[str, object]) -> TaskSettings:
    able = [known for known in head_names(task) if head_class(known).untrained is not None]
    if head and head not in able:
        raise InputError(
            f'{name} is not a run, and `head="{head}"` needs training; train it, or use `head="{able[0]}"`'
        )
    head = head or able[0]
    return resolve(task, {"head": head, "model": name, **(head_class(head).untrained or {})}, values)
