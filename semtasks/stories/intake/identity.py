"""Which article each entry of an addition is a version of.

An article is all the entries that `sameness` joins, directly or through others. So the order in which entries come
does not change the articles, and an entry that is like two articles makes them one.
"""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field, replace

from semtasks.data.records import Entry
from semtasks.stories.intake.sameness import Candidate, same_under_a_link, same_under_an_id
from semtasks.stories.store.record import Record


@dataclass(eq=False)
class Change:
    """What an addition does to one article."""

    id: str
    position: int | None = None
    """None for a new article."""
    held: list[Entry] = field(default_factory=list)
    """The entries that the record has of it, and of those that it absorbs."""
    arrived: list[Entry] = field(default_factory=list)
    absorbed: list[int] = field(default_factory=list)
    """Articles of the record that have turned out to be versions of this one."""

    @property
    def entries(self) -> list[Entry]:
        return self.held + self.arrived

    @property
    def brings_a_version(self) -> bool:
        return bool({entry.inputs for entry in self.arrived} - {entry.inputs for entry in self.held})

    @property
    def is_renamed(self) -> bool:
        return self.position is None and self.id != self.arrived[0].given_id


def as_given(entries: Sequence[Entry]) -> list[Change]:
    """Every entry as an article of its own, under the id that it was read with."""
    return [Change(entry.id, arrived=[replace(entry, given_id=entry.id)]) for entry in entries]


def changes(record: Record, entries: Sequence[Entry], corrected: Set[int]) -> list[Change]:
    """The articles that these entries would make or add to. None absorbs one that is `corrected`."""
    candidates = [Candidate(entry) for entry in with_ids(entries)]
    articles = _Articles(corrected)
    for held in record.known_by((one.entry.id for one in candidates), (one.address for one in candidates)):
        articles.hold(Change(held.id, held.position, held.entries))
    for candidate in candidates:
        articles.take(candidate)
    return [change for change in articles.all if change.arrived]


def with_ids(entries: Sequence[Entry]) -> Iterator[Entry]:
    """As the record keeps them. One without an id gets one from its content, numbered if its file repeats it."""
    repeats: Counter[tuple[str, str, str]] = Counter()
    for entry in entries:
        name = entry.given_id
        if name is None:
            name = _digest(*entry.inputs, entry.url, entry.source, entry.date)
            in_its_file = entry.place.file, entry.place.member, name
            repeats[in_its_file] += 1
            if repeats[in_its_file] > 1:
                name += f"-{repeats[in_its_file]}"
        yield replace(entry, id=name, given_id=name, story="")


def _digest(*parts: str) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=6).hexdigest()


class _Articles:
    """The articles that an addition touches, with their entries by address and by id."""

    def __init__(self, corrected: Set[int]) -> None:
        self.all: dict[Change, int] = {}
        """Each with its age: the held ones by position, and then the new ones."""
        self._corrected = corrected
        self._by_address: defaultdict[str, list[Candidate]] = defaultdict(list)
        self._by_id: defaultdict[str, list[Candidate]] = defaultdict(list)
        self._article_of: dict[int, Change] = {}
        self._successors: dict[Change, Change] = {}

    def hold(self, article: Change) -> None:
        self.all[article] = len(self._article_of)
        for entry in article.held:
            candidate = Candidate(entry)
            self._list(candidate, article)
            if "~" in article.id:  # a table that was written from this index gives it under the id with the suffix
                self._by_id[article.id].append(candidate)

    def take(self, candidate: Candidate) -> None:
        entry = candidate.entry
        if any(known.entry == entry for known in self._by_id[entry.id]):
            return
        article, *others = self._matches(candidate) or [self._begin(entry)]
        for other in others:
            if other.position not in self._corrected and entry.article.whole:
                self._absorb(article, other)
        article.arrived.append(entry)
        self._list(candidate, article)

    def _matches(self, new: Candidate) -> list[Change]:
        """The oldest first."""
        found: set[Change] = set()
        for known in [*self._by_address[new.address], *self._by_id[new.entry.id]]:
            article = self._current(known)
            if article not in found and _are_versions(new, known, article):
                found.add(article)
        return sorted(found, key=self.all.__getitem__)

    def _begin(self, entry: Entry) -> Change:
        name = entry.id
        if self._by_id[name]:
            name += "~" + _digest(*entry.inputs, entry.url, entry.source)[:8]
        article = Change(name)
        self.all[article] = len(self._article_of)
        return article

    def _absorb(self, article: Change, other: Change) -> None:
        article.held += other.held
        article.arrived += other.arrived
        article.absorbed += other.absorbed
        if other.position is not None:
            article.absorbed.append(other.position)
        self._successors[other] = article
        del self.all[other]

    def _list(self, candidate: Candidate, article: Change) -> None:
        self._article_of[id(candidate)] = article
        self._by_id[candidate.entry.id].append(candidate)
        self._by_address[candidate.address].append(candidate)

    def _current(self, candidate: Candidate) -> Change:
        article = self._article_of[id(candidate)]
        while article in self._successors:
            article = self._successors[article]
        return article


def _are_versions(new: Candidate, known: Candidate, article: Change) -> bool:
    """An empty entry says nothing of its story. It joins one article under its name, and never joins two."""
    shares_link = new.address == known.address
    if not new.entry.article.whole or not any(entry.article.whole for entry in article.entries):
        return shares_link or not (new.link and known.link)
    if not known.entry.article.whole:
        return False
    return same_under_a_link(new, known) if shares_link else same_under_an_id(new, known)
