"""One poll: ask the feeds that are due, and store all that they bring as one addition, together with their state."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from semtasks import console
from semtasks.data import writing
from semtasks.data.records import Entry
from semtasks.errors import InputError
from semtasks.stories.following import addresses, feeds, schedule
from semtasks.stories.following.feeds import Outcome
from semtasks.stories.store.subscriptions import Status, Subscription, Subscriptions

if TYPE_CHECKING:
    from semtasks.stories.following.full_text import FullTexts
    from semtasks.stories.keeping.adding import Added
    from semtasks.stories.store.index import Index

Add = Callable[[Sequence[Entry], Callable[[], None]], "Added"]
"""Makes one addition, and calls the function within its transaction."""


@dataclass(frozen=True)
class Failed:
    url: str
    """With its secrets hidden."""
    error: str


@dataclass(frozen=True)
class Polled:
    asked: int = 0
    not_due: int = 0
    failed: list[Failed] = field(default_factory=list)
    pages: int = 0
    """How many entries got their page's text."""
    added: "Added | None" = None
    """None if no feed was asked."""
    busy: bool = False
    """Whether this poll did nothing, because another was under way."""

    @property
    def all_failed(self) -> bool:
        return 0 < self.asked == len(self.failed)

    def __str__(self) -> str:
        if self.busy:
            return "Another poll of this index is under way, so this one asked nothing."
        if not self.asked:
            return "No feed is due."
        counts = {"failed": len(self.failed), "not due": self.not_due, "page(s) read": self.pages}
        details = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        return f"Asked {self.asked:,} feed(s){f' ({details})' if details else ''}. {self.added}"


def poll(index: "Index", add: Add, *, force: bool = False) -> Polled:
    with ExitStack() as stack:
        # Two at once would ask each host twice. The index itself stays free for readers and other additions.
        if index.path is not None:
            real = Path(index.path).resolve()
            try:
                stack.enter_context(writing.locked(real.with_name(f".{real.name[:100]}.polling{writing.PARTIAL}")))
            except TimeoutError:
                return Polled(busy=True)
        return _poll_alone(index, add, force)


def _poll_alone(index: "Index", add: Add, force: bool) -> Polled:
    with index.reading():
        followed = index.subscriptions.all()
    if not followed:
        raise InputError(f"{index.path or 'the collection'} follows no feeds; give it some with `follow`")
    now = time.time()
    due = [feed for feed in followed if schedule.is_due(feed.state, now, force=force)]
    if not due:
        return Polled(not_due=len(followed))
    outcomes = _ask(due)
    full_texts = _full_texts(index, outcomes)
    entries = []
    for feed, outcome in outcomes:
        trust = feeds.trust_of(feed)
        entries += [feeds.without_secrets(entry, trust) for entry in outcome.entries]
    pages = full_texts.versions if full_texts else []

    def save_state() -> None:
        for feed, outcome in outcomes:
            _save(index.subscriptions, feed, outcome)
        if full_texts:
            full_texts.save(index.subscriptions)

    added = add([*entries, *pages], save_state)
    states = [outcome.state for _, outcome in outcomes]
    failed = [Failed(addresses.shown(state.url), state.error) for state in states if state.status is not Status.OK]
    return Polled(len(due), len(followed) - len(due), failed, len(pages), added)


def _ask(due: list[Subscription]) -> list[tuple[Subscription, Outcome]]:
    """In the order of `due`, so that the index does not depend on which server was quicker."""
    outcomes = {}
    with console.Meter("Polling", len(due), "feeds") as meter:
        for feed, answer in feeds.answers(due):
            outcomes[feed.key] = feeds.outcome(feed, answer, time.time())
            _tell(feed, outcomes[feed.key])
            meter.advance()
    return [(feed, outcomes[feed.key]) for feed in due]


def _tell(feed: Subscription, outcome: Outcome) -> None:
    name = addresses.shown(feed.state.url)
    for warning in filter(None, (outcome.state.error, *outcome.warnings)):
        console.warn(f"{name}: {warning}")
    if outcome.state.url != feed.state.url:
        console.note(f"{name} has moved to {addresses.shown(outcome.state.url)}")


def _full_texts(index: "Index", outcomes: list[tuple[Subscription, Outcome]]) -> "FullTexts | None":
    brought = [(feed, outcome.entries) for feed, outcome in outcomes if feed.full_text and outcome.entries]
    if not brought:
        return None
    from semtasks.stories.following import full_text

    found = full_text.fetch(index, brought)
    for (name, cause), count in sorted(found.missed.items()):
        console.warn(f"{name}: {count:,} of its entries went without their page: {cause}")
    return found


def _save(subscriptions: Subscriptions, feed: Subscription, outcome: Outcome) -> None:
    """A feed that moved to an address that is followed already becomes one with that."""
    twin = subscriptions.key_of(outcome.state.url) if outcome.state.url != feed.state.url else None
    if twin is None or twin == feed.key:
        subscriptions.save(feed.key, outcome.state)
        return
    subscriptions.drop(feed.key)
    if feed.full_text:
        subscriptions.ask_for_full_text(twin)
