"""What each row says of its article: which cell or page gives each field, without markup."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from semtasks.data import cells, links
from semtasks.data.cells import Cells, normalise
from semtasks.data.formats import feeds, markup, pages
from semtasks.data.options import naming
from semtasks.data.places import Place
from semtasks.data.records import Article, Entry, ids, languages
from semtasks.data.records.article_rows import ArticleRows
from semtasks.data.records.columns import Columns, Layout
from semtasks.data.records.quality import is_garbled
from semtasks.errors import listing, quote

LONGEST_PLACEHOLDER = 200  # what is longer and repeats is an agency's report
_CUT_MARK = re.compile(r"\s*\[\+?\d+ chars\]$")
_SENTENCE_END = re.compile(r"\w\w[.!?؟।](\s|$|</p>)|[。！？]")


@dataclass(frozen=True, slots=True)
class Draft:
    """An entry whose text and dates are still to be settled, which takes the other rows of its file."""

    entry: Entry
    description: str = ""
    """The text to fall back on."""
    feed_language: str = ""


class Drafts:
    def __init__(self, rows: ArticleRows) -> None:
        self._rows, self._columns, self._notices = rows, rows.columns, rows.notices
        self.origins: dict[str, str] = {}
        """For each field, the columns that it has been read from."""

    def as_they_stand(self) -> Iterator[Article]:
        for place, row in self._rows:
            yield self._checked(self._draft(place, row, ("text",)).entry).article

    def read(self, needed: Sequence[str]) -> Iterator[Draft]:
        if "text" not in needed:
            yield from (self._draft(place, row, needed) for place, row in self._rows)
            return
        for draft, found in pages.extracted(self._with_pages(needed), self._rows.size()):
            if found is None:
                self._checked(draft.entry)
                yield draft
            elif found.fault and not draft.entry.article.text:
                self._notices.leave_out(draft.entry.place, found.fault, "page(s)")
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
            self._notices.count(entry.place, markup.ONLY_LINKS, unit="item(s)")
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
            self._notices.count(place, f"{fault}, so their text was left empty")
            return ""

    def _merged(self, entry: Entry, found: pages.Extract) -> Entry:
        """What the row itself says wins over its page. A table keeps its row even where the page gives nothing."""
        if found.fault:
            self._notices.count(entry.place, found.fault, "Their text was left empty", "page(s)")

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
            self._notices.count(entry.place, "have no text")
        elif is_garbled(whole):
            self._notices.count(entry.place, "have garbled text (decoded wrongly before it was saved)", remedy)
        return entry

    def _draft(self, place: Place, row: Cells, needed: Sequence[str]) -> Draft:
        layout = self._columns.layout("articles", row)
        self._check_columns(place, row, layout, needed)
        ids.check_rounding(layout.get(row, "id"), place, self._notices)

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
            description = filled("description", used=False) if len(text) <= LONGEST_PLACEHOLDER else ""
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
        updated, story = filled("updated"), filled("story")
        entry = Entry(identifier, article, date, url, story, place, source, updated=updated, is_summary=is_summary)
        return Draft(entry, description, str(row.get(feeds.LANGUAGE) or ""))

    def _outlet(self, url: str, site: str = "") -> str:
        for link, origin in ((url, "the link"), (site, "the feed's link")):
            if link and (name := links.outlet(link)):
                self._took("source", origin)
                return name
        return ""

    def _took(self, field: str, column: str) -> None:
        field = "text" if field == "description" else field
        taken = self.origins.setdefault(field, column)
        if taken != column and column not in taken.split(" or "):
            self.origins[field] = f"{taken} or {column}"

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
                self._notices.say(
                    f"{self._rows.path}: the text was read from {quote(taken)}, not from {listing(others)}; "
                    f"choose with {naming('text')}"
                )


def _page(row: Cells) -> pages.Page | None:
    cell = row.get("text")
    return cell if isinstance(cell, pages.Page) else None


def _check_nothing_longer(place: Place, row: Cells, taken: str) -> None:
    """A headline must not silently stand in for a text that is there under another name."""
    for name, cell in row.items():
        if isinstance(cell, str) and len(cell) > 3 * len(taken) and len(_SENTENCE_END.findall(cell)) > 2:
            raise place.error(
                f"no column is named text, and {quote(name)} may hold it; say which does with {naming('text')}"
            )
