import json
from dataclasses import asdict, replace
from typing import Annotated, cast

import typer
from typer import Argument, Option

import semtasks
from semtasks import console
from semtasks.cli import flags
from semtasks.data.options import ReadOptions, TxtStyle

app = typer.Typer(help="Fetch the official data, check a file, or copy the samples.", no_args_is_help=True)


@app.command()
def fetch(
    name: Annotated[str, Argument(metavar="recam|news", help="Which task's data.")],
    out: Annotated[str, Option(metavar="DIR", help="The files go in a folder of the task's name here.")] = "data",
    url: Annotated[str | None, Option("--url", metavar="URL", help="A mirror of GitHub's raw files.")] = None,
) -> None:
    """Download a task's official files, and verify each."""
    for path in semtasks.data_fetch(name, out=out, url=url):
        console.result(str(path))


@app.command()
@flags.reads_data
def check(
    *,
    file: Annotated[str, Argument(help="Questions, pairs or single articles: a file, or a folder of files.")],
    dev: Annotated[str | None, Option(metavar="FILE", help="Also look for overlap with this file.")] = None,
    model: Annotated[
        str | None, Option(metavar="NAME", help="Count the tokens cut with this model's or run's tokenizer.")
    ] = None,
    head: Annotated[str | None, Option(metavar="NAME", help="The head that will read the file.")] = None,
    max_length: flags.MaxLength = None,
    scale: flags.ScaleFlag = None,
    txt: flags.Txt = "auto",
    as_json: flags.Json = False,
    read: ReadOptions,
) -> None:
    """Say what was read from a file, and what would hurt training."""
    read = replace(read, txt=cast(TxtStyle, txt))  # ReadOptions checks it
    found = semtasks.data_check(file, dev=dev, model=model, head=head, max_length=max_length, scale=scale, read=read)
    if as_json:
        console.result(json.dumps(asdict(found)))
        return
    for line in found.lines():
        console.result(console.spelled(line))
    for warning in found.warnings[found.reader_warnings :]:
        console.warn(warning)


@app.command()
def sample(out: Annotated[str, Option(metavar="DIR", help="The folder to copy them to.")]) -> None:
    """Copy the small bundled data sets, which are model-written and model-labelled."""
    for path in semtasks.data_sample(out):
        console.result(str(path))
