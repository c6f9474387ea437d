"""`Model`: the one path from rows to numbers, for programs, for the commands and for the scoring in training."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np
import torch

from semtasks import console
from semtasks.augment.bertscore import Reranker
from semtasks.data.formats.memory import MemoryTable, Rows
from semtasks.data.options import ReadOptions
from semtasks.data.records import Question, Record, Task
from semtasks.data.records.articles import ArticleFile
from semtasks.data.records.quality import Survey
from semtasks.data.records.reading import DataFile
from semtasks.encoders.batching import windows
from semtasks.encoders.encoder import Tick
from semtasks.errors import InputError, SemtasksError, explaining_memory
from semtasks.evaluation.predictions import Prediction, prediction_table
from semtasks.heads.base import Head
from semtasks.model.members import BATCH_SIZE
from semtasks.model.row_checks import Ties, warn_about

if TYPE_CHECKING:
    from pandas import DataFrame

_REMEMBERED_ROWS = 8192


@dataclass(frozen=True)
class Scorer:
    """A loaded member."""

    head: Head
    reranker: Reranker | None = None

    def __call__(self, records: Sequence[Record], batch_size: int, tick: Tick) -> list[np.ndarray]:
        if self.reranker:
            records = self.reranker.rerank(cast(Sequence[Question], records))
        return self.head.predict(records, batch_size, tick)


class Model:
    """A run, an ensemble or a pretrained model, ready to use. `semtasks.load` makes one, and threads may share it.

    `predict`, `embed`, `task`, `device` and `precision` are public.
    """

    def __init__(self, scorers: Sequence[Scorer], batch_size: int = BATCH_SIZE) -> None:
        self._scorers, self._batch_size = scorers, batch_size
        self._runtime = scorers[0].head.encoder.runtime
        # A repeated row gets the very same prediction, not one that differs in its last digits.
        self._known: OrderedDict[bytes, np.ndarray] = OrderedDict()
        self._lock = threading.Lock()

    @property
    def task(self) -> Task:
        """'mc' for questions, 'sim' for pairs of articles."""
        return self._scorers[0].head.settings.task

    @property
    def device(self) -> str:
        return str(self._runtime.device)

    @property
    def precision(self) -> str:
        """Of the first member, in an ensemble."""
        return self._runtime.precision

    @property
    def heads(self) -> list[Head]:
        """For semtasks' own commands."""
        return [scorer.head for scorer in self._scorers]

    def __repr__(self) -> str:
        members = ", ".join(f"{s.head.settings.head} head on {s.head.settings.model}" for s in self._scorers)
        return f"<semtasks.Model: {members}; {self._runtime}>"

    def predict(self, rows: Rows, *, read: ReadOptions | None = None, progress: bool = False) -> "DataFrame":
        """One prediction for each row, with the columns of `semtasks predict`'s file.

        `rows` is a DataFrame, whose index the result keeps, or a list of dicts. Both are named as a file's columns.
        """
        import pandas

        with console.as_library(progress):
            table = MemoryTable(rows)
            records = list(DataFile(table, read).expect(self.task, "this model")) if table else []
            survey = Survey(records)
            warn_about(survey, [scorer.head.settings for scorer in self._scorers])
            for scorer in self._scorers:
                scorer.head.check(records)
            header, found = prediction_table(self.task, survey.most_options, self.stream(records, len(records)))
            one_each = isinstance(rows, pandas.DataFrame) and len(rows) == len(records)
            return pandas.DataFrame(list(found), cast("DataFrame", rows).index if one_each else None, header)

    def embed(self, texts: "Rows | Iterable[str]", *, progress: bool = False) -> np.ndarray:
        """A unit vector for each text, as the bi head compares them: float32, [texts, size].

        `texts` is a list of strings, or dicts or a DataFrame with `text` and optionally `title`.
        """
        if len(self._scorers) > 1:
            raise InputError("an ensemble has no vectors of its own; load one of its members to embed")
        head = self._scorers[0].head
        with console.as_library(progress):
            articles, found = ArticleFile(MemoryTable(texts, "texts", strings=True)).articles(), []
            with console.Meter("Embedding", len(articles), "articles") as meter:
                for window in list(windows(articles, 1024)) or [[]]:
                    with self._computing():
                        found.append(head.embed(window, self._batch_size, meter.advance).numpy())
        return np.concatenate(found)

    def stream(
        self, records: Iterable[Record], total: int, title: str = "Predicting"
    ) -> Iterator[tuple[Record, Prediction]]:
        """For semtasks' own commands: each checked record with its prediction, in order and in constant memory."""
        ties = Ties()
        with console.Meter(title, total * len(self._scorers), "rows") as meter:
            for window in windows(records):
                with self._computing():
                    predictions = self._window(window, meter.advance)
                ties.add(window, predictions)
                yield from zip(window, predictions, strict=True)
        ties.warn()

    @contextmanager
    def _computing(self) -> Iterator[None]:
        """Threads take turns, a window each. One window already keeps every core busy."""
        remedy = "give a smaller --batch-size or --max-length"
        with self._lock, torch.no_grad(), self._runtime.float32(), explaining_memory(remedy):
            yield

    def _window(self, records: list[Record], tick: Tick) -> list[Prediction]:
        """An ensemble averages its members' probabilities or scores."""
        keys = [hashlib.blake2b(repr(record.inputs).encode(), digest_size=16).digest() for record in records]
        fresh = {key: record for key, record in zip(keys, records, strict=True) if key not in self._known}
        if fresh:
            outputs = [scorer(list(fresh.values()), self._batch_size, tick) for scorer in self._scorers]
            for (key, record), rows in zip(fresh.items(), zip(*outputs, strict=True), strict=True):
                if not np.isfinite(rows).all():
                    raise SemtasksError(
                        f"{record.place}: the model's output is NaN, so its weights are damaged or training "
                        "diverged; train again with a lower --lr"
                    )
                self._known[key] = np.mean(rows, axis=0)
        tick((len(records) - len(fresh)) * len(self._scorers))
        predictions = [Prediction.of(record, self._known[key]) for key, record in zip(keys, records, strict=True)]
        while len(self._known) > _REMEMBERED_ROWS:
            self._known.popitem(last=False)
        return predictions
