"""The commands that look into an index's articles, and change them."""

import dataclasses
import json
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from semtasks import console
from semtasks.cli import flags
from semtasks.cli.stories import Index, JsonList, Running, Threshold, print_table, runs_a_model
from semtasks.errors import InputError

if TYPE_CHECKING:
    from semtasks.stories.keeping.correcting import Move

Two = tuple[str, str] | None
More = Annotated[list[str] | None, Argument(metavar="", hidden=True)]
"""The further values of a flag that takes any number."""


def versions(
    index: Index, article: Annotated[str, Argument(metavar="ID", help="An article.")], as_json: JsonList = False
) -> None:
    """Show each title and text that an article has had, oldest first."""
    from semtasks.stories import commands

    found = commands.opened(index).versions(article).to_dict("records")
    if as_json:
        console.result(json.dumps(found, indent=2))
        return
    blocks = []
    for number, version in enumerate(found, 1):
        heading = f"Version {number} of {len(found)}: {version['updated'] or 'undated'} {version['url']}".rstrip()
        blocks.append("\n".join(filter(None, (heading, version["title"], version["text"]))))
    console.result("\n\n".join(blocks))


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
    more: More = None,
    together: Annotated[Two, Option(metavar="ID ID", help="These two articles tell one story.")] = None,
    apart: Annotated[Two, Option(metavar="ID ID", help="These two tell different stories.")] = None,
    alone: Annotated[str | None, Option(metavar="ID", help="This one shares its story with no other.")] = None,
    junk: Annotated[str | None, Option(metavar="ID", help="This one is no article.")] = None,
    not_junk: Annotated[str | None, Option(metavar="ID", help="This one is an article after all.")] = None,
    forget: Annotated[str | None, Option(metavar="ID [ID]", help="Take back the correction of these.")] = None,
    as_list: Annotated[bool, Option("--list", help="List the corrections.")] = False,
) -> None:
    """Overrule the grouping, for good."""
    from semtasks.stories import commands

    if more and forget is None:
        raise InputError(f"{more[0]} is one id too many")
    news = commands.opened(index)
    if as_list:
        if any(given is not None for given in (together, apart, alone, junk, not_junk, forget)):
            raise InputError("give either `list` or a correction")
        print_table(news.corrections())
        return
    forgotten = None if forget is None else [forget, *(more or [])]
    moves = news.correct(together=together, apart=apart, alone=alone, junk=junk, not_junk=not_junk, forget=forgotten)
    console.result("\n".join(map(_in_words, moves)) or "No article moved.")
    console.note(f"Wrote {index}")


def _in_words(move: "Move") -> str:
    title = f": {' '.join(move.title.split())}" if move.title else ""
    return f"Moved {move.id} from story {move.old_story} to story {move.story}{title}"


@runs_a_model
def regroup(*, index: Index, threshold: Threshold = None, running: Running) -> None:
    """Group an index anew, perhaps with another model or threshold."""
    from semtasks.encoders.processes import joined
    from semtasks.stories import commands

    model, running["model"] = running["model"], None
    with joined() as processes:
        news = commands.opened(index, processes=processes, **running)
        console.result(str(news.regroup(model=model, threshold=threshold)))


def remove(
    index: Index,
    more: More = None,
    ids: Annotated[list[str] | None, Option("--id", metavar="ID...", help="The articles to remove.")] = None,
    before: Annotated[
        str | None, Option(metavar="DATE", help="Remove the articles from before a date, or a span ago such as 90d.")
    ] = None,
) -> None:
    """Remove articles from an index, and their text from the file."""
    from semtasks.stories import commands

    if more and not ids:
        raise InputError("give --id before the ids")
    removed = commands.opened(index).remove([*ids, *(more or [])] if ids else None, before=before)
    console.result(f"Removed {removed:,} article(s).")
