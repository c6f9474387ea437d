"""A run folder: what lies where in it, and whether it is whole."""

import csv
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from semtasks.data.options import PathName
from semtasks.data.writing import PARTIAL, check_creatable, remove
from semtasks.errors import InputError
from semtasks.run import ready
from semtasks.run.record import RunRecord
from semtasks.run.stories import StoryFolder
from semtasks.run.trained_rows import TrainedRows


@dataclass(frozen=True)
class Run:
    """A finished run: where it is, and the dev score of the epoch that it kept."""

    path: Path
    metric: str
    score: float | None
    ci95: tuple[float, float] | None
    kept_epoch: int
    trained_on: int = 0
    """The dev rows that it has trained on. The score leaves them out, unless they are all that there is."""
    training_score: bool = False


def sha256(paths: Iterable[Path]) -> str:
    """Of the files' bytes, one after another."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


class RunFolder:
    def __init__(self, path: PathName) -> None:
        self.path = Path(path)
        self.record_file = self.path / "run.json"
        self.model = self.path / "model"
        self.reranker = self.path / "reranker"
        self.dev_predictions = self.path / "dev_predictions.csv"
        self.dev_gold = self.path / "dev_gold.csv"
        self.losses = self.path / "losses.csv"
        self.trained_rows_file = self.path / "trained_rows.json"
        self.card = self.path / "README.md"
        self.checkpoints = self.path / "checkpoints"
        self.latest_checkpoint = self.checkpoints / "latest.safetensors"
        self.lock_file = self.path / ".lock"
        # The job in progress. With `overwrite`, run.json describes the old run until the new one is complete.
        self.pending_file = self.checkpoints / "run.json"
        tables = (self.dev_predictions, self.dev_gold, self.losses)
        self.results = (self.model, self.reranker, *tables, self.trained_rows_file, self.card)

    @classmethod
    def named(cls, name: PathName) -> Self | None:
        """The run that `model=NAME` means, if any. A run's model folder means the run.

        A user's run or model wins over the ready model of that name. A folder of anything else does not.
        """
        path = Path(name).expanduser()
        inner = path.resolve()
        places = (
            [path, inner.parent] if inner.name == "model" and (inner.is_dir() or "/" in path.as_posix()) else [path]
        )
        if str(name) in ready.NAMES and not any((path / file).is_file() for file in ("config.json", "modules.json")):
            places.append(ready.folder(str(name)))
        run = next((folder for folder in map(cls, places) if folder.exists()), None)
        if not run and StoryFolder.named(name):
            raise InputError(
                f"{name} is a model for grouping stories, which `group`, `embed`, `search`, `regroup` and `Collection` "
                'take by its name; for pairs of articles, use `model="news"`'
            )
        return run

    @property
    def is_ready(self) -> bool:
        return self.path.parent == ready.FOLDER

    def exists(self) -> bool:
        return self.record_file.is_file()

    def record(self) -> RunRecord:
        return RunRecord.read(self.record_file)

    def latest_record(self) -> RunRecord:
        return RunRecord.read(self.pending_file if self.pending_file.is_file() else self.record_file)

    def scored_record(self) -> RunRecord:
        """Of a finished run, with or without its weights."""
        record = self.record()
        if record.status != "finished":
            raise InputError(f"the run {self.path} is unfinished; repeat its training command with `resume=True`")
        return record

    def finished_record(self) -> RunRecord:
        record = self.scored_record()
        if not self.model.is_dir():
            raise InputError(
                f"the run {self.path} has lost its model folder, to `keep_weights` or in copying; "
                "copy the whole run, or train again"
            )
        return record

    def trained_rows(self) -> TrainedRows | None:
        """Its own, and those of the runs that it continued from. None if it did not store them."""
        return TrainedRows.read(self.trained_rows_file)

    def drop_weights(self) -> None:
        for folder in (self.model, self.reranker):
            remove(folder)

    def step_losses(self) -> dict[int, float]:
        """Empty for a run that is older than this file."""
        if not self.losses.is_file():
            return {}
        with self.losses.open(encoding="utf-8") as file:
            try:
                return {int(row["step"]): float(row["loss"]) for row in csv.DictReader(file)}
            except (KeyError, TypeError, ValueError):
                raise self.damage(f"{self.losses.name} is not the file that training wrote") from None

    def checksums(self) -> dict[str, str]:
        """Of every file that predicting reads, but the record."""
        files = sorted(path for folder in (self.model, self.reranker) for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(self.path).as_posix(): sha256([path]) for path in files}

    def verify(self, record: RunRecord) -> None:
        for name, checksum in record.checksums.items():
            path = self.path / name
            if not path.is_file() or sha256([path]) != checksum:
                raise self.damage(f"{name} {'is not the file that training wrote' if path.is_file() else 'is missing'}")

    def damage(self, cause: str) -> InputError:
        return InputError(f"the run {self.path} is damaged: {cause}; copy the whole run again, or train again")

    def summary(self) -> Run:
        record = self.finished_record()
        kept, dev = record.kept, record.data["dev"]
        return Run(
            self.path, record.settings.metric, kept.dev, kept.dev_ci95, kept.epoch, dev.trained_on, dev.all_trained_on
        )

    def check_usable(self, *, replace: bool) -> None:
        """Only an empty folder, or with `replace` a run, may be trained into."""
        check_creatable(self.path.resolve())
        if self.exists():
            self.record()
            if not replace:
                raise InputError(
                    f"{self.path} already holds a run; add `resume=True` to continue it or `overwrite=True` to "
                    "replace it, or choose another `out`"
                )
        elif any(entry != self.lock_file and entry.suffix != PARTIAL for entry in self.path.glob("*")):
            raise InputError(f"{self.path} is not empty and not a semtasks run; choose another `out`")
