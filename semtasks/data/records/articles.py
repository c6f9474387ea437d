"""The one way in for single articles: from rows to entries, each with its text, id, date and source."""

import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias, cast

from semtasks import console
from semtasks.data import cells, links
from semtasks.data.cells import Cells
from semtasks.data.formats import feeds, folders, markup, pages
from semtasks.data.formats.memory import MemoryTable, Rows
from semtasks.data.formats.tables import NoRows, web_format
from semtasks.data.links import domain as domain
from semtasks.data.notices import Notices
from semtasks.data.options import PathName, Paths, ReadOptions, naming
from semtasks.data.records import Article, Entry, Place, ids, languages, placeholders, replies
from semtasks.data.records.article_rows import ArticleRows, first_row, is_text, without_suffix
from semtasks.data.records.columns import Columns, Layout, normalise
from semtasks.data.records.dates import Dates, UnclearDate
from semtasks.data.records.placeholders import Draft
from semtasks.data.records.quality import is_garbled
from semtasks.data.records.replies import ArticleColumns
from semtasks.errors import InputError, listing, quote

Articles: TypeAlias = "Paths | Rows | MemoryTable"
_CUT_MARK = re.compile(r"\s*\[\+?\d+ chars\]$")
_LOOKED_AT = 20
_SENTENCE_END = re.compile(r"\w\w[.!?؟।](\s|$|</p>)|[。！？]")


