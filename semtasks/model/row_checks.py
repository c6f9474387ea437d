"""What a user should hear about the rows that a model is given, and about what it made of them."""

import math
from collections.abc import Iterable, Sequence

from semtasks import console
from semtasks.data.records import Place, Question, Record, rows_listing
from semtasks.data.records.quality import Survey
from semtasks.evaluation.predictions import Prediction
from semtasks.run.settings import Settings

_TIE = 1e-5


def warn_about(survey: Survey, members: Iterable[Settings]) -> None:
    for warning in [*survey.warnings(), *(w for settings in members for w in survey.language_warnings(settings.model))]:
        console.warn(warning)


class Ties:
    """Questions whose answer only the order of the options decided."""

    def __init__(self) -> None:
        self._count = 0
        self._first: list[Place] = []

    def add(self, records: Sequence[Record], predictions: Sequence[Prediction]) -> None:
        for record, prediction in zip(records, predictions, strict=True):
            if isinstance(record, Question):
                chances, top = zip(record.options, prediction.probabilities, strict=True), max(prediction.probabilities)
                if len({option for option, chance in chances if math.isclose(chance, top, rel_tol=_TIE)}) > 1:
                    self._count += 1
                    self._first += [record.place] * (self._count <= 8)

    def warn(self) -> None:
        if self._count:
            rows = rows_listing(self._first, self._count)
            console.warn(
                f"{self._first[0].file}: {self._count:,} question(s) end in a tie: the model can't tell their "
                f"best options apart, so the first is taken, and accuracy there means nothing ({rows}). Its "
                "vocabulary may lack their characters or fold their case; try another `model`, such as roberta-base"
            )
