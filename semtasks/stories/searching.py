"""A search: the sketches find each query's neighbours, and the scorer ranks those as it would for a new article."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import TypeAlias, cast

import numpy as np
import pandas as pd

from semtasks import console
from semtasks.data.formats.memory import MemoryTable
from semtasks.data.options import ReadOptions
from semtasks.data.records import Entry
from semtasks.data.records.articles import Articles, read_articles
from semtasks.errors import InputError
from semtasks.model.model import Model
from semtasks.stories import copies, reading, scorer, sketches, words
from semtasks.stories.evidence import Evidence
from semtasks.stories.index import Index, Row, among
from semtasks.stories.profiles import Profiles

Query: TypeAlias = "str | Iterable[str] | Articles"
COLUMNS = ("query_id", "rank", "id", "Overall", "cosine", "title", "story", "date", "source", "url")
_QUERIES_AT_ONCE = 256
_MAY_BE_A_COPY = 0.5


def queries(given: Query, read: ReadOptions | None) -> list[Entry]:
    """One text is called `text`, and several are numbered from 0."""
    if isinstance(given, str):
        if not given.strip():
            raise InputError("`text` is empty; give an article, or a sentence about its story")
        given = [{"id": "text", "text": given}]
    if isinstance(given, Iterable) and not isinstance(given, pd.DataFrame | Mapping | MemoryTable):
        given = cast(Articles, [{"text": item} if isinstance(item, str) else item for item in given])
    return read_articles(cast(Articles, [given] if isinstance(given, Mapping) else given), read)


class Searcher:
    """What all searches of one state of an index have in common."""

    def __init__(self, index: Index) -> None:
        self._version, self._index = index.version, index
        self._parts, self._furniture = list(sketches.stored(index)), index.furniture()
        self._tokens = index.encoder.tokens
        if self._parts:
            self._census = index.census()

    def is_current(self, index: Index) -> bool:
        return index is self._index and index.version == self._version

    def profiles(self, queries: Sequence[Entry], model: Model) -> Profiles:
        inputs, stripped = [], []
        for entry in queries:
            given, text = reading.read(entry, self._furniture, self._tokens)
            inputs.append(given or reading.Input(b"", entry.article, self._tokens))
            stripped.append(text)
        with console.Meter("Embedding", len(inputs), "queries") as meter:
            vectors = reading.embed(model, inputs, meter.advance)
        languages = [text.language for text in stripped]
        terms = [words.terms(text.title, text.text, text.language) for text in stripped]
        days = [date.fromisoformat(entry.day).toordinal() if entry.day else None for entry in queries]
        return Profiles.of(vectors, terms, languages, days)

    def results(self, names: Sequence[str], queries: Profiles, top: int) -> Iterator[Row]:
        """Rows of COLUMNS, with Overall on the task's scale."""
        for start in range(0, len(queries) if self._parts else 0, _QUERIES_AT_ONCE):
            some = queries[np.arange(start, min(start + _QUERIES_AT_ONCE, len(queries)))]
            count = min(top + 20, self._census.articles)
            for at, near in enumerate(sketches.nearest(self._parts, Evidence(some, self._census), self._census, count)):
                hits = self._hits(some[np.array([at])], np.unique(near[near >= 0]), top)
                yield from ((names[start + at], rank, *hit) for rank, hit in enumerate(hits, 1))

    def _hits(self, query: Profiles, near: np.ndarray, top: int) -> list[Row]:
        profiles = query + self._index.profiles(near, query.vectors.shape[1])
        evidence, pairs = Evidence(profiles, self._census), np.stack([np.zeros_like(near), np.arange(len(near)) + 1])
        found = evidence.of_pairs(pairs)
        others = np.ones(len(near), bool)  # a copy of the query is its story, and is not one of its neighbours
        for at in np.flatnonzero(found[:, 2] > _MAY_BE_A_COPY).tolist():
            others[at] = not copies.is_reprint(profiles.terms_of(0), profiles.terms_of(at + 1))
        evidence.meet(pairs[:, others], found[others])
        chances, cosines = scorer.chances(evidence, pairs, found), profiles.vectors[1:] @ query.vectors[0]
        best = np.lexsort([-cosines, -chances, others])[:top]
        rows = self._index.run(
            """SELECT wanted.key, articles.id, title, story, date, source, url
            FROM json_each(?) AS wanted CROSS JOIN articles ON position = wanted.value
            OR (original = wanted.value AND position NOT IN (SELECT position FROM reports))
            ORDER BY wanted.key, date = '', julianday(date), position LIMIT ?""",
            among(near[best]),
            top,
        )
        scores = scorer.to_score(np.where(others, chances, 1)[best]).tolist()
        return [(name, scores[at], float(cosines[best[at]]), *rest) for at, name, *rest in rows]
