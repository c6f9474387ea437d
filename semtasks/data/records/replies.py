"""From records as news services and scrapers nest them to flat rows, each of one article."""

import re
from collections.abc import Iterator
from typing import ClassVar

from semtasks.data import cells
from semtasks.data.cells import Cells
from semtasks.data.formats import literals
from semtasks.data.records.columns import Columns, Fields, normalise

_LISTS = {"articles", "items", "entries", "results", "stories", "news", "posts", "docs", "data", "hits"}
_FAILURE = re.compile(r"[45]\d\d")
_CONTENT = {"text", "title", "description"}
# The keys under which an object holds its own value, as in {"source": {"id": 7, "name": "The Courier"}}.
_VALUES = ("value", "rendered", "main", "text", "name", "title", "href", "content")


class ArticleColumns(Columns):
    fields: ClassVar[Fields] = {
        "articles": {
            "id": ("id", "articleid", "docid", "documentid", "uuid", "guid", "storiesid"),
            "text": (
                *("text", "bodytext", "contenttext", "body", "content", "article", "articletext", "maintext"),
                *("fulltext", "document", "articlebody", "storytext", "contenthtml", "html", "storycontent"),
            ),
            "title": ("title", "headline", "webtitle", "storytitle"),
            "description": (
                *("description", "summary", "abstract", "excerpt", "snippet", "trailtext", "leadparagraph"),
                *("openingtext", "hitsentence"),
            ),
            "lang": ("lang", "language", "metalang"),
            "date": (
                *("date", "publishdate", "published", "publishedat", "publisheddate", "datepublished", "datepublish"),
                *("pubdate", "publicationdate", "webpublicationdate", "publishedtime", "datetime", "timestamp"),
                *("seendate", "storydate"),
            ),
            "updated": (
                *("updated", "updatedat", "updateddate", "dateupdated", "lastupdated", "modified", "modifiedat"),
                *("modifieddate", "modifiedtime", "datemodified", "datemodify", "lastmodified", "lastmod"),
            ),
            "url": ("url", "link", "weburl", "permalink", "storypermalink", "canonicalhref", "alternatehref"),
            "source": (
                *("source", "outlet", "publisher", "sourcename", "sitename", "medianame", "origintitle"),
                *("sourcedomain", "domain"),
            ),
            "story": ("story", "storyid"),
        }
    }

    def held(self, row: Cells) -> set[str]:
        """The fields that the row has a column for."""
        return set(self.layout("articles", row).names)


def listed(record: Cells, columns: ArticleColumns) -> list[object] | None:
    """The list of articles in an envelope, at any depth. None for a record that is no envelope.

    A feed has a title as an article has, and an article may list its tags or related articles. So a record with a
    title is an envelope only if its list has a usual name, and it lacks an article's text, or its link and date.
    """
    if not any(isinstance(cell, list | dict) for cell in record.values()):
        return None
    row = flat(record, columns)
    own = columns.held({name: cell for name, cell in row.items() if cell or not isinstance(record.get(name), dict)})
    if "text" in own or (own & _CONTENT and own >= {"date", "url"}):
        return None
    lists = [(normalise(name) in _LISTS, items) for name, items in _lists(record)]
    found = [
        (usual, items)
        for usual, items in lists
        if (usual or not own & _CONTENT) and any(is_article(item, columns) for item in items[:10])
    ]
    if found:
        return max(found, key=lambda candidate: (candidate[0], len(candidate[1])))[1]
    if (True, []) in lists and not (own & _CONTENT and own & {"id", "date", "url"}):
        return []
    keyed = list(record.values())  # by their links or ids
    return keyed if all(is_article(item, columns) for item in keyed) else None


def is_error(record: Cells, columns: ArticleColumns) -> bool:
    """Whether a record is a service's refusal, saved in place of its reply. It may have a title, as an article has."""
    inner = record.get("response")
    reply = inner if isinstance(inner, dict) else record
    status = str(reply.get("status", "")).lower()
    failed = status in ("error", "fail") or _FAILURE.fullmatch(status) or reply.get("ok") is False
    refused = failed or any(reply.get(key) for key in ("error", "errors", "fault"))
    return bool(refused) and not columns.held(record) & {"text", "url", "id", "date"}


def is_article(item: object, columns: ArticleColumns) -> bool:
    return isinstance(item, dict) and bool(columns.held(flat(item, columns)) & _CONTENT)


def _lists(record: Cells) -> Iterator[tuple[str, list[object]]]:
    for name, cell in record.items():
        if isinstance(cell, list):
            yield name, cell
        elif isinstance(cell, dict):
            yield from _lists(cell)


def flat(record: Cells, columns: ArticleColumns) -> Cells:
    """Nested fields get dotted names, such as fields.bodyText, and an object or a list stands for its own value.

    Where the text lies one level down, what stands beside it is the article's too, and also goes by its short name.
    """
    row = _dotted(record)
    for name, cell in record.items():
        if not isinstance(cell, dict):
            continue
        outer = {key: row[key] for key in record if key != name}
        held = columns.held({key: value for key, value in outer.items() if value})
        inner = columns.held(cell)
        has_article = "text" in inner or "trailText" in cell or ("title" in inner and not held & _CONTENT)
        is_field = columns.held({name: cell}) - {"text"} and not name.startswith("_")
        if has_article and "text" not in held and not is_field:
            taken = set(map(normalise, outer))
            short = {key: row[f"{name}.{key}"] for key in cell if normalise(key) not in taken}
            return {key: value for key, value in row.items() if key != name} | short
    return row


def _dotted(record: Cells) -> Cells:
    row: Cells = {}
    for name, given in record.items():
        # pandas prints an object into a CSV file's cell.
        printed = isinstance(given, str) and name != "text" and given.startswith(("{'", '{"', "[{"))
        cell = literals.unpacked(given) if printed else given
        row[name] = _value(cell) or given if printed else _value(cell)
        first = cell[0] if isinstance(cell, list) and cell else cell
        if isinstance(first, dict):
            row |= {f"{name}.{key}": inner for key, inner in _dotted(first).items()}
    return row


def _value(cell: object) -> object:
    """Of several objects, the fullest. Several strings are paragraphs."""
    if isinstance(cell, dict):
        return next(
            (_value(cell[key]) for key in (_VALUES if len(cell) > 1 else cell) if not cells.is_blank(cell.get(key))),
            None,
        )
    if not isinstance(cell, list):
        return cell
    texts = [text for text in map(_value, cell) if isinstance(text, str)]
    versions = any(isinstance(item, dict) and "value" in item for item in cell)
    return max(texts, key=len, default=None) if versions else "\n".join(texts)
