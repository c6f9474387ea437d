"""Changing a collection by hand: corrections of the grouping, and removals."""

from collections import defaultdict

from semtasks.errors import InputError, quote
from semtasks.stories import placing
from semtasks.stories.index import Index, among


def position_of(index: Index, name: object) -> int:
    position: int | None = index.value(
        "SELECT position FROM articles WHERE id = ?", str(name).encode(errors="replace").decode()
    )
    if position is None:
        raise InputError(f"no article of {index.path or 'the collection'} has the id {quote(str(name))}")
    return position


def correct(index: Index, first: int, second: int, together: bool) -> None:
    if first == second:
        raise InputError("a correction needs two different articles")
    if against := _contradicted(index, first, second, together):
        raise InputError(
            f"this contradicts the earlier correction{'s' * (len(against) > 1)} {', and '.join(against)}; "
            "take one back with `forget` first"
        )
    index.run("INSERT OR REPLACE INTO corrections VALUES (?, ?, ?)", *sorted((first, second)), together)
    query = "SELECT position, story FROM articles WHERE position IN (?, ?) AND (? OR NOT junk)"
    positions, stories = index.numbers(query, first, second, together).tolist()
    placing.ensure_reports(index, positions)
    if len(stories) == 2 and (stories[0] == stories[1]) != together:
        placing.regroup(index, stories)


def forget(index: Index, first: int, second: int) -> None:
    if not index.run("DELETE FROM corrections WHERE (first, second) = (?, ?)", *sorted((first, second))).rowcount:
        raise InputError("there is no correction of these two articles")


def _contradicted(index: Index, first: int, second: int, together: bool) -> list[str]:
    """The corrections from which the opposite follows, in words."""
    earlier = index.run(
        """SELECT first, second, together, one.id, other.id FROM corrections
        JOIN articles AS one ON one.position = first JOIN articles AS other ON other.position = second"""
    )
    joined: defaultdict[int, list[tuple[int, str]]] = defaultdict(list)
    parted = []
    for one, other, is_together, *ids in earlier:
        said = f"that {' and '.join(map(quote, ids))} are {'together' if is_together else 'apart'}"
        for ends in ((one, other), (other, one)):
            if is_together:
                joined[ends[0]].append((ends[1], said))
            else:
                parted.append((*ends, said))

    def chains(start: int) -> dict[int, list[str]]:
        """All that must be with an article, each with the corrections that say so."""
        reached, found = [start], {start: list[str]()}
        for at in reached:
            for following, said in joined[at]:
                if following not in found:
                    reached.append(following)
                    found[following] = [*found[at], said]
        return found

    left, right = chains(first), chains(second)
    if not together:
        return left.get(second, [])
    return next(
        ([*left[one], said, *right[other]] for one, other, said in parted if one in left and other in right), []
    )


def remove(index: Index, positions: list[int]) -> None:
    gone = among(positions)
    placing.withdraw(index, positions)
    placing.hand_over(index, positions)
    index.run("DELETE FROM corrections WHERE first IN ? OR second IN ?", gone, gone)
    index.run("DELETE FROM texts WHERE position IN ?", gone)
    index.run("DELETE FROM articles WHERE position IN ?", gone)
    index.run("DELETE FROM vectors WHERE key NOT IN (SELECT vector_key FROM articles WHERE vector_key NOT NULL)")
