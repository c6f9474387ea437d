"""`evaluate --report`: one HTML page that needs no other file, and runs no script."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2

from semtasks.data.options import PathName
from semtasks.data.records import Question, Record
from semtasks.data.writing import write_text
from semtasks.evaluation import charts, metrics
from semtasks.evaluation.predictions import Prediction
from semtasks.run.folder import RunFolder

_WORST = 20


def _badness(record: Record, prediction: Prediction) -> float:
    """0 for a right answer. Of wrong answers, the surest is the worst."""
    if isinstance(record, Question):
        return (record.label != prediction.value) * (1 + max(prediction.probabilities, default=0))
    return abs((record.label or 0) - prediction.value)


def write_report(
    path: PathName,
    systems: Sequence[str],
    records: Sequence[Record],
    predictions: Sequence[Prediction],
    score: metrics.Score,
    hints: Sequence[str],
    runs: Mapping[str, RunFolder],
) -> None:
    wrong = [entry for entry in zip(records, predictions, strict=True) if _badness(*entry)]
    header, rows = metrics.score_table(score)
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    page = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8")).render(
        systems=[Path(name).name or name for name in systems],
        gold=Path(records[0].place.file).name,
        score=score,
        headline=metrics.show(score.score, score.ci95),
        header=header,
        rows=rows,
        hints=hints,
        charts=charts.draw(records, predictions, score, {Path(name).name or name: run for name, run in runs.items()}),
        worst=sorted(wrong, key=lambda entry: -_badness(*entry))[:_WORST],
    )
    write_text(path, page)
