"""Putting stored articles into stories.

A report is an article that takes part in grouping. A copy follows the report that is its original, and junk stands
alone. Only the stories near the new articles are looked at, so the work grows little with the collection.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from semtasks.stories import copies, neighbours, scorer, sketches
from semtasks.stories.clustering import Limits, cluster
from semtasks.stories.evidence import Evidence
from semtasks.stories.index import Index, among
from semtasks.stories.profiles import NEAR, Census, Profiles

THRESHOLD = 2.5
IN_ORDER = "ORDER BY key, date, url, source, id"
"""An order of articles that the order of the input can't change."""
_LINKED = 0.1
"""An old story is looked at if a new article has this chance with one of its reports."""
_OF_A_STORY = 24
"""So many of an old story's reports speak for it, beside those that are nearest to the new articles."""


@dataclass(frozen=True)
class Strictness:
    threshold: float = THRESHOLD
    within: float | None = None


def likely_pairs(evidence: Evidence, new: int) -> np.ndarray:
    """[2, pairs], each with one of the first `new` articles."""
    by_vector = neighbours.by_vector(evidence.timed, np.arange(new))
    pairs = neighbours.distinct(by_vector, neighbours.by_words(evidence.keys, evidence.days))
    return pairs[:, pairs[0] < new]


def place(index: Index, strictness: Strictness) -> None:
    """Give a story to each article that has none."""
    census = index.census()
    (new,) = index.numbers(f"SELECT position FROM articles WHERE story IS NULL AND NOT junk {IN_ORDER}")
    if len(new):
        _place_reports(index, census, new, strictness)
        _follow_originals(index, "story IS NULL")
    for (position,) in index.run(f"SELECT position FROM articles WHERE story IS NULL {IN_ORDER}").fetchall():
        index.run("UPDATE articles SET story = ? WHERE position = ?", _new_story(index), position)


def _place_reports(index: Index, census: Census, articles: np.ndarray, strictness: Strictness) -> None:
    positions, profiles, new = _without_copies(index, census, articles, strictness.within)
    if not new:
        return
    census.count(profiles.first(new))
    index.store_census(census)
    evidence = Evidence(profiles, census)
    del profiles
    pairs, chances = _score_neighbours(index, evidence, positions, new)
    cut = scorer.to_chance(strictness.threshold)
    if new < len(positions):
        linked = np.setdiff1d(positions[pairs[:, chances >= min(cut, _LINKED)]], positions[:new])
        positions = np.concatenate([positions[:new], _of_linked_stories(index, linked)])
        evidence = Evidence(index.profiles(positions, len(census.origin)), census)
        pairs = likely_pairs(evidence, len(positions))
        chances = scorer.chances(evidence, pairs)
    stories = _stories(index, positions)
    labels = _with_together(index, positions, np.where(stories > 0, stories, -np.arange(len(positions), 0, -1)))
    limits = Limits(cut, strictness.within, _corrected(index, positions)[0])
    _name(index, positions, stories, _cluster(evidence, labels, pairs, chances, limits, new))


@contextmanager
def afresh(index: Index, strictness: Strictness) -> Iterator[Index]:
    """A passing copy in which all articles are placed anew. The corrections still hold."""
    with closing(index.copy()) as copy, copy.writing():
        copy.run("DELETE FROM reports")
        copy.run("DELETE FROM stories")
        copy.run("UPDATE articles SET story = NULL, original = NULL")
        copy.store_census(Census(copy.census().origin))
        place(copy, strictness)
        yield copy


def _without_copies(
    index: Index, census: Census, new: np.ndarray, within: float | None
) -> tuple[np.ndarray, Profiles, int]:
    """Marks the copies. Gives the new reports and then the old ones near them, and how many are new."""
    positions, profiles = new, index.profiles(new, len(census.origin))
    if census.articles:
        near = np.unique(sketches.nearest(sketches.stored(index), Evidence(profiles, census), census, NEAR))
        near = near[near >= 0]
        positions, profiles = np.concatenate([new, near]), profiles + index.profiles(near, len(census.origin))
    originals = positions[copies.originals(profiles, len(new), within)]
    index.run_each("UPDATE articles SET original = ? WHERE position = ?", np.stack([originals, new], 1).tolist())
    (corrected,) = index.numbers("SELECT position FROM corrected")
    reports = np.flatnonzero((originals == new) | np.isin(new, corrected))
    if len(reports) < len(new):
        kept = np.concatenate([reports, np.arange(len(new), len(positions))])
        positions, profiles = positions[kept], profiles[kept]
    return positions, profiles, len(reports)


