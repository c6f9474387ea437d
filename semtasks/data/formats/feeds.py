"""RSS, Atom, JSON Feed and news sitemaps: a row for each entry."""

import hashlib
import io
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urljoin
from xml.parsers import expat

from semtasks.data import limits, links
from semtasks.data.cells import Cells, Row
from semtasks.data.formats import decoding, markup, pages, sitemaps
from semtasks.data.notices import Notices
from semtasks.data.places import Place
from semtasks.errors import InputError

# In each entry's row, what the feed says of itself.
SITE, LANGUAGE = "feed.link", "feed.language"

_ROOT = re.compile(r"<(rss|(\w+:)?feed|rdf:RDF|(?P<sitemap>urlset))[\s>]")
# feedparser would take a photo's caption for the content, and Dublin Core's date of publication for an update's.
# Under a name that it does not know, and without attributes, it keeps an element's text as it is.
_MISREAD = re.compile(r"<(/?)(media:description|dc:date)(?:\s[^<>]*?)?(/?)>")
_CAPTION, _DUBLIN_CORE_DATE = "media_description_", "dc_date_"
_COUNT = re.compile(r"[1-9][0-9]{0,8}")
_PERIODS = {"hourly": 60, "daily": 1440, "weekly": 7 * 1440, "monthly": 30 * 1440, "yearly": 365 * 1440}
_PLAYABLE = ("video", "audio", "application/x-shockwave")


@dataclass(frozen=True)
class Head:
    title: str = ""
    site: str = ""
    language: str = ""
    ttl: int | None = None
    """For how many minutes the publisher asks readers not to ask again."""


class Feed(NamedTuple):
    head: Head
    rows: list[Row]


def is_feed(text: str) -> bool:
    root = _ROOT.search(text)
    return root is not None and text.lstrip("\ufeff \t\r\n").startswith("<") and not pages.is_page(text[: root.start()])


def is_json_feed(record: Cells) -> bool:
    marked = "jsonfeed.org" in str(record.get("version")) or "home_page_url" in record
    return marked and isinstance(record.get("items"), list)


def rows(path: Path, encoding: str | None, notices: Notices) -> Iterator[Row]:
    with decoding.open_bytes(path) as file:
        content = file.read(limits.FEED_SIZE + 1)
    check_size(content, str(path))
    yield from from_xml(decoding.markup_text(content, encoding=encoding), str(path), notices).rows


def check_size(content: bytes, name: str) -> None:
    if len(content) > limits.FEED_SIZE:
        raise InputError(f"{name}: the feed is over the limit of {limits.FEED_SIZE // limits.MIB} MiB; split it")


def from_xml(text: str, name: str, notices: Notices, address: str = "") -> Feed:
    """`name` is what messages call the feed, and `address` is where it was fetched, if it was."""
    if not (root := _ROOT.search(text)):
        raise InputError(f"{name}: neither an RSS or Atom feed nor a web page")
    # Entities are declared before the root, so without that part there is none to resolve.
    body = _MISREAD.sub(r"<\1\2_\3>", text[root.start() :].replace("<!ENTITY", "&lt;!ENTITY"))
    xml = ("\n" * text.count("\n", 0, root.start()) + body).encode()
    if fault := _fault(name, xml):
        notices.say(f"{name}, {fault}; the entries were read as far as they could be")
    if root["sitemap"]:
        return Feed(Head(), sitemaps.rows(xml, name))

    import feedparser

    try:
        parsed = feedparser.parse(io.BytesIO(xml), sanitize_html=False, resolve_relative_uris=False)
        head = _head(dict(parsed.feed), address)
    except Exception as error:  # its lenient parser raises all kinds
        raise InputError(f"{name}: the feed is too damaged to read ({type(error).__name__})") from None
    found = []
    for number, entry in enumerate(parsed.entries, 1):
        place = Place(name, number)
        try:
            row = _row(dict(entry), head, place, notices)
        except ValueError as cause:
            notices.leave_out(place, str(cause), "item(s)")
            continue
        if row["title"] or row["content"] or row["summary"]:
            found.append((place, row))
        else:
            notices.leave_out(place, "have neither title nor text", "item(s)")
    return Feed(head, found)


def from_json(record: Cells, address: str = "") -> tuple[Head, Cells]:
    """A JSON Feed's head, and the feed as any service's reply, with that head's part in each item."""
    title, site, own_address, language = (
        str(record.get(key) or "") for key in ("title", "home_page_url", "feed_url", "language")
    )
    head = Head(title, _site(site, own_address, address), language)

    def row(item: object) -> object:
        if not isinstance(item, dict):
            return item
        link = _absolute(str(item.get("url") or item.get("external_url") or ""), head.site)
        return item | {"url": _best_link(link, str(item.get("id"))), SITE: head.site, LANGUAGE: head.language}

    items = record["items"]
    return head, {"items": list(map(row, items)) if isinstance(items, list) else []}


