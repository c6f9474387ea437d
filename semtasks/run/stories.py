"""A run of `train-stories`: a folder with a scorer, its record and its card."""

import hashlib
import json
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from semtasks.data.options import PathName
from semtasks.data.writing import PARTIAL, check_creatable, write, write_text
from semtasks.errors import InputError, first_line, first_problem
from semtasks.run import ready

FORMAT_VERSION = 1


class FileUsed(BaseModel):
    name: str
    articles: int
    stories: int
    feeds: int


class DevScore(BaseModel):
    """B-cubed on the held-out stories."""

    model: str
    f1: float
    ci95: tuple[float, float] | None
    precision: float | None
    recall: float | None


class StoryRecord(BaseModel):
    format_version: int = FORMAT_VERSION
    encoder: str
    revision: str
    """The encoder's `Model.identity`."""
    started_from: str | None
    seed: int
    train: list[FileUsed]
    dev: list[FileUsed]
    scores: list[DevScore]
    """Its own first."""
    scorer_sha256: str


class StoryFolder:
    def __init__(self, path: PathName) -> None:
        self.path = Path(path).expanduser()
        self.record_file = self.path / "stories.json"
        self.scorer_file = self.path / "scorer.npz"
        self.card = self.path / "README.md"

    @classmethod
    def ready(cls, name: str = "stories") -> Self:
        return cls(ready.STORY_FOLDER / ready.STORY_NAMES[name])

    @classmethod
    def named(cls, name: PathName) -> Self | None:
        """The run that `model=NAME` means, if any. A user's run or model wins over the ready model of that name."""
        folder = cls(name)
        if folder.exists():
            return folder
        is_a_model = any((folder.path / file).is_file() for file in ("run.json", "config.json", "modules.json"))
        return cls.ready(str(name)) if str(name) in ready.STORY_NAMES and not is_a_model else None

    @property
    def name(self) -> str:
        """What finds it again from any folder."""
        return self.path.name if self.path.parent == ready.STORY_FOLDER else str(self.path.resolve())

    def exists(self) -> bool:
        """It goes by the scorer, since `stories --out stories.json` may have written a file of the record's name."""
        return self.scorer_file.is_file()

    def read(self) -> tuple[StoryRecord, bytes]:
        """Its record and its scorer."""
        try:
            content, scorer = json.loads(self.record_file.read_text("utf-8-sig")), self.scorer_file.read_bytes()
            if content["format_version"] > FORMAT_VERSION:
                raise InputError(f"the run {self.path} is from a newer version of semtasks; upgrade semtasks")
            record = StoryRecord.model_validate(content)
        except ValidationError as error:
            raise self._damage(f"{self.record_file.name}: {first_problem(error)}") from None
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise self._damage(f"{self.record_file.name} can't be read ({first_line(error)})") from None
        if hashlib.sha256(scorer).hexdigest() != record.scorer_sha256:
            raise self._damage(f"{self.scorer_file.name} is not the file that training wrote")
        return record, scorer

    def _damage(self, cause: str) -> InputError:
        return InputError(f"the run {self.path} is damaged: {cause}; copy the whole run again, or train again")

    def check_usable(self, *, overwrite: bool) -> None:
        """Only an empty folder, or with `overwrite` such a run, may be trained into."""
        check_creatable(self.path.resolve())
        if self.path.resolve().parent == ready.STORY_FOLDER.resolve():
            raise InputError(f"{self.path} is among the ready models, which never change; choose another `out`")
        if self.exists() and not overwrite:
            raise InputError(
                f"{self.path} already holds a run; add `overwrite=True` to replace it, or choose another `out`"
            )
        if not self.exists() and any(entry.suffix != PARTIAL for entry in self.path.glob("*")):
            raise InputError(f"{self.path} is not empty and not a run of train-stories; choose another `out`")

    def write(self, record: StoryRecord, scorer: bytes, card: str) -> None:
        write(self.scorer_file, lambda temporary: temporary.write_bytes(scorer))
        write_text(self.record_file, record.model_dump_json(indent=2) + "\n")
        write_text(self.card, card)
