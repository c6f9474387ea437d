"""One run of a plan: what it trains on, and what it must leave on disk. What is there is never made again."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from semtasks.data.options import check_choice
from semtasks.errors import InputError
from semtasks.heads.recipes import Choices, typed
from semtasks.model.predict_file import predict
from semtasks.run.folder import RunFolder
from semtasks.run.record import DataUsed
from semtasks.run.settings import TaskSettings
from semtasks.training.corpus import Corpus, Sources, read_corpus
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
    start: "Job | None" = field(default=None, compare=False)
    """The run that it goes on from, in place of the model that `settings` names."""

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
            choices = Choices(self.settings.task, _going_on(self.settings, self.start).model_dump())
            run(choices, self.sources, self.path, True, False, setup.device, setup.precision, setup.options)
        for file in data:
            if not (out := self.predictions(file)).is_file():
                predict(file, model=self.path, out=out, device=setup.device, precision=setup.precision)


class Jobs:
    """Makes the jobs of a folder of runs. A run is known by its stored settings and rows, whatever it is named."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._corpora: dict[str, tuple[Corpus, dict[str, DataUsed]]] = {}
        self._made: dict[str, Job] = {}
        self._stored: dict[str, tuple[Path, TaskSettings]] = {}
        for file in sorted(folder.glob("*/run.json")):
            with suppress(InputError):  # a damaged run is no job's
                record = RunFolder(file.parent).record()
                key = _key(settings := typed(record.settings), record.data)
                if record.status == "finished" or key not in self._stored:
                    self._stored[key] = file.parent, settings

    def job(self, name: str, label: str, settings: TaskSettings, sources: Sources, start: Job | None = None) -> Job:
        """`name` begins the folder's name, if the run is new."""
        key = _key(_going_on(settings, start), self._read(settings, sources)[1])
        new = self._folder / f"{re.sub('[^A-Za-z0-9_.=-]+', '_', name)[-120:].lstrip('.-')}-{key}"
        path, stored = self._stored.get(key, (new, settings))
        job = Job(path, label, stored.model_copy(update={"model": settings.model}), sources, start)
        return replace(self._made.setdefault(key, job), label=label)

    def corpus(self, job: Job) -> Corpus:
        return self._read(job.settings, job.sources)[0]

    def _read(self, settings: TaskSettings, sources: Sources) -> tuple[Corpus, dict[str, DataUsed]]:
        split_by = None if sources.dev or sources.fold else settings.seed
        key = repr((sources, settings.model, settings.score_scale, settings.limit, split_by))
        if key not in self._corpora:
            corpus = read_corpus(settings, sources)
            self._corpora[key] = corpus, corpus.used()
        return self._corpora[key]


def _going_on(settings: TaskSettings, start: Job | None) -> TaskSettings:
    return settings.model_copy(update={"model": str(start.path.resolve())}) if start else settings


def _key(settings: TaskSettings, data: Mapping[str, DataUsed]) -> str:
    values = settings.model_dump(exclude={"keep"} if settings.epochs == 1 else None)  # one epoch leaves no choice
    return digest(sorted(values.items()), {role: used.sha256 for role, used in data.items()})


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:10]
