"""The one owner of the articles' roles.

Each article is an original, a copy or junk. The statistics count exactly the originals, and exactly those have a
sketch and fingerprints. `assign` and `withdraw` keep all that in step, and nothing else may change it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semtasks.data.records import Article, Entry
from semtasks.stories.grouping.placing import Grouper
from semtasks.stories.grouping.profiles import time_of
from semtasks.stories.grouping.scorer import Scorer
from semtasks.stories.grouping.statistics import Statistics
from semtasks.stories.intake import copies, junk, reading
from semtasks.stories.store.corrections import Kind
from semtasks.stories.store.index import Index
from semtasks.stories.store.originals import Originals
from semtasks.stories.store.roles import Role

_CANDIDATES = 8
"""Of the originals that share a fingerprint with an article, only the latest few are compared with it."""
_HEADLINE_BYTES, _HEADLINE_DAYS = 200, 3
"""A text as short as a headline is a copy only for a few days. Later it is the same thing happening again."""
_COUNTED_AT_ONCE = 10_000


@dataclass(frozen=True)
class Text:
    shown: Entry
    story: int
    known_boilerplate: set[int]

    @cached_property
    def stripped(self) -> Article:
        return reading.stripped(self.shown, self.known_boilerplate)


def grouper_of(index: Index, left_out: Iterable[int] = (), latest: int | None = None) -> Grouper:
    settings = index.settings
    statistics = Statistics.from_bytes(settings.statistics)
    return Grouper(Scorer.from_bytes(settings.scorer), statistics, Originals(index.database, left_out, latest))


def clear(index: Index) -> None:
    index.roles.clear()
    index.settings.statistics = Statistics.empty(index.settings.references["unrelated"]).to_bytes()


def withdraw(index: Index, positions: Sequence[int]) -> list[int]:
    """Take away these articles' roles, before what they show changes. Their copies lose theirs too, and are given."""
    orphans = sorted(set(index.roles.copies_of(positions)) - set(positions))
    _count(index, index.roles.having(Role.ORIGINAL, positions), -1)
    index.roles.delete([*positions, *orphans])
    return orphans


def assign(index: Index, positions: Sequence[int], same_day: bool = False) -> list[int]:
    """Give each of these articles a role. Gives them, and the others whose roles changed with theirs.

    With `same_day`, only texts of one day are copies, so that a limit on a story's days can part the rest.
    """
    known_boilerplate = index.readings.boilerplate()
    texts = _texts(index, positions, known_boilerplate)
    found_junk = _junk(index, texts)
    turned_junk = [position for position, role in index.roles.of(found_junk).items() if role is not Role.JUNK]
    orphans = withdraw(index, turned_junk)
    texts |= _texts(index, [*turned_junk, *orphans], known_boilerplate)

    finder = _OriginalFinder(index, texts, known_boilerplate, same_day)
    fingerprints, originals = index.readings.fingerprints(texts), []
    # The fullest text of a set of copies comes first, and so is the one that grouping reads.
    for position in sorted(texts, key=lambda position: -len(texts[position].shown.article.whole)):
        if position in found_junk:
            index.roles.add(position, Role.JUNK)
        elif original := finder.original_of(position, fingerprints[position]):
            index.roles.add(position, Role.COPY, original)
        else:
            index.roles.add(position, Role.ORIGINAL, fingerprints=fingerprints[position])
            originals.append(position)
    _count(index, originals, 1)
    _sketch(index, originals)
    return list(texts)


def _texts(index: Index, positions: Sequence[int], known_boilerplate: set[int]) -> dict[int, Text]:
    """In the order given."""
    shown, stories = index.readings.shown(positions), index.story_ids.of(positions)
    return {at: Text(shown[at], stories[at], known_boilerplate) for at in positions}


def _junk(index: Index, texts: dict[int, Text]) -> set[int]:
    """Among these articles, and among the others that show the very same text as one of them."""
    references = index.settings.references
    probe = junk.Probe(references["notices"], references["news"])
    short = {text.shown.inputs: position for position, text in texts.items() if junk.could_be_junk(text.shown.article)}
    found: set[int] = set()
    for position, vector in index.readings.vectors_of(short.values()).items():
        article = texts[position].shown.article
        appearances = index.readings.appearances(article)
        if junk.is_junk(article, probe.likeness(vector), appearances):
            found.update(appearance.position for appearance in appearances)
    overruled = index.corrections.named(Kind.NOT_JUNK, Kind.TOGETHER)
    return (found - overruled) | (index.corrections.named(Kind.JUNK) & texts.keys())


class _OriginalFinder:
    def __init__(self, index: Index, texts: dict[int, Text], known_boilerplate: set[int], same_day: bool) -> None:
        self._index, self._texts, self._boilerplate, self._same_day = index, dict(texts), known_boilerplate, same_day
        self._alone = index.corrections.named(Kind.ALONE)
        self._corrected = index.corrections.named(Kind.TOGETHER, Kind.APART, Kind.ALONE)

    def original_of(self, position: int, fingerprints: Sequence[int]) -> int | None:
        """An article that a correction names is never a copy, since it must be able to leave its original."""
        if position in self._corrected:
            return None
        found = (other for key in fingerprints for other in self._index.roles.with_fingerprint(key, _CANDIDATES))
        for other in dict.fromkeys(found):
            if other not in self._texts:
                self._texts |= _texts(self._index, [other], self._boilerplate)
            if other not in self._alone and self._can_follow(self._texts[position], self._texts[other]):
                return other
        return None

    def _can_follow(self, text: Text, original: Text) -> bool:
        if text.story not in (0, original.story):
            return False  # it would have to leave its story
        if self._same_day and text.shown.day != original.shown.day:
            return False
        is_headline = len(text.stripped.whole.encode()) <= _HEADLINE_BYTES
        if is_headline and abs(time_of(text.shown.date) - time_of(original.shown.date)) > _HEADLINE_DAYS:
            return False
        return copies.is_copy(text.stripped, original.stripped)


def _count(index: Index, originals: Sequence[int], sign: int) -> None:
    if not originals:
        return
    statistics = Statistics.from_bytes(index.settings.statistics)
    for part in _parts(originals):
        statistics.count(Originals(index.database).profiles(part), sign)
    index.settings.statistics = statistics.to_bytes()


def _sketch(index: Index, originals: Sequence[int]) -> None:
    grouper = grouper_of(index)
    for part in _parts(originals):
        index.roles.add_sketches(part.tolist(), grouper.sketches(grouper.stored.profiles(part)))


def _parts(positions: Sequence[int]) -> list[np.ndarray]:
    starts = range(0, len(positions), _COUNTED_AT_ONCE)
    return [np.array(positions[start : start + _COUNTED_AT_ONCE]) for start in starts]
