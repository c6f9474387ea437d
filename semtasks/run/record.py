"""run.json, and how its earlier formats are read."""

import json
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, JsonValue, SerializeAsAny, ValidationError

from semtasks import registry
from semtasks.data.writing import write_text
from semtasks.errors import InputError, first_line, first_problem
from semtasks.run.settings import PairSettings, QuestionSettings

FORMAT_VERSION = 2


class DataUsed(BaseModel):
    files: list[str]
    rows: int
    sha256: str
    trained_on: int = 0
    """Of rows that are scored: those that the run, or one that it continues from, has trained on."""

    @property
    def all_trained_on(self) -> bool:
        """Then none is left out, and the figure is a training score."""
        return self.trained_on == self.rows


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
    format_version: int = FORMAT_VERSION
    began_in_format: int = FORMAT_VERSION
    """Format 1 trained a sentence encoder without its Dense modules and prompt, so its checkpoints lack them."""
    status: Literal["unfinished", "finished"] = "unfinished"
    recipe: str | None = None
    """The built-in one that its settings started from, or 'none' where they are another run's."""
    settings: SerializeAsAny[Annotated[QuestionSettings | PairSettings, Field(discriminator="task")]]
    data: dict[str, DataUsed]
    limit_first: bool = True
    """Whether the dev rows were held out from the first `limit` rows, as they were in a record that does not say."""
    versions: dict[str, str]
    pretrained: str | None = None
    """Where it continues from another run, the model that the first of them began from."""
    model_revision: str | None = None
    """Of the model that training began from: its commit on the hub, or the SHA-256 of its folder's weights."""
    device: str
    precision: str | None = None
    kernels: str | None = None
    frozen_precision: str | None = None
    """Of the layers that needed no gradient, if there were any."""
    micro_batches: int
    """The parts that each batch was computed in, over all processes. Dropout's draws depend on it."""
    epochs: list[EpochScores] = []
    kept_epoch: int | None = None
    checksums: dict[str, str] = {}

    @property
    def origin(self) -> str:
        return self.pretrained or self.settings.model

    @property
    def terms(self) -> str:
        """The licence terms that it takes over from its pretrained model, where they are known and restrict it."""
        return known.terms if (known := registry.lookup(self.origin)) else ""

    @property
    def kept(self) -> EpochScores:
        """Of a finished run."""
        return next(epoch for epoch in self.epochs if epoch.epoch == self.kept_epoch)

    def write(self, path: Path) -> None:
        write_text(path, self.model_dump_json(indent=2) + "\n")

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            content = json.loads(path.read_text("utf-8-sig"))
            if content["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {content['format_version']}, and this semtasks reads up to "
                    f"{FORMAT_VERSION}; upgrade semtasks"
                )
            if content["format_version"] == 1:
                content |= {"format_version": 2, "began_in_format": 1, "settings": _own_settings(content["settings"])}
            return cls.model_validate(content)
        except ValidationError as error:
            raise InputError(f"{path} is damaged: {first_problem(error)}") from None
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged or not from semtasks ({first_line(error)})") from None


_QUESTIONS, _PAIRS = "label_smoothing rerank rerank_model", "scale loss titles tail overall_weight r_drop"
_FORMAT_1_SETTINGS = {
    "classifier": f"{_QUESTIONS} markers marker_tokens siamese".split(),
    "cloze": f"{_QUESTIONS} features first_fit frequency_weight answer_prior train_length".split(),
    "cross": _PAIRS.split(),
    "bi": f"{_PAIRS} features first_fit centre topics".split(),
}


def _own_settings(settings: dict[str, JsonValue]) -> dict[str, JsonValue]:
    """Format 1 stored every head's settings in every run."""
    foreign = set().union(*_FORMAT_1_SETTINGS.values()) - set(_FORMAT_1_SETTINGS[str(settings["head"])])
    return {name: value for name, value in settings.items() if name not in foreign}
