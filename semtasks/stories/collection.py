"""`Collection`: articles and their lasting stories."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypedDict, Unpack

from semtasks import console
from semtasks.data.options import PathName, ReadOptions, check_batch_size
from semtasks.data.records import Entry
from semtasks.data.writing import check_output
from semtasks.encoders.processes import Processes
from semtasks.errors import InputError
from semtasks.model.explaining import closest_sentences
from semtasks.model.members import BATCH_SIZE
from semtasks.model.model import Model
from semtasks.stories.intake.inputs import Given, entries_of, paths_in
from semtasks.stories.keeping import correcting, rebuilding, removing
from semtasks.stories.keeping.adding import Added, Addition
from semtasks.stories.keeping.correcting import Move
from semtasks.stories.keeping.embedding import Computing, Embedder
from semtasks.stories.keeping.keeper import Keeper
from semtasks.stories.keeping.rebuilding import Regrouped
from semtasks.stories.store.corrections import Correction, Kind
from semtasks.stories.store.index import Index
from semtasks.stories.views import digest, digest_formats, filtering, searching, tables
from semtasks.stories.views.digest import Digest
from semtasks.stories.views.explaining import Explanation, explain
from semtasks.stories.views.filtering import Day, Names
from semtasks.stories.views.tables import Selection

if TYPE_CHECKING:
    from pandas import DataFrame

    from semtasks.stories.following.polling import Polled
    from semtasks.stories.following.subscribing import FollowedFeed

Id = str | int
Two = Sequence[Id]
_TOP_HITS = 10


class Running(TypedDict, total=False):
    """As `Collection` takes them."""

    model: PathName | Model | None
    precision: str
    device: str
    batch_size: int


class Options(Running, total=False):
    progress: bool
    processes: Processes | None


class Collection:
    """Articles, and the stories that they tell, in an index file or in memory. Threads and processes may share one.

    The model loads when it is first needed. By default it is the index's own, or `stories` for a new one. `precision`,
    `device` and `batch_size` say how it runs, unless it is a loaded `Model`. A command gives its `processes`, and the
    collection then speaks on the terminal and shares the embedding among them.
    """

    def __init__(
        self,
        path: PathName | None = None,
        *,
        model: PathName | Model | None = None,
        precision: str = "auto",
        device: str = "auto",
        batch_size: int = BATCH_SIZE,
        progress: bool = False,
        processes: Processes | None = None,
    ) -> None:
        check_batch_size(batch_size)
        self.path = None if path is None else Path(path)
        self._progress, self._is_commanded = progress, processes is not None
        self._name = self.path.name if self.path else "Articles"
        self._how_grouped = ""
        """For the report, where all was grouped at once and so nothing is new."""
        with self._speaking():
            self._keeper = Keeper(self.path, model, Embedder(Computing(device, precision, batch_size, processes)))

    @classmethod
    def of(
        cls,
        articles: Given,
        *,
        threshold: float | None = None,
        within: float | None = None,
        read: ReadOptions | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """A collection in memory, as the `group` command makes it: each row is an article, under its own id."""
        rebuilding.check_limits(threshold, within)
        news = cls(**options)
        news._name = ", ".join(path.name for path in paths_in(articles)) or news._name
        with news._speaking():
            if threshold is not None:
                with news._keeper.writing() as index:
                    index.settings.threshold = threshold
            news._keeper.add(Addition(entries_of(articles, read), as_given=True, within=within))
            with news._keeper.writing() as index:
                news._how_grouped = rebuilding.present_as_one_grouping(index, within)
        return news

    def regrouped(self, *, threshold: float | None = None, within: float | None = None) -> Self:
        """A copy in memory whose articles are grouped afresh. It needs no model, and the corrections hold."""
        rebuilding.check_limits(threshold, within)
        other = copy.copy(self)
        with self._speaking():
            other.path, other._keeper = None, self._keeper.copy()
        with other._writing() as index:
            index.settings.threshold = threshold or index.settings.threshold
            if index.settings.is_built:
                rebuilding.regroup(index, within)
            other._how_grouped = rebuilding.present_as_one_grouping(index, within)
        return other

    def __repr__(self) -> str:
        return f"<semtasks.Collection {self.path or 'in memory'}>"

    def __len__(self) -> int:
        with self._reading() as index:
            return len(index.record)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the file. All changes are in it already."""
        self._keeper.index.close()

    # Articles

    def add(self, articles: Given, *, read: ReadOptions | None = None, restore: bool = False) -> Added:
        """Add files, folders, a DataFrame or a list of dicts, and place their articles in stories: all, or none.

        Articles that were removed are left out, unless `restore` is set.
        """
        with self._speaking():
            return self._add(Addition(entries_of(articles, read, unique_ids=False), restore=restore))

    def articles(self, *, characters: int | None = None) -> "DataFrame":
        """One row for each article, in the order added, with its whole text or the first `characters` of it."""
        with self._reading() as index:
            return tables.with_texts(index, index.listing.all(), characters)

    def versions(self, id: Id) -> "DataFrame":
        """Each title and text that an article has had, oldest first."""
        with self._reading() as index:
            return tables.versions_of(index, index.record.position_of(id))

    def remove(self, ids: Id | Iterable[Id] | None = None, *, before: Day | None = None) -> int:
        """Remove the articles with these ids, or those dated `before` a date, and count them. Their text is gone."""
        if (ids is None) == (before is None):
            raise InputError("give either `ids` or `before`")
        with self._writing() as index:
            if before is not None:
                start = filtering.start_of(before, "`before`")
                positions = [at for at, date in index.readings.dates() if not filtering.is_since(date, start)]
            else:
                names = ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
                positions = sorted({index.record.position_of(name) for name in names})
            if not positions:
                return 0
            removing.remove(index, positions)
        with self._speaking():
            removing.shrink(index)
        return len(positions)

    def search(
        self,
        query: "searching.Query | None" = None,
        top: int | None = None,
        *,
        match: str | None = None,
        read: ReadOptions | None = None,
    ) -> "DataFrame":
        """The `top` articles, 10 by default, that are closest in story to a text, to each of several, or to articles.

        A string is a text, so give a file of articles as a `pathlib.Path`. With `match` in place of a query, it gives
        every article that has those words.
        """
        if (query is None) == (match is None):
            raise InputError("give either a query or `match`")
        if top is not None and top < 1:
            raise InputError("`top` must be 1 or more")
        if match is not None:
            with self._reading() as index:
                return tables.matching(index, match, top)
        keeper = self._keeper
        with self._speaking():
            asked = searching.queries(query, read)
            keeper.prepare()
            return keeper.embedder.with_help(
                lambda: searching.search(keeper.index, asked, top or _TOP_HITS, keeper.embedder)
            )

    # Stories

    def stories(
        self,
        *,
        new: bool = False,
        since: Day | None = None,
        story: int | None = None,
        match: str | None = None,
        source: Names = (),
        lang: Names = (),
        min_sources: int | None = None,
        top: int | None = None,
        headline_lang: str | None = None,
        articles: bool = False,
        report: PathName | None = None,
    ) -> "DataFrame":
        """One row for each story: the new and the grown first, and then the largest.

        `new` keeps those that the last addition began or grew, and `since` those with an article from that date on.
        `story` keeps the one with that id, or the one that it was merged into. `match`, `source` and `lang` keep those
        with such an article. `articles` adds a column that lists each story's, and `report` also writes their page.
        """
        chosen = filtering.checked(match, source, lang, min_sources, since, top)
        selection = Selection(chosen, new, story, _language(headline_lang))
        if report:
            check_output(report, [self.path])
        with self._reading() as index:
            found = tables.selected(index, selection)
            if report:
                tables.write_page(report, index, found, self._name, f"{self._how_grouped} {selection}".strip())
        return tables.stories(found, articles)

    def nearest(self, story: int) -> "DataFrame":
        """The few other stories that come closest to one, each with the score of the closest two articles."""
        with self._reading() as index:
            return searching.nearest_stories(index, tables.current_story(index, story))

    def why(self, first: Id, second: Id) -> Explanation:
        """What joined or parted two articles."""
        with self._reading() as index:
            found, articles = explain(index, index.record.position_of(first), index.record.position_of(second))
            encoder = index.settings.chosen_encoder
        with self._speaking():
            return replace(found, sentences=list(closest_sentences(self._keeper.embedder.model(encoder), *articles)))

    def correct(
        self,
        *,
        together: Two | None = None,
        apart: Two | None = None,
        alone: Id | None = None,
        junk: Id | None = None,
        not_junk: Id | None = None,
        forget: Id | Two | None = None,
    ) -> list[Move]:
        """Make one correction, for good, and list the articles that it moved.

        `forget` takes back the correction of two articles or of one, and leaves the stories be.
        """
        made = {Kind.TOGETHER: together, Kind.APART: apart, Kind.ALONE: alone, Kind.JUNK: junk, Kind.NOT_JUNK: not_junk}
        given = {kind: names for kind, names in (*made.items(), (None, forget)) if names is not None}
        if len(given) != 1:
            raise InputError(
                "give two articles as `together` or `apart`, or one as `alone`, `junk` or `not_junk`, "
                "or either as `forget`"
            )
        ((kind, names),) = given.items()
        with self._writing() as index:
            first, second = correcting.named(index, kind, names)
            if kind is None:
                return correcting.forget(index, first, second)
            return correcting.correct(index, Correction(first, second, kind))

    def corrections(self) -> "DataFrame":
        """In the order in which they were made."""
        with self._reading() as index:
            return tables.corrections(index)

    def regroup(self, *, model: PathName | Model | None = None, threshold: float | None = None) -> Regrouped:
        """Group all articles anew, with another `model` or `threshold` if one is named, which later additions use too.

        The corrections hold, and a story's id goes to the new story that has most of it.
        """
        rebuilding.check_limits(threshold)
        with self._speaking():
            return self._keeper.regroup(model, threshold)

    # Feeds

    def follow(
        self, feeds: PathName | Iterable[PathName] = (), *, full_text: bool = False, drop: bool = False
    ) -> "list[FollowedFeed]":
        """Follow or `drop` feeds, given as addresses or OPML files, and list all that are followed."""
        from semtasks.stories.following import subscribing

        with self._speaking():
            return subscribing.follow(self._keeper.writable(), feeds, full_text=full_text, drop=drop)

    def export_feeds(self, out: PathName) -> None:
        """Write the followed feeds as OPML."""
        from semtasks.stories.following import subscribing

        with self._speaking():
            self._keeper.prepare()
            subscribing.export(self._keeper.index, out)

    def poll(self, *, force: bool = False) -> "Polled":
        """Ask the feeds that are due, or with `force` all that allow it, and add what they bring."""
        from semtasks.stories.following import polling

        def add(entries: Sequence[Entry], also: Callable[[], None]) -> Added:
            return self._keeper.add(Addition(entries, also=also))

        with self._speaking():
            return polling.poll(self._keeper.writable(), add, force=force)

    # Watches

    def watch(
        self,
        name: str | None = None,
        *,
        match: str | None = None,
        source: Names = (),
        lang: Names = (),
        min_sources: int | None = None,
        since: Day | None = None,
        top: int | None = None,
        drop: bool = False,
    ) -> list[dict[str, object]]:
        """Store a filter of stories under a name, or `drop` it, and list all watches."""
        chosen = filtering.checked(match, source, lang, min_sources, since, top)
        if name is not None or drop or not chosen.is_empty:
            with self._writing() as index:
                digest.set_watch(index, name, None if drop else chosen)
        with self._reading() as index:
            return [{"name": name, **asdict(stored)} for name, stored in index.watches.all().items()]

    def digest(
        self,
        watch: str | None = None,
        *,
        top: int | None = None,
        peek: bool = False,
        out: "PathName | Callable[[str], object] | None" = None,
        headline_lang: str | None = None,
        to: str | None = None,
        sender: str | None = None,
    ) -> Digest:
        """What is new since the last digest of this watch. Unless you only `peek`, the next one goes on from here.

        `out` is a file, whose suffix gives the format, or a function that is given the Markdown. If that fails, the
        next digest has the same news again. `to` and `sender` are for a mail.
        """
        if top is not None and top < 0:
            raise InputError("`top` must be 0 or more")
        language = _language(headline_lang)
        if isinstance(out, str | Path):
            check_output(out, [self.path])
        write = digest_formats.writer(out, to, sender)
        with self._reading() if peek else self._writing() as index:
            found, told = digest.gather(index, watch or "", top, language)
            write(found)
            if not peek:
                index.watches.mark_told(found.watch, told)
        return found

    def _add(self, addition: Addition) -> Added:
        added = self._keeper.add(addition)
        if added.renamed:
            console.note(
                f"{added.renamed:,} article(s) have the id of another article, so each got a suffix after a ~."
            )
        if added.removed:
            console.warn(f"left out {added.removed:,} article(s) that were removed; `restore` takes them back")
        return added

    def _speaking(self) -> AbstractContextManager[None]:
        return nullcontext() if self._is_commanded else console.as_library(self._progress)

    @contextmanager
    def _reading(self) -> Iterator[Index]:
        with self._speaking(), self._keeper.reading() as index:
            yield index

    @contextmanager
    def _writing(self) -> Iterator[Index]:
        with self._speaking(), self._keeper.writing() as index:
            yield index


def _language(label: str | None) -> str | None:
    return None if label is None else filtering.language(label, "`headline_lang`")
