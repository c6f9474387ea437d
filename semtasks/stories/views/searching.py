"""Finding what is near in story: the articles near a query, and the stories near a story."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, cast

import numpy as np

from semtasks import console
from semtasks.data.formats.memory import MemoryTable
from semtasks.data.options import ReadOptions
from semtasks.data.records import Entry
from semtasks.data.records.articles import Articles
from semtasks.errors import InputError
from semtasks.stories.grouping import words
from semtasks.stories.grouping.profiles import Profile, Profiles
from semtasks.stories.grouping.scorer import Scorer, to_score
from semtasks.stories.intake import copies, reading, roles
from semtasks.stories.intake.inputs import Given, entries_of, is_frame
from semtasks.stories.intake.reading import Read
from semtasks.stories.keeping.embedding import Embedder
from semtasks.stories.store.index import Index
from semtasks.stories.store.originals import Originals
from semtasks.stories.views import story as story_view
from semtasks.stories.views.frames import frame

if TYPE_CHECKING:
    from pandas import DataFrame

Query: TypeAlias = "str | Iterable[str] | Given"
_QUERIES_AT_ONCE = 256
_MAY_BE_COPIES = 8
_SPEAK_FOR_A_STORY = 4
_NEAREST_STORIES = 5


class Hit(NamedTuple):
    query_id: str
    rank: int
    id: str
    Overall: float
    cosine: float
    title: str
    story: int
    date: str
    source: str
    url: str


def queries(given: Query, read: ReadOptions | None) -> list[Entry]:
    """One text is called `text`, and several are numbered from 0."""
    if isinstance(given, str):
        if not given.strip():
            raise InputError("`text` is empty; give an article, or a sentence about its story")
        given = [{"id": "text", "text": given}]
    if isinstance(given, Iterable) and not isinstance(given, Mapping | MemoryTable) and not is_frame(given):
        given = cast(Articles, [{"text": item} if isinstance(item, str) else item for item in given])
    return entries_of(cast(Articles, [given] if isinstance(given, Mapping) else given), read)


def search(index: Index, asked: Sequence[Entry], top: int, embedder: Embedder) -> "DataFrame":
    """Each query is scored as a new article would be."""
    with index.reading():
        if not index.settings.is_built:
            return frame([], Hit._fields)
        encoder, known_boilerplate = index.settings.chosen_encoder, index.readings.boilerplate()
        tokens = Scorer.from_bytes(index.settings.scorer).tokens
    reads = [reading.read(entry, known_boilerplate, tokens) for entry in asked if entry.article.whole]
    hits: list[Hit] = []
    with console.Meter("Searching", len(reads), "queries") as meter:
        for start in range(0, len(reads), _QUERIES_AT_ONCE):
            some = reads[start : start + _QUERIES_AT_ONCE]
            vectors = embedder.vectors(encoder, [read.opening for read in some])
            with index.reading():
                hits += _hits(index, some, vectors, top, known_boilerplate)
            meter.advance(len(some))
    found = frame(hits, Hit._fields)
    return found.assign(Overall=found["Overall"].map(embedder.model(encoder).scale.from_task)).round(6)


def _hits(
    index: Index, reads: Sequence[Read], vectors: np.ndarray, top: int, known_boilerplate: set[int]
) -> Iterator[Hit]:
    profiles = Profiles.of(map(_profile, reads, vectors))
    for read, vector, nearest in zip(reads, vectors, roles.grouper_of(index).nearest(profiles, top), strict=True):
        positions, chances = (values.tolist() for values in nearest)
        chance_of = dict.fromkeys(_copied(index, read, known_boilerplate), 1.0)
        chance_of |= {at: chance for at, chance in zip(positions, chances, strict=True) if at not in chance_of}
        order = {position: place for place, position in enumerate(list(chance_of)[:top])}
        stored_vectors = index.readings.vectors_of(order)
        listed = story_view.by_time(index.listing.at([*order, *index.roles.copies_of(order)]))
        for rank, hit in enumerate(sorted(listed, key=lambda hit: order[hit.original])[:top], 1):
            scores = to_score(chance_of[hit.original]), float(stored_vectors[hit.original] @ vector)
            yield Hit(read.shown.id, rank, hit.id, *scores, hit.title, hit.story, hit.date, hit.source, hit.url)


def _profile(read: Read, vector: np.ndarray) -> Profile:
    return Profile(vector, np.frombuffer(read.terms, words.TERM), read.language, read.shown.date)


def _copied(index: Index, query: Read, known_boilerplate: set[int]) -> list[int]:
    """The originals that the query is a copy of. Those are its story whatever the scorer says."""
    article = reading.stripped(query.shown, known_boilerplate)
    found = {at for key in query.fingerprints for at in index.roles.with_fingerprint(key, _MAY_BE_COPIES)}
    shown = index.readings.shown(found)
    return [at for at in sorted(found) if copies.is_copy(article, reading.stripped(shown[at], known_boilerplate))]


def nearest_stories(index: Index, story: int) -> "DataFrame":
    """The other stories with the articles that come closest to this one's, and the score of that closest pair."""
    grouper = roles.grouper_of(index, left_out=index.story_ids.members(story))
    own = Originals(index.database).members(np.array([story]), _SPEAK_FOR_A_STORY)[: 2 * _SPEAK_FOR_A_STORY]
    best: dict[int, float] = {}
    for positions, chances in grouper.nearest(grouper.stored.profiles(own)) if len(own) else ():
        for other, chance in zip(grouper.stored.stories(positions).tolist(), chances.tolist(), strict=True):
            best[other] = max(chance, best.get(other, 0))
    closest = sorted(best, key=lambda other: -best[other])[:_NEAREST_STORIES]
    found = sorted(story_view.gather(index.listing.of_stories(closest), ()), key=lambda one: closest.index(one.id))
    story_view.describe(index, found)
    rows = [(one.id, round(to_score(best[one.id]), 2), one.headline, len(one.articles)) for one in found]
    return frame(rows, ["story", "score", "headline", "size"])
