"""`compare`: whether one system beats another by more than the choice of rows explains."""

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from semtasks import console
from semtasks.data.options import LabelStyle, PathName, ReadOptions
from semtasks.data.records import Record, Scale
from semtasks.data.records.gold import read_gold
from semtasks.data.records.reading import DataFile
from semtasks.data.writing import check_output
from semtasks.errors import InputError
from semtasks.evaluation import bootstrap, held_out, metrics
from semtasks.evaluation.metrics import Comparison
from semtasks.evaluation.predictions import Prediction, PredictionsFile
from semtasks.evaluation.report import Errors, check_errors, write_comparison
from semtasks.run.folder import RunFolder
from semtasks.run.settings import SHARED


def compare(
    gold: PathName,
    a: PathName,
    b: PathName,
    *,
    report: PathName | None = None,
    errors: Errors | None = None,
    resamples: int = 10_000,
    seed: int = 42,
    scale: str | None = None,
    prediction_labels: LabelStyle = "auto",
    read: ReadOptions | None = None,
) -> Comparison:
    """A paired bootstrap of two systems, and for accuracy McNemar's exact test. Both are two-sided.

    A system is a predictions file, or a run, which limits the comparison to the rows of `gold` that it held out.
    `report` is an HTML page of the rows that only one system got right: all of them, or `errors` for each system.
    """
    if resamples < 100 or seed < 0:
        raise InputError("`resamples` must be 100 or more, and `seed` 0 or more")
    check_errors(errors, report)
    file, names = DataFile(gold, read, need_text=False), (str(a), str(b))
    if report:
        check_output(report, [*file.inputs, a, b])
    runs = {name: run for name in names if (run := RunFolder(name)).exists()}
    scale = scale or _scale_of(list(runs.values()), file)
    declared = Scale.parse(scale) if scale else None
    records = read_gold(file, declared).records

    held = {name: held_out.predictions_for(run, file.task, records) for name, run in runs.items()}
    known = [held_out.trained_rows(run, records) for run in runs.values()]
    trained = {at for at, record in enumerate(records) if any(record in rows for rows in known)}
    common = [at for at in range(len(records)) if all(found[at] is not None for found in held.values())]
    if len(common) < len(records):
        _account_for(gold, held, len(common), len(trained))
    counted = [at for at in common if at not in trained] or common
    systems = [
        [cast(Prediction, held[name][at]) for at in counted]
        if name in held
        else PredictionsFile(name, file.options, file.task).match(
            [records[at] for at in counted], prediction_labels, declared
        )
        for name in names
    ]
    records = [records[at] for at in counted]

    first, second = (np.array([prediction.value for prediction in system], float) for system in systems)
    score_a, score_b = _score(names[0], records, first), _score(names[1], records, second)
    truth = np.array([record.label for record in records], float)
    _, interval, p = bootstrap.paired(file.task, truth, first[None], second[None], resamples, seed)
    mcnemar = _mcnemar(first == truth, second == truth) if file.task == "mc" else None
    training_score = trained.issuperset(counted)
    decided = max(p, mcnemar or 0) < 0.05 and not training_score
    filled = [
        one.value if one.filled else other.value
        for one, other in zip(*systems, strict=True)
        if one.filled or other.filled
    ]
    result = Comparison(
        task=file.task,
        metric=SHARED[file.task].metric,
        n=len(records),
        a=score_a,
        b=score_b,
        difference=score_a - score_b,
        ci95=interval,
        p=p,
        mcnemar_p=mcnemar,
        better=("A" if score_a > score_b else "B") if decided else None,
        trained_on=len(trained),
        training_score=training_score,
        filled=len(filled),
        filled_with=next(iter(filled), None),
    )
    for caveat in result.caveats:
        console.warn(caveat)
    if report:
        write_comparison(report, names, records, systems, result, declared or Scale(), errors or "all")
    return result


def _score(name: str, records: Sequence[Record], values: np.ndarray) -> float:
    result = metrics.score(records, values.tolist())
    if result.score is None:
        raise InputError(f"{name}: {metrics.hints(records, values.tolist(), result)[0]}")
    return result.score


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


def _account_for(gold: PathName, held: Mapping[str, Sequence[Prediction | None]], common: int, trained: int) -> None:
    counts = ", and ".join(f"{name} held out {sum(v is not None for v in found):,}" for name, found in held.items())
    counts = f"Of the {len(next(iter(held.values()))):,} rows of {gold}, {trained:,} were trained on, {counts}"
    if not common:
        raise InputError(
            f"there is no row to compare on. {counts}, with none in common. Give the file that the runs were scored "
            "on; runs hold out the same rows if they have one dev file, or come from one `semtasks sweep`"
        )
    console.note(f"{counts}. They have {common:,} in common.")


def _mcnemar(a_right: np.ndarray, b_right: np.ndarray) -> float:
    from scipy.stats import binomtest

    disagreements = int((a_right != b_right).sum())
    return float(binomtest(int((a_right & ~b_right).sum()), disagreements).pvalue) if disagreements else 1.0
