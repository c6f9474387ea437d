"""A feed or a page that was fetched, read as the same file on disk would be. Nothing here fetches or prints.

A feed's address can hold a password or a token, so messages name only its host.
"""

from typing import NamedTuple

from semtasks.data import links
from semtasks.data.cells import Cells
from semtasks.data.formats import decoding, feeds, json_rows, pages
from semtasks.data.formats.memory import MemoryTable
from semtasks.data.notices import Notices
from semtasks.data.places import Place
from semtasks.data.records import Entry
from semtasks.data.records.articles import ArticleFile
from semtasks.errors import InputError, quote


class Feed(NamedTuple):
    title: str
    site: str
    ttl: int | None
    """For how many minutes the publisher asks readers not to ask again."""
    entries: list[Entry]
    warnings: list[str]


def read_feed(content: bytes, address: str, content_type: str = "") -> Feed:
    """RSS, Atom, JSON Feed or a news sitemap. Of `content_type`, only the character set counts."""
    name, notices = _host(address), Notices(silent=True)
    feeds.check_size(content, name)
    text = decoding.markup_text(content, content_type)
    if feeds.is_feed(text):
        head, rows = feeds.from_xml(text, name, notices, address)
        records = [row for _, row in rows]
    elif feeds.is_json_feed(record := _json_object(text, name)):
        head, reply = feeds.from_json(record, address)
        records = [reply]
    else:
        found = "a web page" if pages.is_page(text) else "something else"
        raise InputError(f"{name} sent {found}, not an RSS, Atom or JSON feed or a news sitemap")
    entries = ArticleFile(MemoryTable(records, name), notices=notices).entries("text", unique_ids=False)
    return Feed(head.title, head.site, head.ttl, entries, notices.said)


def read_page(content: bytes, address: str, content_type: str = "") -> Entry:
    """The page's article, with `address` as its id and link. It may be called from several threads."""
    name = _host(address)
    if not pages.is_html(content_type):
        raise InputError(f"{name} sent {quote(content_type)}, not a web page")
    row = {"id": address, "url": address, "text": pages.Page(content, len(content), content_type, url=address)}
    file = ArticleFile(MemoryTable([row], name), notices=Notices(silent=True))
    if not (entries := file.entries("text", unique_ids=False)):
        raise InputError(file.why_empty())
    return entries[0]


def _host(address: str) -> str:
    return links.domain(links.home(address)) or "the server"


def _json_object(text: str, name: str) -> Cells:
    if not text.lstrip().startswith("{"):
        return {}
    place = Place(name, 1)
    _, record = json_rows.checked_object(json_rows.parse(text, place), place)
    return record
