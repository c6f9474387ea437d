"""`predict`: a data file to a predictions file, in constant memory."""

from pathlib import Path

from semtasks import console
from semtasks.data.options import PathName, Paths, ReadOptions, as_list
from semtasks.data.quality import Survey
from semtasks.data.reading import DataFile
from semtasks.data.writing import check_output, table_format
from semtasks.evaluation.predictions import write_predictions
from semtasks.model.members import BATCH_SIZE, System, describe


def predict(
    data: PathName,
    *,
    model: Paths,
    out: PathName,
    int8: bool = False,
    head: str | None = None,
    max_length: int | None = None,
    scale: str | None = None,
    device: str = "auto",
    batch_size: int = BATCH_SIZE,
    read: ReadOptions | None = None,
) -> Path:
    """Write one prediction for each row of `data` to `out`, in order. Several models form an ensemble."""
    file = DataFile(data, read)
    systems = describe(model, file, head, max_length, scale)
    target = check_output(out, [data, file.options.texts, file.options.articles, *as_list(model)])
    table_format(out)
    survey = Survey(file)
    warn_about(survey, systems)

    from semtasks.model.model import Predictor

    predictor = Predictor.load(systems, file, device, batch_size, int8)
    write_predictions(out, file.task, survey.most_options, predictor.run(file, survey.rows))
    return target


def warn_about(survey: Survey, systems: list[System]) -> None:
    for warning in survey.warnings():
        console.warn(warning)
    for system in systems:
        for warning in survey.language_warnings(system.settings.model):
            console.warn(warning)
