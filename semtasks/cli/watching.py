"""The commands that show an index's stories: the list, watches and the digest."""

import json
import sys
from typing import TYPE_CHECKING, Annotated, TypedDict

from typer import Argument, Option

from semtasks import console
from semtasks.cli import flags
from semtasks.cli.stories import QUERY_HELP, Index, JsonList, Out, Report, print_table

if TYPE_CHECKING:
    from pandas import DataFrame

    from semtasks.stories.collection import Collection

HeadlineLang = Annotated[str | None, Option(metavar="L", help="Take headlines in this language where there are any.")]


class Filters(TypedDict):
    match: str | None
    source: list[str]
    lang: list[str]
    min_sources: int | None
    since: str | None
    top: int | None


def _filters(
    match: Annotated[str | None, Option(metavar="QUERY", help=f"Only stories with {QUERY_HELP}.")] = None,
    source: Annotated[list[str] | None, Option(metavar="S", help="Only those that an outlet has. Repeatable.")] = None,
    lang: Annotated[list[str] | None, Option(metavar="L", help="Only those told in a language. Repeatable.")] = None,
    min_sources: Annotated[int | None, Option(metavar="N", help="Only those that so many outlets have.")] = None,
    since: Annotated[
        str | None, Option(metavar="DATE", help="Only those with an article since a date, 24h, 7d or yesterday.")
    ] = None,
    top: Annotated[int | None, Option(metavar="N", help="At most so many stories; 0 means all.")] = None,
) -> Filters:
    return Filters(match=match, source=source or [], lang=lang or [], min_sources=min_sources, since=since, top=top)


_takes_filters = flags.flag_group("filters", _filters)


@_takes_filters
def stories(
    *,
    index: Index,
    new: Annotated[bool, Option("--new", help="Only those that the last addition began or grew.")] = False,
    story: Annotated[
        int | None, Option(metavar="ID", help="Only this one, with its articles and the nearest other stories.")
    ] = None,
    filters: Filters,
    headline_lang: HeadlineLang = None,
    out: Out = None,
    as_json: JsonList = False,
    report: Report = None,
) -> None:
    """List an index's stories, the new and the grown first."""
    from semtasks.stories import commands

    commands.check_outputs(out, report, [index])
    news = commands.opened(index)
    found = news.stories(new=new, story=story, headline_lang=headline_lang, articles=True, report=report, **filters)
    table = found.drop(columns="articles")
    if out:
        commands.write_table(out, table)
    if as_json:
        nearest = {} if story is None else {"nearest": news.nearest(story).to_dict("records")}
        console.result(json.dumps([row | nearest for row in found.to_dict("records")], indent=2))
    elif not (out or report):
        print_table(table, _brief(table))
        if story is not None and len(found):
            _print_details(news, story, found["articles"].iloc[0])
    if story is not None and not len(found):
        console.note(f"Story {story} is junk, was removed, or does not pass the filters.")
    if out or report:
        console.note(f"Wrote {' and '.join(filter(None, (out, report)))}")


def _brief(table: "DataFrame") -> "DataFrame":
    times = {name: table[name].map(_to_the_minute) for name in ("first", "latest")}
    lists = {"sources": table["sources"].map(len), "languages": table["languages"].map(" ".join)}
    return table.assign(**times, **lists).drop(columns="merged")


def _to_the_minute(time: str) -> str:
    return time[:16].replace("T", " ")


def _print_details(news: "Collection", story: int, articles: list[dict[str, object]]) -> None:
    import pandas as pd

    table = pd.DataFrame(articles)
    console.result("\nArticles:")
    print_table(table, table.assign(date=table["date"].map(_to_the_minute)).drop(columns="url"))
    if len(nearest := news.nearest(story)):
        console.result("\nNearest stories:")
        print_table(nearest)


@_takes_filters
def watch(
    *,
    index: Index,
    name: Annotated[str | None, Argument(help="The watch to store. With none, list them.")] = None,
    filters: Filters,
    drop: Annotated[bool, Option("--drop", help="Remove this watch.")] = False,
    as_json: JsonList = False,
) -> None:
    """Store a filter of stories for digests, or list or drop watches."""
    from semtasks.stories import commands

    watches = commands.opened(index).watch(name, drop=drop, **filters)
    if as_json:
        console.result(json.dumps(watches, indent=2))
    elif name is not None:
        console.note(f"Wrote {index}")
    elif watches:
        console.table(list(watches[0]), ([_cell(value) for value in one.values()] for one in watches))
    else:
        console.note("There is no watch")


def _cell(value: object) -> object:
    return ", ".join(value) if isinstance(value, list) else "" if value is None else value


def digest(
    index: Index,
    watch: Annotated[str | None, Option(metavar="NAME", help="The watch. With none, all stories count.")] = None,
    top: Annotated[int | None, Option(metavar="N", help="At most so many stories: 20 by default, 0 for all.")] = None,
    peek: Annotated[bool, Option("--peek", help="Leave the mark, so that the next digest has these too.")] = False,
    out: Annotated[
        str | None, Option(metavar="FILE", help="Write .md, .html, .eml, .xml for Atom, or .json instead of printing.")
    ] = None,
    headline_lang: HeadlineLang = None,
    to: Annotated[str | None, Option(metavar="ADDRESS", help="The mail's recipients; by default you.")] = None,
    sender: Annotated[str | None, Option("--from", metavar="ADDRESS", help="The mail's sender.")] = None,
) -> None:
    """Write what is new since the last digest."""
    from semtasks.stories import commands

    news = commands.opened(index)
    found = news.digest(watch, top=top, peek=peek, out=out or _print, headline_lang=headline_lang, to=to, sender=sender)
    if out:
        console.note(f"{found.summary}\nWrote {out}")


def _print(markdown: str) -> None:
    """Not by `console`, which forgives a closed pipe: the mark must stay if nobody got the digest."""
    sys.stdout.write(markdown)
    sys.stdout.flush()
