"""Bringing the derived part of an index into step with the record, for some articles.

An addition, a correction, a removal and a whole rebuilding all go through `forget`, `store` and `settle`.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from semtasks import console
from semtasks.stories.grouping.placing import Limits
from semtasks.stories.intake import roles
from semtasks.stories.intake.reading import Read
from semtasks.stories.keeping.embedding import vector_key
from semtasks.stories.store.corrections import Kind
from semtasks.stories.store.index import Index
from semtasks.stories.store.roles import Role
from semtasks.stories.store.settings import Encoder

_SETTLED_AT_ONCE = 20_000
_JOINABLE = 500_000
"""A new article is compared with only the latest so many, so that an addition's time stops growing with the index."""


def forget(index: Index, positions: Sequence[int]) -> list[int]:
    """Delete all that was derived from these articles. Gives their copies, which must then be settled."""
    orphans = roles.withdraw(index, positions)
    index.full_text.delete({position: shown.article for position, shown in index.readings.shown(positions).items()})
    index.readings.delete(positions)
    return orphans


def free_junk(index: Index, positions: Collection[int]) -> None:
    """Before these may cease to be junk. Junk has a story only to stand alone, and gives it up to be placed."""
    index.story_ids.move(dict.fromkeys(index.roles.having(Role.JUNK, positions), 0))


def store(index: Index, encoder: Encoder, reads: Mapping[int, Read]) -> None:
    """What was read of each article. Its vector is stored already."""
    for position, read in reads.items():
        index.readings.add(position, read.shown, vector_key(encoder, read.opening), read.terms, read.fingerprints)
    index.full_text.add({position: read.shown.article for position, read in reads.items()})


def settle(index: Index, positions: Collection[int], edited: Collection[int] = (), within: float | None = None) -> None:
    """Give these articles their roles, and a story to each that has none. The others keep theirs.

    The story of an `edited` article may merge with another.
    """
    in_order = index.readings.in_order(positions)
    with console.Meter("Grouping", len(in_order), "articles") as meter:
        for start in range(0, len(in_order), _SETTLED_AT_ONCE):
            some = in_order[start : start + _SETTLED_AT_ONCE]
            assigned = roles.assign(index, some, same_day=within is not None)
            _give_stories(index, assigned, set(edited), within)
            meter.advance(len(some))


def _give_stories(index: Index, positions: Sequence[int], edited: set[int], within: float | None) -> None:
    stories, role_of = index.story_ids.of(positions), index.roles.of(positions)
    alone = index.corrections.named(Kind.ALONE)
    lone = [at for at in positions if role_of[at] is Role.JUNK or at in alone]
    originals = [at for at in positions if role_of[at] is Role.ORIGINAL and at not in alone]
    _place(index, [at for at in originals if not stories[at] or at in edited], alone, within)

    originals_of = index.roles.originals_of(positions)
    stories_of_originals = index.story_ids.of(originals_of.values())
    index.story_ids.move({copy: stories_of_originals[original] for copy, original in originals_of.items()})
    for position in lone:
        if not stories[position] or index.story_ids.members(stories[position]) != [position]:
            index.story_ids.move({position: index.story_ids.new()})


def _place(index: Index, originals: Sequence[int], alone: set[int], within: float | None) -> None:
    if not originals:
        return
    grouper = roles.grouper_of(index, left_out=[*originals, *alone], latest=_JOINABLE)
    new = np.array(originals)
    limits = Limits(index.settings.threshold, within, _pairs(index, Kind.TOGETHER), _pairs(index, Kind.APART))
    positions, labels = grouper.place(new, grouper.stored.profiles(new), grouper.stored.stories(new), limits)
    groups: defaultdict[int, list[int]] = defaultdict(list)
    for position, label in zip(positions.tolist(), labels.tolist(), strict=True):
        groups[label].append(position)
    _name(index, list(groups.values()))


def _pairs(index: Index, kind: Kind) -> np.ndarray:
    return np.array(index.corrections.pairs(kind), int).reshape(-1, 2).T


def _name(index: Index, groups: Sequence[Sequence[int]]) -> None:
    """Each group takes the oldest story among its articles, or else a new one, the largest group first."""
    stories = index.story_ids.of(position for group in groups for position in group)
    copies = Counter(index.roles.copies_of(stories).values())
    moves: dict[int, int] = {}
    for group in sorted(groups, key=lambda group: -sum(1 + copies[position] for position in group)):
        story, *younger = sorted({stories[position] for position in group} - {0}) or [index.story_ids.new()]
        for other in younger:
            index.story_ids.merge(other, story)
        moves |= {position: story for position in group if not stories[position]}
    index.story_ids.move(moves)
