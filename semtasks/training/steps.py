"""From the first or the resumed step to the last."""

import torch

from semtasks import console
from semtasks.encoders.library_logs import quiet
from semtasks.encoders.packing import Packing
from semtasks.heads.base import Head, all_inputs
from semtasks.run.folder import RunFolder
from semtasks.run.record import RunRecord
from semtasks.training.checkpoints import Checkpoints, Progress
from semtasks.training.corpus import Corpus
from semtasks.training.examples import Examples
from semtasks.training.monitor import Monitor
from semtasks.training.options import TrainOptions
from semtasks.training.schedule import MicroBatches, Schedule, automatic_accumulation
from semtasks.training.stopping import StopRequest
from semtasks.training.trainer import HeadTrainer, build_optimizer


def run_steps(
    head: Head,
    packing: Packing,
    corpus: Corpus,
    examples: Examples,
    folder: RunFolder,
    record: RunRecord,
    options: TrainOptions,
    stop: StopRequest,
) -> Progress:
    """Train, and leave the head with the weights of the epoch to keep."""
    settings, runtime, schedule = head.settings, head.encoder.runtime, Schedule(head.settings, len(examples))
    accumulate = _accumulation(head, examples, record, options)
    if console.is_main_process():
        record.write(folder.pending_file)
    optimizer = build_optimizer(head)
    checkpoints = Checkpoints(folder.checkpoints, head, optimizer)
    progress = checkpoints.restore()
    first = progress.lr_step
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: schedule.lr_factor(first + step))
    console.note(
        f"Training {settings.model} ({settings.head} head) on {runtime.describe(record.frozen_precision)}: "
        f"{len(examples):,} rows, {settings.epochs} epoch(s), {schedule.steps:,} steps of {settings.batch_size}"
        + (f", resuming after step {progress.step:,}." if progress.step else ".")
    )

    def parts(start: int, end: int) -> MicroBatches:
        return MicroBatches(schedule, examples, accumulate, runtime.processes, range(start, end))

    _restore_frozen_states(head, parts(0, progress.step))
    monitor = Monitor(head, packing, corpus, schedule, accumulate, checkpoints, progress, options, stop)
    with quiet(), monitor.meter:
        monitor.catch_up()
        if progress.step < schedule.steps:
            batches = parts(progress.step, schedule.steps)
            trainer = HeadTrainer(
                head, batches, accumulate, (optimizer, scheduler), folder.path, options, monitor.on_loss
            )
            monitor.watch(trainer)
            trainer.train()
    if progress.kept_epoch != settings.epochs and console.is_main_process():
        checkpoints.restore_epoch(progress.kept_epoch)
    return progress


def _accumulation(head: Head, examples: Examples, record: RunRecord, options: TrainOptions) -> int:
    before, processes = record.micro_batches, head.encoder.runtime.processes
    chosen = options.accumulate or before // processes.count
    chosen = chosen or max(processes.gather([automatic_accumulation(head, examples.sizes)]))
    chosen = min(chosen, -(-head.settings.batch_size // processes.count))
    record.micro_batches = chosen * processes.count
    if before not in (0, record.micro_batches):
        console.warn(
            f"each batch was computed in {before} part(s) and now in {record.micro_batches}, so dropout will draw "
            "other numbers than in an unbroken run"
        )
    return chosen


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
