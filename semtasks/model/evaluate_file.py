"""`evaluate`: score a model or a predictions file. Only the first loads torch."""

from contextlib import nullcontext

from semtasks import console
from semtasks.data.options import LabelStyle, PathName, Paths, ReadOptions, as_list
from semtasks.data.records import Scale
from semtasks.data.records.articles import holds_stories
from semtasks.data.records.gold import read_gold
from semtasks.data.records.quality import Survey
from semtasks.data.records.reading import DataFile
from semtasks.data.writing import check_output
from semtasks.encoders.processes import ALONE, joined
from semtasks.errors import InputError
from semtasks.evaluation import metrics
from semtasks.evaluation.bcubed import score_grouping
from semtasks.evaluation.metrics import Score
from semtasks.evaluation.predictions import PredictionsFile
from semtasks.model.loading import load_for_command
from semtasks.model.members import BATCH_SIZE, describe
from semtasks.model.row_checks import warn_about


def evaluate(
    gold: PathName,
    *,
    model: Paths | None = None,
    predictions: PathName | None = None,
    report: PathName | None = None,
    int8: bool = False,
    precision: str = "auto",
    head: str | None = None,
    max_length: int | None = None,
    scale: str | None = None,
    device: str = "auto",
    batch_size: int = BATCH_SIZE,
    prediction_labels: LabelStyle = "auto",
    read: ReadOptions | None = None,
) -> Score:
    """Score `model` or `predictions` against the labels in `gold`; with `report`, also write an HTML page."""
    if bool(model) == bool(predictions):
        raise InputError("give either --model or --predictions")
    if predictions and (int8 or head or max_length or precision != "auto"):
        raise InputError("--precision, --int8, --head and --max-length apply to --model, not to --predictions")
    if holds_stories(gold, read):
        if not predictions or report:
            raise InputError(
                f"{gold} holds articles with their stories. Make a grouping, and its page, with `semtasks group`; "
                "then give that file as --predictions, without --report"
            )
        return score_grouping(gold, predictions, read or ReadOptions())
    with joined() if model else nullcontext(ALONE) as processes:
        file = DataFile(gold, read, need_text=bool(model))
        members = describe(model, file, head, max_length, scale) if model else []
        if report:
            folders = [member.run.path for member in members if member.run]
            check_output(report, [*file.inputs, predictions, *as_list(model), *folders])
        if predictions:
            records = read_gold(file, Scale.parse(scale) if scale else None).records
            predicted = PredictionsFile(predictions, file.options, file.task).match(records, prediction_labels)
        else:
            records = read_gold(file, members[0].settings.score_scale).records
            warn_about(Survey(records), [member.settings for member in members])
            loaded = load_for_command(
                members, records, processes, device=device, precision=precision, int8=int8, batch_size=batch_size
            )
            predicted = [prediction for _, prediction in loaded.stream(records, len(records))]
    values = [prediction.value for prediction in predicted]
    result = metrics.score(records, values)
    hints = metrics.hints(records, values, result)
    for hint in hints:
        console.warn(hint)
    if report and console.is_main_process():
        from semtasks.evaluation.report import write_report

        names = [str(name) for name in as_list(model or predictions)]
        runs = {member.name: member.run for member in members if member.run}
        write_report(report, names, records, predicted, result, hints, runs)
    return result