def _fault(name: str, xml: bytes) -> str:
    """Where the XML first breaks, if it does."""
    parser, depth = expat.ParserCreate("utf-8"), 0

    def step(by: int) -> None:
        nonlocal depth
        if (depth := depth + by) > limits.MARKUP_NESTING:
            raise InputError(f"{name}: the feed is nested deeper than the limit of {limits.MARKUP_NESTING} levels")

    parser.StartElementHandler, parser.EndElementHandler = lambda *_: step(1), lambda _: step(-1)
    try:
        parser.Parse(xml, True)
    except expat.ExpatError as error:
        return f"line {error.lineno}: the feed is broken or cut off ({expat.ErrorString(error.code)})"
    return ""


def _head(feed: Cells, address: str) -> Head:
    return Head(
        title=_plain(feed.get("title_detail")),
        site=_site(_link(feed, "alternate"), _link(feed, "self"), address),
        language=str(feed.get("language") or ""),
        ttl=_minutes(feed),
    )


def _minutes(feed: Cells) -> int | None:
    """From `ttl`, or from the syndication module's updates per period."""
    ttl, frequency = str(feed.get("ttl", "")), str(feed.get("sy_updatefrequency", "1"))
    period = _PERIODS.get(str(feed.get("sy_updateperiod")))
    if _COUNT.fullmatch(ttl):
        return int(ttl)
    return period // int(frequency) if period and _COUNT.fullmatch(frequency) else None


def _site(stated: str, *addresses: str) -> str:
    """The site that a feed belongs to. The feed's own `addresses` may hold a secret, so only their root is used."""
    page = _without_secrets(stated)
    if links.is_web_link(page) and all(
        links.cleaned(page) != links.cleaned(_without_secrets(own)) for own in addresses
    ):
        return page
    return next(filter(None, map(links.home, (stated, *addresses))), "")


def _without_secrets(url: str) -> str:
    return re.sub(r"(?<=://)[^/]*@|[?#].*", "", url)


def _row(entry: Cells, head: Head, place: Place, notices: Notices) -> Cells:
    """Its other fields stay, for `columns` to reach."""
    title = _plain(entry.get("title_detail"))
    summary, contents = entry.get("summary_detail"), _parts(entry, "content")
    only_links = [part for part in (summary, *contents) if title and _is_only_links(part)]
    description = "" if summary in only_links else _plain(summary)
    content = max((_plain(part) for part in contents if part not in only_links), key=len, default="")
    if only_links and not (description or content):
        notices.count(place, markup.ONLY_LINKS, unit="item(s)")
    if not (description or content) and _is_recording(entry):
        description = markup.cleaned(str(entry.get(_CAPTION, "")))
    text = max(description, content, key=len)
    guid, link = str(entry.get("id", "")), _link(entry, "alternate")
    if not link and entry.get("guidislink") and guid.startswith("/"):
        link = guid
    return entry | {
        "id": guid or link or hashlib.sha256(f"{title}\n{text}".encode()).hexdigest()[:16],
        "title": title,
        "content": content if len(content) > len(description) else "",
        "summary": description,
        "link": _best_link(str(entry.get("feedburner_origlink", "")), _absolute(link, head.site), guid),
        "published": entry.get("published") or entry.get(_DUBLIN_CORE_DATE),
        "publisher": None,  # a person's address, more often than an outlet
        SITE: head.site,
        LANGUAGE: head.language,
    }


def _parts(element: Cells, name: str) -> list[Mapping[str, str]]:
    found = element.get(name)
    return found if isinstance(found, list) else []


def _link(element: Cells, relation: str) -> str:
    found = [link for link in _parts(element, "links") if link.get("rel") == relation and link.get("href")]
    found.sort(key=lambda link: "html" not in link.get("type", ""))
    return found[0]["href"] if found else ""


def _absolute(link: str, site: str) -> str:
    with suppress(ValueError):
        return urljoin(site, link) if link and not links.is_web_link(link) else link
    return link


def _best_link(*candidates: str) -> str:
    """The first that shows its outlet, or else the first that is a web link at all."""
    on_web = [link for link in candidates if links.is_web_link(link)]
    return next(filter(links.outlet, on_web), on_web[0] if on_web else "")


def _is_recording(entry: Cells) -> bool:
    """A video's caption is all that its entry says. A photo's is about something else than the article."""
    media = [*_parts(entry, "media_content"), *_parts(entry, "links")]
    kinds = (item.get("medium") or item.get("type") or "" for item in media)
    return "media_player" in entry or any(kind.startswith(_PLAYABLE) for kind in kinds)


def _is_only_links(detail: object) -> bool:
    return isinstance(detail, Mapping) and "html" in detail["type"] and markup.is_only_links(detail["value"])


def _plain(detail: object) -> str:
    if not isinstance(detail, Mapping):
        return ""
    return markup.text_of(detail["value"]) if "html" in detail["type"] else markup.without_entities(detail["value"])
