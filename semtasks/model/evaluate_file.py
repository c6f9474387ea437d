"""`evaluate`: score a model or a predictions file. Only the first loads torch."""

from contextlib import nullcontext

from semtasks import console
from semtasks.data.options import LabelStyle, PathName, ReadOptions
from semtasks.data.records import Record, Scale
from semtasks.data.records.gold import read_gold
from semtasks.data.records.reading import DataFile
from semtasks.data.writing import check_output
from semtasks.encoders.processes import ALONE, joined
from semtasks.errors import InputError
from semtasks.evaluation import metrics
from semtasks.evaluation.grouping import is_grouping, read_grouping, score_grouping
from semtasks.evaluation.metrics import Score
from semtasks.evaluation.predictions import PredictionsFile
from semtasks.evaluation.report import Errors, check_errors, write_evaluation, write_grouping
from semtasks.model.loading import Models, open_model
from semtasks.model.members import BATCH_SIZE

_ERRORS = 20


def evaluate(
    gold: PathName,
    *,
    model: Models | None = None,
    predictions: PathName | None = None,
    report: PathName | None = None,
    errors: Errors | None = None,
    precision: str = "auto",
    head: str | None = None,
    max_length: int | None = None,
    scale: str | None = None,
    device: str = "auto",
    batch_size: int = BATCH_SIZE,
    prediction_labels: LabelStyle = "auto",
    read: ReadOptions | None = None,
) -> Score:
    """Score `model` or `predictions` against the labels in `gold`, but for the rows that the model trained on.

    `report` is an HTML page with charts and the worst `errors`: 20 unless a number or "all" is given.
    For articles with their stories, the errors are the merges and the splits.
    """
    if bool(model) == bool(predictions):
        raise InputError("give either `model` or `predictions`")
    if predictions and (head or max_length or precision != "auto"):
        raise InputError("`precision`, `head` and `max_length` apply to `model`, not to `predictions`")
    check_errors(errors, report)
    read = read or ReadOptions()
    if is_grouping(gold, read):
        if not predictions:
            raise InputError(
                f"{gold} holds articles with their stories. Make a grouping with `semtasks group`, "
                "and give that file as `predictions`"
            )
        return _evaluate_grouping(gold, predictions, report, errors or _ERRORS, read)
    with joined() if model else nullcontext(ALONE) as processes:
        file = DataFile(gold, read, need_text=bool(model))
        if report:
            check_output(report, [*file.inputs, predictions])
        trained: list[Record] = []
        if model:
            loaded = open_model(
                model,
                file,
                head=head,
                max_length=max_length,
                scale=scale,
                device=device,
                precision=precision,
                batch_size=batch_size,
                processes=processes,
            )
            if report:
                check_output(report, loaded.paths)
            unseen: list[Record] = []
            records = read_gold(file, loaded.scale).records
            for record, seen in zip(records, loaded.trained_on(records), strict=True):
                (trained if seen else unseen).append(record)
            records, members = unseen or trained, loaded.members
            loaded.survey(records)
            predicted = [prediction for _, prediction in loaded.load(records).stream(records, len(records))]
        else:
            declared, members = Scale.parse(scale) if scale else None, []
            records = read_gold(file, declared).records
            found = PredictionsFile(str(predictions), file.options, file.task)
            predicted = found.match(records, prediction_labels, declared)
    values = [prediction.value for prediction in predicted]
    filled = [(record, one.value) for record, one in zip(records, predicted, strict=True) if one.filled]
    result = metrics.with_counts(metrics.score(records, values), trained, records is trained, filled)
    hints = metrics.hints(records, values, result)
    for warning in (*result.caveats, *hints):
        console.warn(warning)
    if report:
        names = [member.name for member in members] or [str(predictions)]
        runs = {member.name: member.run for member in members if member.run and member.run.exists()}
        write_evaluation(report, names, records, predicted, result, hints, runs, errors or _ERRORS)
    return result


def _evaluate_grouping(
    gold: PathName, predictions: PathName, report: PathName | None, errors: Errors, read: ReadOptions
) -> Score:
    if report:
        check_output(report, [gold, predictions])
    articles = read_grouping(gold, predictions, read)
    result = score_grouping(articles)
    if report:
        write_grouping(report, gold, predictions, articles, result, errors)
    return result
