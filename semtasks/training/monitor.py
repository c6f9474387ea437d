"""What happens between steps: progress, scoring each epoch, checkpoints, and stopping safely."""

import math
import time
from typing import cast

import torch
import transformers
from torch import Tensor
from torch.optim.lr_scheduler import LRScheduler

from semtasks import console
from semtasks.data.records import Record
from semtasks.encoders.packing import Packing
from semtasks.errors import SemtasksError
from semtasks.evaluation import metrics
from semtasks.evaluation.predictions import Prediction
from semtasks.heads.base import Head
from semtasks.model.members import Member
from semtasks.model.model import Model
from semtasks.model.scorer import Scorer
from semtasks.run.record import EpochScores
from semtasks.training.checkpoints import Checkpoints, Progress
from semtasks.training.corpus import Corpus
from semtasks.training.options import TrainOptions
from semtasks.training.schedule import Schedule
from semtasks.training.stopping import StopRequest

_ESTIMATE_AFTER_S = 10
_READ_LOSS_EVERY_S = 1


class Monitor(transformers.TrainerCallback):
    def __init__(
        self,
        head: Head,
        packing: Packing,
        corpus: Corpus,
        schedule: Schedule,
        accumulate: int,
        checkpoints: Checkpoints,
        progress: Progress,
        options: TrainOptions,
        stop: StopRequest,
    ) -> None:
        self._head, self._packing, self._corpus, self._schedule = head, packing, corpus, schedule
        self._accumulate, self._checkpoints, self._progress, self._stop = accumulate, checkpoints, progress, stop
        self._checkpoint_seconds, self._processes = options.checkpoint_minutes * 60, head.encoder.runtime.processes
        self._first_step, self._first_lr_step, self._parts = progress.step, progress.lr_step, 0
        self._loss = torch.zeros((), device=head.encoder.device)
        self._unread: list[Tensor] = []
        self._started = self._clock = self._saved = self._read = time.monotonic()
        self._estimated, self._status = False, ""
        self._scaler: torch.GradScaler | None = None
        self.meter = console.Meter("Training", schedule.steps, "steps", progress.step)

    def catch_up(self) -> None:
        """Score an epoch that a stop cut off after its last step."""
        if len(self._progress.epochs) < self._progress.step // self._schedule.steps_per_epoch:
            self._end_epoch()

    def watch(self, trainer: transformers.Trainer) -> None:
        trainer.add_callback(self)
        self._scaler = trainer.accelerator.scaler
        if self._scaler and self._progress.scaler:
            self._scaler.load_state_dict(self._progress.scaler)

    def on_train_begin(self, *_: object, **__: object) -> None:
        self._started = self._clock = time.monotonic()

    def on_loss(self, loss: Tensor) -> None:
        """After each part of a batch. A step of a large model on a laptop takes minutes, so estimate from parts."""
        self._loss += loss
        self._parts += 1
        elapsed = time.monotonic() - self._started
        if not self._estimated and elapsed > _ESTIMATE_AFTER_S:
            self._estimated = True
            total = elapsed / self._parts * self._accumulate * (self._schedule.steps - self._first_step)
            slow = total > 7200 and self._head.encoder.device.type != "cuda"
            advice = ' For a laptop, try `recipe="fast"`.' if slow else ""
            console.note(f"At this speed, training will take about {console.duration(total)}, plus scoring.{advice}")

    def on_step_end(self, *_: object, **parts: object) -> None:
        progress, now = self._progress, time.monotonic()
        progress.step += 1
        self._unread.append(self._processes.mean(self._loss))
        self._loss = torch.zeros_like(self._loss)
        progress.lr_step = self._first_lr_step + cast(LRScheduler, parts["lr_scheduler"]).last_epoch
        epoch_ended = progress.step % self._schedule.steps_per_epoch == 0
        stop = self._all_stop()
        save = epoch_ended or stop or now - self._saved >= self._checkpoint_seconds
        # Reading the loss makes the host wait for a GPU, so it is not done at every step.
        if save or now - self._read >= _READ_LOSS_EVERY_S:
            self._read_loss(check_weights=save)
        self.meter.advance(1, self._status)
        progress.seconds += time.monotonic() - self._clock
        unfinished = progress.step < self._schedule.steps
        if epoch_ended and not stop:  # a scheduler's last minute may be too short for scoring
            self._end_epoch()
            stop = unfinished and self._all_stop()
        if stop or (save and unfinished):
            self._save()
        if stop:
            self._processes.wait()  # a launcher ends all processes when the first one exits
            raise KeyboardInterrupt
        self._clock = time.monotonic()

    def _all_stop(self) -> bool:
        """A signal may reach one process alone, or each at another step."""
        return any(self._processes.gather([bool(self._stop)]))

    def _save(self) -> None:
        self._progress.scaler = self._scaler.state_dict() if self._scaler else {}
        self._checkpoints.save(self._progress)
        self._saved = time.monotonic()

    def _read_loss(self, check_weights: bool) -> None:
        progress = self._progress
        losses, self._unread, self._read = torch.stack(self._unread).tolist(), [], time.monotonic()
        for step, loss in enumerate(losses, progress.step - len(losses) + 1):
            progress.losses[step] = float(f"{loss:.6g}")
            progress.loss_sum += loss
        if not math.isfinite(progress.loss_sum) or (check_weights and not self._checkpoints.weights_are_finite()):
            raise SemtasksError(
                f"the loss became NaN or infinite by step {progress.step}; train again with a lower `lr`"
            )
        recent = sum(losses) / len(losses)
        self._status = f"epoch {(progress.step - 1) // self._schedule.steps_per_epoch + 1}, loss {recent:.4f}"

    def _score(self, role: str, records: list[Record]) -> tuple[metrics.Score, list[Prediction]]:
        model = Model([Member("", self._head.settings, scorer=Scorer(self._head.eval()))])
        predictions = [prediction for _, prediction in model.stream(records, len(records), "Scoring")]
        values = [prediction.value for prediction in self._corpus.counted(role, predictions)]
        return metrics.score(self._corpus.counted(role, records), values), predictions

    def _end_epoch(self) -> None:
        progress, settings, corpus = self._progress, self._head.settings, self._corpus
        with self._packing.predicting():
            scored = {role: self._score(role, records) for role, records in corpus.scored().items()}
        dev, predictions = scored["dev"]
        also = {name: scored[role][0] for role, name in corpus.also_roles.items()}
        scores = EpochScores(
            epoch=len(progress.epochs) + 1,
            loss=progress.loss_sum / self._schedule.steps_per_epoch,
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
            if settings.keep == "best" and scores.epoch < settings.epochs:
                self._checkpoints.keep_epoch(scores.epoch)
        progress.loss_sum = progress.seconds = 0.0
