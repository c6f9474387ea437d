"""`search`: the vectors find each query's neighbours, and the whole head scores those."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from semtasks import console
from semtasks.data.cells import Cells
from semtasks.data.options import PathName, Paths, ReadOptions, as_list
from semtasks.data.records import Article, Entry, Pair
from semtasks.data.writing import check_output, table_format, write_rows
from semtasks.encoders.processes import joined
from semtasks.errors import InputError
from semtasks.heads.alignment import Alignment
from semtasks.model.members import BATCH_SIZE
from semtasks.stories.embedder import Computing, Embedder
from semtasks.stories.embedding import index_of, read_collection
from semtasks.stories.index import Index
from semtasks.stories.neighbours import Finder

if TYPE_CHECKING:
    from pandas import DataFrame

HEADER = ("query_id", "rank", "id", "Overall", "cosine", "title")
_QUERIES_AT_ONCE = 64


def search(
    articles: Paths,
    *,
    text: str | None = None,
    query: Paths | None = None,
    top: int = 10,
    out: PathName | None = None,
    model: PathName | None = None,
    int8: bool = False,
    precision: str = "auto",
    device: str = "auto",
    batch_size: int = BATCH_SIZE,
    read: ReadOptions | None = None,
) -> "DataFrame":
    """The `top` of `articles`, or of an index, that are closest in story to `text` or to each article of `query`."""
    import pandas

    if (text is None) == (not query):
        raise InputError("give either --text or --query")
    if text is not None and not text.strip():
        raise InputError("--text is empty; give an article, or a sentence about its story")
    if top < 1:
        raise InputError("--top must be 1 or more")
    with joined() as processes:
        if out:
            check_output(out, [*as_list(articles), *as_list(query), model])
            table_format(out)
        queries = [Entry("text", Article(text.strip()))] if text else read_collection(as_list(query), read)
        computing = Computing(processes, device, precision, int8, batch_size)
        with index_of(articles, model, computing, read) as (index, embedder):
            asked = [entry for entry in queries if entry.article.whole]
            rows = list(_results(index, embedder or Embedder(None, index, computing), asked, top))
    if out:
        write_rows(out, HEADER, rows)
    return pandas.DataFrame(rows, columns=HEADER)


def _results(index: Index, embedder: Embedder, queries: Sequence[Entry], top: int) -> Iterator[Cells]:
    contents, alignment = index.contents(), Alignment.parse(index.maker.alignment)
    finder = Finder(contents, alignment)
    with console.Meter("Searching", len(queries), "queries") as meter:
        for start in range(0, len(queries) if len(contents.vectors) else 0, _QUERIES_AT_ONCE):
            window = queries[start : start + _QUERIES_AT_ONCE]
            vectors = embedder.embed([entry.article for entry in window], lambda done: meter.advance(done / 2))
            writings = [alignment.writing(entry.article) for entry in window]
            # The words can move an article some places up, so the head gets more than are asked for.
            nearest = finder.nearest(vectors, writings, 2 * top + 20)
            for entry, vector, positions in zip(window, vectors, nearest, strict=True):
                found = contents.vectors[contents.rows[positions]]
                pairs = [Pair("", entry.article, index.article(position)) for position in positions]
                scores = embedder.score(pairs, np.stack([np.broadcast_to(vector, found.shape), found], 1))
                for rank, at in enumerate(np.argsort(scores.round(6), kind="stable")[:top], 1):
                    article, numbers = contents.articles[positions[at]], (scores[at], found[at] @ vector)
                    overall, cosine = embedder.scale.from_task(float(numbers[0])), float(numbers[1])
                    values = entry.id, rank, article.id, round(overall, 6), round(cosine, 6), article.title
                    yield dict(zip(HEADER, values, strict=True))
                meter.advance(0.5)
