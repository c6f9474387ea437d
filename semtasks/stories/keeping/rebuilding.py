"""Building all that is derived anew from the record: for a new index, a migrated one, and `regroup`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from semtasks import console
from semtasks.data.records import Article, Scale
from semtasks.errors import InputError
from semtasks.stories.grouping import openings
from semtasks.stories.grouping.openings import Opening
from semtasks.stories.grouping.statistics import UNRELATED
from semtasks.stories.intake import notices, reading, roles, versions
from semtasks.stories.intake.reading import Read
from semtasks.stories.keeping import correcting, deriving, embedding
from semtasks.stories.keeping.embedding import Choice, Embedder, vector_key
from semtasks.stories.store.index import Index

_READ_AT_ONCE = 20_000
_REFERENCES = {"unrelated": UNRELATED, "notices": notices.NOTICES, "news": notices.NEWS_ON_NOTICES + UNRELATED}


@dataclass(frozen=True)
class Regrouped:
    """What `regroup` did, in numbers. Junk counts as a story of its own here."""

    articles: int
    stories: int
    kept_ids: int
    """The stories that have the id of an earlier one."""
    moved: int
    """The articles whose story has another id than before."""

    def __str__(self) -> str:
        return (
            f"Articles: {self.articles:,}, of which {self.moved:,} moved. "
            f"Stories: {self.stories:,}, of which {self.kept_ids:,} kept their id."
        )


class _IndexChanged(Exception):
    """Another job added articles whose vectors are still missing."""


def check_limits(threshold: float | None, within: float | None = None) -> None:
    if within is not None and not within >= 0:
        raise InputError("`within` must be 0 or more days")
    if threshold is not None and threshold not in Scale():
        raise InputError(f"`threshold={threshold:g}` is not from 1, for only the very same story, to 4, for anything")


def rebuild(
    index: Index, choice: Choice, embedder: Embedder, *, regroups: bool, threshold: float | None = None
) -> Regrouped:
    """Unless it `regroups`, each article that has a story keeps it.

    The vectors are stored as they are finished, so a stopped job goes on from there. The rest takes effect at once.
    """
    while True:
        _embed_all(index, choice, embedder)
        try:
            with index.writing():
                _read_all(index, choice, embedder)
                if threshold is not None:
                    index.settings.threshold = threshold
                return regroup(index) if regroups else _settle_all(index)
        except _IndexChanged:
            continue


def _embed_all(index: Index, choice: Choice, embedder: Embedder) -> None:
    with index.reading():
        positions = index.record.positions()
        missing = embedder.missing(index, choice.encoder, _all_references(choice))
    embedder.embed(index, choice.encoder, missing, lambda _: None)
    known_boilerplate: set[int] = set()
    with embedding.meter(len(positions)) as meter:
        for some in _parts(positions):
            with index.reading():
                reads = _read(index, some, known_boilerplate, choice)
                missing = embedder.missing(index, choice.encoder, (read.opening for read in reads.values()))
            meter.advance(len(some) - len(missing))
            embedder.embed(index, choice.encoder, missing, meter.advance)


def _read_all(index: Index, choice: Choice, embedder: Embedder) -> None:
    if embedder.missing(index, choice.encoder, _all_references(choice)):
        raise _IndexChanged
    settings = index.settings
    settings.encoder, settings.scorer = choice.encoder, choice.scorer
    settings.references = {kind: _vectors(index, choice, texts) for kind, texts in _REFERENCES.items()}
    settings.revision += 1
    index.readings.clear()
    index.full_text.clear()
    positions, known_boilerplate = index.record.positions(), set[int]()
    with console.Meter("Reading", len(positions), "articles") as meter:
        for some in _parts(positions):
            reads = _read(index, some, known_boilerplate, choice)
            if embedder.missing(index, choice.encoder, (read.opening for read in reads.values())):
                raise _IndexChanged
            deriving.store(index, choice.encoder, reads)
            meter.advance(len(some))
    index.readings.add_boilerplate(known_boilerplate)
    if positions:  # a new index may hold the vectors of another job's first addition
        index.readings.delete_unused_vectors()


def _read(index: Index, positions: Sequence[int], known_boilerplate: set[int], choice: Choice) -> dict[int, Read]:
    """Adds these articles' boilerplate to what is known."""
    shown = {held.position: versions.shown(held.entries) for held in index.record.articles(positions)}
    known_boilerplate |= reading.boilerplate_of(shown.values())
    return {position: reading.read(entry, known_boilerplate, choice.tokens) for position, entry in shown.items()}


def _parts(positions: Sequence[int]) -> Iterator[Sequence[int]]:
    for start in range(0, len(positions), _READ_AT_ONCE):
        yield positions[start : start + _READ_AT_ONCE]


def _openings(choice: Choice, texts: Sequence[str]) -> list[Opening]:
    return [openings.opening(Article(text), choice.tokens) for text in texts]


def _all_references(choice: Choice) -> list[Opening]:
    return _openings(choice, [text for texts in _REFERENCES.values() for text in texts])


def _vectors(index: Index, choice: Choice, texts: Sequence[str]) -> np.ndarray:
    return np.array([index.readings.vector(vector_key(choice.encoder, one)) for one in _openings(choice, texts)])


def _settle_all(index: Index, within: float | None = None) -> Regrouped:
    before = index.story_ids.of_all()
    roles.clear(index)
    deriving.settle(index, before, within=within)
    correcting.enforce(index)
    return _compared(before, index.story_ids.of_all())


def regroup(index: Index, within: float | None = None) -> Regrouped:
    """Give all articles their roles and stories anew, from what was read of them. It needs no model."""
    before = index.story_ids.of_all()
    index.story_ids.move(dict.fromkeys(before, 0))
    last_id = index.story_ids.last()
    _settle_all(index, within)
    _carry_ids_over(index, before, last_id)
    return _compared(before, index.story_ids.of_all())


def present_as_one_grouping(index: Index, within: float | None) -> str:
    """For a collection in memory: its stories are numbered by size, and none is new. Says how it was grouped."""
    _carry_ids_over(index, {}, 0)
    index.settings.addition += 1
    how = f"Grouped at a threshold of {index.settings.threshold:g}"
    return f"{how}." if within is None else f"{how}, within {within:g} day(s)."


def _carry_ids_over(index: Index, before: Mapping[int, int], last_id: int) -> None:
    """An earlier id goes to the story that has most of its articles. Of several there, the largest share lives on."""
    found = index.story_ids.of_all()
    shares = Counter((old, found[position]) for position, old in before.items() if old)
    heirs: dict[int, int] = {}
    ids: dict[int, int] = {}
    for old, group in sorted(shares, key=lambda pair: (-shares[pair], pair)):
        if heirs.setdefault(old, group) == group:
            ids.setdefault(group, old)
    index.story_ids.delete_after(last_id)
    sizes = Counter(found.values())
    for group in sorted(sizes.keys() - ids.keys(), key=lambda group: (-sizes[group], group)):
        ids[group] = index.story_ids.new()
    index.story_ids.move({position: ids[group] for position, group in found.items()})
    for old, group in heirs.items():
        if ids[group] != old:
            index.story_ids.merge(old, ids[group])


def _compared(before: Mapping[int, int], after: Mapping[int, int]) -> Regrouped:
    stories = set(after.values())
    moved = sum(story != before[position] for position, story in after.items())
    return Regrouped(len(after), len(stories), len(stories & set(before.values())), moved)
