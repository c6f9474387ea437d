"""Following, dropping, listing and exporting feeds."""

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

from semtasks import console
from semtasks.data import writing
from semtasks.data.options import PathName
from semtasks.errors import InputError, listing, quote
from semtasks.stories.following import addresses, discovery, feeds, opml, schedule
from semtasks.stories.following.client import Answer, Failure
from semtasks.stories.store.subscriptions import State, Status, Subscription

if TYPE_CHECKING:
    from semtasks.stories.store.index import Index

QUIET_DAYS = 14
_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]+://|feed:|https?:", re.IGNORECASE)


@dataclass(frozen=True)
class FollowedFeed:
    url: str
    """With its secrets hidden."""
    title: str
    status: str
    """`new`, `ok`, `failing` or `gone`."""
    error: str | None
    polled: str | None
    next: str | None
    """None for a feed that is gone."""
    quiet: str | None
    """Why a feed that answers seems to have stopped."""
    full_text: bool


class Named(NamedTuple):
    """A feed as the user names it."""

    address: str
    title: str = ""
    is_typed: bool = True
    """One that is typed may be a site's page. One from an OPML file is taken for a feed."""


def follow(
    index: "Index", given: PathName | Iterable[PathName] = (), *, full_text: bool = False, drop: bool = False
) -> list[FollowedFeed]:
    """`given` are addresses and OPML files. Gives all that is followed afterwards."""
    named = named_feeds(given, full_text=full_text, drop=drop)
    if drop:
        _drop(index, named)
    elif named:
        _subscribe(index, named, full_text)
    with index.reading():
        followed = index.subscriptions.all()
    now = time.time()
    return [_listed(feed, now) for feed in followed]


def export(index: "Index", out: PathName) -> None:
    """With the addresses whole, since another reader could do nothing with less."""
    if Path(out).suffix.lower() not in (".opml", ".xml"):
        raise InputError(f"{out}: feeds are exported as OPML, so give a name that ends in .opml")
    writing.check_output(out, [index.path])
    with index.reading():
        states = [feed.state for feed in index.subscriptions.all()]
    outlines = [opml.Outline(state.url, state.title or addresses.shown(state.url)) for state in states]
    writing.write_text(out, opml.as_text(outlines))
    if private := sum(addresses.shown(state.url) != state.url for state in states):
        console.warn(f"{out} holds {private:,} address(es) with what may be a password or a token; keep it private")


def named_feeds(given: PathName | Iterable[PathName], *, full_text: bool = False, drop: bool = False) -> list[Named]:
    """Refuses bad input before anything is asked or stored."""
    found: dict[str, Named] = {}
    for name in [given] if isinstance(given, str | PathLike) else given:
        for feed in [Named(_address(name))] if is_address(name) else _from_file(Path(name)):
            found.setdefault(feed.address, feed)
    if full_text and drop:
        raise InputError("give `full_text` or `drop`, not both")
    if (full_text or drop) and not found:
        raise InputError(f"`{'drop' if drop else 'full_text'}` needs the feeds' addresses, or an OPML file")
    return list(found.values())


def is_address(name: PathName) -> bool:
    return isinstance(name, str) and bool(_ADDRESS.match(name.strip()))


def _address(written: PathName) -> str:
    text = str(written).strip()
    # Sites' buttons for subscribing write feed://host/path, or feed:https://host/path.
    plain = re.sub(r"^feed:(?=https?:)", "", re.sub(r"^feed://", "http://", text, flags=re.I), flags=re.I)
    try:
        return str(addresses.parsed(plain))
    except ValueError:
        raise InputError(f"{quote(addresses.shown_unparsed(text))} is not a valid http or https address") from None


def _from_file(path: Path) -> list[Named]:
    if not path.is_file():
        name = addresses.shown_unparsed(str(path))
        raise InputError(f"{name}: no such file. Give an OPML file, or an address that begins with https:// or http://")
    found = []
    for outline in opml.read(path):
        try:
            found.append(Named(_address(outline.url), outline.title, is_typed=False))
        except InputError as error:
            console.warn(f"{path}: {error}. It was left out")
    if not found:
        raise InputError(f"{path} names no feed with an http or https address")
    return found