class ArticleFile:
    def __init__(
        self,
        given: PathName | MemoryTable,
        options: ReadOptions | None = None,
        *,
        alone: bool = True,
        notices: Notices | None = None,
    ) -> None:
        """`alone` is False where other text files are read with this one."""
        options = options or ReadOptions()
        if options.articles or options.texts:
            raise InputError(
                "`articles` and `texts` supply the text of pairs; name the articles' file or folder itself"
            )
        self._rows = ArticleRows(given, options, notices or Notices(), alone=alone)
        self._columns, self.path, self.notices = self._rows.columns, self._rows.path, self._rows.notices
        self.columns: dict[str, str] = {}
        """For each field, the columns that it has been read from."""

    def entries(self, *needed: str, unique_ids: bool = True) -> list[Entry]:
        """Every article, in order. Each must have a column for the `needed` fields."""
        files = [list(rows) for _, rows in itertools.groupby(self._read(needed), lambda row: row.entry.place.member)]
        # A file shows the order of its own dates. Files of one article each can only show it together.
        together = _dates_of([drafts[0] for drafts in files if len(drafts) == 1])
        found = []
        for drafts in files:
            dates = _dates_of(drafts) if len(drafts) > 1 else together
            has_ids, member = any(draft.entry.id for draft in drafts), drafts[0].entry.place.member
            for index, draft in enumerate(placeholders.replaced(drafts, self.notices)):
                entry = draft.entry
                given = entry.id or (entry.url if has_ids else "")
                if unique_ids and has_ids and not given:
                    raise entry.place.error("id is missing in some rows; give every row one, or none")
                implied = f"{without_suffix(member)}#{index + 1}" if member else str(index)
                date, updated = self._times(draft, dates)
                settled = {"date": date, "updated": updated, "url": links.target(entry.url)}
                article = _in_feed_language(entry.article, draft.feed_language)
                found.append(replace(entry, id=given or implied, given_id=given or None, article=article, **settled))
        shared = ids.SharedIds(found if unique_ids else ())
        for at, entry in enumerate(found):
            if entry.id in shared:
                self.notices.count(entry.place, ids.SUFFIXED)
                found[at] = replace(entry, id=shared.own_id(entry, None))
        self.notices.end(str(self.path) * self._rows.is_folder)
        return found

    def articles(self) -> list[Article]:
        """The text of each row just as it stands, whatever is in the other columns."""
        found = [self._checked(self._draft(place, row, ("text",)).entry).article for place, row in self._rows]
        self.notices.end()
        return found

    def why_empty(self) -> str:
        causes = ", and ".join(f"{len(rows):,} {cause}" for cause, rows in self.notices.left_out.items())
        return f"{self.path} holds no articles" + (f": {causes}" if causes else "")

    def _read(self, needed: Sequence[str]) -> Iterator[Draft]:
        if "text" not in needed:
            yield from (self._draft(place, row, needed) for place, row in self._rows)
            return
        for draft, found in pages.extracted(self._with_pages(needed), self._rows.size()):
            if found is None:
                self._checked(draft.entry)
                yield draft
            elif found.fault and not draft.entry.article.text:
                self.notices.leave_out(draft.entry.place, found.fault, "page(s)")
            else:
                yield replace(draft, entry=self._merged(draft.entry, found))

    def _with_pages(self, needed: Sequence[str]) -> Iterator[tuple[Draft, pages.Page | None]]:
        """Each row without its markup, and the whole page that it holds, if it holds one."""
        for place, row in self._rows:
            draft, page = self._draft(place, row, needed), _page(row)
            text = draft.entry.article.text
            if pages.is_page(text):
                yield draft, pages.Page(text, len(text), url=draft.entry.url)
            else:
                yield self._without_markup(draft), page

    def _without_markup(self, draft: Draft) -> Draft:
        entry = draft.entry
        text, is_summary = self._plain(entry.article.text, entry.place), entry.is_summary
        may_be_links = text and entry.article.title and (is_summary or markup.has_markup(entry.article.text))
        if may_be_links and markup.is_only_links(entry.article.text):
            self.notices.count(entry.place, markup.ONLY_LINKS, unit="item(s)")
            text, is_summary = "", True
        if text.endswith("]") and _CUT_MARK.search(text):
            text, is_summary = _CUT_MARK.sub("", text), True
        article = Article(text, self._plain(entry.article.title, entry.place), entry.article.language)
        if article != entry.article:
            entry = replace(entry, article=article, is_summary=is_summary)
        return Draft(entry, self._plain(draft.description, entry.place), draft.feed_language)

    def _plain(self, cell: str, place: Place) -> str:
        try:
            return markup.cleaned(cell)
        except ValueError as fault:
            self.notices.count(place, f"{fault}, so their text was left empty")
            return ""

    def _merged(self, entry: Entry, found: pages.Extract) -> Entry:
        """What the row itself says wins over its page. A table keeps its row even where the page gives nothing."""
        if found.fault:
            self.notices.count(entry.place, found.fault, "Their text was left empty", "page(s)")

        def either(field: str, own: str, of_page: str) -> str:
            if of_page and not own:
                self._took(field, "the page")
            return own or of_page

        url = either("url", entry.url, found.url)
        entry = replace(
            entry,
            article=Article(found.text, either("title", entry.article.title, found.title), entry.article.language),
            date=either("date", entry.date, found.date),
            updated=either("updated", entry.updated, found.updated),
            url=url,
            # A feed's entry has only its link to tell the outlet by, and its page must give the same name.
            source=either("source", entry.source or self._outlet(url), found.source),
            is_summary=False,
        )
        return entry if found.fault else self._checked(entry, "If a page declares the wrong encoding, give `encoding`")

    def _checked(self, entry: Entry, remedy: str = "") -> Entry:
        whole = entry.article.whole
        if not whole:
            self.notices.count(entry.place, "have no text")
        elif is_garbled(whole):
            self.notices.count(entry.place, "have garbled text (decoded wrongly before it was saved)", remedy)
        return entry

    def _times(self, draft: Draft, dates: Dates) -> tuple[str, str]:
        """When it was published and when it was last changed. The second stands in where the first is unknown."""
        entry = draft.entry

        def countries() -> Iterator[str]:
            yield links.domain(entry.url).rpartition(".")[2].upper()
            yield languages.country(draft.feed_language)
            yield languages.country(entry.article.language_code)

        def read(written: str, name: str, outcome: str) -> str:
            try:
                return dates.read(written, entry.article.language or languages.code(draft.feed_language), countries)
            except UnclearDate as cause:
                self.notices.count(entry.place, f"have {name} that {cause}, {outcome}", "Write it as YYYY-MM-DD")
                return ""

        updated = read(entry.updated, "a time of update", "which was left empty")
        date = read(entry.date, "a date", "so their update's was taken" if updated else "which was left empty")
        return date or updated, updated

    def _draft(self, place: Place, row: Cells, needed: Sequence[str]) -> Draft:
        layout = self._columns.layout("articles", row)
        self._check_columns(place, row, layout, needed)
        ids.check_rounding(layout.get(row, "id"), place, self.notices)

        def filled(field: str, *, used: bool = True) -> str:
            """The first of the field's columns that this row has something in."""
            if field not in layout.names:
                return ""
            rivals = () if field in ("id", "story") else layout.rivals.get(field, ())
            for name in (layout.names[field], *rivals):
                if value := cells.text(row[name], place, field):
                    if used:
                        self._took(field, name if place.row or field != "id" else "the file's name")
                    return value
            return ""

        page = _page(row)
        if page:
            self._took("text", "the page")
        title, text = filled("title"), "" if page else filled("text")
        description, is_summary = "", False
        if not title and normalise(layout.names.get("text")) in self._columns.fields["articles"]["title"]:
            title, text, is_summary = text, "", True
        elif text and not self._columns.maps("text"):
            description = filled("description", used=False) if len(text) <= placeholders.LONGEST else ""
            # Feeds and services call the text content. Where it says less than the description, it is not the article.
            if normalise(layout.names["text"]) == "content" and 2 * len(text) < len(description):
                text, description, is_summary = filled("description"), "", True
        elif not (page or self._columns.maps("text")):
            text = filled("description")
            # A table of texts with an empty cell is no list of headlines.
            is_summary = bool(title or text) and ("description" in layout.names or "text" not in layout.names)
        if "text" in needed and "text" not in layout.names:
            _check_nothing_longer(place, row, max(title, text, key=len))
        article = Article(text, title, languages.code(filled("lang")))
        identifier, date, url = filled("id"), filled("date"), filled("url")
        source = filled("source") or self._outlet(url, str(row.get(feeds.SITE) or ""))
        entry = Entry(
            identifier, article, date, url, filled("story"), place, source, None, filled("updated"), is_summary
        )
        return Draft(entry, description, str(row.get(feeds.LANGUAGE) or ""))

    def _outlet(self, url: str, site: str = "") -> str:
        for link, origin in ((url, "the link"), (site, "the feed's link")):
            if link and (name := links.outlet(link)):
                self._took("source", origin)
                return name
        return ""

    def _took(self, field: str, column: str) -> None:
        field = "text" if field == "description" else field
        taken = self.columns.setdefault(field, column)
        if taken != column and column not in taken.split(" or "):
            self.columns[field] = f"{taken} or {column}"

    def _check_columns(self, place: Place, row: Cells, layout: Layout, needed: Sequence[str]) -> None:
        if "text" in needed and "text" not in layout.names and "text1" in Columns({}).layout("sim", row).names:
            raise place.error(f"this is a pair of articles; give single ones, or choose a side with {naming('text')}")
        short = layout.names.keys() & {"title", "description"}
        layout.require(row, place, *(field for field in needed if not (field == "text" and short)))
        layout.check_twins(row, place)
        if "text" in needed and not self._columns.maps("text") and "text" in layout.rivals:
            names = (layout.names["text"], *layout.rivals["text"])
            taken, *others = [name for name in names if not cells.is_blank(row[name])] or [""]
            if others := [name for name in others if not markup.has_markup(str(row[name]))]:
                self.notices.say(
                    f"{self.path}: the text was read from {quote(taken)}, not from {listing(others)}; "
                    f"choose with {naming('text')}"
                )


