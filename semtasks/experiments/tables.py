"""Tables over a plan's runs: where each cell's figure comes from, and what it came to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, stdev

from semtasks.data.records import Task
from semtasks.evaluation.bootstrap import Difference
from semtasks.evaluation.metrics import Interval, RowCounts
from semtasks.experiments.jobs import Job


@dataclass
class Cell:
    row: str
    column: str
    model: str
    train: str
    data: str
    paper: float | None = None
    varied: dict[str, str] = field(default_factory=dict)
    """In a grid, the row's value of each setting."""
    seeds: list[list[Job]] = field(default_factory=list)
    """For each seed its run, or the runs of its folds, whose predictions are pooled."""
    gold: Path | None = None
    """None for the rows that the runs held out."""
    epoch: int | None = None
    """Report the score after this epoch, not that of the kept model."""
    control: str | None = None
    """The row that it is compared with."""
    left_out: frozenset[str] = frozenset()
    """The text hashes of the rows that its runs, or those that it is compared with, have trained on."""

    counts: RowCounts = field(default_factory=RowCounts)
    scores: list[float] = field(default_factory=list)
    ci95: Interval | None = None
    """Of the first seed."""
    reason: str = ""
    """Why the cell has no figure."""
    difference: Difference | None = None
    """From its control, or in a grid from the best cell of its column."""
    verdict: str = ""

    @property
    def jobs(self) -> list[Job]:
        return [job for folds in self.seeds for job in folds]

    @property
    def to_predict(self) -> list[Path]:
        return [self.gold] if self.gold and not self.epoch else []

    @property
    def mean(self) -> float | None:
        return fmean(self.scores) if self.scores else None

    @property
    def spread(self) -> float | None:
        return stdev(self.scores) if len(self.scores) > 1 else None

    @property
    def interval(self) -> Interval | None:
        """What is shown around the mean: the seeds' spread where there are several, else the 95% interval."""
        if self.mean is None or self.spread is None:
            return self.ci95
        return (self.mean - self.spread, self.mean + self.spread)


@dataclass
class Table:
    name: str
    title: str
    note: str
    task: Task
    rows: list[list[Cell]]
    grid: bool = False
    percent: bool = False
    """Whether accuracy is in percent, as in the first paper."""

    @property
    def cells(self) -> list[Cell]:
        return [cell for row in self.rows for cell in row]

    @property
    def compared_with(self) -> str:
        """Nothing, if its rows are not compared."""
        return "the best" if self.grid else "its control" * any(cell.control for cell in self.cells)

    @property
    def columns(self) -> list[Sequence[Cell]]:
        return list(zip(*self.rows, strict=True))


@dataclass(frozen=True)
class Results:
    path: Path
    """The folder of tables.md, tables.csv, tables.tex and tables.png."""
    text: str
    """The tables as Markdown; for a dry run, the list of runs."""
    not_run: int
    """The cells that were asked for and have no figure."""


def best(cells: Sequence[Cell]) -> Cell | None:
    """The first of those with the highest mean."""
    return max((cell for cell in cells if cell.scores), key=lambda cell: fmean(cell.scores), default=None)
