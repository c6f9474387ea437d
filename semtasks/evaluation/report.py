"""The pages of `evaluate` and `compare`. Each needs no other file, and runs no script."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from semtasks import console
from semtasks.data.options import PathName
from semtasks.data.records import Question, Record, Scale
from semtasks.data.writing import write_text
from semtasks.errors import InputError, quote
from semtasks.evaluation import grouping, metrics
from semtasks.evaluation.predictions import Prediction
from semtasks.run.folder import RunFolder

Errors = int | Literal["all"]
"""How many rows a page lists."""
_DECIMALS = 2
"""Of a pair's scores on a page."""
_WRONG = {
    "mc": "These answers are wrong, and a surer one is worse.",
    "sim": f"These scores differ from the gold in their first {_DECIMALS} decimals, and a larger gap is worse.",
}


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


def _is_wrong(record: Record, prediction: Prediction) -> bool:
    """As far as the page can show."""
    return round(record.label or 0, _DECIMALS) != round(prediction.value, _DECIMALS)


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

    wrong = [(record, {"": one}) for record, one in zip(records, predictions, strict=True) if _is_wrong(record, one)]
    _write(
        path,
        "rows.html",
        _title(systems, " + ", records[0].place.file),
        errors,
        lists={"Errors": sorted(wrong, key=lambda row: -_error(row[0], row[1][""]))},
        meaning=_WRONG[score.task],
        headlines=[f"{score.metric.capitalize()} {metrics.show(score.score, score.ci95)}, n = {score.n}"],
        hints=[*score.caveats, *(f"{console.spelled(hint)}." for hint in hints)],
        tables=metrics.score_tables(score),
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
    leeway = [f"A score counts as right within {tolerance:.3g} of the gold."] if tolerance else []
    _write(
        path,
        "rows.html",
        _title(names, " against ", records[0].place.file),
        errors,
        lists=lists,
        meaning="The other system is wrong on these.",
        headlines=result.summary,
        hints=[*result.caveats, *leeway],
        tables=[result.table(*names)],
    )


def write_grouping(
    path: PathName,
    gold: PathName,
    predictions: PathName,
    articles: Sequence[grouping.Placed],
    score: metrics.Score,
    errors: Errors,
) -> None:
    hints = []
    if unknown := sum(not article.language for article in articles):
        hints.append(
            f"{unknown:,} article(s) have no language, so their pairs count neither within nor across languages."
        )
    _write(
        path,
        "stories.html",
        _title([predictions], "", gold),
        errors,
        merges=grouping.merges(articles),
        splits=grouping.splits(articles),
        several_feeds=bool(score.groups),
        headlines=[
            f"B-cubed F1 {metrics.show(score.score, score.ci95)}, n = {score.n}",
            f"Leaving every article alone gives {metrics.show(score.alone)}.",
        ],
        hints=hints,
        tables=metrics.score_tables(score),
    )


def _title(systems: Sequence[PathName], between: str, gold: PathName) -> str:
    return f"{between.join(Path(name).name or str(name) for name in systems)} on {Path(gold).name}"


def _write(path: PathName, template: str, title: str, errors: Errors, **parts: object) -> None:
    import jinja2

    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    shared = {"title": title, "errors": errors, "decimals": _DECIMALS, "for_all": console.spelled('`errors="all"`')}
    write_text(path, environment.get_template(template).render(parts | shared))
