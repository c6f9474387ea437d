import json
from dataclasses import asdict
from typing import Annotated, cast

from typer import Argument, Option

import semtasks
from semtasks import console
from semtasks.cli import flags
from semtasks.cli.evaluate import error_count
from semtasks.data.options import LabelStyle, ReadOptions


@flags.reads_data
def compare(
    *,
    gold: Annotated[str, Argument(help="Labelled questions or article pairs.")],
    a: Annotated[str, Argument(help="One system's predictions, or a run, for the rows that it held out.")],
    b: Annotated[str, Argument(help="The other's.")],
    as_json: flags.Json = False,
    report: Annotated[
        str | None, Option(metavar="FILE.html", help="Also write a page of the rows that only one got right.")
    ] = None,
    errors: Annotated[str | None, Option(metavar="N|all", help="How many it lists for each (default all).")] = None,
    resamples: Annotated[int, Option(metavar="N", help="Bootstrap samples.")] = 10_000,
    seed: Annotated[int, Option(metavar="N", help="The bootstrap's seed.")] = 42,
    scale: flags.ScaleFlag = None,
    prediction_labels: flags.PredictionLabels = "auto",
    read: ReadOptions,
) -> None:
    """Test whether one system really beats another on the same rows."""
    style = cast(LabelStyle, prediction_labels)  # checked where it is used
    found = semtasks.compare(
        gold,
        a,
        b,
        report=report,
        errors=error_count(errors),
        resamples=resamples,
        seed=seed,
        scale=scale,
        prediction_labels=style,
        read=read,
    )
    if as_json:
        console.result(json.dumps(asdict(found)))
    else:
        console.table(*found.table(a, b))
        console.result("\n".join(found.summary))
    if report:
        console.note(f"Wrote {report}")
