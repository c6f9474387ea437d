"""The commands that take files of articles, and the flags that all commands on stories share."""

import io
from typing import TYPE_CHECKING, Annotated, TypedDict

from typer import Argument, Option

import semtasks
from semtasks import console
from semtasks.cli import flags
from semtasks.data.options import ReadOptions
from semtasks.data.writing import write_delimited

if TYPE_CHECKING:
    from pandas import DataFrame

QUERY_HELP = 'these words, "phrases" or prefixes*, joined by AND, OR and NOT'
_ARTICLES = "Tables, web pages, feeds, web archives, or folders of them"
Index = Annotated[str, Argument(help="An index, as follow or embed makes it.")]
Report = Annotated[str | None, Option(metavar="FILE.html", help="Also write a page of the stories.")]
Out = Annotated[str | None, Option(metavar="FILE", help="Write the results here instead of printing them.")]
Threshold = Annotated[
    float | None, Option(metavar="X", help="From 1 to 4; 2.5 by default. A lower one gives stricter stories.")
]
JsonList = Annotated[bool, Option("--json", help="Print a JSON list.")]
Collection = Annotated[list[str], Argument(help=f"{_ARTICLES}; or one index.")]


class Running(TypedDict):
    model: str | None
    precision: str
    device: str
    batch_size: int


def _running(
    model: Annotated[
        str | None,
        Option(
            metavar="RUN",
            help="A run of train-stories or of the bi head, or a sentence encoder. "
            "By default the index's own, or stories.",
        ),
    ] = None,
    precision: Annotated[
        str, Option(metavar="auto|fp32|bf16|fp16|int8", help="auto takes the fastest, which on most CPUs is int8.")
    ] = "auto",
    device: flags.Device = "auto",
    batch_size: flags.BatchSize = 32,
) -> Running:
    return Running(model=model, precision=precision, device=device, batch_size=batch_size)


runs_a_model = flags.flag_group("running", _running)


@flags.reads_articles
@runs_a_model
def group(
    *,
    articles: Collection,
    out: flags.OutFile,
    report: Report = None,
    threshold: Threshold = None,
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
    match: Annotated[str | None, Option(metavar="QUERY", help=f"Find every article with {QUERY_HELP}.")] = None,
    top: Annotated[int | None, Option(metavar="K", help="The results for each text; 10 by default.")] = None,
    out: Out = None,
    running: Running,
    read: ReadOptions,
) -> None:
    """Find the articles that tell the same story as a text, or that have some words."""
    found = semtasks.search(articles, text=text, query=query, match=match, top=top, out=out, read=read, **running)
    if out:
        console.note(f"Wrote {out}")
    else:
        print_table(found, found.drop(columns=["cosine", "url"], errors="ignore").round(2))


def print_table(table: "DataFrame", on_a_terminal: "DataFrame | None" = None) -> None:
    """As CSV, unless a person reads it."""
    if console.to_terminal():
        brief = table if on_a_terminal is None else on_a_terminal
        console.table(list(brief), brief.itertuples(index=False))
    else:
        write_delimited(text := io.StringIO(), list(table), table.to_dict("records"))
        console.result(text.getvalue().removesuffix("\n"))


@flags.reads_articles
@runs_a_model
def embed(
    *,
    articles: Annotated[list[str], Argument(help=f"{_ARTICLES}.")],
    out: Annotated[str, Option(metavar="INDEX", help="The index file to make, or to add to.")],
    restore: Annotated[bool, Option("--restore", help="Also take back those that were removed.")] = False,
    running: Running,
    read: ReadOptions,
) -> None:
    """Add articles to an index, and place them in its stories."""
    console.note(f"Wrote {semtasks.embed(articles, out=out, restore=restore, read=read, **running)}")
