"""One training job, from records to a finished folder. Read `train` from top to bottom."""

import json
import platform
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import cast

import torch
import transformers

from semtasks import console
from semtasks.augment.bertscore import Reranker
from semtasks.data.records import Question
from semtasks.data.records.quality import Survey
from semtasks.data.writing import write_rows, write_text
from semtasks.encoders.library_logs import quiet
from semtasks.encoders.packing import Packing
from semtasks.encoders.pretrained import Pretrained
from semtasks.encoders.processes import Processes
from semtasks.encoders.runtime import Runtime, claim_device
from semtasks.encoders.used_rows import only_used_rows
from semtasks.errors import InputError
from semtasks.evaluation import metrics
from semtasks.evaluation.held_out import write_gold
from semtasks.evaluation.predictions import write_predictions
from semtasks.heads.base import Head, all_inputs, open_head, revision_of, source_of
from semtasks.heads.recipes import Choices
from semtasks.run.folder import RunFolder
from semtasks.run.record import FORMAT_VERSION, RunRecord
from semtasks.training import writing
from semtasks.training.checkpoints import Checkpoints
from semtasks.training.corpus import Corpus
from semtasks.training.examples import Examples
from semtasks.training.monitor import Monitor
from semtasks.training.options import TrainOptions
from semtasks.training.schedule import MicroBatches, Schedule, accumulation
from semtasks.training.stopping import StopRequest
from semtasks.training.trainer import HeadTrainer, build_optimizer, load_for_training

_LIBRARIES = ("semtasks", "torch", "transformers", "accelerate")


