"""`predict`: a data file to a predictions file, in constant memory."""

from pathlib import Path

from semtasks.data.options import PathName, ReadOptions
from semtasks.data.records.reading import DataFile
from semtasks.data.writing import check_output, table_format, write_rows
from semtasks.encoders.processes import joined
from semtasks.errors import InputError
from semtasks.model.loading import Models, open_model
from semtasks.model.members import BATCH_SIZE
from semtasks.run import ready


def predict(
    data: PathName,
    *,
    model: Models | None = None,
    out: PathName,
    explain: bool = False,
    precision: str = "auto",
    head: str | None = None,
    max_length: int | None = None,
    scale: str | None = None,
    device: str = "auto",
    batch_size: int = BATCH_SIZE,
    read: ReadOptions | None = None,
) -> Path:
    """Write one prediction for each row of `data` to `out`, in order.

    Several models form an ensemble. For pairs, no model means the ready one, and `explain` adds each score's evidence.
    """
    with joined() as processes:
        file = DataFile(data, read)
        if model is None and file.task == "mc":
            raise InputError("there is no ready model for questions; give `model`, such as a run or roberta-large")
        loaded = open_model(
            ready.folder() if model is None else model,
            file,
            head=head,
            max_length=max_length,
            scale=scale,
            device=device,
            precision=precision,
            batch_size=batch_size,
            processes=processes,
        )
        target = check_output(out, [*file.inputs, *loaded.paths])
        table_format(out)
        write_rows(out, *loaded.table(file, explain))
    return target
