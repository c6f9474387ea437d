"""The commands on articles and their stories."""

import dataclasses
import io
import json
from typing import TYPE_CHECKING, Annotated, TypedDict

from typer import Argument, Option

import semtasks
from semtasks import console
from semtasks.cli import flags
from semtasks.data.options import ReadOptions
from semtasks.data.writing import write_delimited
from semtasks.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

_ARTICLES = "Tables, web pages, feeds, web archives, or folders of them"
Index = Annotated[str, Argument(help="An index, as embed makes it.")]
Report = Annotated[str | None, Option(metavar="FILE.html", help="Also write a page of the stories.")]
Out = Annotated[str | None, Option(metavar="FILE", help="Write the results here instead of printing them.")]
Two = tuple[str, str] | None
Collection = Annotated[list[str], Argument(help=f"{_ARTICLES}; or one index.")]


class Running(TypedDict):
    model: str | None
    precision: str
    device: str
    batch_size: int


def _running(
    model: Annotated[
        str | None,
        Option(metavar="RUN", help="A run of the bi head, or a sentence encoder. By default the index's own, or news."),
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
    threshold: Annotated[
        float | None, Option(metavar="X", help="From 1 to 4; 2.5 by default. A lower one gives stricter stories.")
    ] = None,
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
    out: Out = None,
    running: Running,
    read: ReadOptions,
) -> None:
    """Find the articles that tell the same story as a text."""
    found = semtasks.search(articles, text=text, query=query, top=top, out=out, read=read, **running)
    if out:
        console.note(f"Wrote {out}")
    else:
        _print(found, found.drop(columns=["cosine", "url"]).round(2))


def _print(table: "DataFrame", on_a_terminal: "DataFrame") -> None:
    if console.to_terminal():
        console.table(list(on_a_terminal), on_a_terminal.itertuples(index=False))
    else:
        write_delimited(text := io.StringIO(), list(table), table.to_dict("records"))
        console.result(text.getvalue().removesuffix("\n"))


@flags.reads_articles
@runs_a_model
def embed(
    *,
    articles: Annotated[list[str], Argument(help=f"{_ARTICLES}.")],
    out: Annotated[str, Option(metavar="INDEX", help="The index file to make, or to add to.")],
    running: Running,
    read: ReadOptions,
) -> None:
    """Add articles to an index, and place them in its stories."""
    console.note(f"Wrote {semtasks.embed(articles, out=out, read=read, **running)}")


def stories(
    index: Index,
    new: Annotated[bool, Option("--new", help="Only those that the last addition began or grew.")] = False,
    since: Annotated[str | None, Option(metavar="DATE", help="Only those with an article from this date on.")] = None,
    story: Annotated[
        int | None, Option(metavar="ID", help="Only this one, or the one that it was merged into.")
    ] = None,
    out: Out = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON list.")] = False,
    report: Report = None,
) -> None:
    """List an index's stories, the new and the grown first."""
    from semtasks.stories import commands

    found = commands.stories(index, new=new, since=since, story=story, out=out, report=report)
    if as_json:
        console.result(json.dumps(found.to_dict("records"), indent=2))
    elif not out:
        brief = found.assign(sources=found["sources"].map(len), languages=found["languages"].map(" ".join))
        times = {name: brief[name].map(lambda time: time[:16].replace("T", " ")) for name in ("first", "latest")}
        _print(found, brief.assign(**times).drop(columns="merged"))
    if out or report:
        console.note(f"Wrote {' and '.join(filter(None, (out, report)))}")


@runs_a_model
def why(
    *,
    index: Index,
    first: Annotated[str, Argument(metavar="ID", help="One article.")],
    second: Annotated[str, Argument(metavar="ID", help="Another.")],
    as_json: flags.Json = False,
    running: Running,
) -> None:
    """Show what joined or parted two articles."""
    from semtasks.stories import commands

    found = commands.opened(index, **running).why(first, second)
    console.result(json.dumps(dataclasses.asdict(found), indent=2) if as_json else str(found))


def correct(
    index: Index,
    together: Annotated[Two, Option(metavar="ID ID", help="These two articles tell one story.")] = None,
    apart: Annotated[Two, Option(metavar="ID ID", help="These two tell different stories.")] = None,
    forget: Annotated[Two, Option(metavar="ID ID", help="Take back the correction of these two.")] = None,
) -> None:
    """Put two articles together or apart, for good."""
    from semtasks.stories import commands

    commands.opened(index).correct(together=together, apart=apart, forget=forget)
    console.note(f"Wrote {index}")


def remove(
    index: Index,
    more: Annotated[list[str] | None, Argument(metavar="", hidden=True)] = None,
    ids: Annotated[list[str] | None, Option("--id", metavar="ID...", help="The articles to remove.")] = None,
    before: Annotated[str | None, Option(metavar="DATE", help="Remove the articles from before this date.")] = None,
) -> None:
    """Remove articles from an index, and their text from the file."""
    from semtasks.stories import commands

    if more and not ids:
        raise InputError("give --id before the ids")
    removed = commands.opened(index).remove([*ids, *(more or [])] if ids else None, before=before)
    console.result(f"Removed {removed:,} article(s).")
