"""What happens between steps: progress, scoring each epoch, checkpoints, and stopping safely."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from torch import Tensor

from semtasks import console
from semtasks.data.records import Record
from semtasks.encoders import devices
from semtasks.errors import SemtasksError
from semtasks.evaluation import metrics
from semtasks.evaluation.predictions import Prediction
from semtasks.heads.base import Head
from semtasks.model.model import Member, Predictor
from semtasks.runs.folder import EpochScores
from semtasks.training.checkpoints import Checkpoints, Progress
from semtasks.training.corpus import Corpus
from semtasks.training.schedule import Schedule

_ESTIMATE_AFTER_S = 10
_READ_LOSS_EVERY_S = 1


class Monitor(transformers.TrainerCallback):
    scaler: Any = None

    def __init__(
        self,
        head: Head[Any],
        corpus: Corpus,
        schedule: Schedule,
        accumulate: int,
        checkpoints: Checkpoints,
        progress: Progress,
        checkpoint_seconds: float,
    ) -> None:
        self._head, self._corpus, self._schedule, self._accumulate = head, corpus, schedule, accumulate
        self._checkpoints, self._progress, self._checkpoint_seconds = (
            checkpoints,
            progress,
            checkpoint_seconds,
        )
        self._first_lr_step = progress.lr_step
        self._loss = torch.tensor(progress.loss_sum, device=head.device)
        self._started = self._clock = self._saved = self._read = time.monotonic()
        self._first_step, self._parts = progress.step, 0
        self._estimated = self._stop = False
        self._status = ""
        self._last_read = (progress.step, progress.loss_sum)
        self._meter = console.Meter("Training", schedule.steps, "steps", progress.step)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """A first Ctrl-C or SIGTERM stops at the end of the step, with a checkpoint; a second stops at once."""

        def request_stop(*_: object) -> None:
            if self._stop:
                raise KeyboardInterrupt
            self._stop = True

        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        previous = [signal.signal(number, request_stop) for number in numbers]
        try:
            with self._meter:
                yield
        finally:
            for number, handler in zip(numbers, previous, strict=True):
                signal.signal(number, handler)

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self._started = self._clock = time.monotonic()

    def on_loss(self, loss: Tensor) -> None:
        """After each part of a batch. A step of a large model on a laptop takes minutes, so estimate from parts."""
        self._loss += loss
        self._parts += 1
        elapsed = time.monotonic() - self._started
        if not self._estimated and elapsed > _ESTIMATE_AFTER_S:
            self._estimated = True
            total = elapsed / self._parts * self._accumulate * (self._schedule.steps - self._first_step)
            advice = " For a laptop, try --recipe fast." if total > 7200 and self._head.device.type != "cuda" else ""
            console.note(f"At this speed, training will take about {console.duration(total)}, plus scoring.{advice}")

    def on_step_end(self, *_: Any, lr_scheduler: Any = None, **__: Any) -> None:
        progress, now = self._progress, time.monotonic()
        progress.step += 1
        progress.lr_step = self._first_lr_step + lr_scheduler.last_epoch
        epoch_ended = progress.step % self._schedule.steps_per_epoch == 0
        stop = self._stop
        save = epoch_ended or stop or now - self._saved >= self._checkpoint_seconds
        # Reading the loss makes the host wait for a GPU, so it is not done at every step.
        if save or now - self._read >= _READ_LOSS_EVERY_S:
            self._read_loss(check_weights=save)
        self._meter.advance(1, self._status)
        progress.seconds += time.monotonic() - self._clock
        if epoch_ended:
            self._end_epoch()
        if save and progress.step < self._schedule.steps:
            if console.is_main_process():
                progress.scaler = self.scaler.state_dict() if self.scaler else {}
                self._checkpoints.save(progress)
            self._saved = time.monotonic()
            if stop:
                raise KeyboardInterrupt
        self._clock = time.monotonic()

    def _read_loss(self, check_weights: bool) -> None:
        progress = self._progress
        progress.loss_sum, self._read = float(self._loss), time.monotonic()
        if not math.isfinite(progress.loss_sum) or (check_weights and not self._checkpoints.weights_are_finite()):
            raise SemtasksError(
                f"the loss became NaN or infinite by step {progress.step}; train again with a lower --lr"
            )
        recent = (progress.loss_sum - self._last_read[1]) / (progress.step - self._last_read[0])
        self._last_read = (progress.step, progress.loss_sum)
        self._status = f"epoch {(progress.step - 1) // self._schedule.steps_per_epoch + 1}, loss {recent:.4f}"

    def _score(self, records: list[Record]) -> tuple[metrics.Score, list[Prediction]]:
        rows = Predictor([Member(self._head)]).run(records, len(records), "Scoring")
        predictions = [prediction for _, prediction in rows]
        return metrics.score(records, [prediction.value for prediction in predictions]), predictions

    def _end_epoch(self) -> None:
        progress, settings = self._progress, self._head.settings
        dev, predictions = self._score(self._corpus.dev)
        also = {name: self._score(records)[0] for name, records in self._corpus.also.items()}
        scores = EpochScores(
            epoch=len(progress.epochs) + 1,
            loss=sum(devices.gather([progress.loss_sum])) / devices.world_size() / self._schedule.steps_per_epoch,
            dev=dev.score,
            dev_ci95=dev.ci95,
            also={name: score.score for name, score in also.items()},
            also_ci95={name: score.ci95 for name, score in also.items()},
            train_seconds=round(progress.seconds, 2),
        )
        console.note(f"Epoch {scores.epoch}: loss {scores.loss:.4f}, dev {dev.metric} {metrics.show(dev.score)}")
        progress.epochs.append(scores)
        best = max(progress.epochs, key=lambda epoch: -math.inf if epoch.dev is None else epoch.dev)
        if settings.keep == "last" or best is scores:
            progress.kept_epoch, progress.kept_predictions = scores.epoch, predictions
            if settings.keep == "best" and scores.epoch < settings.epochs and console.is_main_process():
                self._checkpoints.keep_epoch(scores.epoch)
        progress.loss_sum = progress.seconds = 0.0
        self._last_read = (progress.step, 0.0)
        self._loss.zero_()
