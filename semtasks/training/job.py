"""One training run, from records to a finished folder. Read `train` from top to bottom."""

import json
import platform
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import cast

import transformers

from semtasks import console
from semtasks.augment.bertscore import Reranker
from semtasks.data.records import Question
from semtasks.data.records.quality import Survey
from semtasks.data.writing import write_rows, write_text
from semtasks.encoders.packing import Packing
from semtasks.encoders.processes import Processes
from semtasks.encoders.runtime import Runtime
from semtasks.encoders.used_rows import only_used_rows
from semtasks.evaluation import metrics
from semtasks.evaluation.held_out import write_gold
from semtasks.evaluation.predictions import write_predictions
from semtasks.heads.base import Head, open_head
from semtasks.run.folder import RunFolder
from semtasks.run.record import FORMAT_VERSION, RunRecord
from semtasks.run.settings import TaskSettings
from semtasks.training import lifecycle, resuming
from semtasks.training.checkpoints import Checkpoints, Progress
from semtasks.training.corpus import Corpus
from semtasks.training.examples import Examples
from semtasks.training.options import TrainOptions
from semtasks.training.steps import run_steps
from semtasks.training.stopping import StopRequest


def train(
    settings: TaskSettings,
    corpus: Corpus,
    folder: RunFolder,
    earlier: RunRecord | None,
    device: str,
    precision: str,
    processes: Processes,
    options: TrainOptions,
) -> None:
    """`earlier` is the record of the job being resumed."""
    runtime = resuming.runtime(settings.head, device, precision, processes, earlier)
    source, revision = resuming.source(settings.model, folder, earlier)
    head = open_head(settings, source)
    head.check(chain(*corpus.parts().values()))
    transformers.set_seed(settings.seed)
    head.load(runtime)
    if settings.train_layers is not None:
        head.encoder.freeze_below(settings.train_layers)
    if options.gradient_checkpointing:
        head.encoder.recompute_activations()
    if options.compile:
        head.encoder.compile_layers()
    record = RunRecord(
        began_in_format=earlier.began_in_format if earlier else FORMAT_VERSION,
        settings=settings,
        data=corpus.used(),
        versions={"python": platform.python_version()}
        | {name: version(name) for name in ("semtasks", "torch", "transformers", "accelerate")},
        model_revision=revision,
        device=runtime.where,
        precision=runtime.precision,
        kernels=runtime.kernels,
        frozen_precision=runtime.frozen if head.encoder.frozen_layers or head.has_first_fit else None,
        micro_batches=earlier.micro_batches if earlier else 0,
    )
    writers: dict[Path, Callable[[Path], object]] = {folder.model: head.save}
    stop, packing = StopRequest(), Packing(head.encoder, settings.task)
    in_progress = lifecycle.in_progress(folder, record, bool(earlier), lambda: Checkpoints.exist(folder.checkpoints))
    with ExitStack() as until_the_end, in_progress:
        processes.wait()
        if settings.reranker:
            reranker = Reranker(settings.reranker, runtime)
            writers[folder.reranker] = reranker.save
            _rerank(corpus, reranker, runtime, folder.checkpoints / "reranked.json")
        examples = Examples(head, corpus.train)
        with packing.training(keep_states=not head.keeps_vectors):
            with packing.fitting() if head.has_first_fit else nullcontext():
                head.fit(examples)
            until_the_end.enter_context(stop.listening())  # from here on, there is work to save
            with only_used_rows(head.encoder.model, examples.token_ids):
                progress = run_steps(head, packing, corpus, examples, folder, record, options, stop)
        record.epochs, record.kept_epoch = progress.epochs, progress.kept_epoch
        corpus.dev, progress.kept_predictions = (
            corpus.counted("dev", x) for x in (corpus.dev, progress.kept_predictions)
        )
        predictions = zip(corpus.dev, progress.kept_predictions, strict=True)
        writers[folder.trained_rows_file] = corpus.trained_rows.write
        most_options = Survey(corpus.dev).most_options
        writers[folder.dev_predictions] = lambda path: write_predictions(path, settings.task, most_options, predictions)
        writers[folder.dev_gold] = lambda path: write_gold(path, settings.task, corpus.dev)
        losses = ({"step": step, "loss": loss} for step, loss in progress.losses.items())
        writers[folder.losses] = lambda path: write_rows(path, ("step", "loss"), losses)
        if console.is_main_process():
            lifecycle.finish(folder, record, writers)
        processes.wait()
    _advise(head, corpus, progress)


def _rerank(corpus: Corpus, reranker: Reranker, runtime: Runtime, cache: Path) -> None:
    """In place. It can take as long as an epoch, so a resumed run does not repeat it."""
    parts = cast(list[list[Question]], list(corpus.parts().values()))
    articles = json.loads(cache.read_text("utf-8")) if cache.is_file() else None
    runtime.processes.wait()
    if articles is None:
        with reranker.packing.predicting(), console.Meter("Re-ranking", sum(map(len, parts)), "articles") as meter:
            articles = [[record.article for record in reranker.rerank(records, meter.advance)] for records in parts]
        if console.is_main_process():
            write_text(cache, json.dumps(articles))
    for records, ranked in zip(parts, articles, strict=True):
        records[:] = [replace(record, article=article) for record, article in zip(records, ranked, strict=True)]


def _advise(head: Head, corpus: Corpus, progress: Progress) -> None:
    values = [prediction.value for prediction in progress.kept_predictions]
    result = metrics.score(corpus.dev, values)
    if result.n < 10 and result.score is not None:
        console.note(f"With only {result.n} dev rows, the score says little.")
    else:
        for hint in metrics.hints(corpus.dev, values, result):
            console.warn(hint)
    if metrics.near_chance(corpus.dev, result):
        console.warn(f"the dev {result.metric}, {metrics.show(result.score)}, is near chance. {head.advice}")
