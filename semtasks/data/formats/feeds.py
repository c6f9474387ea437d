"""RSS and Atom: a row for each entry."""

import hashlib
import io
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from xml.parsers import expat

from semtasks.data import limits
from semtasks.data.cells import Cells, Row
from semtasks.data.formats import decoding, pages
from semtasks.data.notices import Notices
from semtasks.data.records import Place
from semtasks.errors import InputError

_ROOT = re.compile(r"<(rss|(\w+:)?feed|rdf:RDF)[\s>]")


def is_feed(text: str) -> bool:
    root = _ROOT.search(text)
    return root is not None and text.lstrip("\ufeff \t\r\n").startswith("<") and not pages.is_page(text[: root.start()])


def rows(path: Path, charset: str | None, notices: Notices) -> Iterator[Row]:
    import feedparser

    with decoding.open_bytes(path) as file:
        content = file.read(limits.FEED_SIZE + 1)
    if len(content) > limits.FEED_SIZE:
        raise InputError(f"{path}: the feed is over the limit of {limits.FEED_SIZE // limits.MIB} MiB; split it")
    text = decoding.decoded(content, charset)
    # Entities are declared before the root, so without that part there is none to resolve.
    if not (root := _ROOT.search(text)):
        raise InputError(f"{path}: neither an RSS or Atom feed nor a web page")
    start = root.start()
    xml = ("\n" * text.count("\n", 0, start) + text[start:].replace("<!ENTITY", "&lt;!ENTITY")).encode()
    if fault := _fault(path, xml):
        notices.say(f"{path}, {fault}; the entries were read as far as they could be")
    try:
        entries = feedparser.parse(io.BytesIO(xml), sanitize_html=False, resolve_relative_uris=False).entries
    except Exception as error:  # its lenient parser raises all kinds
        raise InputError(f"{path}: the feed is too damaged to read ({type(error).__name__})") from None
    for number, entry in enumerate(entries, 1):
        place = Place(str(path), number)
        try:
            row = _row(dict(entry))
        except ValueError as cause:
            notices.leave_out(place, str(cause), "item(s)")
            continue
        if row["title"] or row["content"]:
            yield place, row
        else:
            notices.leave_out(place, "have neither title nor text", "item(s)")


def _fault(path: Path, xml: bytes) -> str:
    """Where the XML first breaks, if it does."""
    parser, depth = expat.ParserCreate("utf-8"), 0

    def step(by: int) -> None:
        nonlocal depth
        if (depth := depth + by) > limits.MARKUP_NESTING:
            raise InputError(f"{path}: the feed is nested deeper than the limit of {limits.MARKUP_NESTING} levels")

    parser.StartElementHandler, parser.EndElementHandler = lambda *_: step(1), lambda _: step(-1)
    try:
        parser.Parse(xml, True)
    except expat.ExpatError as error:
        return f"line {error.lineno}: the feed is broken or cut off ({expat.ErrorString(error.code)})"
    return ""


def _row(entry: Cells) -> Cells:
    """Its other fields stay, for `columns` to reach."""
    contents = entry.get("content")
    texts = [*(contents if isinstance(contents, list) else ()), entry.get("summary_detail")]
    title, text = _plain(entry.get("title_detail")), max(map(_plain, texts), key=len)
    identifier = entry.get("id") or entry.get("link") or hashlib.sha256(f"{title}\n{text}".encode()).hexdigest()[:16]
    return entry | {"id": identifier, "title": title, "content": text, "summary": None}


def _plain(detail: object) -> str:
    if not isinstance(detail, Mapping):
        return ""
    return pages.without_markup(detail["value"]) if "html" in detail["type"] else str(detail["value"])
