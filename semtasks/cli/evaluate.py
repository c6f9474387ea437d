import json
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Option

import semtasks
from semtasks import console
from semtasks.cli import flags
from semtasks.data.options import LabelStyle, ReadOptions

if TYPE_CHECKING:
    from semtasks.evaluation.report import Errors


def error_count(text: str | None) -> "Errors | None":
    return cast("Errors | None", int(text) if text and text.isdecimal() else text)  # checked where it is used


@flags.reads_data
def evaluate(
    *,
    gold: Annotated[str, Argument(help="Labelled questions, article pairs, or articles with their story.")],
    model: Annotated[list[str] | None, Option(metavar="RUN", help=flags.MODEL_HELP)] = None,
    predictions: Annotated[str | None, Option(metavar="FILE", help="Anyone's predictions, matched by id.")] = None,
    as_json: flags.Json = False,
    report: Annotated[str | None, Option(metavar="FILE.html", help="Also write a page with charts and errors.")] = None,
    errors: Annotated[str | None, Option(metavar="N|all", help="How many errors the page lists (default 20).")] = None,
    precision: flags.Precision = "auto",
    head: flags.HeadName = None,
    max_length: flags.MaxLength = None,
    scale: flags.ScaleFlag = None,
    device: flags.Device = "auto",
    batch_size: flags.BatchSize = 32,
    prediction_labels: flags.PredictionLabels = "auto",
    read: ReadOptions,
) -> None:
    """Score a model or a predictions file, with 95% intervals."""
    score = semtasks.evaluate(
        gold,
        model=model,
        predictions=predictions,
        report=report,
        errors=error_count(errors),
        precision=precision,
        head=head,
        max_length=max_length,
        scale=scale,
        device=device,
        batch_size=batch_size,
        prediction_labels=cast(LabelStyle, prediction_labels),  # checked where it is used
        read=read,
    )

    from semtasks.evaluation.metrics import score_tables

    if as_json:
        console.result(json.dumps(score.to_dict()))
    else:
        for at, table in enumerate(score_tables(score)):
            if at:
                console.result("")
            console.table(*table)
    if report:
        console.note(f"Wrote {report}")
