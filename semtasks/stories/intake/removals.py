"""How a removed article is known again, from hashes that give none of its text away.

Each mark joins the article's link, or else its id, with one whole part of it: its title, its time, or one of its first
sentences. An edit keeps some of those parts, and another story under the same link or id has none or few.
"""

import hashlib
import itertools
import json
from collections.abc import Sequence
from typing import NamedTuple

from semtasks.data.records import Entry
from semtasks.stories.intake import copies, identity, sameness
from semtasks.stories.store.record import Record, article_link

_SENTENCES = 5
_SHORTEST_TITLE = 16
"""In bytes. A shorter one, such as 'Police report', can stand over any story."""


class _Marks(NamedTuple):
    sure: list[bytes]
    """Any one of these is enough."""
    title: list[bytes]
    """Of its parts, so that 'UPDATE:' before it or an outlet's name after it does not matter."""
    sentences: list[bytes]


def mark_as_removed(record: Record, entries: Sequence[Entry]) -> None:
    for entry in entries:
        record.add_marks(itertools.chain(*_marks(entry)))


def is_removed(record: Record, entries: Sequence[Entry]) -> bool:
    """Whether these versions are of an article that was removed."""
    return record.has_removals() and any(_is_removed(record, entry) for entry in identity.with_ids(entries))


def _is_removed(record: Record, entry: Entry) -> bool:
    marks = _marks(entry)
    if any(map(record.has_mark, marks.sure)):
        return True
    kept = [record.has_mark(mark) for mark in marks.sentences]
    keeps_most = 2 * sum(kept) >= len(kept)
    if any(map(record.has_mark, marks.title)):
        return keeps_most or not entry.date
    is_more_than_a_placeholder = len(kept) > 1 or not entry.article.title
    return bool(kept) and kept[0] and keeps_most and is_more_than_a_placeholder


def _marks(entry: Entry) -> _Marks:
    own_id = (entry.given_id or "").rpartition("/")[2] or entry.given_id
    name = article_link(entry.url) or f"{entry.source} {own_id}"
    titles = [part.said for part in copies.sentences(entry.article.title) if part.size >= _SHORTEST_TITLE]
    sure = [_hash("all", name, *entry.inputs), _hash("all by id", entry.given_id, *entry.inputs)]
    sure += [_hash("title and day", name, title, entry.day) for title in titles if entry.day]
    if sameness.has_own_id(entry) and (moment := sameness.moment_of(entry)):
        sure.append(_hash("id and time", entry.given_id, entry.source, moment))
    sentences = copies.first_sentences(entry.article.text, _SENTENCES)
    return _Marks(
        sure, [_hash("title", name, title) for title in titles], [_hash("sentence", name, one) for one in sentences]
    )


def _hash(*parts: str | None) -> bytes:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=10).digest()
