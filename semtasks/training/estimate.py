"""A run's time and disk, from a few of its steps on this device."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import torch

from semtasks import console
from semtasks.augment.bertscore import Reranker
from semtasks.data.records import Question
from semtasks.data.records.reading import DataFile
from semtasks.encoders.packing import Packing
from semtasks.encoders.processes import ALONE
from semtasks.encoders.runtime import Runtime, claim_device
from semtasks.encoders.used_rows import only_used_rows
from semtasks.errors import explaining_memory
from semtasks.heads import first_fit
from semtasks.heads.base import Head, open_head
from semtasks.run.settings import TaskSettings
from semtasks.training.corpus import Corpus, Sources, read_corpus
from semtasks.training.examples import Examples
from semtasks.training.options import TrainOptions
from semtasks.training.schedule import accumulation
from semtasks.training.trainer import build_optimizer, load_for_training

_FREE = {"seed", "lr", "head_lr", "epochs", "warmup", "schedule", "weight_decay", "label_smoothing", "limit", "keep"}
"""Settings that leave the time of a step as it is."""
_SCORED_ROWS = 16


@dataclass(frozen=True)
class Cost:
    seconds: float
    weights: int
    """The bytes that the finished run keeps."""
    checkpoints: int


@dataclass(frozen=True)
class _Rates:
    """Seconds, for each row but `loading`."""

    loading: float
    first_epoch: float
    later_epochs: float
    scoring: float
    reranking: float
    fitted_rows: float
    weights: int
    trained: int


class Estimator:
    def __init__(self, device: str, precision: str, options: TrainOptions) -> None:
        self._device, self._precision, self._options = claim_device(device), precision, options
        self._known: dict[str, _Rates] = {}

    def cost(self, settings: TaskSettings, sources: Sources, predicted: Sequence[Path]) -> Cost:
        """`predicted` are files that the finished run will predict."""
        corpus, key = read_corpus(settings, sources), repr((settings.model_dump(exclude=_FREE), sources.train))
        if key not in self._known:
            console.note(f"Timing {settings.model} with the {settings.head} head at {settings.max_length} tokens.")
            with explaining_memory("raise `accumulate`, or lower `max_length`"):
                self._known[key] = self._measure(settings, corpus)
        rates, rows = self._known[key], len(corpus.train)
        each_epoch = sum(map(len, corpus.parts().values())) - rows
        afterwards = sum(1 for file in predicted for _ in DataFile(file))
        seconds = (
            rates.loading * (1 + len(predicted))
            + rows * (rates.first_epoch + (settings.epochs - 1) * rates.later_epochs)
            + (min(rates.fitted_rows, rows) + settings.epochs * each_epoch + afterwards) * rates.scoring
            + (rows + each_epoch + afterwards) * rates.reranking
        )
        # The weights with Adam's two moments, twice while one checkpoint replaces another, and the best epoch.
        return Cost(seconds, rates.weights, 7 * rates.trained)

    def _measure(self, settings: TaskSettings, corpus: Corpus) -> _Rates:
        started, head = time.perf_counter(), open_head(settings)
        sample, scored = first_fit.spread(corpus.train, 3 * settings.batch_size), corpus.dev[:_SCORED_ROWS]
        head.check(sample + scored)
        runtime = Runtime.for_training(self._device, self._precision, ALONE, allow_int8=head.learns_over_int8)
        load_for_training(head, runtime, replace(self._options, compile=False))  # a few steps would time the compiler
        packing, examples, weights = Packing(head.encoder, settings.task), Examples(head, sample), _bytes(head)
        fitted = len(corpus.train) if head.keeps_vectors else getattr(settings, "first_fit", 0) * head.has_first_fit
        with packing.training(keep_states=not head.keeps_vectors):
            loading = time.perf_counter() - started
            with packing.predicting():
                scoring = self._time(lambda: head.eval().predict(scored, _SCORED_ROWS, lambda _: None)) / len(scored)
            if head.keeps_vectors:
                head.fit(examples)
            with only_used_rows(head.encoder.model, examples.token_ids):
                first, later = self._steps(head.train(), examples)
                trained = sum(parameter.nbytes for parameter in head.parameters() if parameter.requires_grad)
        reranking = 0.0
        if settings.reranker:
            reranker = Reranker(settings.reranker, runtime)
            reranker.packing.pack()
            reranking = self._time(lambda: reranker.rerank(cast(list[Question], sample[:4]))) / len(sample[:4])
            weights += _bytes(reranker.encoder)
        return _Rates(loading, first, later, scoring, reranking, fitted, weights, trained)

    def _steps(self, head: Head, examples: Examples) -> tuple[float, float]:
        """The seconds for a row that is new, and for one whose frozen layers have run before."""
        optimizer, parts = build_optimizer(head), accumulation(head, examples.sizes, self._options.accumulate)

        def step(turn: int) -> None:
            batch = examples[turn::3] or examples[:]
            for part in filter(None, (batch[at::parts] for at in range(parts))):
                (head.losses(part).sum() / len(batch)).backward()
            torch.nn.utils.clip_grad_norm_(head.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()

        step(0)  # the first builds kernels and the optimiser's state
        rows = max(len(examples) / 3, 1)
        new = (self._time(lambda: step(1)) + self._time(lambda: step(2))) / (2 * rows)
        return new, self._time(lambda: step(1)) / rows if head.encoder.frozen_states else new

    def _time(self, work: Callable[[], object]) -> float:
        wait = (lambda: None) if self._device.type == "cpu" else torch.accelerator.synchronize
        wait()
        start = time.perf_counter()
        work()
        wait()
        return time.perf_counter() - start


def _bytes(module: torch.nn.Module) -> int:
    return sum(parameter.nbytes for parameter in module.parameters())
