"""Keeping training and dev data apart, article by article."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from semtasks.data.records import Record, rows_listing
from semtasks.errors import InputError

_SEED = 42


def article_groups(records: Sequence[Record]) -> list[list[int]]:
    """Positions of the rows that are linked, directly or not, by a shared article."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first: dict[str, int] = {}
    links = [(at, first.setdefault(key, at)) for at, record in enumerate(records) for key in record.article_keys]
    ends = [link[0] for link in links], [link[1] for link in links]
    _, components = connected_components(coo_array(([True] * len(links), ends), (len(records),) * 2), directed=False)
    groups: dict[int, list[int]] = {}
    for position, component in enumerate(components):
        groups.setdefault(component, []).append(position)
    return list(groups.values())


def hold_out(records: Sequence[Record], seed: int) -> tuple[list[Record], list[Record]]:
    """Split into training rows and a held-out tenth, with no article on both sides."""
    groups = article_groups(records)
    if len(groups) < 2:
        raise InputError(
            f"{records[0].place.file}: no rows can be held out, since all {len(records)} are linked by shared "
            "articles; give `dev=FILE`"
        )
    random.Random(seed).shuffle(groups)
    # Three rows at least where there are enough: a correlation of two points is always 1 or -1.
    wanted = max(round(len(records) * 0.1), min(3, len(records) // 3))
    held: set[int] = set()
    for group in groups:
        if len(held) + len(group) <= wanted:
            held.update(group)
    if not held:
        smallest = min(groups, key=len)
        held.update(smallest)
    return _apart(records, held)


@dataclass(frozen=True)
class Fold:
    """A split that depends on no setting: one of `count` parts, or without a count the tenth of the default seed."""

    index: int = 0
    count: int | None = None

    def split(self, records: Sequence[Record]) -> tuple[list[Record], list[Record]]:
        if self.count is None:
            return hold_out(records, _SEED)
        groups = article_groups(records)
        if len(groups) < self.count:
            raise InputError(
                f"{records[0].place.file}: shared articles link its rows into {len(groups)} group(s), "
                f"too few for `folds={self.count}`"
            )
        random.Random(_SEED).shuffle(groups)
        parts: list[list[int]] = [[] for _ in range(self.count)]
        for group in sorted(groups, key=len, reverse=True):
            min(parts, key=len).extend(group)
        return _apart(records, set(parts[self.index]))


def _apart(records: Sequence[Record], held: set[int]) -> tuple[list[Record], list[Record]]:
    return (
        [record for position, record in enumerate(records) if position not in held],
        [record for position, record in enumerate(records) if position in held],
    )


def all_keys(records: Sequence[Record]) -> set[str]:
    return {key for record in records for key in record.article_keys}


def overlap_warning(train: Sequence[Record], dev: Sequence[Record]) -> str:
    scored = all_keys(dev)
    seen = {key for record in train for key in record.article_keys & scored}
    rows = [record.place for record in dev if record.article_keys & seen]
    if not rows:
        return ""
    return (
        f"{dev[0].place.file}: {len(rows):,} of {len(dev):,} rows overlap the training data (they share an "
        f"article), so its score will be too high: {rows_listing(rows)}"
    )
