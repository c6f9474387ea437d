"""Finding the feeds that a web page names."""

import re
from collections.abc import Mapping
from contextlib import suppress

from yarl import URL

from semtasks.data.formats import decoding
from semtasks.stories.following import client
from semtasks.stories.following.addresses import Trust
from semtasks.stories.following.client import Answer, Failure

# Not plain application/json, under which WordPress names each page's API.
_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/rdf+xml", "application/feed+json")
_COMMENTS = re.compile(r"\bcomments?\b", re.IGNORECASE)


def named_feeds(page: Answer, trust: Trust) -> list[URL]:
    """In the page's own order, but with feeds of readers' comments last."""
    from lxml import etree

    markup = decoding.markup_text(page.body, page.content_type).encode(errors="replace")
    tree = etree.fromstring(markup, etree.HTMLParser(encoding="utf-8"))
    if tree is None:
        return []
    base = page.url
    with suppress(Failure):
        base = client.reached(tree.xpath("string(//base/@href)"), page.url, trust)
    links = [link for link in tree.iter("link") if _names_a_feed(link.attrib)]
    links.sort(key=lambda link: bool(_COMMENTS.search(link.get("href"))))
    found = []
    for link in links:
        with suppress(Failure):
            found.append(client.reached(link.get("href"), base, trust))
    return list(dict.fromkeys(found))


def _names_a_feed(attributes: Mapping[str, str]) -> bool:
    relations = attributes.get("rel", "").lower().split()
    media_type = attributes.get("type", "").partition(";")[0].strip().lower()
    return "alternate" in relations and media_type in _FEED_TYPES and bool(attributes.get("href", "").strip())
