"""The model of an index: choosing it, loading it when it is first needed, and keeping its vectors."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np

from semtasks import console
from semtasks.data.options import PathName
from semtasks.encoders.processes import ALONE, Processes
from semtasks.errors import InputError
from semtasks.model.loading import open_model
from semtasks.model.model import Model
from semtasks.run import ready
from semtasks.stories.grouping import openings
from semtasks.stories.grouping.openings import Opening
from semtasks.stories.grouping.scorer import Scorer
from semtasks.stories.models import story_model
from semtasks.stories.store.index import Index
from semtasks.stories.store.settings import Encoder

T = TypeVar("T")
_SMALLEST_WINDOW, _LARGEST_WINDOW = 128, 1024


@dataclass(frozen=True)
class Choice:
    """An encoder, with the scorer that reads its vectors."""

    encoder: Encoder
    scorer: bytes
    has_own_scorer: bool
    """Whether the user chose the scorer too, and did not only name an encoder."""

    @cached_property
    def tokens(self) -> int:
        return Scorer.from_bytes(self.scorer).tokens


@dataclass(frozen=True)
class Computing:
    """How a model computes."""

    device: str
    precision: str
    batch_size: int
    processes: Processes | None = None

    def open(self, encoder: PathName | Model, revision: str | None) -> Model:
        return open_model(
            encoder,
            "sim",
            revision=revision,
            device=self.device,
            precision="fastest" if self.precision == "auto" else self.precision,
            batch_size=self.batch_size,
            processes=self.processes,
        )


def vector_key(encoder: Encoder, opening: Opening) -> bytes:
    """It names the encoder, so that a `regroup` can keep another's vectors beside the index's own until it ends."""
    return hashlib.blake2b(encoder.identity.encode() + opening.key, digest_size=16).digest()


class Embedder:
    def __init__(self, computing: Computing) -> None:
        self._computing = computing
        self._processes = computing.processes or ALONE
        self._models: dict[str, Model] = {}

    def choose(self, model: PathName | Model | None, known: Encoder | None = None) -> Choice:
        """What a `model` argument means. A name on the hub that is the `known` one's means its commit too."""
        chosen = story_model(model)
        revision = known.identity if known and chosen.encoder == known.name else chosen.revision
        opened = self._open(chosen.encoder, revision)
        encoder = Encoder(opened.name, opened.is_ready, opened.identity)
        return Choice(encoder, chosen.scorer.to_bytes(), chosen.has_own_scorer)

    def model(self, encoder: Encoder) -> Model:
        if encoder.identity not in self._models:
            self._open(_whereabouts(encoder), encoder.identity)
        if encoder.identity not in self._models:
            raise InputError(
                f"the index was made with the model {encoder.name}, which has changed since; "
                "give `model` a copy of the old one, or give the new one to `semtasks regroup`"
            )
        return self._models[encoder.identity]

    def _open(self, name: PathName | Model, revision: str | None) -> Model:
        model = self._computing.open(name, revision)
        return self._models.setdefault(model.identity, model)

    def missing(self, index: Index, encoder: Encoder, wanted: Iterable[Opening]) -> list[Opening]:
        """A vector's last digits depend on its batch. In the order of the keys, the input's order can't change them."""
        return sorted(one for one in set(wanted) if not index.readings.has_vector(vector_key(encoder, one)))

    def vectors(
        self, encoder: Encoder, wanted: Sequence[Opening], tick: Callable[[float], None] = lambda _: None
    ) -> np.ndarray:
        """Inside `with_help`."""
        self._processes.gather([(encoder, wanted)])
        return openings.embed(self.model(encoder), wanted, tick)

    def embed(self, index: Index, encoder: Encoder, wanted: Sequence[Opening], tick: Callable[[float], None]) -> None:
        """Store their vectors as they are finished, each window in a transaction of its own."""
        for window in _windows(wanted):
            vectors = self.vectors(encoder, window, tick)
            with index.writing():
                index.readings.add_vectors((vector_key(encoder, one) for one in window), vectors)

    def with_help(self, work: Callable[[], T]) -> T:
        """Under a launcher the first process does the work, and the others only help it to embed."""
        if self._processes.rank == 0:
            result = work()
            self._processes.gather([])
            return self._processes.gather([result])[0]
        while asked := self._processes.gather(list[tuple[Encoder, Sequence[Opening]]]()):
            ((encoder, window),) = asked
            openings.embed(self.model(encoder), window)
        return self._processes.gather(list[T]())[0]


def meter(total: int) -> console.Meter:
    return console.Meter("Embedding", total, "articles")


def _windows(items: Sequence[T]) -> Iterator[Sequence[T]]:
    """Small ones come first, so that even a short job on a laptop keeps its work."""
    start = 0
    while start < len(items):
        end = start + min(max(start // 4, _SMALLEST_WINDOW), _LARGEST_WINDOW)
        yield items[start:end]
        start = end


def _whereabouts(encoder: Encoder) -> PathName:
    name = encoder.name
    if encoder.ready and name not in ready.NAMES:
        raise InputError(f"the index was made with the ready model {name}; upgrade semtasks")
    if Path(name).is_absolute() and not Path(name).exists():
        raise InputError(
            f"the index was made with {name}, which is gone; "
            "give `model` its new place, or give another to `semtasks regroup`"
        )
    return ready.folder(name) if encoder.ready else name
