"""One training run, from records to a finished folder. Read `train` from top to bottom."""

import json
import platform
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
import transformers

from semtasks import console
from semtasks.augment.bertscore import Reranker
from semtasks.data.quality import Survey
from semtasks.data.writing import write_text
from semtasks.encoders import devices, pretrained
from semtasks.encoders.used_rows import only_used_rows
from semtasks.evaluation import metrics
from semtasks.evaluation.predictions import write_predictions
from semtasks.heads import open_head
from semtasks.heads.base import Example, Head, all_inputs
from semtasks.runs.folder import RunFolder, RunRecord
from semtasks.runs.settings import Settings
from semtasks.training import lifecycle
from semtasks.training.checkpoints import Checkpoints, Progress
from semtasks.training.corpus import Corpus
from semtasks.training.monitor import Monitor
from semtasks.training.options import TrainOptions
from semtasks.training.schedule import MicroBatches, Schedule, automatic_accumulation
from semtasks.training.trainer import HeadTrainer, build_optimizer

MEMORY_REMEDY = (
    "raise --accumulate (the batch stays the same), add --gradient-checkpointing, "
    "or lower --max-length or the model's size"
)


def train(
    settings: Settings,
    corpus: Corpus,
    folder: RunFolder,
    earlier: RunRecord | None,
    device: torch.device,
    options: TrainOptions,
) -> None:
    """`earlier` is the record of the job being resumed."""
    head = open_head(settings, RunFolder(settings.model))
    for records in corpus.parts().values():
        head.check(records)
    transformers.set_seed(settings.seed)
    head.load()
    head.to(device)
    if settings.train_layers is not None:
        head.encoder.freeze_below(settings.train_layers)
    if options.gradient_checkpointing:
        head.encoder.recompute_activations()
    if options.compile:
        head.encoder.compile_layers()
    record = RunRecord(
        settings=settings,
        data=corpus.used(),
        versions={"python": platform.python_version()}
        | {name: version(name) for name in ("semtasks", "torch", "transformers", "accelerate")},
        device=devices.describe(device),
        micro_batches=earlier.micro_batches if earlier else 0,
    )
    writers: dict[Path, Callable[[Path], object]] = {folder.model: head.save}
    with lifecycle.in_progress(folder, record, bool(earlier), lambda: Checkpoints.exist(folder.checkpoints)):
        devices.wait_for_all()
        if settings.rerank:
            reranker = Reranker(settings.rerank_model, device)
            writers[folder.reranker] = reranker.save
            _rerank(corpus, reranker, folder.checkpoints / "reranked.json")
        examples = head.encode_for_training(corpus.train)
        head.fit(examples)
        accumulate = _accumulation(head, examples, record, options)
        if console.is_main_process():
            record.write(folder.pending_file)
        with only_used_rows(head.encoder.model, {token for tokens in all_inputs(examples) for token in tokens.ids}):
            progress = _fit(head, corpus, examples, accumulate, folder, options)
        record.epochs, record.kept_epoch = progress.epochs, progress.kept_epoch
        predictions = zip(corpus.dev, progress.kept_predictions, strict=True)
        most_options = Survey(corpus.dev).most_options
        writers[folder.dev_predictions] = lambda path: write_predictions(path, settings.task, most_options, predictions)
        if console.is_main_process():
            lifecycle.finish(folder, record, writers)
    _advise(head, corpus, progress)


def _rerank(corpus: Corpus, reranker: Reranker, cache: Path) -> None:
    """In place. It can take as long as an epoch, so a resumed run does not repeat it."""
    parts: list[list[Any]] = list(corpus.parts().values())
    articles = json.loads(cache.read_text("utf-8")) if cache.is_file() else None
    devices.wait_for_all()
    if articles is None:
        with console.Meter("Re-ranking", sum(map(len, parts)), "articles") as meter:
            articles = [[record.article for record in reranker.rerank(records, meter.advance)] for records in parts]
        if console.is_main_process():
            write_text(cache, json.dumps(articles))
    for records, ranked in zip(parts, articles, strict=True):
        records[:] = [replace(record, article=article) for record, article in zip(records, ranked, strict=True)]


def _accumulation(head: Head[Any], examples: list[Example], record: RunRecord, options: TrainOptions) -> int:
    before, processes = record.micro_batches, devices.world_size()
    chosen = options.accumulate or before // processes or max(devices.gather([automatic_accumulation(head, examples)]))
    chosen = min(chosen, -(-head.settings.batch_size // processes))
    record.micro_batches = chosen * processes
    if before not in (0, record.micro_batches):
        console.warn(
            f"each batch was computed in {before} part(s) and now in {record.micro_batches}, so dropout will draw "
            "other numbers than in an unbroken run"
        )
    return chosen


def _fit(
    head: Head[Any],
    corpus: Corpus,
    examples: list[Example],
    accumulate: int,
    folder: RunFolder,
    options: TrainOptions,
) -> Progress:
    """Train, and leave the head with the weights of the epoch to keep."""
    settings, schedule = head.settings, Schedule(head.settings, len(examples))
    optimizer = build_optimizer(head)
    checkpoints = Checkpoints(folder.checkpoints, head, optimizer)
    progress = checkpoints.restore()
    first = progress.lr_step
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: schedule.lr_factor(first + step))
    console.note(
        f"Training {settings.model} ({settings.head} head) on {devices.describe(head.device)}: {len(examples):,} rows, "
        f"{settings.epochs} epoch(s), {schedule.steps:,} steps of {settings.batch_size}"
        + (f", resuming after step {progress.step:,}." if progress.step else ".")
    )
    monitor = Monitor(head, corpus, schedule, accumulate, checkpoints, progress, options.checkpoint_minutes * 60)
    batches = MicroBatches(schedule, examples, accumulate, progress.step)
    with pretrained.quiet(), monitor.watching():
        trainer = HeadTrainer(head, batches, accumulate, (optimizer, scheduler), folder.path, options, monitor.on_loss)
        trainer.add_callback(monitor)
        monitor.scaler = trainer.accelerator.scaler
        if monitor.scaler and progress.scaler:
            monitor.scaler.load_state_dict(progress.scaler)
        trainer.train()
    if progress.kept_epoch != settings.epochs and console.is_main_process():
        checkpoints.restore_epoch(progress.kept_epoch)
    return progress


def _advise(head: Head[Any], corpus: Corpus, progress: Progress) -> None:
    values = [prediction.value for prediction in progress.kept_predictions]
    result = metrics.score(corpus.dev, values)
    if result.n < 10 and result.score is not None:
        console.note(f"With only {result.n} dev rows, the score says little.")
    else:
        for hint in metrics.hints(corpus.dev, values, result):
            console.warn(hint)
    if metrics.near_chance(corpus.dev, result):
        console.warn(f"the dev {result.metric}, {metrics.show(result.score)}, is near chance. {head.advice}")
