"""The small interface that each head offers to training and prediction."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from semtasks import console
from semtasks.data.records import Pair, Question
from semtasks.encoders import devices, pretrained
from semtasks.encoders.batching import by_length
from semtasks.encoders.encoder import Encoder
from semtasks.encoders.tokens import Tokens, Vocabulary
from semtasks.errors import InputError, first_line
from semtasks.runs.settings import Settings

R = TypeVar("R", Question, Pair)
T = TypeVar("T")
Tick = Callable[[float], None]
"""Told how many more rows are done."""
OWN_WEIGHTS = "head.safetensors"


@dataclass
class Example:
    """A record as token ids."""

    inputs: list[Tokens]
    target: Any
    detail: Any = None

    @property
    def size(self) -> int:
        return sum(len(tokens.ids) for tokens in self.inputs)


class Head(nn.Module, ABC, Generic[R]):
    """Built in two steps, so that bad input is refused before any weights load: construct, then `load`."""

    advice: ClassVar[str] = "Try more data, more --epochs, another --lr, or a larger --model."
    """What to try when a run ends near chance."""
    encoder: Encoder

    def __init__(self, settings: Settings, source: str) -> None:
        super().__init__()
        self.settings, self.source = settings, source
        self.configuration, tokenizer = pretrained.describe_encoder(source, settings.model)
        limit = pretrained.length_limit(self.configuration, tokenizer)
        if settings.max_length > limit:
            raise InputError(
                f"--max-length {settings.max_length} is beyond what {settings.model} can read; give {limit} or less"
            )
        if settings.dropout is not None:
            pretrained.set_dropout(self.configuration, settings.dropout)
        self.extend(tokenizer)
        self.vocabulary = Vocabulary(tokenizer)
        # The weights that the stock transformers model has no place for.
        self.own = nn.ParameterDict()

    def extend(self, tokenizer: Any) -> None:
        """Add the head's own tokens."""

    def check(self, records: Sequence[R]) -> None:
        """Raise for a record that can't be encoded."""

    @abstractmethod
    def build(self) -> Any:
        """Load the transformers model, and fill `own`."""

    def fit(self, examples: Sequence[Example]) -> None:
        """Take what the head needs from the training data as a whole, before the first step."""

    @abstractmethod
    def encode(self, records: Sequence[R]) -> list[Example]: ...

    def encode_for_training(self, records: Sequence[R]) -> list[Example]:
        return self.encode(records)

    @abstractmethod
    def outputs(self, examples: Sequence[Example]) -> Tensor:
        """[examples, options or scores]."""

    @abstractmethod
    def losses(self, examples: Sequence[Example]) -> Tensor:
        """One for each example, so that a batch can be split between steps and processes in any way."""

    @abstractmethod
    def decode(self, record: R, output: Tensor) -> np.ndarray:
        """One row of `outputs` as the options' probabilities, or as the pair's score on the user's scale."""

    def load(self) -> None:
        self.encoder = Encoder(self.build())
        path = Path(self.source) / OWN_WEIGHTS
        try:
            saved = load_file(path) if path.is_file() else {}
        except SafetensorError as error:
            raise InputError(f"{path} is damaged ({first_line(error)})") from None
        # They were fitted together, so it is all of them or none.
        self.restored = _shapes(saved) == _shapes(self.own)
        if self.restored:
            self.own.load_state_dict(saved)
        elif saved and self.own:
            console.warn(f"the last layer of {self.settings.model} was fitted under other settings, and starts afresh")
        self.eval()

    def save(self, folder: Path) -> None:
        with pretrained.quiet():
            self.encoder.model.save_pretrained(folder)
            self.vocabulary.tokenizer.save_pretrained(folder)
        save_file({name: value.detach().cpu() for name, value in self.own.items()}, folder / OWN_WEIGHTS)

    @property
    def device(self) -> torch.device:
        return self.encoder.device

    def forward(self, examples: Sequence[Example], weight: float) -> dict[str, Tensor]:
        return {"loss": self.losses(examples).sum() * weight}

    def predict(self, records: Sequence[R], batch_size: int, tick: Tick) -> list[np.ndarray]:
        examples = self.encode(records)
        rows = self.in_batches(examples, [example.size for example in examples], self.outputs, batch_size, tick)
        return [self.decode(record, row) for record, row in zip(records, rows, strict=True)]

    def in_batches(
        self,
        items: Sequence[T],
        sizes: Sequence[int],
        compute: Callable[[list[T]], Tensor],
        batch_size: int,
        tick: Tick,
    ) -> list[Tensor]:
        """`compute`'s row for each item, batched by length and shared among the processes."""
        self.eval()
        batches = by_length(sizes, max(batch_size // devices.world_size(), 1), self.device)
        done: list[tuple[int, np.ndarray]] = []
        with torch.no_grad(), devices.autocast(self.device):
            for batch in devices.my_share(batches):
                rows = compute([items[position] for position in batch]).float().cpu().numpy()
                done.extend(zip(batch, rows, strict=True))
                tick(len(batch) * devices.world_size())
        return [torch.from_numpy(row) for _, row in sorted(devices.gather(done), key=lambda entry: entry[0])]


def _shapes(weights: dict[str, Tensor] | nn.ParameterDict) -> dict[str, torch.Size]:
    return {name: value.shape for name, value in weights.items()}


def all_inputs(examples: Iterable[Example]) -> list[Tokens]:
    return [tokens for example in examples for tokens in example.inputs]
