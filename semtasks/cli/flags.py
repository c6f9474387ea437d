"""Flags that several commands share."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, cast

from typer import Option

from semtasks.data.options import Duplicates, LabelStyle, ReadOptions, TxtStyle
from semtasks.errors import InputError, quote

Device = Annotated[str, Option(metavar="auto|cpu|cuda|mps", help="auto takes CUDA, else MPS, else the CPU.")]
BatchSize = Annotated[int, Option(metavar="N", help="The most rows in one batch, over all processes.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
OutFile = Annotated[str, Option(metavar="FILE", help="The file to write: .csv, .tsv, .jsonl or .json.")]
Precision = Annotated[
    str,
    Option(
        metavar="auto|fp32|bf16|fp16|int8",
        help="auto takes the device's fastest floating-point arithmetic. int8 is for predicting on a CPU.",
    ),
]
HeadName = Annotated[
    str | None, Option(metavar="NAME", help="For a model that is not a run: a head that needs no training.")
]
MaxLength = Annotated[int | None, Option(metavar="N", help="Tokens in one input.")]
ScaleFlag = Annotated[
    str | None,
    Option(metavar="FAR:CLOSE", help="The scores of unrelated pairs and of the same story (default 4:1)."),
]
PredictionLabels = Annotated[
    str,
    Option(metavar="STYLE", help="How the predicted labels are written: 0-based, 1-based, letter or text."),
]
Seeds = Annotated[int, Option(metavar="N", help="Train each run N times, for a mean and spread.")]
DryRun = Annotated[bool, Option("--dry-run", help="List the runs, and do nothing.")]
Estimate = Annotated[bool, Option("--estimate", help="List the runs with their time and disk, from a few steps.")]
KeepWeights = Annotated[str, Option(metavar="all|best|none", help="Which finished runs keep their weights.")]
Txt = Annotated[str, Option(metavar="lines|whole", help="Whether a .txt file holds one article a line, or one in all.")]
MODEL_HELP = "A run, or a pretrained model that can score untrained. Repeat it for an ensemble."


def assignments(flag: str, values: list[str] | None) -> dict[str, str]:
    found = {}
    for value in values or []:
        name, equals, setting = value.partition("=")
        if not (name and equals):
            raise InputError(f"{flag} {quote(value)} is not of the form NAME=VALUE")
        found[name.strip()] = setting.strip()
    return found


def flag_group(name: str, build: Callable[..., object]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Replace a command's parameter `name` by the flags of `build`, and pass it what `build` makes of them."""
    group = inspect.signature(build).parameters

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def wrapper(**values: object) -> None:
            built = build(**{key: values.pop(key) for key in group})
            command(**values, **{name: built})

        parameters = [
            flag.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for own in inspect.signature(command).parameters.values()
            for flag in (group.values() if own.name == name else [own])
        ]
        wrapper.__dict__["__signature__"] = inspect.Signature(parameters)
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return wrapper

    return decorate


_Column = Annotated[
    list[str] | None,
    Option(
        metavar="FIELD=NAME",
        help="Read a field from another column; without a header, NAME counts from 1. "
        "A dot reaches a nested field. Repeatable.",
    ),
]
_Encoding = Annotated[str | None, Option(metavar="NAME", help="The text encoding, if the guess is wrong.")]


def _article_options(column: _Column = None, encoding: _Encoding = None, txt: Txt = "auto") -> ReadOptions:
    return ReadOptions(columns=assignments("--column", column), encoding=encoding, txt=cast(TxtStyle, txt))


def _read_options(
    column: _Column = None,
    articles: Annotated[
        str | None, Option(metavar="DIR", help="The pairs' text, as the organisers' downloader stores it.")
    ] = None,
    texts: Annotated[str | None, Option(metavar="FILE", help="The pairs' text, joined by pair_id.")] = None,
    encoding: _Encoding = None,
    labels: Annotated[
        str, Option(metavar="STYLE", help="How labels are written: 0-based, 1-based, letter or text.")
    ] = "auto",
    duplicates: Annotated[
        str, Option(metavar="RULE", help="For a row repeated with different labels: first, last or mean.")
    ] = "error",
    skip_unlabelled: Annotated[bool, Option("--skip-unlabelled", help="Leave out rows without a label.")] = False,
) -> ReadOptions:
    return ReadOptions(
        columns=assignments("--column", column),
        articles=articles,
        texts=texts,
        encoding=encoding,
        skip_unlabelled=skip_unlabelled,
        labels=cast(LabelStyle, labels),  # ReadOptions checks both
        duplicates=cast(Duplicates, duplicates),
    )


reads_data = flag_group("read", _read_options)
reads_articles = flag_group("read", _article_options)