def _score_neighbours(index: Index, evidence: Evidence, positions: np.ndarray, new: int) -> tuple[np.ndarray, ...]:
    """Stores the first `new` as reports. Gives their likely pairs, and the chances of those."""
    pairs, before = likely_pairs(evidence, new), evidence.near[new:].copy()
    found = evidence.of_pairs(pairs)
    evidence.meet(pairs, found)
    near = evidence.near.astype("<f2")
    rows = zip(positions.tolist(), map(bytes, sketches.of(evidence, np.arange(new))), map(bytes, near), strict=False)
    index.run_each("INSERT OR REPLACE INTO reports VALUES (?, ?, ?)", sorted(rows))
    changed = (new + np.flatnonzero((near[new:] != before).any((1, 2, 3)))).tolist()
    index.run_each(
        "UPDATE reports SET near = ? WHERE position = ?", ((bytes(near[at]), int(positions[at])) for at in changed)
    )
    return pairs, scorer.chances(evidence, pairs, found)


def make_reports(index: Index, positions: np.ndarray) -> None:
    """Let articles that have their stories take part in grouping from now on."""
    census = index.census()
    profiles = index.profiles(positions, len(census.origin))
    near = np.setdiff1d(sketches.nearest(sketches.stored(index), Evidence(profiles, census), census, NEAR), [-1])
    census.count(profiles)
    index.store_census(census)
    evidence = Evidence(profiles + index.profiles(near, len(census.origin)), census)
    _score_neighbours(index, evidence, np.concatenate([positions, near]), len(positions))
    index.run(
        "UPDATE articles SET junk = 0, original = coalesce(original, position) WHERE position IN ?", among(positions)
    )


def withdraw(index: Index, positions: list[int]) -> np.ndarray:
    """Take articles out of grouping, and give those that were reports."""
    (reports,) = index.numbers("SELECT position FROM reports WHERE position IN ?", among(positions))
    if len(reports):
        census = index.census()
        for part in np.array_split(reports, len(reports) // 20_000 + 1):
            census.count(index.profiles(part, len(census.origin)), -1)
        index.store_census(census)
        index.run("DELETE FROM reports WHERE position IN ?", among(reports))
    return reports


def hand_over(index: Index, positions: list[int]) -> None:
    """Where one of these is an original, the first of its other copies takes its place."""
    heirs = index.numbers(
        "SELECT min(position), original FROM articles WHERE original IN ? AND position NOT IN ? GROUP BY original",
        *[among(positions)] * 2,
    )
    index.run_each("UPDATE articles SET original = ? WHERE original = ?", heirs.T.tolist())
    index.run("UPDATE articles SET original = NULL WHERE position IN ?", among(positions))
    ensure_reports(index, heirs[0].tolist())


def ensure_reports(index: Index, positions: list[int]) -> None:
    query = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT position FROM reports)"
    if len(lacking := index.numbers(query, among(positions))[0]):
        make_reports(index, lacking)


def _of_linked_stories(index: Index, linked: np.ndarray) -> np.ndarray:
    (positions,) = index.numbers(
        f"""SELECT position FROM (
            SELECT position, row_number() OVER (PARTITION BY story ORDER BY key) AS turn FROM articles
            JOIN reports USING (position) WHERE story IN (SELECT story FROM articles WHERE position IN ?)
        ) WHERE turn <= {_OF_A_STORY} OR position IN corrected""",
        among(linked),
    )
    return np.union1d(positions, linked)


