"""`compare`: whether one system beats another by more than the choice of rows explains."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from semtasks import console
from semtasks.data.options import LabelStyle, PathName, ReadOptions
from semtasks.data.records import Scale, Task
from semtasks.data.records.gold import read_gold
from semtasks.data.records.reading import DataFile
from semtasks.errors import InputError
from semtasks.evaluation import bootstrap, held_out, metrics
from semtasks.evaluation.predictions import PredictionsFile
from semtasks.run.folder import RunFolder


@dataclass(frozen=True)
class Comparison:
    task: Task
    metric: str
    n: int
    a: float
    b: float
    difference: float
    """A's score minus B's."""
    ci95: metrics.Interval | None
    """None where there are too few rows to resample."""
    p: float
    mcnemar_p: float | None
    better: str | None
    """'A' or 'B' where every test's p is below 0.05."""


def compare(
    gold: PathName,
    a: PathName,
    b: PathName,
    *,
    resamples: int = 10_000,
    seed: int = 42,
    scale: str | None = None,
    prediction_labels: LabelStyle = "auto",
    read: ReadOptions | None = None,
) -> Comparison:
    """A paired bootstrap of two systems, and for accuracy McNemar's exact test. Both are two-sided.

    A system is a predictions file, or a run, which limits the comparison to the rows of `gold` that it held out.
    """
    if resamples < 100 or seed < 0:
        raise InputError("--resamples must be 100 or more, and --seed 0 or more")
    file = DataFile(gold, read, need_text=False)
    runs = {str(name): run for name in (a, b) if (run := RunFolder(name)).exists()}
    scale = scale or _scale_of(list(runs.values()), file)
    records = read_gold(file, Scale.parse(scale) if scale else None).records
    held = {name: held_out.predictions_for(run, file.task, records) for name, run in runs.items()}
    common = [at for at in range(len(records)) if all(found[at] is not None for found in held.values())]
    if len(common) < len(records):
        _account_for(gold, held, len(common))
    records = [records[at] for at in common]
    systems, scores = [], []
    for name in map(str, (a, b)):
        if name in held:
            values = [cast(float, held[name][at]) for at in common]
        else:
            values = [p.value for p in PredictionsFile(name, file.options, file.task).match(records, prediction_labels)]
        result = metrics.score(records, values)
        if result.score is None:
            raise InputError(f"{name}: {metrics.hints(records, values, result)[0]}")
        systems.append(np.array(values, float))
        scores.append(result.score)
    truth, (first, second) = np.array([record.label for record in records], float), systems
    _, interval, p = bootstrap.paired(file.task, truth, first[None], second[None], resamples, seed)
    difference = scores[0] - scores[1]
    mcnemar = _mcnemar(first == truth, second == truth) if file.task == "mc" else None
    better = ("A" if difference > 0 else "B") if max(p, mcnemar or 0) < 0.05 else None
    return Comparison(
        file.task, result.metric, result.n, scores[0], scores[1], difference, interval, p, mcnemar, better
    )


def _scale_of(runs: Sequence[RunFolder], file: DataFile) -> str | None:
    """The scale that the runs predict on, once they are known to suit the file."""
    scales = set()
    for run in runs:
        settings = run.scored_record().settings
        file.expect(settings.task, f"the run {run.path}")
        scales.add(str(settings.score_scale))
    if len(scales) > 1:
        raise InputError(f"the runs predict on different scales, {' and '.join(sorted(scales))}")
    return scales.pop() if scales and file.task == "sim" else None


def _account_for(gold: PathName, held: Mapping[str, Sequence[float | None]], common: int) -> None:
    counts = ", and ".join(f"{name} held out {sum(v is not None for v in found):,}" for name, found in held.items())
    counts = f"Of the {len(next(iter(held.values()))):,} rows of {gold}, {counts}"
    if not common:
        raise InputError(
            f"there is no row to compare on. {counts}, with none in common. Give the file that the runs were scored "
            "on; runs hold out the same rows if they have one --dev, or come from one `semtasks sweep`"
        )
    console.note(f"{counts}. Comparing on {common:,}.")


def _mcnemar(a_right: np.ndarray, b_right: np.ndarray) -> float:
    from scipy.stats import binomtest

    disagreements = int((a_right != b_right).sum())
    return float(binomtest(int((a_right & ~b_right).sum()), disagreements).pvalue) if disagreements else 1.0
