"""The commands that follow feeds."""

import dataclasses
import json
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from semtasks import console
from semtasks.cli.stories import Running, runs_a_model
from semtasks.errors import InputError, SemtasksError

if TYPE_CHECKING:
    from semtasks.stories.following.subscribing import FollowedFeed

_LONGEST_PAUSE = 366 * 24 * 60


@console.without_repeats()
def follow(
    index: Annotated[str, Argument(help="The index that the feeds fill. It is made if there is none.")],
    feeds: Annotated[
        list[str] | None,
        Argument(metavar="URL|FILE.opml", help="Feeds, sites' pages or lists. With none, list what is followed."),
    ] = None,
    full_text: Annotated[bool, Option("--full-text", help="Also fetch the page of each new entry of these.")] = False,
    drop: Annotated[bool, Option("--drop", help="Stop following these. Their articles stay.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print a JSON list.")] = False,
    out: Annotated[str | None, Option(metavar="FILE.opml", help="Export the feeds for another reader.")] = None,
) -> None:
    """Follow feeds, or list, drop or export them."""
    from semtasks.stories import commands
    from semtasks.stories.following.subscribing import named_feeds

    _check_is_no_address(index)
    if not Path(index).exists():
        named_feeds(feeds or ())  # a mistyped name must not leave an empty index behind
    news = commands.opened(index, create=bool(feeds) and not drop)
    followed = news.follow(feeds or (), full_text=full_text, drop=drop)
    if out:
        news.export_feeds(out)
        console.note(f"Wrote {out}")
    if as_json:
        console.result(json.dumps([dataclasses.asdict(feed) for feed in followed], indent=2))
    elif not (feeds or out):
        _print(followed)


def _check_is_no_address(index: str) -> None:
    from semtasks.stories.following.subscribing import is_address

    if is_address(index):
        raise InputError("the index comes first, as in: semtasks follow news.index https://example.org/feed.xml")


def _print(followed: list["FollowedFeed"]) -> None:
    if not followed:
        console.note("No feed is followed")
        return
    header = ("url", "title", "text", "status", "why", "polled (UTC)", "next (UTC)")
    console.table(header, map(_row, followed))


def _row(feed: "FollowedFeed") -> tuple[str, ...]:
    text = "pages" if feed.full_text else "feed"
    status = "quiet" if feed.quiet else feed.status
    times = [(moment or "")[:16].replace("T", " ") for moment in (feed.polled, feed.next)]
    return feed.url, feed.title, text, status, feed.error or feed.quiet or "", *times


@runs_a_model
def poll(
    *,
    index: Annotated[str, Argument(help="An index that follows feeds.")],
    force: Annotated[bool, Option("--force", help="Also ask the feeds that are not yet due.")] = False,
    every: Annotated[float | None, Option(metavar="MINUTES", help="Keep running, and poll this often.")] = None,
    running: Running,
) -> None:
    """Add what is new in the followed feeds."""
    _check_is_no_address(index)
    if every is None:
        _poll_once(index, force, running)
        return
    if not 0 < every <= _LONGEST_PAUSE:
        raise InputError("`every` must be a number of minutes above 0, and at most a year")
    while True:
        started = time.monotonic()
        try:
            _poll_once(index, force, running)
        except InputError:
            raise
        except (SemtasksError, OSError) as error:
            console.error(str(error))  # the network or the disk may be back by the next round
        time.sleep(max(started + 60 * every - time.monotonic(), 0))


def _poll_once(index: str, force: bool, running: Running) -> None:
    from semtasks.stories import commands

    polled = commands.opened(index, **running).poll(force=force)
    console.result(str(polled))
    if polled.all_failed:
        raise SemtasksError("every feed that was asked failed")