def train(
    choices: Choices,
    corpus: Corpus,
    folder: RunFolder,
    earlier: RunRecord | None,
    device: str,
    precision: str,
    processes: Processes,
    options: TrainOptions,
) -> None:
    """`earlier` is the record of the job that is resumed."""
    # The model. Rows that it can't read are refused before its weights load.
    settings, target = choices.settings, claim_device(device, processes)
    source, revision = _source(settings.model, folder, earlier)
    head = open_head(settings, source)
    runtime = Runtime.for_training(target, precision, processes, allow_int8=head.learns_over_int8)
    runtime = _as_it_began(runtime, precision, earlier) if earlier else runtime
    head.check(chain(*corpus.parts().values()))
    transformers.set_seed(settings.seed)
    load_for_training(head, runtime, options)
    packing, stop = Packing(head.encoder, settings.task), StopRequest()
    record = RunRecord(
        began_in_format=earlier.began_in_format if earlier else FORMAT_VERSION,
        recipe=earlier.recipe if earlier else choices.recipe_name,
        settings=settings,
        data=corpus.used(),
        limit_first=bool(earlier and earlier.limit_first),
        versions={"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
        pretrained=parent.record().origin if (parent := RunFolder.named(settings.model)) else None,
        model_revision=revision,
        device=runtime.where,
        precision=runtime.precision,
        kernels=runtime.kernels,
        frozen_precision=runtime.frozen if head.encoder.frozen_layers or head.has_first_fit else None,
        micro_batches=earlier.micro_batches if earlier else 0,
    )
    with ExitStack() as until_the_end, writing.in_progress(folder, record, resuming=bool(earlier)):
        processes.wait()

        # The rows, as token ids.
        reranker = Reranker(settings.reranker, runtime) if settings.reranker else None
        if reranker:
            _rerank(corpus, reranker, processes, folder.checkpoints / "reranked.json")
        examples = Examples(head, corpus.train)

        with packing.training(keep_states=not head.keeps_vectors), ExitStack() as while_stepping:
            # What the head takes from the data as a whole. After that there is work to save if a signal comes.
            with packing.fitting() if head.has_first_fit else nullcontext():
                head.fit(examples)
            until_the_end.enter_context(stop.listening())

            # The optimiser, as the last checkpoint left it.
            while_stepping.enter_context(only_used_rows(head.encoder.model, examples.token_ids))
            accumulate = accumulation(head, examples.sizes, options.accumulate, record.micro_batches)
            record.micro_batches = accumulate * processes.count
            record.write(folder.pending_file)
            schedule, optimizer = Schedule(settings, len(examples)), build_optimizer(head)
            checkpoints = Checkpoints(folder, head, optimizer)
            progress = checkpoints.restore()
            optimizers = optimizer, schedule.scheduler(optimizer, progress.lr_step)
            console.note(
                f"Training {settings.model} ({settings.head} head) on {runtime.describe(record.frozen_precision)}: "
                f"{len(examples):,} rows, {settings.epochs} epoch(s), {schedule.steps:,} steps of {settings.batch_size}"
                + (f", resuming after step {progress.step:,}." if progress.step else ".")
            )
            done, left = (
                MicroBatches(schedule, examples, accumulate, processes, steps)
                for steps in (range(progress.step), range(progress.step, schedule.steps))
            )
            _restore_frozen_states(head, done)

            # The steps. Between them the monitor scores each epoch, saves checkpoints, and obeys a stop.
            monitor = Monitor(head, packing, corpus, schedule, accumulate, checkpoints, progress, options, stop)
            with quiet(), monitor.meter:
                monitor.catch_up()
                if left:
                    trainer = HeadTrainer(head, left, accumulate, optimizers, folder.path, options, monitor.on_loss)
                    monitor.watch(trainer)
                    trainer.train()
            if progress.kept_epoch != settings.epochs:
                checkpoints.restore_epoch(progress.kept_epoch)
            processes.wait()  # all have read the checkpoints before they go

        # The finished run.
        record.epochs, record.kept_epoch = progress.epochs, progress.kept_epoch
        dev, predictions = corpus.counted("dev", corpus.dev), corpus.counted("dev", progress.kept_predictions)
        predicted, most_options = zip(dev, predictions, strict=True), Survey(dev).most_options
        losses = ({"step": step, "loss": loss} for step, loss in progress.losses.items())
        writers: writing.Writers = {
            folder.model: head.save,
            **({folder.reranker: reranker.save} if reranker else {}),
            folder.trained_rows_file: corpus.trained_rows.write,
            folder.dev_predictions: lambda path: write_predictions(path, settings.task, most_options, predicted),
            folder.dev_gold: lambda path: write_gold(path, settings.task, dev),
            folder.losses: lambda path: write_rows(path, ("step", "loss"), losses),
        }
        writing.finish(folder, record, writers)
        processes.wait()

    values = [prediction.value for prediction in predictions]
    result = metrics.score(dev, values)
    if result.n < 10 and result.score is not None:
        console.note(f"With only {result.n} dev rows, the score says little.")
    else:
        for hint in metrics.hints(dev, values, result):
            console.warn(hint)
    if metrics.near_chance(dev, result):
        console.warn(f"the dev {result.metric}, {metrics.show(result.score)}, is near chance. {head.advice}")


def _source(model: str, folder: RunFolder, earlier: RunRecord | None) -> tuple[Pretrained, str | None]:
    """The model and its revision. A checkpoint holds only the trained weights, so the rest must be as they were."""
    found = replace(source_of(model), plain_pooling=bool(earlier and earlier.began_in_format == 1))
    before, now = earlier.model_revision if earlier else None, revision_of(found, leaving_out=folder.path)
    if before in (None, now):
        return found, now
    if found.folder:
        raise InputError(
            f"can't resume {folder.path}: the weights in {model} are not those that it began from. "
            "Put them back, or start again with `overwrite=True`"
        )
    return replace(found, revision=before), before


def _as_it_began(runtime: Runtime, asked: str, earlier: RunRecord) -> Runtime:
    before = earlier.precision or runtime.precision
    frozen = earlier.frozen_precision or before
    lacking = [name for name in (before, frozen) if not runtime.has(name)]
    if asked in ("auto", before) and not lacking:
        return replace(runtime, precision=before, frozen=frozen)
    cause = f"this device lacks {lacking[0]}" if lacking else f"`precision` is {asked}"
    console.warn(
        f"the run began in {before} and can't keep its arithmetic, since {cause}. It goes on in {runtime.precision}, "
        "so its weights will differ a little from an unbroken run's"
    )
    return runtime


def _rerank(corpus: Corpus, reranker: Reranker, processes: Processes, cache: Path) -> None:
    """In place. It can take as long as an epoch, so a resumed run does not repeat it."""
    parts = cast(list[list[Question]], list(corpus.parts().values()))
    articles = json.loads(cache.read_text("utf-8")) if cache.is_file() else None
    processes.wait()
    if articles is None:
        with reranker.packing.predicting(), console.Meter("Re-ranking", sum(map(len, parts)), "articles") as meter:
            articles = [[record.article for record in reranker.rerank(records, meter.advance)] for records in parts]
        write_text(cache, json.dumps(articles))
    for records, ranked in zip(parts, articles, strict=True):
        records[:] = [replace(record, article=article) for record, article in zip(records, ranked, strict=True)]


@torch.no_grad()
def _restore_frozen_states(head: Head, done: MicroBatches) -> None:
    """A state's last digits depend on the batch that it was first computed in, so a resumed run repeats those."""
    kept = head.encoder.frozen_states
    if kept is None:
        return
    if head.settings.epochs == 1:
        kept.close()  # no row comes again
    with console.Meter("Recomputing the frozen layers", len(done), "batches") as meter:
        for index in range(len(done)):
            if kept.full:
                break
            if kept.lacks(all_inputs(examples := done[index]["examples"])):
                head.losses(examples)
            meter.advance()
