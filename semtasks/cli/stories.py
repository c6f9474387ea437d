"""`group`, `search` and `embed`."""

import io
from typing import Annotated, TypedDict

from typer import Argument, Option

import semtasks
from semtasks import console
from semtasks.cli import flags
from semtasks.data.options import ReadOptions
from semtasks.data.writing import write_delimited

_ARTICLES = "Tables with a text column, or folders of .txt or .json files"
Collection = Annotated[list[str], Argument(help=f"{_ARTICLES}; or one index.")]


class Running(TypedDict):
    model: str | None
    precision: str
    int8: bool
    device: str
    batch_size: int


def _running(
    model: Annotated[
        str | None,
        Option(metavar="RUN", help="A run of the bi head, or a sentence encoder. By default the index's own, or news."),
    ] = None,
    precision: flags.Precision = "auto",
    int8: flags.Int8 = False,
    device: flags.Device = "auto",
    batch_size: flags.BatchSize = 32,
) -> Running:
    return Running(model=model, precision=precision, int8=int8, device=device, batch_size=batch_size)


runs_a_model = flags.flag_group("running", _running)


@flags.reads_articles
@runs_a_model
def group(
    *,
    articles: Collection,
    out: flags.OutFile,
    report: Annotated[str | None, Option(metavar="FILE.html", help="Also write a page of the stories.")] = None,
    threshold: Annotated[
        float, Option(metavar="X", help="From 1 to 4. A lower one gives smaller and stricter stories.")
    ] = 2.5,
    within: Annotated[
        float | None, Option(metavar="DAYS", help="The most days between any two articles of a story.")
    ] = None,
    running: Running,
    read: ReadOptions,
) -> None:
    """Group articles, in any languages, into stories."""
    found = semtasks.group(articles, out=out, report=report, threshold=threshold, within=within, read=read, **running)
    console.result(str(found))
    console.note(f"Wrote {' and '.join(filter(None, (out, report)))}")


@flags.reads_articles
@runs_a_model
def search(
    *,
    articles: Collection,
    text: Annotated[str | None, Option("--text", metavar="TEXT", help="An article, or a sentence on a story.")] = None,
    query: Annotated[str | None, Option(metavar="ARTICLES", help="Search for each of these articles.")] = None,
    top: Annotated[int, Option(metavar="K", help="The results for each query.")] = 10,
    out: Annotated[str | None, Option(metavar="FILE", help="Write the results here instead of printing them.")] = None,
    running: Running,
    read: ReadOptions,
) -> None:
    """Find the articles that tell the same story as a text."""
    found = semtasks.search(articles, text=text, query=query, top=top, out=out, read=read, **running)
    if out:
        console.note(f"Wrote {out}")
    elif console.to_terminal():
        console.table(list(found), found.round(2).itertuples(index=False))
    else:
        write_delimited(table := io.StringIO(), list(found), found.to_dict("records"))
        console.result(table.getvalue().removesuffix("\n"))


@flags.reads_articles
@runs_a_model
def embed(
    *,
    articles: Annotated[list[str], Argument(help=f"{_ARTICLES}.")],
    out: Annotated[str, Option(metavar="INDEX", help="The index file to make, or to bring up to date.")],
    running: Running,
    read: ReadOptions,
) -> None:
    """Store articles with their vectors, so that search and group start at once."""
    console.note(f"Wrote {semtasks.embed(articles, out=out, read=read, **running)}")
