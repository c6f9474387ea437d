import json
from dataclasses import asdict
from typing import Annotated, cast

from typer import Argument, Option

import semtasks
from semtasks import console
from semtasks.cli import flags
from semtasks.data.options import LabelStyle, ReadOptions


@flags.reads_data
def compare(
    *,
    gold: Annotated[str, Argument(help="Labelled questions or article pairs.")],
    a: Annotated[str, Argument(help="One system's predictions, or a run, for the rows that it held out.")],
    b: Annotated[str, Argument(help="The other's.")],
    as_json: flags.Json = False,
    resamples: Annotated[int, Option(metavar="N", help="Bootstrap samples.")] = 10_000,
    seed: Annotated[int, Option(metavar="N", help="The bootstrap's seed.")] = 42,
    scale: flags.ScaleFlag = None,
    prediction_labels: flags.PredictionLabels = "auto",
    read: ReadOptions,
) -> None:
    """Test whether one system really beats another on the same rows."""
    style = cast(LabelStyle, prediction_labels)  # checked where it is used
    found = semtasks.compare(
        gold, a, b, resamples=resamples, seed=seed, scale=scale, prediction_labels=style, read=read
    )
    if as_json:
        console.result(json.dumps(asdict(found)))
        return
    console.table(["", "System", found.metric.capitalize()], [["A", a, f"{found.a:.4f}"], ["B", b, f"{found.b:.4f}"]])
    mcnemar = "" if found.mcnemar_p is None else f", McNemar p = {found.mcnemar_p:.4g}"
    interval = "95% interval [{:+.4f}, {:+.4f}]".format(*found.ci95) if found.ci95 else "too few rows for an interval"
    console.result(f"A - B = {found.difference:+.4f}, {interval}, p = {found.p:.4g}{mcnemar}, n = {found.n:,}")
    console.result(f"{found.better} is better." if found.better else "These rows can't tell the two apart.")