def _subscribe(index: "Index", named: list[Named], full_text: bool) -> None:
    with index.reading():
        working = [feed for feed in index.subscriptions.all() if _needs_no_look(feed.state)]
    known = {address for feed in working for address in (feed.listed, feed.state.url)}
    looks = _look_at([feed.address for feed in named if feed.is_typed and feed.address not in known])
    without_feed = [address for address, state in looks.items() if state is None]
    new = 0
    with index.writing():
        subscriptions = index.subscriptions
        for feed in named:
            state = looks.get(feed.address, State(feed.address, feed.title))
            if state is None:
                continue
            key = subscriptions.key_of(feed.address) or subscriptions.key_of(state.url)
            if key is None:
                key = subscriptions.add(feed.address, state)
                new += 1
            elif feed.address in looks and not state.error and key not in {feed.key for feed in working}:
                subscriptions.renew(key, feed.address, state)
            if full_text:
                subscriptions.ask_for_full_text(key)
    console.note(f"Following {new:,} new feed(s)")
    if without_feed:
        pages = ", ".join(map(addresses.shown, without_feed))
        raise InputError(f"{pages}: it is a web page that names no feed; give the feed's own address")


def _needs_no_look(state: State) -> bool:
    """Following anew is how the user revives a feed that is gone, or finds the feed of a site that was down."""
    return state.status is Status.OK or state.retry_after > time.time()


def _look_at(typed: list[str]) -> dict[str, State | None]:
    """The first state of each address, or None for a page that names no feed."""
    trials = [Subscription(0, address, False, State(address)) for address in typed]
    return {trial.listed: _first_state(trial, answer) for trial, answer in feeds.answers(trials)}


def _first_state(trial: Subscription, answer: Answer | Failure) -> State | None:
    name = addresses.shown(trial.listed)
    if isinstance(answer, Answer) and answer.succeeded and feeds.is_page(answer):
        found = [str(url) for url in discovery.named_feeds(answer, feeds.trust_of(trial))]
        if not found:
            return None
        first, *others = map(addresses.shown, found)
        console.note(f"{name} names the feed {first}" + (f". It also names {listing(others)}" if others else ""))
        return State(found[0])
    seen = feeds.outcome(trial, answer, time.time()).state
    if seen.error:
        console.warn(f"{name}: {seen.error}. It is followed all the same")
    # No entry is stored yet, so the first poll must ask for all of them.
    return replace(trial.state, title=seen.title, error=seen.error, retry_after=seen.retry_after)


def _drop(index: "Index", named: list[Named]) -> None:
    with index.writing():
        followed = index.subscriptions.all()
        keys = {key for feed in named for key in _keys_of(feed, followed)}
        for key in keys:
            index.subscriptions.drop(key)
    console.note(f"Dropped {len(keys):,} feed(s); their articles stay")


def _keys_of(named: Named, followed: list[Subscription]) -> list[int]:
    """A feed is named by the address that was followed, by the one that it has now, or as the list shows it."""
    name = addresses.shown(named.address)
    if exact := [feed.key for feed in followed if named.address in (feed.listed, feed.state.url)]:
        return exact
    alike = [feed.key for feed in followed if unquote(addresses.shown(feed.state.url)) == unquote(named.address)]
    if len(alike) > 1:
        raise InputError(f"{name} stands for {len(alike)} feeds; give the whole address, which `out` exports")
    if not alike and named.is_typed:
        raise InputError(f"{name} is not followed, so nothing was dropped")
    return alike


def _listed(feed: Subscription, now: float) -> FollowedFeed:
    state = feed.state
    return FollowedFeed(
        url=addresses.shown(state.url),
        title=state.title,
        status=state.status.value,
        error=state.error or None,
        polled=_written(state.polled) if state.polled else None,
        next=None if state.status is Status.GONE else _written(max(state.due or now, state.retry_after)),
        quiet=_why_quiet(state),
        full_text=feed.full_text,
    )


def _why_quiet(state: State) -> str | None:
    if state.status is not Status.OK:
        return None
    if not state.latest_entry:
        return "it has had no entries"
    if state.polled - state.latest_entry > QUIET_DAYS * schedule.DAY:
        return f"nothing new since {_written(state.latest_entry)[:10]}"
    return None


def _written(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")
