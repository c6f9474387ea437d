"""The bootstrap: how much of a score, or of a difference between two systems, the choice of rows could explain."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from semtasks.data.records import Task
from semtasks.evaluation.metrics import FEWEST_ROWS, Interval


class Difference(NamedTuple):
    value: float
    ci95: Interval | None
    """None where there are too few rows to resample."""
    p: float


def resample(
    statistic: Callable[[np.ndarray], np.ndarray], n: int, resamples: int, seed: int
) -> tuple[Interval, np.ndarray]:
    """The 95% percentile interval, and the draws. `statistic` takes the rows' positions, as [draws, rows]."""
    from scipy.stats import bootstrap

    how = {"n_resamples": resamples, "batch": max(2**20 // n, 1), "method": "percentile", "rng": seed}
    found = bootstrap([np.arange(n)], lambda rows, axis: statistic(rows), **how)
    low, high = map(float, found.confidence_interval)
    return (low, high), found.bootstrap_distribution


def _scores(task: Task, truth: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Accuracy or Pearson, along the last axis."""
    if task == "mc":
        return (truth == values).mean(-1)
    x, y = truth - truth.mean(-1, keepdims=True), values - values.mean(-1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        return (x * y).sum(-1) / np.sqrt((x * x).sum(-1) * (y * y).sum(-1))


def paired(
    task: Task, truth: np.ndarray, first: np.ndarray, second: np.ndarray, resamples: int = 10_000, seed: int = 42
) -> Difference:
    """The first's score minus the second's. Each system is [seeds, rows], and its score is the mean over its seeds."""

    def gap(rows: np.ndarray) -> np.ndarray:
        one, other = (_scores(task, truth[rows], system[:, rows]).mean(0) for system in (first, second))
        return np.nan_to_num(one - other)  # a draw of a few rows can be constant, and then shows no difference

    difference = float(gap(np.arange(len(truth))))
    if len(truth) < FEWEST_ROWS:
        return Difference(difference, None, 1.0)
    interval, drawn = resample(gap, len(truth), resamples, seed)
    # Centred on zero, the differences show what chance alone would give.
    p = float(1 + np.sum(np.abs(drawn - difference) >= abs(difference) - 1e-12)) / (1 + resamples)
    return Difference(difference, interval, p)
