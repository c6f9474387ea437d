"""`predict`: a data file to a predictions file, in constant memory."""

from pathlib import Path

from semtasks.data.options import PathName, Paths, ReadOptions, as_list
from semtasks.data.records.quality import Survey
from semtasks.data.records.reading import DataFile
from semtasks.data.writing import check_output, table_format
from semtasks.encoders.processes import joined
from semtasks.errors import InputError
from semtasks.evaluation.predictions import write_predictions
from semtasks.model.loading import load_for_command
from semtasks.model.members import BATCH_SIZE, describe
from semtasks.model.row_checks import warn_about
from semtasks.run import ready


def predict(
    data: PathName,
    *,
    model: Paths | None = None,
    out: PathName,
    int8: bool = False,
    precision: str = "auto",
    head: str | None = None,
    max_length: int | None = None,
    scale: str | None = None,
    device: str = "auto",
    batch_size: int = BATCH_SIZE,
    read: ReadOptions | None = None,
) -> Path:
    """Write one prediction for each row of `data` to `out`, in order.

    Several models form an ensemble. For pairs, no model means the ready one.
    """
    with joined() as processes:
        file = DataFile(data, read)
        if model is None and file.task == "mc":
            raise InputError("there is no ready model for questions; give --model, such as a run or roberta-large")
        members = describe(ready.folder() if model is None else model, file, head, max_length, scale)
        runs = [member.run.path for member in members if member.run]
        target = check_output(out, [*file.inputs, *as_list(model), *runs])
        table_format(out)
        survey = Survey(file)
        warn_about(survey, [member.settings for member in members])
        loaded = load_for_command(
            members, file, processes, device=device, precision=precision, int8=int8, batch_size=batch_size
        )
        write_predictions(out, file.task, survey.most_options, loaded.stream(file, survey.rows))
    return target
