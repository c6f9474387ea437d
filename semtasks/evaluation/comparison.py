"""`compare`: whether one system beats another by more than the choice of rows explains."""

from dataclasses import dataclass

import numpy as np

from semtasks.data.gold import read_gold
from semtasks.data.options import LabelStyle, PathName, ReadOptions
from semtasks.data.reading import DataFile
from semtasks.data.records import Scale, Task
from semtasks.errors import InputError
from semtasks.evaluation import metrics
from semtasks.evaluation.predictions import PredictionsFile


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
    """A paired bootstrap of two predictions files, and for accuracy McNemar's exact test. Both are two-sided."""
    if resamples < 100 or seed < 0:
        raise InputError("--resamples must be 100 or more, and --seed 0 or more")
    file = DataFile(gold, read, need_text=False)
    records = read_gold(file, Scale.parse(scale) if scale else None).records
    truth = np.array([record.label for record in records], float)
    systems, scores = [], []
    for path in (a, b):
        values = [p.value for p in PredictionsFile(path, file.options, file.task).match(records, prediction_labels)]
        result = metrics.score(records, values)
        if result.score is None:
            raise InputError(f"{path}: {metrics.hints(records, values, result)[0]}")
        systems.append(np.array(values, float))
        scores.append(result.score)
    difference = scores[0] - scores[1]
    n, (first, second) = len(records), systems
    interval, p = None, 1.0
    if n >= metrics.FEWEST_ROWS:
        statistic = _accuracy if file.task == "mc" else _pearson
        generator, at_once = np.random.default_rng(seed), max(2**20 // n, 1)
        drawn = []
        for done in range(0, resamples, at_once):
            rows = generator.integers(n, size=(min(at_once, resamples - done), n))
            drawn.append(statistic(truth[rows], first[rows]) - statistic(truth[rows], second[rows]))
        differences = np.concatenate(drawn)
        differences = differences[np.isfinite(differences)]  # a tiny sample can draw one row n times
        # Centred on zero, the differences show what chance alone would give.
        p = float(1 + np.sum(np.abs(differences - difference) >= abs(difference) - 1e-12)) / (1 + len(differences))
        low, high = np.quantile(differences, [0.025, 0.975])
        interval = (float(low), float(high))
    mcnemar = _mcnemar(first == truth, second == truth) if file.task == "mc" else None
    better = ("A" if difference > 0 else "B") if max(p, mcnemar or 0) < 0.05 else None
    return Comparison(file.task, result.metric, n, scores[0], scores[1], difference, interval, p, mcnemar, better)


def _accuracy(truth: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (truth == values).mean(1)


def _pearson(truth: np.ndarray, values: np.ndarray) -> np.ndarray:
    x, y = truth - truth.mean(1, keepdims=True), values - values.mean(1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        return (x * y).sum(1) / np.sqrt((x * x).sum(1) * (y * y).sum(1))


def _mcnemar(a_right: np.ndarray, b_right: np.ndarray) -> float:
    from scipy.stats import binomtest

    disagreements = int((a_right != b_right).sum())
    return float(binomtest(int((a_right & ~b_right).sum()), disagreements).pvalue) if disagreements else 1.0
