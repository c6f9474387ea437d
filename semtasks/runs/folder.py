"""The run folder's format."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from semtasks.data.options import PathName
from semtasks.data.writing import PARTIAL, check_creatable, remove, write_text
from semtasks.errors import InputError, first_line
from semtasks.runs.settings import Settings, first_problem

FORMAT_VERSION = 1
_LOCK = ".lock"


class DataUsed(BaseModel):
    files: list[str]
    rows: int
    sha256: str


class EpochScores(BaseModel):
    epoch: int
    loss: float
    dev: float | None
    """None where a correlation is undefined."""
    dev_ci95: tuple[float, float] | None
    also: dict[str, float | None] = {}
    also_ci95: dict[str, tuple[float, float] | None] = {}
    train_seconds: float


class RunRecord(BaseModel):
    """The content of run.json."""

    format_version: int = FORMAT_VERSION
    status: Literal["unfinished", "finished"] = "unfinished"
    settings: Settings
    data: dict[str, DataUsed]
    versions: dict[str, str]
    device: str
    micro_batches: int
    """The parts that each batch was computed in, over all processes. Dropout's draws depend on it."""
    epochs: list[EpochScores] = []
    kept_epoch: int | None = None

    def write(self, path: Path) -> None:
        write_text(path, self.model_dump_json(indent=2) + "\n")

    @classmethod
    def read(cls, path: Path) -> "RunRecord":
        try:
            content = json.loads(path.read_text("utf-8-sig"))
            if content["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {content['format_version']}, and this semtasks reads up to "
                    f"{FORMAT_VERSION}; upgrade semtasks"
                )
            return cls.model_validate(content)
        except ValidationError as error:
            raise InputError(f"{path} is damaged: {first_problem(error)}") from None
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged or not from semtasks ({first_line(error)})") from None


@dataclass(frozen=True)
class Run:
    """A finished run: where it is, and the dev score of the epoch that it kept."""

    path: Path
    metric: str
    score: float | None
    ci95: tuple[float, float] | None
    kept_epoch: int


class RunFolder:
    def __init__(self, path: PathName) -> None:
        self.path = Path(path)
        self.record_file = self.path / "run.json"
        self.model = self.path / "model"
        self.reranker = self.path / "reranker"
        self.dev_predictions = self.path / "dev_predictions.csv"
        self.card = self.path / "README.md"
        self.checkpoints = self.path / "checkpoints"
        # The job in progress. With --overwrite, run.json describes the old run until the new one is complete.
        self.pending_file = self.checkpoints / "run.json"
        self.results = (self.model, self.reranker, self.dev_predictions, self.card)

    def exists(self) -> bool:
        return self.record_file.is_file()

    def record(self) -> RunRecord:
        return RunRecord.read(self.record_file)

    def latest_record(self) -> RunRecord:
        return RunRecord.read(self.pending_file if self.pending_file.is_file() else self.record_file)

    def finished_record(self) -> RunRecord:
        record = self.record()
        if record.status != "finished":
            raise InputError(f"the run {self.path} is unfinished; repeat its training command with --resume")
        if not self.model.is_dir():
            raise InputError(f"the run {self.path} has lost its model folder; copy the whole run, or train again")
        return record

    def summary(self) -> Run:
        record = self.finished_record()
        kept = next(epoch for epoch in record.epochs if epoch.epoch == record.kept_epoch)
        metric = "accuracy" if record.settings.task == "mc" else "pearson"
        return Run(self.path, metric, kept.dev, kept.dev_ci95, kept.epoch)

    def check_usable(self, *, replace: bool) -> None:
        """Only an empty folder, or with `replace` a run, may be trained into."""
        check_creatable(self.path.resolve())
        if self.exists():
            self.record()
            if not replace:
                raise InputError(
                    f"{self.path} already holds a run; add --resume to continue it or --overwrite to replace it, "
                    "or choose another --out"
                )
        elif any(entry.name != _LOCK and entry.suffix != PARTIAL for entry in self.path.glob("*")):
            raise InputError(f"{self.path} is not empty and not a semtasks run; choose another --out")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system releases the lock when its process ends, however that happens."""
        created = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / _LOCK)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(f"another job is training in {self.path}; wait, or choose another --out") from None
        try:
            for name in (self.record_file, *self.results):
                for leftover in self.path.glob(f".{name.name}.*{PARTIAL}"):
                    remove(leftover)
            yield
        finally:
            if created and not self.exists():  # a job that came to nothing leaves nothing
                with suppress(OSError):
                    (self.path / _LOCK).unlink()
                    self.path.rmdir()
            lock.release()