def regroup(index: Index, stories: list[int]) -> None:
    """Make one story of these, or as few as the corrections allow."""
    census = index.census()
    query = "SELECT position, story FROM articles JOIN reports USING (position) WHERE story IN ?"
    positions, before = index.numbers(f"{query} {IN_ORDER}", among(stories))
    evidence = Evidence(index.profiles(positions, len(census.origin)), census)
    pairs, apart = likely_pairs(evidence, len(positions)), _corrected(index, positions)[0]
    labels = _with_together(index, positions, np.arange(len(positions))) if apart.size else np.zeros_like(positions)
    found = _cluster(evidence, labels, pairs, scorer.chances(evidence, pairs), Limits(-1, None, apart), len(positions))
    _name(index, positions, before, found)
    _follow_originals(index, "original IN ?", among(positions))


def _cluster(
    evidence: Evidence, labels: np.ndarray, pairs: np.ndarray, chances: np.ndarray, limits: Limits, new: int
) -> np.ndarray:
    """From the likely pairs and their own chances. Only those with one of the first `new` begin a merger."""
    company = scorer.Company(evidence, pairs, chances, new)
    kept = (chances >= min(limits.cut, scorer.NEGLIGIBLE)) & (pairs[0] < new)
    links, strengths = pairs[:, kept], chances[kept]
    doubtful = strengths < limits.cut
    strengths[doubtful] = company.chances(links[:, doubtful])
    return cluster(labels, links, strengths, evidence.timed, evidence.days, company.chances, limits)


def _stories(index: Index, positions: np.ndarray) -> np.ndarray:
    query = "SELECT coalesce(story, 0) FROM json_each(?) CROSS JOIN articles ON position = value"
    return index.numbers(query, among(positions))[0]


def _places(wanted: np.ndarray, positions: np.ndarray) -> np.ndarray:
    order = np.argsort(positions)
    return order[np.searchsorted(positions, wanted, sorter=order)]


def _corrected(index: Index, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs among these that must be apart, and those that must be together."""
    found = index.numbers("SELECT first, second, together FROM corrections")
    found = found[:, np.isin(found[:2], positions).all(0)]
    pairs = _places(found[:2], positions)
    return pairs[:, found[2] == 0], pairs[:, found[2] == 1]


def _with_together(index: Index, positions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    labels = np.unique(labels, return_inverse=True)[1]
    ends = labels[_corrected(index, positions)[1]]
    graph = sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(len(labels), len(labels)))
    return connected_components(graph, directed=False)[1][labels]


def _name(index: Index, positions: np.ndarray, before: np.ndarray, labels: np.ndarray) -> None:
    """The largest group first, each takes the oldest story among its reports that is still free, or a new one."""
    copied = dict(index.run("SELECT original, count(*) FROM articles WHERE original IN ? GROUP BY 1", among(positions)))
    groups: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    for label, position, story in zip(labels.tolist(), positions.tolist(), before.tolist(), strict=True):
        groups[label].append((position, story))
    taken: set[int] = {0}
    merged: dict[int, int] = {}
    for group in sorted(groups.values(), key=lambda group: -sum(copied.get(position, 1) for position, _ in group)):
        former = {story for _, story in group} - taken
        taken.add(story := min(former, default=0) or _new_story(index))
        merged = dict.fromkeys(former, story) | merged
        moved = ((story, position) for position, old in group if old != story)
        index.run_each("UPDATE articles SET story = ? WHERE position = ?", moved)
    for old in merged.keys() - taken:
        index.run("UPDATE stories SET merged_into = ?1 WHERE story = ?2 OR merged_into = ?2", merged[old], old)
        index.run("UPDATE articles SET story = ? WHERE story = ?", merged[old], old)


def _new_story(index: Index) -> int:
    return index.run("INSERT INTO stories VALUES (NULL, NULL)").lastrowid or 0


def _follow_originals(index: Index, which: str, *parameters: str) -> None:
    index.run(
        f"""UPDATE articles SET story = (SELECT story FROM articles AS first WHERE first.position = articles.original)
        WHERE {which} AND original IS NOT NULL AND position NOT IN (SELECT position FROM reports)""",
        *parameters,
    )
