"""One run of a plan: what it trains on, and what it must leave on disk. What is there is never made again."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from semtasks.data.options import check_choice
from semtasks.model.predict_file import predict
from semtasks.run.folder import RunFolder
from semtasks.run.settings import TaskSettings
from semtasks.training.corpus import Sources
from semtasks.training.options import TrainOptions
from semtasks.training.train import run


@dataclass(frozen=True)
class Setup:
    """How all of a plan's runs are carried out."""

    device: str
    precision: str
    keep_weights: str
    options: TrainOptions = field(default_factory=TrainOptions)

    def __post_init__(self) -> None:
        check_choice("`keep_weights`", self.keep_weights, ("all", "best", "none"))


@dataclass(frozen=True)
class Job:
    """Jobs with one path are one run."""

    path: Path
    label: str = field(compare=False)
    settings: TaskSettings = field(compare=False)
    sources: Sources = field(compare=False)

    @property
    def folder(self) -> RunFolder:
        return RunFolder(self.path)

    @property
    def trained(self) -> bool:
        return self.folder.exists() and self.folder.record().status == "finished"

    def predictions(self, data: Path) -> Path:
        return self.folder.dev_predictions if data == self.sources.dev else self.path / f"{data.stem}.csv"

    def done(self, data: Sequence[Path]) -> bool:
        return self.trained and all(self.predictions(file).is_file() for file in data)

    def carry_out(self, data: Sequence[Path], setup: Setup) -> None:
        """Train or resume, and predict each of `data`."""
        if not self.trained:
            run(self.settings, self.sources, self.path, True, False, setup.device, setup.precision, setup.options)
        for file in data:
            if not (out := self.predictions(file)).is_file():
                predict(file, model=self.path, out=out, device=setup.device, precision=setup.precision)
