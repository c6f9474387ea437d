"""The small interface that each head offers to training and prediction."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Generic, Literal, TypeVar

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerFast

from semtasks import console
from semtasks.data.records import Pair, Question
from semtasks.encoders import pretrained
from semtasks.encoders.encoder import Encoder, Tick
from semtasks.encoders.library_logs import quiet
from semtasks.encoders.pretrained import Pretrained
from semtasks.encoders.runtime import Runtime
from semtasks.encoders.tokens import Tokens, Vocabulary
from semtasks.errors import InputError, first_line
from semtasks.heads import head_class
from semtasks.heads.recipes import typed
from semtasks.run import ready
from semtasks.run.folder import RunFolder, sha256
from semtasks.run.settings import TaskSettings

R = TypeVar("R", Question, Pair)
Detail = TypeVar("Detail")
OWN_WEIGHTS = "head.safetensors"


@dataclass
class Example(Generic[Detail]):
    """A record as token ids."""

    inputs: list[Tokens]
    target: Sequence[float]
    """The right option's index, or a pair's scores on the task's scale. NaN where one is unknown."""
    detail: Detail
    """Whatever else its head needs to score it."""

    @property
    def size(self) -> int:
        return sum(len(tokens.ids) for tokens in self.inputs)


@dataclass(frozen=True)
class Exported:
    """What a head wrote for other libraries."""

    gives: Literal["vectors", "scores", "logits"]
    text: str
    """What its tokenizer is to be given, as a format string over a row's fields."""
    left_behind: list[str]
    """Sentences on what semtasks does and the folder does not."""


class Head(nn.Module, ABC, Generic[R, Detail]):
    """Built in two steps, so that bad input is refused before any weights load: construct, then `load`."""

    settings_type: ClassVar[type[TaskSettings]]
    """The task's shared settings, with the head's own added."""
    untrained: ClassVar[Mapping[str, object] | None] = None
    """The settings with which it scores before any training; None if it can't."""
    advice: ClassVar[str] = "Try more data, more `epochs`, another `lr`, or a larger `model`."
    """What to try when a run ends near chance."""
    learns_over_int8: ClassVar[bool] = True
    """Whether frozen layers may run in 8 bits while it trains."""
    export_formats: ClassVar[tuple[str, ...]] = ()
    encoder: Encoder

    def __init__(self, settings: TaskSettings, source: Pretrained) -> None:
        super().__init__()
        self.settings, self.source = settings, source
        self.configuration, tokenizer = source.encoder_parts()
        if not (source.folder and (source.folder / OWN_WEIGHTS).is_file()):  # a run reads as it was trained to
            pretrained.give_segment_ids(self.configuration, tokenizer)
        self.length_limit = limit = pretrained.length_limit(self.configuration, tokenizer)
        if settings.max_length > limit:
            raise InputError(
                f"`max_length={settings.max_length}` is beyond what {settings.model} can read; give {limit} or less"
            )
        if settings.dropout is not None:
            pretrained.set_dropout(self.configuration, settings.dropout)
        # The weights that the stock transformers model has no place for.
        self.own = nn.ParameterDict()
        self.prepare(tokenizer)
        self.vocabulary = Vocabulary(tokenizer)

    @classmethod
    def untrained_length(cls, source: Pretrained) -> int:
        """The tokens that it reads before any training."""
        return 256

    def prepare(self, tokenizer: PreTrainedTokenizerFast) -> None:
        """Refuse a model or settings that do not suit the head, and add the head's own tokens."""

    def check(self, records: Iterable[R]) -> None:
        """Raise for a record that can't be encoded, and warn of those that lose more than their articles."""

    @abstractmethod
    def build(self) -> PreTrainedModel:
        """Load the transformers model, and fill `own`."""

    def warn_if_unfit(self) -> None:
        """Before it first scores untrained: warn of a model that will do badly at that."""

    def fit(self, examples: Sequence[Example[Detail]]) -> None:
        """Take what the head needs from the training data as a whole, before the first step."""

    @abstractmethod
    def encode(self, records: Sequence[R]) -> list[Example[Detail]]: ...

    def encode_for_training(self, records: Sequence[R]) -> list[Example[Detail]]:
        return self.encode(records)

    @abstractmethod
    def outputs(self, examples: Sequence[Example[Detail]]) -> Tensor:
        """[examples, options or scores]."""

    @abstractmethod
    def losses(self, examples: Sequence[Example[Detail]]) -> Tensor:
        """One for each example, so that a batch can be split between steps and processes in any way."""

    @abstractmethod
    def decode(self, record: R, output: Tensor) -> np.ndarray:
        """One row of `outputs` as the options' probabilities, or as the pair's score on the user's scale."""

    def predict(self, records: Sequence[R], batch_size: int, tick: Tick) -> list[np.ndarray]:
        examples = self.encode(records)
        rows = self.encoder.in_batches(examples, [example.size for example in examples], self.outputs, batch_size, tick)
        return [self.decode(record, row) for record, row in zip(records, rows, strict=True)]

    @property
    def has_first_fit(self) -> bool:
        """Whether `fit` will run the encoder over many rows, which is then worth preparing it for."""
        return False

    @property
    def keeps_vectors(self) -> bool:
        """Whether it remembers the encoder's results in training by itself."""
        return False

    def pretrained_parameters(self) -> Iterable[nn.Parameter]:
        """Those that train at `lr`, not at `head_lr`."""
        return self.encoder.model.base_model.parameters()

    def load(self, runtime: Runtime) -> None:
        self.encoder = Encoder(self.build(), self.vocabulary, runtime)
        folder = self.source.additions or self.source.folder
        path = folder / OWN_WEIGHTS if folder and (folder / OWN_WEIGHTS).is_file() else None
        try:
            saved = load_file(path) if path else {}
        except SafetensorError as error:
            raise InputError(f"{path} is damaged ({first_line(error)})") from None
        # They were fitted together, so it is all of them or none.
        self.restored = _shapes(saved) == _shapes(self.own)
        if self.restored:
            self.own.load_state_dict(saved)
        elif saved and self.own:
            console.warn(f"the last layer of {self.settings.model} was fitted under other settings, and starts afresh")
        self.to(runtime.device).eval()

    def save(self, folder: Path) -> None:
        self.save_stock(folder)
        save_file({name: value.detach().cpu() for name, value in self.own.items()}, folder / OWN_WEIGHTS)

    def save_stock(self, folder: Path) -> None:
        """What other libraries load."""
        with quiet():
            self.encoder.model.save_pretrained(folder)
            self.vocabulary.tokenizer.save_pretrained(folder)

    def export(self, folder: Path) -> Exported:
        """For a head with `export_formats`: save a stock model with the head folded in. This uses the head up."""
        raise NotImplementedError

    def floats(self, values: Sequence[object] | np.ndarray) -> Tensor:
        return self.encoder.tensor(np.asarray(values), torch.float32)


