"""`load`, and the same for a command. torch is imported only once the arguments have passed their checks."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from semtasks import console
from semtasks.data.options import Paths, check_batch_size
from semtasks.data.records import Record, Task
from semtasks.encoders.processes import Processes
from semtasks.errors import explaining_memory
from semtasks.host import undisturbed
from semtasks.model.members import BATCH_SIZE, Member, describe

if TYPE_CHECKING:
    from semtasks.encoders.runtime import Runtime
    from semtasks.heads.base import Head
    from semtasks.model.model import Model, Scorer


def load(
    model: Paths,
    *,
    task: Task | None = None,
    head: str | None = None,
    max_length: int | None = None,
    scale: str | None = None,
    device: str = "auto",
    precision: str = "auto",
    batch_size: int = BATCH_SIZE,
    progress: bool = False,
) -> "Model":
    """Load a run, a list of runs as an ensemble, or with `task`, a pretrained model that scores untrained.

    The calling program keeps its seed, threads, allocator, current device, process group, logging and warning filters.
    """
    with undisturbed(), console.as_library(progress):
        members = describe(model, task, head, max_length, scale)
        check_batch_size(batch_size)

        import torch

        from semtasks.data.formats.memory import warm_up
        from semtasks.encoders.runtime import Runtime, choose_device, device_for

        warm_up()
        target = choose_device(device_for(device, precision))
        with torch.random.fork_rng(devices=[]):  # a new pooler or task head draws its weights
            return _load(
                members, lambda old: Runtime.choose(target, precision, release_1=old), batch_size, (), lasting=True
            )


def load_for_command(
    members: Sequence[Member],
    records: Iterable[Record],
    processes: Processes,
    *,
    device: str,
    precision: str,
    int8: bool,
    batch_size: int,
) -> "Model":
    """A model whose work is shared among the processes. `records` are checked before any weights load."""
    check_batch_size(batch_size)

    from semtasks.encoders.runtime import Runtime, claim_for_predicting

    target, precision = claim_for_predicting(device, precision, int8, processes)
    choose = partial(Runtime.choose, target, precision, processes)
    return _load(members, lambda old: choose(release_1=old), batch_size, records, lasting=False)


def _load(
    members: Sequence[Member],
    choose: Callable[[bool], "Runtime"],
    batch_size: int,
    records: Iterable[Record],
    *,
    lasting: bool,
) -> "Model":
    """A `lasting` model owns all its weights, so that its files may change or go."""
    from semtasks.model.model import Model

    runtimes = [choose(bool(member.record and member.record.from_release_1)) for member in members]
    heads = [_open(member, lasting) for member in members]
    for head in heads:
        head.check(records)
    with explaining_memory("use a smaller model, or fewer at once"):
        scorers = [_scorer(*parts) for parts in zip(members, heads, runtimes, strict=True)]
    console.note(f"Computing on {' and '.join(dict.fromkeys(map(str, runtimes)))}.")
    return Model(scorers, batch_size)


def _open(member: Member, lasting: bool) -> "Head":
    from semtasks.heads import head_class
    from semtasks.heads.base import open_head, source_of

    settings, source = member.settings, replace(source_of(member.name), map_vocabulary=not lasting)
    if member.length_is_open:
        settings = settings.model_copy(update={"max_length": head_class(settings.head).untrained_length(source)})
    return open_head(settings, source)


def _scorer(member: Member, head: "Head", runtime: "Runtime") -> "Scorer":
    from semtasks.augment.bertscore import Reranker
    from semtasks.encoders.packing import Packing
    from semtasks.heads.base import OWN_WEIGHTS
    from semtasks.model.model import Scorer

    with runtime.float32():
        head.load(runtime)
        if member.run and not head.restored:
            raise member.run.damage(f"model/{OWN_WEIGHTS} is missing or does not match its run.json")
        Packing(head.encoder, head.settings.task).pack()
        if not member.run:
            head.warn_if_unfit()
        if not (member.run and member.settings.reranker):
            return Scorer(head)
        reranker = Reranker(str(member.run.reranker), runtime)
        reranker.packing.pack()
        return Scorer(head, reranker)
