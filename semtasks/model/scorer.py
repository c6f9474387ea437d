"""One member of a model with its weights loaded."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import cast

import numpy as np
import torch

from semtasks.augment.bertscore import Reranker
from semtasks.data.records import Question, Record
from semtasks.encoders.encoder import Tick
from semtasks.errors import explaining_memory
from semtasks.heads.base import Head


@dataclass
class Scorer:
    head: Head
    reranker: Reranker | None = None
    fitness_unknown: bool = False
    """An untrained model is tried before it first scores. One that only embeds is never tried."""
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @contextmanager
    def computing(self) -> Iterator[None]:
        """Threads take turns. One already keeps every core busy."""
        remedy = "give a smaller `batch_size` or `max_length`"
        with self._lock, torch.no_grad(), self.head.encoder.runtime.float32(), explaining_memory(remedy):
            yield

    def __call__(self, records: Sequence[Record], batch_size: int, tick: Tick) -> list[np.ndarray]:
        with self.computing():
            if self.fitness_unknown:
                self.head.warn_if_unfit()
                self.fitness_unknown = False
            if self.reranker:
                records = self.reranker.rerank(cast(Sequence[Question], records))
            return self.head.predict(records, batch_size, tick)
