"""From a `model=` argument to a `Model`. torch is imported only once the arguments have passed their checks."""

from collections.abc import Sequence

from semtasks import console
from semtasks.data.options import PathName, check_batch_size
from semtasks.data.records import Task
from semtasks.data.records.reading import DataFile
from semtasks.encoders.processes import Processes
from semtasks.errors import InputError
from semtasks.host import undisturbed
from semtasks.model.members import BATCH_SIZE, describe
from semtasks.model.model import Model

Models = PathName | Model | Sequence[PathName | Model]
"""What every `model=` argument takes. Several form an ensemble."""


def load(
    model: Models,
    *,
    task: Task | None = None,
    head: str | None = None,
    max_length: int | None = None,
    scale: str | None = None,
    device: str = "auto",
    precision: str = "auto",
    batch_size: int = BATCH_SIZE,
    progress: bool = False,
) -> Model:
    """Load a run, a list of runs as an ensemble, or with `task`, a pretrained model that scores untrained.

    The calling program keeps its seed, threads, allocator, current device, process group, logging and warning filters.
    """
    with undisturbed(), console.as_library(progress):
        return open_model(
            model,
            task,
            head=head,
            max_length=max_length,
            scale=scale,
            device=device,
            precision=precision,
            batch_size=batch_size,
        ).load()


def open_model(
    model: Models,
    task: Task | DataFile | None = None,
    *,
    head: str | None = None,
    max_length: int | None = None,
    scale: str | None = None,
    revision: str | None = None,
    device: str = "auto",
    precision: str = "auto",
    batch_size: int = BATCH_SIZE,
    processes: Processes | None = None,
) -> Model:
    """A model whose weights load when they are first needed. A `Model` that is given keeps its own way of computing.

    `task` may be the file that the model must suit. `revision` is an earlier `identity` of this name, which for a model
    on the hub is the commit to read. A command gives its `processes`, which then share the work.
    """
    check_batch_size(batch_size)
    given = model if isinstance(model, Sequence) and not isinstance(model, str) else [model]
    parts = [part for one in given for part in (one.members if isinstance(one, Model) else [str(one)])]
    members = describe(parts, task, head, max_length, scale, revision)
    if len(given) == 1 and isinstance(given[0], Model):
        return given[0]
    return Model(members, device, precision, batch_size, processes)


def name_of(model: PathName | Model) -> str:
    """For what reads a model's files afresh, as training and exporting do."""
    if not isinstance(model, Model):
        return str(model)
    if len(model.members) > 1:
        raise InputError("an ensemble is not one model; give one of its members")
    return model.name
