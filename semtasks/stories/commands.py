"""The commands on collections that are also functions. Each reads and writes files around a `Collection`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from semtasks import console
from semtasks.data.options import PathName, ReadOptions
from semtasks.data.records.articles import Articles
from semtasks.data.writing import check_output, table_format, write_rows
from semtasks.encoders.processes import ALONE, Processes, joined
from semtasks.errors import InputError
from semtasks.model.model import Model
from semtasks.stories.collection import Collection, Running
from semtasks.stories.intake.inputs import entries_of, paths_in
from semtasks.stories.store.database import is_index
from semtasks.stories.views import query as match_query
from semtasks.stories.views import searching

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Grouping:
    """What `group` wrote, in numbers."""

    path: Path
    articles: int
    stories: int
    single: int
    """Stories of one article. Each junk row is one."""
    copies: int
    """Reprints of another article, not counting the earliest."""
    empty: int
    junk: int
    """Rows that are no article, such as error pages, apart from the empty ones."""

    def __str__(self) -> str:
        counts = f"Articles: {self.articles:,}. Stories: {self.stories:,}, of which {self.single:,} with one article."
        return f"{counts} Copies: {self.copies:,}. Junk: {self.junk:,}. Empty articles: {self.empty:,}."


def embed(
    articles: Articles,
    *,
    out: PathName,
    restore: bool = False,
    read: ReadOptions | None = None,
    **running: Unpack[Running],
) -> Path:
    """Add articles to the index `out`, which is made if need be, and place them in stories."""
    with joined() as processes:
        check_output(out, _inputs(articles, running), index=True)
        entries = entries_of(articles, read, unique_ids=False)  # first, so that bad input leaves no file behind
        with Collection(out, processes=processes, **running) as news:
            added = news.add(entries, restore=restore)
            console.note(f"{added}\nThe index holds {len(news):,} article(s); {added.embedded:,} had to be embedded.")
    return Path(out)


def group(
    articles: Articles,
    *,
    out: PathName,
    threshold: float | None = None,
    within: float | None = None,
    report: PathName | None = None,
    read: ReadOptions | None = None,
    **running: Unpack[Running],
) -> Grouping:
    """Write each article's story to `out`, in order; with `report`, also an HTML page. `articles` may be an index."""
    with joined() as processes:
        check_outputs(out, report, _inputs(articles, running))
        with _collection_of(articles, read, processes, running, threshold, within) as news:
            table = news.articles(characters=1)
            if report:
                news.stories(report=report)
        if within is not None and (undated := (table["date"] == "").sum()):
            console.warn(f"{undated:,} of {len(table):,} article(s) have no date, so `within` does not hold for them")
        write_table(out, table.drop(columns="text"))
        empty = int((table["title"] + table["text"] == "").sum()) if len(table) else 0
        found = Grouping(
            path=Path(out),
            articles=len(table),
            stories=table["story"].nunique(),
            single=int((table["story_size"] == 1).sum()),
            copies=int((table["copy_of"] != "").sum()),
            empty=empty,
            junk=int(table["junk"].sum()) - empty,
        )
        return processes.gather([found])[0]


def search(
    articles: Articles,
    *,
    text: str | None = None,
    query: "Articles | None" = None,
    match: str | None = None,
    top: int | None = None,
    out: PathName | None = None,
    read: ReadOptions | None = None,
    **running: Unpack[Running],
) -> "DataFrame":
    """Of `articles`, or of an index: the `top` that are closest in story to `text` or to each article of `query`, or
    all that have the words of `match`."""
    if sum(given is not None for given in (text, query, match)) != 1:
        raise InputError("give either `text` or `query`, or `match` to find words")
    if top is not None and top < 1:
        raise InputError("`top` must be 1 or more")
    with joined() as processes:
        check_outputs(out, None, [*_inputs(articles, running), *paths_in(query)])
        if match is not None:
            match_query.expression(match)  # a mistake in it shows before any file is embedded
            asked = None
        else:
            asked = searching.queries(text or "", None) if query is None else entries_of(query, read)
        with _collection_of(articles, read, processes, running) as news:
            found = processes.gather([news.search(asked, top, match=match)])[0]
    if out:
        write_table(out, found)
    return found


def opened(
    index: PathName, *, create: bool = False, processes: Processes = ALONE, **running: Unpack[Running]
) -> Collection:
    """For a command."""
    if not create and not is_index(index):
        cause = "is not an index" if Path(index).exists() else "does not exist"
        raise InputError(f"{index} {cause}; make one with `semtasks follow` or `semtasks embed`")
    return Collection(index, processes=processes, **running)


@contextmanager
def _collection_of(
    articles: Articles,
    read: ReadOptions | None,
    processes: Processes,
    running: Running,
    threshold: float | None = None,
    within: float | None = None,
) -> Iterator[Collection]:
    """The index, or a passing collection: of just these articles, or of the index's grouped afresh."""
    paths = paths_in(articles)
    if len(paths) != 1 or not is_index(paths[0]):
        with Collection.of(
            articles, threshold=threshold, within=within, read=read, processes=processes, **running
        ) as news:
            yield news
        return
    with Collection(paths[0], processes=processes, **running) as news:
        if not len(news):
            raise InputError(f"the index {paths[0]} holds no articles; add some with `semtasks embed`")
        if threshold is None and within is None:
            yield news
            return
        with news.regrouped(threshold=threshold, within=within) as afresh:
            yield afresh


def _inputs(articles: Articles, running: Running) -> list[Path]:
    model = running.get("model")
    return [*paths_in(articles), *(model.paths if isinstance(model, Model) else paths_in(model))]


def check_outputs(table: PathName | None, report: PathName | None, inputs: Sequence[PathName]) -> None:
    for path in filter(None, (table, report)):
        check_output(path, inputs)
    if table and report and Path(report).resolve() == Path(table).resolve():
        raise InputError("`out` and `report` name the same file")
    if table:
        table_format(table)


def write_table(path: PathName, table: "DataFrame") -> None:
    names = list(table.columns)
    write_rows(path, names, (dict(zip(names, row, strict=True)) for row in table.itertuples(index=False)))
