"""`train-mc` and `train-sim`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated

from typer import Option

import semtasks
from semtasks import console
from semtasks.cli.flags import Device, MaxLength, Precision, ScaleFlag, assignments, flag_group, reads_data
from semtasks.data.options import ReadOptions
from semtasks.errors import InputError
from semtasks.heads import head_names
from semtasks.run.folder import Run, RunFolder
from semtasks.training.options import TrainOptions


def _shared(
    train: Annotated[list[str], Option(metavar="FILE", help="Labelled training data. Repeatable.")],
    out: Annotated[str, Option(metavar="RUN", help="The run folder to create.")],
    dev: Annotated[
        str | None, Option(metavar="FILE", help="Data that picks the epoch (default: a held-out tenth).")
    ] = None,
    recipe: Annotated[
        str | None,
        Option(metavar="paper|fast|best|FILE.toml", help="The settings that flags override (default paper)."),
    ] = None,
    model: Annotated[
        str | None,
        Option(metavar="NAME", help="A short name, Hugging Face name, folder, or run to continue from."),
    ] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="Passes over the data.")] = None,
    batch_size: Annotated[int | None, Option(metavar="N", help="Rows in one step, over all processes.")] = None,
    lr: Annotated[float | None, Option(metavar="X", help="The peak learning rate.")] = None,
    max_length: MaxLength = None,
    seed: Annotated[int | None, Option(metavar="N", help="The same seed gives the same result (default 42).")] = None,
    limit: Annotated[int | None, Option(metavar="N", help="Use only the first N training rows.")] = None,
    keep: Annotated[str | None, Option(metavar="best|last", help="Which epoch to keep (default best).")] = None,
    also_score: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Score this after each epoch, without choosing by it. Repeatable."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Any other setting of a recipe. Repeatable."),
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in --out, if there is one.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
    device: Device = "auto",
    precision: Precision = "auto",
    accumulate: Annotated[
        int | None,
        Option(metavar="N", help="Compute each batch in N parts, to save memory (default: as needed)."),
    ] = None,
    gradient_checkpointing: Annotated[
        bool, Option("--gradient-checkpointing", help="Recompute activations, to save memory.")
    ] = False,
    compile: Annotated[bool, Option("--compile", help="Use torch.compile.")] = False,
    checkpoint_minutes: Annotated[float, Option(metavar="X", help="Time between checkpoints within an epoch.")] = 10,
    report_to: Annotated[
        list[str] | None, Option(metavar="NAME", help="Also log to tensorboard, wandb, ... Repeatable.")
    ] = None,
) -> dict[str, object]:
    options = TrainOptions(
        accumulate=accumulate,
        gradient_checkpointing=gradient_checkpointing,
        compile=compile,
        checkpoint_minutes=checkpoint_minutes,
        report_to=report_to or (),
    )
    call: dict[str, object] = {"train": train, "out": out, "dev": dev, "recipe": recipe, "also_score": also_score or ()}
    call |= {"resume": resume, "overwrite": overwrite, "device": device, "precision": precision, "options": options}
    flags = {"model": model, "epochs": epochs, "batch_size": batch_size, "lr": lr, "max_length": max_length}
    flags |= {"seed": seed, "limit": limit, "keep": keep}
    extra = {name.replace("-", "_"): value for name, value in assignments("--set", settings).items()}
    if clash := sorted(extra.keys() & {*call, "read"}):
        raise InputError(f"--set {clash[0]}: that is not a setting; see --help for its flag")
    return call | extra | _given(flags)


def _given(flags: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in flags.items() if value is not None}


@reads_data
@flag_group("shared", _shared)
def train_mc(
    *,
    shared: dict[str, object],
    head: Annotated[str | None, Option(metavar="|".join(head_names("mc")), help="The first is the paper's.")] = None,
    markers: Annotated[str | None, Option(metavar="'<e> </e>'|none", help="What stands around the option.")] = None,
    label_smoothing: Annotated[float | None, Option(metavar="X", help="The paper uses 0.1 for subtask 2.")] = None,
    siamese: Annotated[bool | None, Option(help="Also train on the completed question alone.")] = None,
    rerank: Annotated[bool | None, Option(help="Put the article's most relevant sentences first.")] = None,
    rerank_model: Annotated[str | None, Option(metavar="NAME", help="The encoder for --rerank.")] = None,
    read: ReadOptions,
) -> None:
    """Fine-tune a model on multiple-choice questions."""
    flags = {"head": head, "markers": markers, "label_smoothing": label_smoothing, "siamese": siamese}
    _train(semtasks.train_mc, shared | _given(flags | {"rerank": rerank, "rerank_model": rerank_model}), read)


@reads_data
@flag_group("shared", _shared)
def train_sim(
    *,
    shared: dict[str, object],
    head: Annotated[str | None, Option(metavar="|".join(head_names("sim")), help="The first is the paper's.")] = None,
    loss: Annotated[str | None, Option(metavar="mse|cosine", help="cosine reproduces a failure in the paper.")] = None,
    scale: ScaleFlag = None,
    read: ReadOptions,
) -> None:
    """Fine-tune a model on scored pairs of articles."""
    _train(semtasks.train_sim, shared | _given({"head": head, "loss": loss, "scale": scale}), read)


def _train(function: Callable[..., Run], arguments: dict[str, object], read: ReadOptions) -> None:
    run = function(**arguments, read=read)

    from semtasks.evaluation.metrics import show

    epochs = RunFolder(run.path).record().epochs
    console.table(
        [
            "Epoch",
            "Loss",
            f"Dev {run.metric} [95% interval]",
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
    console.note(f"Saved. Next: semtasks predict DATA --model {run.path} --out predictions.csv")
