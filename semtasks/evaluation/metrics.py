"""Accuracy and correlation, each with its 95% interval."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from statistics import NormalDist
from typing import Literal

import numpy as np

from semtasks.data.records import Pair, Question, Record, Task
from semtasks.evaluation.pairwise import PairScore

Interval = tuple[float, float]
Table = tuple[list[str], list[list[str]]]
"""A header and rows, for a terminal or a page."""
FEWEST_ROWS = 4
"""With fewer, a correlation or a mean error gets no interval."""
_FOREIGN_KEYS = {
    "mc": ("spearman", "mae", "filled", "precision", "recall", "alone", "pairs"),
    "sim": ("precision", "recall", "alone", "pairs"),
    "stories": ("spearman", "mae", "filled", "train"),
}
_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, kw_only=True)
class RowCounts:
    """The rows that a figure leaves out or fills in."""

    trained_on: int = 0
    """Those that a model is known to have trained on. They are left out, unless there is no other to score."""
    training_score: bool = False
    """Whether there was no other."""
    filled: int = 0
    """The pairs that had no prediction, and were scored as the constant `filled_with`."""
    filled_with: float | None = None

    @property
    def caveats(self) -> list[str]:
        """What is said wherever the figure is shown."""
        found = []
        if self.training_score:
            found.append("This is a training score, and says nothing of new rows: every row was trained on.")
        elif self.trained_on:
            found.append(f"{self.trained_on:,} row(s) that were trained on are left out.")
        if self.filled:
            found.append(f"{self.filled:,} pair(s) have no prediction, and count as {self.filled_with:g}.")
        return found


@dataclass(frozen=True)
class Score(RowCounts):
    """`score` is None where a correlation is undefined, and an interval where there are too few rows."""

    task: Task | Literal["stories"]
    metric: str
    score: float | None
    n: int
    ci95: Interval | None
    groups: dict[str, "Score"] = field(default_factory=dict)
    spearman: float | None = None
    spearman_ci95: Interval | None = None
    mae: float | None = None
    mae_ci95: Interval | None = None
    precision: float | None = None
    recall: float | None = None
    alone: float | None = None
    """For stories, the score of leaving every article alone."""
    pairs: dict[str, PairScore] = field(default_factory=dict)
    """For stories, the scores of `all` pairs, and of those `within_languages` and `across_languages`."""

    def to_dict(self) -> dict[str, object]:
        """What `semtasks evaluate` prints as JSON."""
        values = asdict(replace(self, groups={}))
        values["groups"] = {name: group.to_dict() for name, group in self.groups.items()}
        values["pairs"] = {name: pairs.to_dict() for name, pairs in self.pairs.items()}
        return {key: value for key, value in values.items() if not key.startswith(_FOREIGN_KEYS[self.task])}


@dataclass(frozen=True)
class Comparison(RowCounts):
    task: Task
    metric: str
    n: int
    a: float
    b: float
    difference: float
    """A's score minus B's."""
    ci95: Interval | None
    """None where there are too few rows to resample."""
    p: float
    mcnemar_p: float | None
    better: str | None
    """'A' or 'B' where every test's p is below 0.05, unless these are training scores."""

    @property
    def summary(self) -> list[str]:
        """The difference, and what follows from it."""
        mcnemar = "" if self.mcnemar_p is None else f", McNemar p = {self.mcnemar_p:.4g}"
        interval = "95% interval [{:+.4f}, {:+.4f}]".format(*self.ci95) if self.ci95 else "too few rows for an interval"
        return [
            f"A - B = {self.difference:+.4f}, {interval}, p = {self.p:.4g}{mcnemar}, n = {self.n:,}",
            f"{self.better} is better." if self.better else "These rows can't tell the two apart.",
        ]

    def table(self, a: str, b: str) -> Table:
        heading = f"{'Training score: ' * self.training_score}{self.metric.capitalize()}"
        return ["", "System", heading], [["A", a, show(self.a)], ["B", b, show(self.b)]]


def show(value: float | None, interval: Interval | None = None, digits: int = 4) -> str:
    if value is None:
        return "undefined"
    return f"{value:.{digits}f}" + (f" [{interval[0]:.{digits}f}, {interval[1]:.{digits}f}]" if interval else "")


def accuracy(right: Sequence[bool]) -> Score:
    from scipy.stats import binomtest

    low, high = binomtest(sum(right), len(right)).proportion_ci(method="wilson")
    return Score("mc", "accuracy", sum(right) / len(right), len(right), (float(low), float(high)))


def _pearson(first: np.ndarray, second: np.ndarray) -> float | None:
    if not (np.ptp(first) and np.ptp(second)):
        return None
    return float(np.corrcoef(first, second)[0, 1])


def _fisher(r: float | None, n: int, inflation: float = 1.0) -> Interval | None:
    if r is None or n < FEWEST_ROWS:
        return None
    if abs(r) >= 1:
        return (r, r)
    half = _Z * math.sqrt(inflation / (n - 3))
    return (math.tanh(math.atanh(r) - half), math.tanh(math.atanh(r) + half))


