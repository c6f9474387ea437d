"""`predict`: a data file to a predictions file, in constant memory."""

from pathlib import Path

from semtasks.data.options import PathName, ReadOptions
from semtasks.data.records.quality import Survey
from semtasks.data.records.reading import DataFile
from semtasks.data.writing import check_output, table_format
from semtasks.encoders.processes import joined
from semtasks.errors import InputError
from semtasks.evaluation.predictions import write_predictions
from semtasks.model.loading import Models, open_model
from semtasks.model.members import BATCH_SIZE
from semtasks.model.row_checks import warn_about
from semtasks.run import ready


def predict(
    data: PathName,
    *,
    model: Models | None = None,
    out: PathName,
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
        survey = Survey(file)
        warn_about(survey, [member.settings for member in loaded.members])
        write_predictions(out, file.task, survey.most_options, loaded.load(file).stream(file, survey.rows))
    return target
