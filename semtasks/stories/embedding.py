"""`embed`: articles into an index. `search` and `group` make one in passing when they are given articles."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from semtasks import console
from semtasks.data.options import PathName, Paths, ReadOptions, as_list
from semtasks.data.records import Article, Entry, languages
from semtasks.data.records.articles import read_articles
from semtasks.data.writing import check_output
from semtasks.encoders.processes import Processes, joined
from semtasks.errors import InputError, listing
from semtasks.heads.alignment import Alignment
from semtasks.model.members import BATCH_SIZE
from semtasks.stories import index as indexes
from semtasks.stories.embedder import Computing, Embedder
from semtasks.stories.index import Index, Listed, is_index, key_of

_OPENING = 160


def embed(
    articles: Paths,
    *,
    out: PathName,
    model: PathName | None = None,
    int8: bool = False,
    precision: str = "auto",
    device: str = "auto",
    batch_size: int = BATCH_SIZE,
    read: ReadOptions | None = None,
) -> Path:
    """Make `out` the index of just these articles. Only those whose text it has never held are embedded."""
    with joined() as processes, ExitStack() as stack:
        target = check_output(out, [*as_list(articles), model], index=True)
        if target.exists() and not is_index(target):
            raise InputError(f"{out} exists and is not an index; choose another --out")
        entries = read_collection(as_list(articles), read)
        index = stack.enter_context(indexes.opened(out)) if target.exists() else None
        embedder = Embedder(model, index, Computing(processes, device, precision, int8, batch_size))
        maker = embedder.maker(index.maker if index else None)
        if index is None:
            processes.wait()  # all have seen that there is none
            if console.is_main_process():
                indexes.create(out, maker)
            processes.wait()
            index = stack.enter_context(indexes.opened(out))
        gone = sorted(index.ids() - {entry.id for entry in entries})
        fresh = _fill(index, entries, embedder, processes, writes=console.is_main_process())
    console.note(f"The index holds {len(entries):,} article(s); {fresh:,} had to be embedded.")
    if gone:
        console.warn(
            f"{len(gone):,} article(s) are no longer in the index, since the input lacks them: {listing(gone)}. "
            "To have them back, name their file too; their vectors are kept"
        )
    return target


@contextmanager
def index_of(
    articles: Paths, model: PathName | None, computing: Computing, read: ReadOptions | None
) -> Iterator[tuple[Index, Embedder | None]]:
    """A stored index comes without its model, unless one is named, since grouping needs none."""
    paths = as_list(articles)
    if len(paths) == 1 and is_index(paths[0]):
        with indexes.opened(paths[0]) as index:
            yield index, Embedder(model, index, computing) if model else None
        return
    entries, embedder = read_collection(paths, read), Embedder(model, None, computing)
    with indexes.passing(embedder.maker()) as index:
        _fill(index, entries, embedder, computing.processes, writes=True)
        entries.clear()
        yield index, embedder


def read_collection(paths: Sequence[PathName], read: ReadOptions | None) -> list[Entry]:
    for path in filter(is_index, paths):
        raise InputError(f"{path} is an index, and articles are wanted here; name the files that it was made from")
    return read_articles(paths, read)


def _fill(index: Index, entries: Sequence[Entry], embedder: Embedder, processes: Processes, *, writes: bool) -> int:
    keys, known = [key_of(entry.article) for entry in entries], index.keys() | {b""}
    processes.wait()  # all have seen the same keys
    # A vector's last digits depend on its batch. In the order of the keys, the input's order can't change them.
    fresh = sorted({key: entry.article for key, entry in zip(keys, entries, strict=True) if key not in known}.items())
    with console.Meter("Embedding", len(fresh), "articles") as meter:
        for start, end in _windows(len(fresh)):
            names, articles = zip(*fresh[start:end], strict=True)
            vectors = embedder.embed(articles, meter.advance)
            if writes:
                index.add_vectors(names, vectors)
    if writes:
        with console.Meter("Listing", len(entries), "articles") as meter:
            alignment = Alignment.parse(index.maker.alignment)
            rows = (_listed(entry, key, alignment, meter) for entry, key in zip(entries, keys, strict=True))
            index.set_articles(rows, embedder.maker(index.maker))
    if unlabelled := sum(bool(entry.article.whole) and not entry.article.language for entry in entries):
        console.note(f"{unlabelled:,} article(s) have no language, so it was detected from their text.")
    return len(fresh)


def _windows(count: int) -> Iterator[tuple[int, int]]:
    """Each is stored when it is done. Small ones come first, so that even a short job on a laptop keeps its work."""
    start = 0
    while start < count:
        end = start + min(max(start // 8, 32), 1024)
        yield start, end
        start = end


def _listed(entry: Entry, key: bytes, alignment: Alignment, meter: console.Meter) -> tuple[Listed, Article]:
    article = entry.article
    language = article.language or languages.detect(article.whole)
    start = " ".join(article.text[: 2 * _OPENING].split())
    opening = "" if article.title else start if len(start) <= _OPENING else textwrap.wrap(start, _OPENING)[0] + "…"
    writing = alignment.writing(replace(article, language=language))
    meter.advance()
    return Listed(entry.id, key, article.title, opening, language, writing, entry.date, entry.url), article
