"""`Collection`: articles and their lasting stories."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self, cast

import pandas as pd

from semtasks import console
from semtasks.data.options import PathName, ReadOptions, check_batch_size
from semtasks.data.records import Entry
from semtasks.data.records.articles import Articles, read_articles
from semtasks.encoders.processes import ALONE, Processes
from semtasks.errors import InputError
from semtasks.model.explaining import closest_sentences
from semtasks.model.loading import open_model
from semtasks.model.members import BATCH_SIZE
from semtasks.model.model import Model
from semtasks.run import ready
from semtasks.stories import adding, corrections, migration, searching, tables
from semtasks.stories.adding import Added
from semtasks.stories.explaining import Explanation, explain
from semtasks.stories.index import TOKENS, Encoder, Index, is_index
from semtasks.stories.placing import Strictness
from semtasks.stories.searching import Searcher
from semtasks.stories.tables import Day

Id = str | int
Two = Sequence[Id]


class Collection:
    """Articles, and the stories that they tell, in an index file or in memory. Threads and processes may share one.

    The model loads when it is first needed. By default it is the index's own, or `news` for a new one. `precision`,
    `device` and `batch_size` say how it runs, unless it is a loaded `Model`.
    """

    _processes: Processes | None = None

    def __init__(
        self,
        path: PathName | None = None,
        *,
        model: PathName | Model | None = None,
        precision: str = "auto",
        device: str = "auto",
        batch_size: int = BATCH_SIZE,
        progress: bool = False,
    ) -> None:
        check_batch_size(batch_size)
        self.path = None if path is None else Path(path)
        self._given, self._progress = model, progress
        self._running = device, "fastest" if precision == "auto" else precision, batch_size
        self._opened: Model | None = None
        self._searcher: Searcher | None = None
        self._migrated: tuple[object, Index] | None = None
        with self._speaking():
            if not (path and is_index(path)):
                _described(self._open(None))  # so that a wrong name leaves no file behind
            self._stored = Index(self.path)
            if not self._stored.format_version:
                with self._stored.writing():
                    if not self._stored.format_version:  # another job may just have made it
                        self._stored.create(_described(self._open(None)))
            if model is not None:
                self._model()

    def __repr__(self) -> str:
        return f"<semtasks.Collection {self.path or 'in memory'}>"

    def __len__(self) -> int:
        with self._reading() as index:
            return int(index.value("SELECT count(*) FROM articles"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the file. All changes are in it already."""
        self._stored.close()

    def add(self, articles: Articles, *, read: ReadOptions | None = None) -> Added:
        """Add files, folders, a DataFrame or a list of dicts, and place their articles in stories: all, or none."""
        with self._speaking():
            return self._add(entries_of(articles, read, unique_ids=False))

    def articles(self) -> pd.DataFrame:
        """One row for each article, in the order added."""
        with self._reading() as index:
            return tables.articles(index, None)[[*tables.ARTICLE_COLUMNS, "text"]].reset_index(drop=True)

    def stories(self, *, new: bool = False, since: Day | None = None, story: int | None = None) -> pd.DataFrame:
        """One row for each story: the new and the grown first, and then the largest.

        `new` keeps those that the last addition began or grew, and `since` those with an article from that date on.
        `story` keeps the one with that id, or the one that it was merged into.
        """
        with self._reading() as index:
            return tables.chosen(index, new, since, story)[1]

    def search(self, query: searching.Query, top: int = 10, *, read: ReadOptions | None = None) -> pd.DataFrame:
        """The `top` articles that are closest in story to a text, to each of several texts, or to each article.

        A string is a text, so give a file of articles as a `pathlib.Path`.
        """
        with self._speaking():
            return self._search(searching.queries(query, read), top)

    def why(self, first: Id, second: Id) -> Explanation:
        """What joined or parted two articles."""
        with self._reading() as index:
            found, articles = explain(index, *(corrections.position_of(index, name) for name in (first, second)))
        with self._speaking():
            return replace(found, sentences=list(closest_sentences(self._model(), *articles)))

    def correct(self, *, together: Two | None = None, apart: Two | None = None, forget: Two | None = None) -> None:
        """Put two articles `together` or `apart`, for good. `forget` takes that back, and leaves the stories be."""
        given = [pair for pair in (together, apart, forget) if pair is not None]
        if len(given) != 1 or isinstance(given[0], str) or len(given[0]) != 2:
            raise InputError("give the ids of two articles, as one of `together`, `apart` and `forget`")
        with self._changing() as index:
            first, second = (corrections.position_of(index, name) for name in given[0])
            if forget is None:
                corrections.correct(index, first, second, together is not None)
            else:
                corrections.forget(index, first, second)

    def remove(self, ids: Id | Iterable[Id] | None = None, *, before: Day | None = None) -> int:
        """Remove the articles with these ids, or those dated `before` a date, and count them. Their text is gone."""
        if (ids is None) == (before is None):
            raise InputError("give either `ids` or `before`")
        with self._changing() as index:
            if ids is None:
                dated = index.run("SELECT position, date FROM articles WHERE date != ''")
                is_since = tables.from_date_on(cast(Day, before), "`before`")
                positions = [position for position, date in dated if not is_since(date)]
            else:
                names = ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
                positions = list({corrections.position_of(index, name) for name in names})
            corrections.remove(index, positions)
        index.shrink()
        return len(positions)

    def _add(self, entries: Sequence[Entry], as_given: Strictness | None = None) -> Added:
        with self._changing() as index:
            encoder = index.encoder
            if self._given is not None and (moved := _described(self._open(encoder), encoder.tokens)) != encoder:
                index["encoder"] = moved.model_dump_json()
        added = adding.add(index, entries, self._model, self._processes or ALONE, as_given)
        if added.renamed:
            console.note(
                f"{added.renamed:,} article(s) have the id of another article, so each got a suffix after a ~."
            )
        return added

    def _search(self, queries: Sequence[Entry], top: int) -> pd.DataFrame:
        if top < 1:
            raise InputError("`top` must be 1 or more")
        model, asked = self._model(), [entry for entry in queries if entry.article.whole]
        with self._reading() as index:
            searcher = self._searcher_of(index)
        profiles = searcher.profiles(asked, model)
        with self._reading() as index:
            rows = list(self._searcher_of(index).results([entry.id for entry in asked], profiles, top))
        found = pd.DataFrame(rows, columns=searching.COLUMNS)
        return found.assign(Overall=found["Overall"].map(model.scale.from_task)).round(6)

    def _searcher_of(self, index: Index) -> Searcher:
        if self._searcher is None or not self._searcher.is_current(index):
            self._searcher = Searcher(index)
        return self._searcher

    def _speaking(self) -> AbstractContextManager[None]:
        return console.as_library(self._progress)

    @contextmanager
    def _reading(self) -> Iterator[Index]:
        """An index of format 1 is read from a migrated copy, and stays as it is until something in it is changed."""
        with self._speaking(), self._stored.reading():
            if self._stored.format_version > 1:
                self._migrated = None
                yield self._stored
                return
            if self._migrated is None or self._migrated[0] != self._stored.version:
                self._migrated = self._stored.version, self._stored.copy()
                with self._migrated[1].writing():
                    migration.migrate(self._migrated[1])
            with self._migrated[1].reading():
                yield self._migrated[1]

    @contextmanager
    def _changing(self) -> Iterator[Index]:
        with self._speaking(), self._stored.writing():
            migration.migrate(self._stored)
            yield self._stored

    def _open(self, encoder: Encoder | None) -> Model:
        if self._opened is None:
            device, precision, batch_size = self._running
            name = (
                self._given
                if self._given is not None
                else (_whereabouts(encoder, self.path) if encoder else ready.folder())
            )
            revision = encoder.identity if encoder and self._given in (None, encoder.name) else None
            model = open_model(
                name,
                "sim",
                revision=revision,
                device=device,
                precision=precision,
                batch_size=batch_size,
                processes=self._processes,
            )
            model.check_embeds()
            self._opened = model
        return self._opened

    def _model(self) -> Model:
        with self._reading() as index:
            encoder = index.encoder
        model = self._open(encoder)
        if model.identity != encoder.identity:
            made = f"the index {self.path} was made with the model {encoder.name}"
            raise InputError(
                f"{made}, and {model.name} is another; leave out `model`, or embed into a new index"
                if self._given is not None
                else f"{made}, which has changed since; give `model` a copy of the old one, or embed into a new index"
            )
        return model


def _described(model: Model, tokens: int | None = TOKENS) -> Encoder:
    return Encoder(name=model.name, ready=model.is_ready, identity=model.identity, tokens=tokens)


def _whereabouts(encoder: Encoder, index: Path | None) -> PathName:
    name = encoder.name
    if encoder.ready and name not in ready.NAMES:
        raise InputError(f"the index {index} was made with the ready model {name}; upgrade semtasks")
    if Path(name).is_absolute() and not Path(name).exists():
        raise InputError(f"the index {index} was made with {name}, which is gone; give `model` its new place")
    return ready.folder(name) if encoder.ready else name


def entries_of(articles: Articles, read: ReadOptions | None, *, unique_ids: bool = True) -> list[Entry]:
    for path in articles if isinstance(articles, list | tuple) else [articles]:
        if isinstance(path, str | Path) and is_index(path):
            raise InputError(f"{path} is an index, and articles are wanted here; name the files that it was made from")
    if isinstance(articles, pd.DataFrame) and articles.index.name == "id" and "id" not in articles:
        articles = articles.reset_index()
    return read_articles(articles, read, unique_ids=unique_ids)
