"""The paired bootstrap: how much of a difference between two systems the choice of rows could explain."""

from typing import NamedTuple

import numpy as np

from semtasks.data.records import Task
from semtasks.evaluation.metrics import FEWEST_ROWS, Interval


class Difference(NamedTuple):
    value: float
    ci95: Interval | None
    """None where there are too few rows to resample."""
    p: float


def scores(task: Task, truth: np.ndarray, values: np.ndarray) -> np.ndarray:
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
        one, other = (scores(task, truth[rows], system[:, rows]).mean(0) for system in (first, second))
        return one - other

    n = len(truth)
    difference = float(gap(np.arange(n)))
    if n < FEWEST_ROWS:
        return Difference(difference, None, 1.0)
    generator, at_once = np.random.default_rng(seed), max(2**20 // n, 1)
    sizes = (min(at_once, resamples - done) for done in range(0, resamples, at_once))
    drawn = np.concatenate([gap(generator.integers(n, size=(size, n))) for size in sizes])
    drawn = drawn[np.isfinite(drawn)]  # a tiny sample can draw one row n times
    # Centred on zero, the differences show what chance alone would give.
    p = float(1 + np.sum(np.abs(drawn - difference) >= abs(difference) - 1e-12)) / (1 + len(drawn))
    low, high = np.quantile(drawn, [0.025, 0.975])
    return Difference(difference, (float(low), float(high)), p)
