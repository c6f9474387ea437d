"""How a removed article is known again, from hashes that give none of its text away."""

import hashlib
import json
from collections.abc import Iterable, Sequence

from semtasks.data import links
from semtasks.data.records import Entry
from semtasks.stories.intake import identity, sameness
from semtasks.stories.store.record import Record, address_of


def is_removed(record: Record, entries: Sequence[Entry]) -> bool:
    """Whether these versions are of an article that was removed."""
    return record.has_removals() and record.has_mark(marks(identity.with_ids(entries)))


def marks(entries: Iterable[Entry]) -> set[bytes]:
    """An edit keeps at least one of these. Another story under the same link or id has none of them."""
    found: set[bytes] = set()
    for entry in entries:
        title, moment = sameness.telling_title(entry), sameness.moment_of(entry)
        name, link = entry.given_id, links.cleaned(entry.url)
        found.add(_hash("id and text", name, *entry.inputs))
        found.add(_hash("address and text", address_of(entry), entry.article.text or entry.article.title))
        if title and not link:
            found.add(_hash("id and title", name, title, entry.day))
        if moment:
            found.add(_hash("id and time", name, link or entry.source, moment))
        if link and title:
            found.add(_hash("link and title", link, title))
    return found


def _hash(*parts: str | None) -> bytes:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=12).digest()