def source_of(name: str) -> Pretrained:
    """What `model=NAME` means: a run's model, which must be whole, or a checkpoint."""
    if run := RunFolder.named(name):
        run.verify(run.finished_record())
        if base := ready.Base.of(run.model):
            return Pretrained(name, base.checkpoint, base.revision, additions=run.model)
        return Pretrained(name, str(run.model))
    source = Pretrained.find(name)
    if source.folder and source.file(OWN_WEIGHTS):
        console.warn(f"{name} comes from a run, but its run.json is not beside it, so its settings are unknown")
    return source


def revision_of(source: Pretrained, leaving_out: Path | None = None) -> str | None:
    """Its commit on the hub, or the SHA-256 of its folder's weights."""
    if not source.folder:
        source.config()  # so that a model that can't be had gets the usual message
        return source.commit
    weights = sorted(path for kind in ("*.safetensors", "pytorch_model*.bin") for path in source.folder.rglob(kind))
    return f"sha256:{sha256(p for p in weights if not (leaving_out and leaving_out.resolve() in p.resolve().parents))}"


def open_head(settings: TaskSettings, source: Pretrained | None = None) -> Head:
    """The head over `settings.model`, unless another source is given. No weights load yet."""
    source = replace(source, name=settings.model) if source else source_of(settings.model)
    return head_class(settings.head)(typed(settings), source)


def _shapes(weights: dict[str, Tensor] | nn.ParameterDict) -> dict[str, torch.Size]:
    return {name: value.shape for name, value in weights.items()}


def all_inputs(examples: Iterable[Example[Detail]]) -> list[Tokens]:
    return [tokens for example in examples for tokens in example.inputs]
