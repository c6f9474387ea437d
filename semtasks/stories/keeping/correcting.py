"""The user's corrections: refusing one that contradicts others, and moving as little as it takes to make them hold."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from semtasks.errors import InputError, quote
from semtasks.stories.grouping.scorer import to_chance
from semtasks.stories.intake import roles
from semtasks.stories.keeping import deriving
from semtasks.stories.store.corrections import Correction, Kind
from semtasks.stories.store.index import Index
from semtasks.stories.store.roles import Role

_STANDING_ALONE = Kind.ALONE, Kind.JUNK


@dataclass(frozen=True)
class Move:
    """An article that a correction put into another story."""

    id: str
    title: str
    old_story: int
    story: int


def named(index: Index, kind: Kind | None, names: object) -> tuple[int, int]:
    """The positions that a user's ids give for a correction of this kind, or with None for forgetting one."""
    listed = names if isinstance(names, Sequence) and not isinstance(names, str) else [names]
    positions = [index.record.position_of(name) for name in listed]
    if kind in (Kind.TOGETHER, Kind.APART):
        if len(positions) != 2 or positions[0] == positions[1]:
            raise InputError(f"`{kind}` needs the ids of two different articles")
    elif len(positions) not in ((1,) if kind else (1, 2)):
        raise InputError("give the id of one article" if kind else "`forget` needs the ids of one article or of two")
    return positions[0], positions[-1]


def correct(index: Index, correction: Correction) -> list[Move]:
    if against := _contradicted(index.corrections.all(), correction):
        earlier = ", and ".join(_in_words(index, one) for one in against)
        raise InputError(f"this contradicts what was said earlier: {earlier}; take that back with `forget` first")
    before = index.story_ids.of_all()
    index.corrections.add(correction)
    if correction.kind is Kind.NOT_JUNK:
        deriving.free_junk(index, [correction.first])
    _settle_again(index, {correction.first, correction.second})
    enforce(index)
    return _moves(index, before)


def forget(index: Index, first: int, second: int) -> list[Move]:
    """The stories stay as they are, but an article may become junk or a copy again."""
    if not index.corrections.forget(first, second):
        whose = "this article" if first == second else "these two articles"
        raise InputError(f"there is no correction of {whose}; `list` shows them all")
    before = index.story_ids.of_all()
    _settle_again(index, {first, second})
    return _moves(index, before)


def _settle_again(index: Index, positions: set[int]) -> None:
    orphans = roles.withdraw(index, sorted(positions))
    deriving.settle(index, [*positions, *orphans])


def _moves(index: Index, before: dict[int, int]) -> list[Move]:
    moved = [position for position, story in index.story_ids.of_all().items() if story != before[position]]
    return [Move(one.id, one.title, before[one.position], one.story) for one in index.listing.at(moved)]


def enforce(index: Index) -> None:
    """Merge and divide stories until every correction of a pair holds."""
    for first, second in index.corrections.pairs(Kind.TOGETHER):
        older, younger = sorted(map(index.story_ids.of_one, (first, second)))
        if older != younger:
            index.story_ids.merge(younger, older)
    for first, second in index.corrections.pairs(Kind.APART):
        if index.story_ids.of_one(first) == index.story_ids.of_one(second):
            _part(index, first, second)


def _part(index: Index, first: int, second: int) -> None:
    """The one that is less tied to the story leaves it. Another article goes along only if it belongs with that one
    and not with the one that stays."""
    members = index.roles.having(Role.ORIGINAL, index.story_ids.members(index.story_ids.of_one(first)))
    others = [position for position in members if position not in (first, second)]
    copies = index.roles.copies_of(members)
    sizes = Counter([*members, *copies.values()])
    grouper = roles.grouper_of(index)
    chances = {at: grouper.chances(at, np.array(others)) if others else np.zeros(0) for at in (first, second)}
    ties = {at: sizes[at] + chances[at] @ [sizes[other] for other in others] for at in (first, second)}
    stays, leaves = (second, first) if ties[first] < ties[second] else (first, second)

    cut = to_chance(index.settings.threshold)
    goes_along = (chances[leaves] >= cut) & (chances[stays] < cut)
    together = [one for one in index.corrections.all() if one.kind is Kind.TOGETHER]
    leaving = {bound for at in [leaves, *np.array(others)[goes_along].tolist()] for bound in _chains(together, at)}
    leaving -= _chains(together, stays).keys()
    leaving |= {copy for copy, original in copies.items() if original in leaving}
    index.story_ids.move(dict.fromkeys(leaving, index.story_ids.new()))


def _chains(together: Iterable[Correction], start: int) -> dict[int, list[Correction]]:
    """All articles that must be with one, each with the corrections that say so."""
    joined: defaultdict[int, list[tuple[int, Correction]]] = defaultdict(list)
    for one in together:
        joined[one.first].append((one.second, one))
        joined[one.second].append((one.first, one))
    reached, found = [start], {start: list[Correction]()}
    for at in reached:
        for following, correction in joined[at]:
            if following not in found:
                reached.append(following)
                found[following] = [*found[at], correction]
    return found


def _contradicted(earlier: Sequence[Correction], new: Correction) -> list[Correction]:
    """The corrections from which the opposite follows."""
    together = [one for one in earlier if one.kind is Kind.TOGETHER]
    left, right = _chains(together, new.first), _chains(together, new.second)
    if new.kind is Kind.APART:
        return left.get(new.second, [])
    if new.kind in _STANDING_ALONE:
        return [one for one in together if new.first in (one.first, one.second)]
    if new.kind is Kind.TOGETHER:
        for one in earlier:
            if one.kind in _STANDING_ALONE and one.first in (new.first, new.second):
                return [one]
            for start, end in ((one.first, one.second), (one.second, one.first)):
                if one.kind is Kind.APART and start in left and end in right:
                    return [*left[start], one, *right[end]]
    return []


def _in_words(index: Index, correction: Correction) -> str:
    ids = index.record.ids([correction.first, correction.second])
    if correction.first == correction.second:
        return f"that {quote(ids[correction.first])} is {correction.kind}"
    return f"that {quote(ids[correction.first])} and {quote(ids[correction.second])} are {correction.kind}"
