"""The commands on collections. Each is a thin layer over `Collection` that reads and writes files."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict, Unpack

import pandas as pd

from semtasks import console
from semtasks.data.options import PathName, ReadOptions
from semtasks.data.records import Scale
from semtasks.data.records.articles import Articles
from semtasks.data.writing import check_output, table_format, write_rows
from semtasks.encoders.processes import ALONE, Processes, joined
from semtasks.errors import InputError
from semtasks.model.model import Model
from semtasks.stories import placing, searching, tables
from semtasks.stories.collection import Collection, entries_of
from semtasks.stories.index import Index, is_index
from semtasks.stories.placing import THRESHOLD, Strictness
from semtasks.stories.tables import Day
from semtasks.stories.views.report import write_report

_REPORT_READS = 1000


class Running(TypedDict, total=False):
    """As `Collection` takes them."""

    model: PathName | Model | None
    precision: str
    device: str
    batch_size: int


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


class _Commanded(Collection):
    """It speaks on the terminal, and shares the embedding among a launcher's processes."""

    def __init__(self, path: PathName | None, processes: Processes = ALONE, **running: Unpack[Running]) -> None:
        self._processes = processes
        super().__init__(path, **running)

    def _speaking(self) -> AbstractContextManager[None]:
        return nullcontext()


def embed(articles: Articles, *, out: PathName, read: ReadOptions | None = None, **running: Unpack[Running]) -> Path:
    """Add articles to the index `out`, which is made if need be, and place them in stories."""
    with joined() as processes:
        check_output(out, _inputs(articles, running), index=True)
        entries = entries_of(articles, read, unique_ids=False)
        with _Commanded(out, processes, **running) as news:
            added = news._add(entries)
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
    if threshold is not None and threshold not in Scale():
        raise InputError(f"`threshold={threshold:g}` is not from 1, for only the very same story, to 4, for anything")
    if within is not None and not within >= 0:
        raise InputError("`within` must be 0 or more days")
    strictness = Strictness(threshold or THRESHOLD, within)
    with joined() as processes:
        _check_outputs(out, report, _inputs(articles, running))
        with _collection_of(articles, read, processes, running, strictness) as news, news._reading() as index:
            afresh = bool(news.path) and (threshold, within) != (None, None)
            with placing.afresh(index, strictness) if afresh else nullcontext(index) as grouped:
                found = _write_grouping(grouped, out, within)
                if report:
                    how = f"Grouped at a threshold of {strictness.threshold:g}"
                    how += "." if within is None else f", within {within:g} day(s)."
                    listed, told = tables.chosen(grouped, characters=_REPORT_READS)
                    if afresh or not news.path:
                        listed, told = listed.assign(new=False), told.assign(status="unchanged")
                    write_report(report, _name(articles), listed, told, how)
        return processes.gather([found])[0]


def _write_grouping(index: Index, out: PathName, within: float | None) -> Grouping:
    listed = tables.articles(index, 0)
    if within is not None and (undated := (listed["date"] == "").sum()):
        console.warn(f"{undated:,} of {len(listed):,} article(s) have no date, so `within` does not hold for them")
    _write(out, listed[tables.ARTICLE_COLUMNS])
    query = "SELECT count(*) FROM articles JOIN texts USING (position) WHERE junk AND title || text = ''"
    empty = index.value(query)
    single, copies, junk = (
        int(rows.sum()) for rows in (listed["story_size"] == 1, listed["copy_of"] != "", listed["junk"])
    )
    return Grouping(Path(out), len(listed), listed["story"].nunique(), single, copies, empty, junk - empty)


def search(
    articles: Articles,
    *,
    text: str | None = None,
    query: "Articles | None" = None,
    top: int = 10,
    out: PathName | None = None,
    read: ReadOptions | None = None,
    **running: Unpack[Running],
) -> pd.DataFrame:
    """The `top` of `articles`, or of an index, that are closest in story to `text` or to each article of `query`."""
    if (text is None) == (query is None):
        raise InputError("give either `text` or `query`")
    if top < 1:
        raise InputError("`top` must be 1 or more")
    with joined() as processes:
        _check_outputs(out, None, [*_inputs(articles, running), *_paths(query)])
        queries = searching.queries(text or "", None) if query is None else entries_of(query, read)
        with _collection_of(articles, read, processes, running, Strictness()) as news:
            found = processes.gather([news._search(queries, top)])[0]
    if out:
        _write(out, found)
    return found


def stories(
    index: PathName,
    *,
    new: bool = False,
    since: Day | None = None,
    story: int | None = None,
    out: PathName | None = None,
    report: PathName | None = None,
) -> pd.DataFrame:
    """An index's stories, as `Collection.stories` gives them. It writes them to `out`, and their page to `report`."""
    _check_outputs(out, report, [index])
    with opened(index) as news, news._reading() as stored:
        listed, found = tables.chosen(stored, new, since, story, _REPORT_READS if report else 0)
    if out:
        _write(out, found)
    if report:
        notes = ["Only the stories that the last addition began or grew."] * new
        write_report(report, _name(index), listed, found, " ".join(notes + [f"Since {since}."] * bool(since)))
    return found


def opened(index: PathName, **running: Unpack[Running]) -> Collection:
    if not is_index(index):
        cause = "is not an index" if Path(index).exists() else "does not exist"
        raise InputError(f"{index} {cause}; make one with `semtasks embed`")
    return _Commanded(index, **running)


@contextmanager
def _collection_of(
    articles: Articles, read: ReadOptions | None, processes: Processes, running: Running, strictness: Strictness
) -> Iterator[Collection]:
    """The index, or else a passing one of just these articles."""
    paths = _paths(articles)
    index = paths[0] if len(paths) == 1 and is_index(paths[0]) else None
    entries = [] if index else entries_of(articles, read)
    with _Commanded(index, processes, **running) as news:
        if not index:
            news._add(entries, strictness)
        elif not len(news):
            raise InputError(f"the index {index} holds no articles; add some with `semtasks embed`")
        del entries
        yield news


def _paths(given: object) -> list[PathName]:
    return [item for item in (given if isinstance(given, list | tuple) else [given]) if isinstance(item, str | Path)]


def _inputs(articles: Articles, running: Running) -> list[PathName]:
    model = running.get("model")
    return [*_paths(articles), *(model.paths if isinstance(model, Model) else _paths(model))]


def _name(articles: Articles) -> str:
    return ", ".join(Path(path).name for path in _paths(articles)) or "Articles"


def _check_outputs(table: PathName | None, report: PathName | None, inputs: Sequence[PathName]) -> None:
    for path in filter(None, (table, report)):
        check_output(path, inputs)
    if table and report and Path(report).resolve() == Path(table).resolve():
        raise InputError("`out` and `report` name the same file")
    if table:
        table_format(table)


def _write(path: PathName, table: pd.DataFrame) -> None:
    names = list(table.columns)
    write_rows(path, names, (dict(zip(names, row, strict=True)) for row in table.itertuples(index=False)))