def _page(row: Cells) -> pages.Page | None:
    cell = row.get("text")
    return cell if isinstance(cell, pages.Page) else None


def _dates_of(drafts: list[Draft]) -> Dates:
    return Dates(written for draft in drafts for written in (draft.entry.date, draft.entry.updated))


def _in_feed_language(article: Article, label: str) -> Article:
    """Many feeds declare their software's default language. So it holds only where the text does not show another."""
    if article.language or not languages.code(label):
        return article
    return replace(article, language=languages.unless_refuted(label, article.whole))


def _check_nothing_longer(place: Place, row: Cells, taken: str) -> None:
    """A headline must not silently stand in for a text that is there under another name."""
    for name, cell in row.items():
        if isinstance(cell, str) and len(cell) > 3 * len(taken) and len(_SENTENCE_END.findall(cell)) > 2:
            raise place.error(
                f"no column is named text, and {quote(name)} may hold it; say which does with {naming('text')}"
            )


def read_articles(articles: Articles, options: ReadOptions | None = None, *, unique_ids: bool = True) -> list[Entry]:
    """With `unique_ids`, an id that stands for different articles is made to differ, by a suffix or a file's name."""
    inputs = _inputs(articles)
    texts = sum(not isinstance(given, MemoryTable) and is_text(Path(given)) for given in inputs)
    entries, empty = [], []
    for given in inputs:
        file = ArticleFile(given, options, alone=texts == 1)
        entries += (found := file.entries("text", unique_ids=unique_ids))
        if not found and not isinstance(given, MemoryTable):
            empty.append(file.why_empty())
    if empty and not entries:
        raise InputError("; ".join(empty[:8]))
    for cause in empty:
        console.warn(cause)
    first: dict[str, Entry] = {}
    if not unique_ids or all(first.setdefault(entry.id, entry).inputs == entry.inputs for entry in entries):
        return entries
    console.warn("the files use the same ids for different articles, so each id got its file's name before it")
    return ids.qualified(entries)


