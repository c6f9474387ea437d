"""The report's charts, as SVG to place in a page."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from semtasks.data.records import Question, Record
from semtasks.evaluation import metrics
from semtasks.evaluation.predictions import Prediction
from semtasks.run.folder import RunFolder
from semtasks.run.record import RunRecord

BLUE, PALE, GREY = "#2a62a8", "#b9cde8", "#8a8f98"
_HEIGHT = 2.8
_MOST_BARS = 20
_STYLE = matplotlib.RcParams(
    {
        "svg.fonttype": "none",  # the browser's fonts cover every script
        "text.parse_math": False,
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
    }
)


class Chart(NamedTuple):
    title: str
    caption: str
    svg: str


@contextmanager
def drawing() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # Users' text can be in any script. A browser draws it with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support .* natively")
        yield


def _axes(x: str, y: str, height: float = _HEIGHT) -> Axes:
    return Figure(figsize=(3.7, height), layout="constrained").add_subplot(xlabel=x, ylabel=y)


def _chart(title: str, caption: str, axes: Axes) -> Chart:
    buffer = io.StringIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(buffer, format="svg", dpi=150, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return Chart(title, caption, buffer.getvalue()[buffer.getvalue().index("<svg") :])


def whiskers(points: Sequence[tuple[float | None, metrics.Interval | None]]) -> tuple[np.ndarray, np.ndarray]:
    """Values, and their distances down and up to the ends of their intervals."""
    values = np.array([value for value, _ in points], float)
    ends = np.array([interval or (np.nan, np.nan) for _, interval in points], float).T
    return values, np.abs(ends - values)


def _bars(axes: Axes, scores: Mapping[str, metrics.Score]) -> None:
    """A score without an interval is pale, and an undefined one is a word, since an empty row would read as 0."""
    for row, score in enumerate(scores.values()):
        if score.score is None:
            axes.annotate("undefined", (0, row), (3, 0), textcoords="offset points", va="center", style="italic")
        elif score.ci95 is None:
            axes.barh(row, score.score, color=PALE)
        else:
            _, errors = whiskers([(score.score, score.ci95)])
            axes.barh(row, score.score, xerr=errors, color=BLUE, ecolor="#222", error_kw={"linewidth": 1})
    axes.set_yticks(range(len(scores)), [f"{name[:24]} ({score.n:,})" for name, score in scores.items()])
    axes.set_ylim(len(scores) - 0.5, -0.5)


def _language_chart(groups: Mapping[str, metrics.Score]) -> Chart:
    largest = dict(sorted(groups.items(), key=lambda entry: -entry[1].n)[:_MOST_BARS])
    scores = largest.values()
    axes = _axes("Pearson", "Languages (pairs)", height=max(_HEIGHT, 0.6 + 0.17 * len(largest)))
    _bars(axes, largest)
    axes.set_xlim(right=1.03)
    remarks = {
        f"The {_MOST_BARS} largest groups.": len(groups) > _MOST_BARS,
        "Lines are 95% intervals.": any(score.ci95 for score in scores),
        "Pale bars have too few pairs for an interval.": any(s.score is not None and not s.ci95 for s in scores),
        "It is undefined where scores do not vary.": any(score.score is None for score in scores),
    }
    return _chart("Pearson by language pair", " ".join(remark for remark, holds in remarks.items() if holds), axes)


def _quantile_groups(values: np.ndarray, count: int) -> list[np.ndarray]:
    return np.array_split(np.argsort(values, kind="stable"), max(min(count, len(values) // 5), 1))


def _question_charts(records: Sequence[Question], predictions: Sequence[Prediction]) -> Iterator[Chart]:
    right = np.array([r.label == p.value for r, p in zip(records, predictions, strict=True)])
    if all(prediction.probabilities for prediction in predictions):
        confidence = np.array([max(prediction.probabilities) for prediction in predictions])
        groups = _quantile_groups(confidence, 10)
        scores = [metrics.accuracy(right[group].tolist()) for group in groups]
        values, errors = whiskers([(score.score, score.ci95) for score in scores])
        stated = np.array([confidence[group].mean() for group in groups])
        axes = _axes("Probability of the chosen option", "Accuracy")
        axes.plot([0, 1], [0, 1], color=GREY, linestyle="--")
        axes.errorbar(stated, values, errors, color=BLUE, marker="o", elinewidth=1)
        gap = np.average(np.abs(stated - values), weights=[len(group) for group in groups])
        yield _chart("Calibration", f"Below the line is overconfident. Expected calibration error: {gap:.3f}.", axes)
    words = np.array([len(record.article.split()) for record in records])
    axes = _axes("Accuracy", "Words (questions)")
    groups = _quantile_groups(words, 5)
    _bars(
        axes,
        {
            f"{i}: {words[g].min()}–{words[g].max()}": metrics.accuracy(right[g].tolist())
            for i, g in enumerate(groups, 1)
        },
    )
    yield _chart("Accuracy by article length", "Equal groups, with 95% intervals.", axes)


def _pair_charts(records: Sequence[Record], predictions: Sequence[Prediction], score: metrics.Score) -> Iterator[Chart]:
    gold = np.array([record.label for record in records], float)
    predicted = np.array([prediction.value for prediction in predictions])
    ends = [gold.min(), gold.max()]
    axes = _axes("Gold score", "Prediction")
    axes.plot(ends, ends, color=GREY, linestyle="--")
    jitter = np.random.default_rng(0).uniform(-0.015, 0.015, len(gold)) * np.ptp(gold)
    alpha = float(np.clip(15 / np.sqrt(len(gold)), 0.03, 0.8))
    axes.scatter(gold + jitter, predicted, 10, BLUE, alpha=alpha, linewidths=0, rasterized=True)
    yield _chart("Predictions against gold", "Points are spread sideways a little, so that ties show.", axes)
    groups = _quantile_groups(predicted, 10)
    axes = _axes("Mean prediction", "Mean gold score")
    axes.plot(ends, ends, color=GREY, linestyle="--")
    axes.plot([predicted[g].mean() for g in groups], [gold[g].mean() for g in groups], color=BLUE, marker="o")
    yield _chart("Calibration", "Equal groups by prediction. On the line, scores can be taken at face value.", axes)
    if score.groups:
        yield _language_chart(score.groups)


def _learning_curve(name: str, run: RunRecord, metric: str) -> Chart:
    epochs = [epoch.epoch for epoch in run.epochs]
    axes = _axes("Epoch", f"Dev {metric} (blue)")
    axes.errorbar(epochs, *whiskers([(e.dev, e.dev_ci95) for e in run.epochs]), color=BLUE, marker="o", elinewidth=1)
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    loss = axes.twinx()
    loss.plot(epochs, [epoch.loss for epoch in run.epochs], color=GREY, marker="s", markersize=4)
    loss.set_ylabel("Training loss (grey)")
    return _chart("Learning curve", f"{name}, on its own dev data. Epoch {run.kept_epoch} was kept.", axes)


def _loss_curve(name: str, losses: Mapping[int, float]) -> Chart:
    steps, values = np.array(list(losses)), np.array(list(losses.values()))
    groups = np.array_split(np.arange(len(steps)), min(len(steps), 30))
    axes = _axes("Step", "Training loss")
    axes.scatter(steps, values, 4, GREY, alpha=0.5, linewidths=0, rasterized=True)
    axes.plot([steps[g].mean() for g in groups], [values[g].mean() for g in groups], color=BLUE)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return _chart("Loss by step", f"{name}. Each point is a step, and the line is their local mean.", axes)


def _run_charts(name: str, run: RunFolder, metric: str) -> Iterator[Chart]:
    yield _learning_curve(name, run.record(), metric)
    if losses := run.step_losses():
        yield _loss_curve(name, losses)


def draw(
    records: Sequence[Record],
    predictions: Sequence[Prediction],
    score: metrics.Score,
    runs: Mapping[str, RunFolder],
) -> list[Chart]:
    questions = [record for record in records if isinstance(record, Question)]
    with drawing():
        charts = _question_charts(questions, predictions) if questions else _pair_charts(records, predictions, score)
        return [*charts, *(chart for name, run in runs.items() for chart in _run_charts(name, run, score.metric))]
