"""Nearest neighbours among unit vectors, by usearch: exactly for a few queries, and approximately for all at once."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import usearch.index

from semtasks import console
from semtasks.heads.alignment import Alignment
from semtasks.stories.index import Contents

_AT_ONCE = 2048


class Finder:
    """Looks at every article, which takes less time than embedding the query did."""

    def __init__(self, contents: Contents, alignment: Alignment) -> None:
        self._alignment = alignment
        articles, positions = contents.articles, dict[str, list[int]]()
        # In this order, ties fall the same way whatever the order of the input.
        for position in sorted(range(len(articles)), key=lambda at: (articles[at].key, articles[at].id)):
            if articles[position].key:
                positions.setdefault(articles[position].writing, []).append(position)
        self._parts = {name: (np.array(at), contents.vectors[contents.rows[at]]) for name, at in positions.items()}

    def nearest(self, queries: np.ndarray, writings: Sequence[str], count: int) -> list[list[int]]:
        """For each query, the positions of the closest articles, allowing for what each language keeps of a cosine."""
        found, cosines = [], []
        for writing, (positions, vectors) in self._parts.items():
            most = min(count, len(positions))
            matches = usearch.index.search(vectors, queries, most, usearch.index.MetricKind.IP, exact=True)
            kept = np.array([self._alignment.between(writing, other) for other in writings])
            found.append(positions[matches.keys.reshape(len(queries), most)])
            cosines.append((1 - matches.distances.reshape(len(queries), most)) / kept[:, None])
        best = np.argsort(-np.hstack(cosines), kind="stable")[:, :count]
        return np.take_along_axis(np.hstack(found), best, 1).tolist()


def graph(vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each vector's `count` nearest, itself among them, and its products with them: both [vectors, count]."""
    index = usearch.index.Index(
        ndim=vectors.shape[1], metric="cos", dtype="i8", connectivity=16, expansion_add=64, expansion_search=32
    )
    # Like vectors are taken one after another, so that the part of the graph which they visit stays in the cache.
    landmarks = vectors[:: max(200, len(vectors) // 1000)]
    regions = np.concatenate([(part @ landmarks.T).argmax(1) for part in _parts(vectors)])
    parts = _parts(np.argsort(regions, kind="stable"))
    found, products = np.empty((len(vectors), count), np.int64), np.empty((len(vectors), count), np.float32)
    with console.Meter("Finding neighbours", len(vectors), "articles") as meter:
        for part in parts:
            index.add(part, vectors[part], threads=1)  # with more, the graph would differ from one run to the next
            meter.advance(len(part) * 0.6)
        for part in parts:
            matches = cast(usearch.index.BatchMatches, index.search(vectors[part], count))
            found[part] = np.where(np.arange(count) < matches.counts[:, None], matches.keys.astype(int), part[:, None])
            products[part] = (vectors[found[part]] @ vectors[part][:, :, None])[..., 0]
            meter.advance(len(part) * 0.4)
    return found, products


def _parts(values: np.ndarray) -> list[np.ndarray]:
    """Of about equal size, since usearch answers a single query in another form."""
    return np.array_split(values, len(values) // _AT_ONCE + 1)