def _inputs(articles: Articles) -> list[PathName | MemoryTable]:
    if isinstance(articles, str | PathLike | MemoryTable):
        return [articles]
    if isinstance(articles, Iterator | Sequence):
        items = list(articles)
        if all(isinstance(item, str | PathLike) for item in items):
            return cast(list[PathName | MemoryTable], items)
        articles = cast(Rows, items)
    return [MemoryTable(cast(Rows, articles), "articles")]


def holds_stories(path: PathName, options: ReadOptions | None) -> bool:
    """Whether a file gives articles their story, and holds neither questions nor pairs."""
    mapped = options.columns if options else {}
    if "story" in map(normalise, mapped):
        return True
    with suppress(InputError):
        columns = ArticleColumns(mapped)
        row = first_row(path, columns)
        return "story" in columns.held(row) and not _is_question_or_pair(replies.flat(row, columns))
    return False


def holds_articles(path: PathName, options: ReadOptions | None) -> bool:
    """Whether a file or folder is nearer to single articles than to questions or pairs."""
    with suppress(InputError):
        columns = ArticleColumns(options.columns if options else {})
        files = [Path(path)]
        if Path(path).is_dir():
            files = [Path(path, name) for name in folders.data_files(Path(path), Notices(silent=True), also=web_format)]
        verdicts = (_holds_articles(file, columns) for file in files[:_LOOKED_AT])
        return next((verdict for verdict in verdicts if verdict is not None), False)
    return False


def _holds_articles(file: Path, columns: ArticleColumns) -> bool | None:
    """None for a file that shows neither, such as a saved reply that is broken."""
    if web_format(file):
        return True
    try:
        row = first_row(file, columns)
    except InputError as error:
        return True if is_text(file) or (isinstance(error, NoRows) and ".json" in file.suffixes) else None
    items = replies.listed(row, columns)
    if items == [] or not row or replies.is_error(row, columns):
        return True
    row = replies.flat(next((item for item in items or () if isinstance(item, dict)), row), columns)
    if _is_question_or_pair(row):
        return False
    held, scored = columns.held(row), "overall" in Columns({}).layout("sim", row).names
    near = held & {"title", "description", "url", "date"} or (("text" in held or is_text(file)) and not scored)
    return True if near else None


def _is_question_or_pair(row: Cells) -> bool:
    names = [name.rpartition(".")[2] for name in row]
    question, pair = Columns({}).layout("mc", names), Columns({}).layout("sim", names)
    marks = {"question", "questions", "pairid"} & set(map(normalise, names))
    return bool(marks or question.has_options or {"text1", "text2"} & pair.names.keys())