def correlation(gold: np.ndarray, predicted: np.ndarray, largest_error: float = math.inf) -> Score:
    """Fisher's z interval for Pearson, with Bonett and Wright's variance for Spearman; Student's t for MAE."""
    from scipy import stats

    n, errors = len(gold), np.abs(gold - predicted)
    r, rho = _pearson(gold, predicted), _pearson(stats.rankdata(gold), stats.rankdata(predicted))
    mae = float(errors.mean())
    half = float(stats.t.ppf(0.975, n - 1) * stats.sem(errors)) if n >= FEWEST_ROWS else None
    if half is not None and mae + half > largest_error + 1e-9:  # so wide that it says nothing
        half = None
    by_chance = n < 10 and abs(rho or 0) > 1 - 1e-9  # a few rows are easily in perfect order
    return Score(
        "sim",
        "pearson",
        r,
        n,
        _fisher(r, n),
        spearman=rho,
        spearman_ci95=None if by_chance else _fisher(rho, n, 1 + (rho or 0) ** 2 / 2),
        mae=mae,
        mae_ci95=None if half is None else (max(mae - half, 0.0), mae + half),
    )


def score(records: Sequence[Record], values: Sequence[float]) -> Score:
    """`values` holds the chosen option of each question, or the score of each pair."""
    if isinstance(records[0], Question):
        return accuracy([record.label == value for record, value in zip(records, values, strict=True)])
    gold, predicted = np.array([record.label for record in records], float), np.array(values, float)
    members: dict[str, list[int]] = {}
    for position, record in enumerate(records):
        if isinstance(record, Pair) and record.languages:
            members.setdefault(record.languages, []).append(position)
    span = float(np.ptp([gold, predicted]))
    groups = {name: correlation(gold[rows], predicted[rows], span) for name, rows in sorted(members.items())}
    return replace(correlation(gold, predicted, span), groups=groups)


def with_counts(
    result: Score, trained: Sequence[Record], training_score: bool, filled: Sequence[tuple[Record, float]]
) -> Score:
    """The score, and each of its groups, with its count of the rows that were trained on or filled in."""

    def counted(part: Score, group: str | None) -> Score:
        def inside(record: Record) -> bool:
            return group is None or (isinstance(record, Pair) and record.languages == group)

        constants = [value for record, value in filled if inside(record)]
        part = replace(part, trained_on=sum(map(inside, trained)), training_score=training_score)
        return replace(part, filled=len(constants), filled_with=next(iter(constants), None))

    return replace(counted(result, None), groups={name: counted(part, name) for name, part in result.groups.items()})


def hints(records: Sequence[Record], values: Sequence[float], result: Score) -> list[str]:
    """What a score says about the data or the model, beyond its size."""
    if len(values) > 1 and len(set(values)) == 1 and (result.task == "sim" or len(values) >= 20):
        undefined = ", so Pearson is undefined" if result.task == "sim" else ""
        return [
            f"the predictions are constant (all {values[0]:g}){undefined}. Check that the inputs are not empty; "
            "a model that collapsed needs a lower `lr` or more training"
        ]
    if result.score is None:
        return ["Pearson is undefined, since the gold scores are all the same; score more varied pairs"]
    if result.task == "sim" and result.score < -0.3:
        return [
            "Pearson is strongly negative: one scale may be reversed. In the task, 1 is the same story and 4 is "
            'unrelated; if higher means closer in your data, train and predict with a scale, such as `scale="1:4"`'
        ]
    return []


def near_chance(records: Sequence[Record], result: Score) -> bool:
    """Whether the score is under 10 points above guessing, or, on enough rows to tell, its interval reaches that."""
    chance = float(np.mean([1 / len(r.options) if isinstance(r, Question) else 0 for r in records]))
    unproven = result.n >= 10 and result.ci95 is not None and result.ci95[0] <= chance
    return result.score is None or result.score < chance + 0.1 or unproven


def score_tables(result: Score) -> list[Table]:
    if result.task == "stories":
        return [_bcubed_table(result), _pairs_table(result)]
    heading = f"{result.metric.capitalize()} [95% interval]"
    if result.training_score:
        heading = f"Training score: {heading}"
    if result.task == "mc":
        return [(["n", heading], [[f"{result.n:,}", show(result.score, result.ci95)]])]
    rows = [
        [name, f"{s.n:,}", show(s.score, s.ci95), show(s.spearman, s.spearman_ci95, 3), show(s.mae, s.mae_ci95, 2)]
        for name, s in [("all", result), *result.groups.items()]
    ]
    return [(["Languages", "n", heading, "Spearman", "MAE"], rows)]


def _bcubed_table(result: Score) -> Table:
    def figures(part: Score) -> list[str]:
        return [f"{part.n:,}", show(part.score, part.ci95), show(part.precision), show(part.recall), show(part.alone)]

    header = ["n", "B-cubed F1 [95% interval]", "Precision", "Recall", "F1 of every article alone"]
    if not result.groups:
        return header, [figures(result)]
    return ["Feed", *header], [[name, *figures(part)] for name, part in [("all", result), *result.groups.items()]]


def _pairs_table(result: Score) -> Table:
    return ["Pairs of articles", "Gold", "Found", "Right", "Precision", "Recall"], [
        [name.replace("_", " "), f"{p.gold:,}", f"{p.found:,}", f"{p.right:,}", show(p.precision), show(p.recall)]
        for name, p in result.pairs.items()
    ]
