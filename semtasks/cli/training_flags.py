"""The flags of `train-mc`, `train-sim` and `sweep`. Each group becomes keyword arguments."""

from collections.abc import Mapping
from typing import Annotated

from typer import Option

from semtasks.cli.flags import Device, MaxLength, Precision, ScaleFlag, assignments
from semtasks.errors import InputError
from semtasks.training.options import TrainOptions

_NOT_SETTINGS = ["out", "read", "resume", "overwrite", "grid", "seeds", "folds", "dry_run", "estimate", "keep_weights"]


def shared(
    train: Annotated[list[str], Option(metavar="FILE", help="Labelled training data. Repeatable.")],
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
    limit: Annotated[
        int | None, Option(metavar="N", help="Train on only the first N rows that are not held out.")
    ] = None,
    keep: Annotated[str | None, Option(metavar="best|last", help="Which epoch to keep (default best).")] = None,
    also_score: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Score this after each epoch, without choosing by it. Repeatable."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Any other setting of a recipe. Repeatable."),
    ] = None,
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
    call: dict[str, object] = {"train": train, "dev": dev, "recipe": recipe, "also_score": also_score or ()}
    call |= {"device": device, "precision": precision, "options": options}
    flags = {"model": model, "epochs": epochs, "batch_size": batch_size, "lr": lr, "max_length": max_length}
    flags |= {"seed": seed, "limit": limit, "keep": keep}
    extra = {name.replace("-", "_"): value for name, value in assignments("--set", settings).items()}
    if clash := sorted(extra.keys() & {*call, *_NOT_SETTINGS}):
        raise InputError(f"--set {clash[0]}: that is not a setting; see --help for its flag")
    return call | extra | given(flags)


def given(flags: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in flags.items() if value is not None}


def questions(
    markers: Annotated[str | None, Option(metavar="'<e> </e>'|none", help="What stands around the option.")] = None,
    label_smoothing: Annotated[float | None, Option(metavar="X", help="The paper uses 0.1 for subtask 2.")] = None,
    siamese: Annotated[bool | None, Option(help="Also train on the completed question alone.")] = None,
    rerank: Annotated[bool | None, Option(help="Put the article's most relevant sentences first.")] = None,
    rerank_model: Annotated[str | None, Option(metavar="NAME", help="The encoder for --rerank.")] = None,
) -> dict[str, object]:
    flags = {"markers": markers, "label_smoothing": label_smoothing, "siamese": siamese}
    return given(flags | {"rerank": rerank, "rerank_model": rerank_model})


def pairs(
    loss: Annotated[str | None, Option(metavar="mse|cosine", help="cosine reproduces a failure in the paper.")] = None,
    scale: ScaleFlag = None,
) -> dict[str, object]:
    return given({"loss": loss, "scale": scale})
