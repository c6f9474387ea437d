"""`train-mc` and `train-sim`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Option

import semtasks
from semtasks import console
from semtasks.cli import training_flags
from semtasks.cli.flags import flag_group, reads_data
from semtasks.data.options import ReadOptions
from semtasks.data.records import Task
from semtasks.heads import head_names
from semtasks.run.folder import Run, RunFolder


def _folder(
    out: Annotated[str, Option(metavar="RUN", help="The run folder to create.")],
    resume: Annotated[bool, Option("--resume", help="Continue the run in --out, if there is one.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
) -> dict[str, object]:
    return {"out": out, "resume": resume, "overwrite": overwrite}


def _command(task: Task, own_flags: Callable[..., dict[str, object]], summary: str) -> Callable[..., None]:
    heads = Option(metavar="|".join(head_names(task)), help="The first is the paper's.")

    @reads_data
    @flag_group("folder", _folder)
    @flag_group("shared", training_flags.shared)
    @flag_group("own", own_flags)
    def command(
        *,
        folder: dict[str, object],
        shared: dict[str, object],
        head: Annotated[str | None, heads] = None,
        own: dict[str, object],
        read: ReadOptions,
    ) -> None:
        train: Callable[..., Run] = semtasks.train_mc if task == "mc" else semtasks.train_sim
        _show(train(**folder | shared | own | training_flags.given({"head": head}), read=read))

    command.__doc__ = summary
    return command


train_mc = _command("mc", training_flags.questions, "Fine-tune a model on multiple-choice questions.")
train_sim = _command("sim", training_flags.pairs, "Fine-tune a model on scored pairs of articles.")


def _show(run: Run) -> None:
    from semtasks.evaluation.metrics import show

    epochs = RunFolder(run.path).record().epochs
    console.table(
        [
            "Epoch",
            "Loss",
            f"{'Training score:' if run.training_score else 'Dev'} {run.metric} [95% interval]",
            *(Path(name).name for name in epochs[0].also),
            "Time",
            "",
        ],
        [
            [
                e.epoch,
                f"{e.loss:.4f}",
                show(e.dev, e.dev_ci95),
                *map(show, e.also.values()),
                console.duration(e.train_seconds),
                "kept" if e.epoch == run.kept_epoch else "",
            ]
            for e in epochs
        ],
    )
    if run.trained_on and not run.training_score:
        console.note(f"The scores leave out {run.trained_on:,} dev row(s) that were trained on.")
    console.note(f"Saved. Next: semtasks predict DATA --model {run.path} --out predictions.csv")
