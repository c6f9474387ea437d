"""The feeds that an index follows, and what polling remembers of them.

An article's link is held here only as a hash, so a removal leaves nothing to clear.
"""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass, fields, replace
from enum import StrEnum

from semtasks.stories.store.database import Database

SCHEMA = """
CREATE TABLE subscriptions (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    listed TEXT NOT NULL UNIQUE,
    full_text INTEGER NOT NULL,
    url TEXT NOT NULL,
    title TEXT NOT NULL,
    status TEXT NOT NULL,
    error TEXT NOT NULL,
    failures INTEGER NOT NULL,
    polled REAL NOT NULL,
    due REAL NOT NULL,
    retry_after REAL NOT NULL,
    own_interval REAL NOT NULL,
    etag TEXT NOT NULL,
    last_modified TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    latest_entry REAL NOT NULL,
    outlet TEXT NOT NULL
);
CREATE TABLE entry_pages (hash BLOB PRIMARY KEY, status TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE resting_hosts (hash BLOB PRIMARY KEY, until REAL NOT NULL) WITHOUT ROWID
"""


class Status(StrEnum):
    NEW = "new"
    OK = "ok"
    FAILING = "failing"
    GONE = "gone"


class PageStatus(StrEnum):
    ASKED = "asked"
    POSTPONED = "postponed"


@dataclass(frozen=True)
class State:
    """What polls have learned of a feed. Times are seconds since 1970, and 0 means never."""

    url: str
    """Where the feed is now, with its secrets."""
    title: str = ""
    status: Status = Status.NEW
    error: str = ""
    failures: int = 0
    """In a row."""
    polled: float = 0
    due: float = 0
    retry_after: float = 0
    own_interval: float = 0
    etag: str = ""
    last_modified: str = ""
    fingerprint: str = ""
    """Hashes of the entries that were last read. It is empty until the feed has been read."""
    latest_entry: float = 0
    outlet: str = ""
    """The `source` of its entries, unless they come from many."""


@dataclass(frozen=True)
class Subscription:
    key: int
    listed: str
    """The address that the user gave. Moves leave it as it is, since it alone is trusted."""
    full_text: bool
    state: State


_STATE_COLUMNS = ", ".join(field.name for field in fields(State))
_STATE_VALUES = ", ".join("?" for _ in fields(State))


class Subscriptions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Subscription]:
        """In the order in which they were followed."""
        rows = self._database.run(f"SELECT key, listed, full_text, {_STATE_COLUMNS} FROM subscriptions ORDER BY key")
        found = []
        for key, listed, full_text, *columns in rows:
            state = State(*columns)
            found.append(Subscription(key, listed, bool(full_text), replace(state, status=Status(state.status))))
        return found

    def outlets(self) -> set[str]:
        """Those with a feed of their own that is followed, named as their articles' `source` names them."""
        query = "SELECT outlet FROM subscriptions WHERE outlet != '' AND status != ?"
        return set(self._database.column(query, Status.GONE))

    def key_of(self, address: str) -> int | None:
        """Of the feed that was followed at this address, or is there now."""
        query = "SELECT key FROM subscriptions WHERE ?1 IN (listed, url) ORDER BY listed != ?1"
        key: int | None = self._database.value(query, address)
        return key

    def add(self, listed: str, state: State) -> int:
        query = f"INSERT INTO subscriptions (listed, full_text, {_STATE_COLUMNS}) VALUES (?, 0, {_STATE_VALUES})"
        return self._database.insert(query, listed, *astuple(state))

    def save(self, key: int, state: State) -> None:
        """A feed that was dropped meanwhile stays dropped."""
        query = f"UPDATE subscriptions SET ({_STATE_COLUMNS}) = ({_STATE_VALUES}) WHERE key = ?"
        self._database.run(query, *astuple(state), key)

    def renew(self, key: int, listed: str, state: State) -> None:
        self._database.run("UPDATE subscriptions SET listed = ? WHERE key = ?", listed, key)
        self.save(key, state)

    def ask_for_full_text(self, key: int) -> None:
        self._database.run("UPDATE subscriptions SET full_text = 1 WHERE key = ?", key)

    def drop(self, key: int) -> None:
        self._database.run("DELETE FROM subscriptions WHERE key = ?", key)

    def page_status(self, page: str) -> PageStatus | None:
        status = self._database.value("SELECT status FROM entry_pages WHERE hash = ?", _hash(page))
        return PageStatus(status) if status else None

    def mark_pages(self, statuses: Mapping[str, PageStatus]) -> None:
        rows = ((_hash(page), status) for page, status in statuses.items())
        self._database.run_each("INSERT OR REPLACE INTO entry_pages VALUES (?, ?)", rows)

    def resting_hosts(self) -> Callable[[str], float]:
        """A look-up of the time before which a host wants no page asked for, or 0. It needs no transaction."""
        times: dict[bytes, float] = dict(self._database.run("SELECT hash, until FROM resting_hosts"))
        return lambda host: times.get(_hash(host), 0)

    def rest_hosts(self, times: Mapping[str, float]) -> None:
        rows = ((_hash(host), until) for host, until in times.items())
        self._database.run_each("INSERT OR REPLACE INTO resting_hosts VALUES (?, ?)", rows)


def _hash(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=16).digest()
