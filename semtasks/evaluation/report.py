"""The pages of `evaluate` and `compare`. Each needs no other file, and runs no script."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from semtasks import console
from semtasks.data.options import PathName
from semtasks.data.records import Question, Record, Scale
from semtasks.data.writing import write_text
from semtasks.errors import InputError, quote
from semtasks.evaluation import metrics
from semtasks.evaluation.predictions import Prediction
from semtasks.run.folder import RunFolder

Errors = int | Literal["all"]
"""How many rows a page lists."""


def check_errors(errors: Errors | None, report: PathName | None) -> None:
    if errors is not None and not report:
        raise InputError("`errors` says how many rows a report lists; give `report` too")
    if errors not in (None, "all") and not (isinstance(errors, int) and errors > 0):
        raise InputError(f"`errors` {quote(errors)} is neither all nor a whole number from 1")


def _error(record: Record, prediction: Prediction) -> float:
    """0 for a right answer. Of wrong answers, the surest is the worst."""
    if isinstance(record, Question):
        return (record.label != prediction.value) * (1 + max(prediction.probabilities, default=0))
    return abs((record.label or 0) - prediction.value)


def write_evaluation(
    path: PathName,
    systems: Sequence[str],
    records: Sequence[Record],
    predictions: Sequence[Prediction],
    score: metrics.Score,
    hints: Sequence[str],
    runs: Mapping[str, RunFolder],
    errors: Errors,
) -> None:
    from semtasks.evaluation import charts

    wrong = [(record, {"": one}) for record, one in zip(records, predictions, strict=True) if _error(record, one)]
    _write(
        path,
        " + ".join(Path(name).name or name for name in systems),
        records,
        {"Errors": sorted(wrong, key=lambda row: -_error(row[0], row[1][""]))},
        errors,
        headlines=[f"{score.metric.capitalize()} {metrics.show(score.score, score.ci95)}, n = {score.n}"],
        hints=[*score.caveats, *(f"{console.spelled(hint)}." for hint in hints)],
        table=metrics.score_table(score),
        charts=charts.draw(records, predictions, score, {Path(name).name or name: run for name, run in runs.items()}),
    )


def write_comparison(
    path: PathName,
    names: Sequence[str],
    records: Sequence[Record],
    systems: Sequence[Sequence[Prediction]],
    result: metrics.Comparison,
    scale: Scale,
    errors: Errors,
) -> None:
    """A pair's score is right within half a point on the task's scale, which is a sixth of any scale."""
    tolerance = abs(scale.far - scale.close) / 6 if result.task == "sim" else 0
    rows = [(record, {"A": a, "B": b}) for record, a, b in zip(records, *systems, strict=True)]
    lists = {}
    for right, wrong in (("A", "B"), ("B", "A")):
        found = [(r, by) for r, by in rows if _error(r, by[right]) <= tolerance + 1e-9 < _error(r, by[wrong])]
        lists[f"Only {right} is right"] = sorted(found, key=lambda row: -_error(row[0], row[1][wrong]))
    _write(
        path,
        " against ".join(Path(name).name or name for name in names),
        records,
        lists,
        errors,
        headlines=result.summary,
        hints=result.caveats + [f"A score counts as right within {tolerance:.3g} of the gold."] * bool(tolerance),
        table=result.table(*names),
    )


def _write(
    path: PathName,
    systems: str,
    records: Sequence[Record],
    lists: Mapping[str, Sequence[tuple[Record, Mapping[str, Prediction]]]],
    errors: Errors,
    **parts: object,
) -> None:
    """Each of `lists` holds rows, the worst first, with each system's prediction."""
    import jinja2

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    page = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8")).render(
        parts,
        title=f"{systems} on {Path(records[0].place.file).name}",
        lists=lists,
        most=len(records) if errors == "all" else errors,
        for_all=console.spelled('`errors="all"`'),
    )
    write_text(path, page)
