"""What a plan produced, cell by cell."""

from dataclasses import dataclass, field
from statistics import fmean, stdev

from semtasks.evaluation.metrics import Interval
from semtasks.experiments.plan import TableSpec


@dataclass
class Cell:
    """Accuracy is in percent here, as in the paper."""

    row: str
    column: str
    paper: float
    model: str
    train: str
    data: str
    scores: list[float] = field(default_factory=list)
    ci95: Interval | None = None
    """Of the first seed."""
    reason: str = ""
    """Why the cell has no figure."""

    @property
    def mean(self) -> float | None:
        return None if self.reason else fmean(self.scores)

    @property
    def spread(self) -> float | None:
        return stdev(self.scores) if len(self.scores) > 1 and not self.reason else None

    @property
    def interval(self) -> Interval | None:
        """What is shown around the mean: the seeds' spread where there are several, else the 95% interval."""
        if self.mean is None or self.spread is None:
            return None if self.reason else self.ci95
        return (self.mean - self.spread, self.mean + self.spread)


@dataclass
class Table:
    spec: TableSpec
    rows: list[list[Cell]]

    @property
    def cells(self) -> list[Cell]:
        return [cell for row in self.rows for cell in row]
