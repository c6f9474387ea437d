"""News sitemaps, in which a site lists its latest headlines for search engines."""

from semtasks.data.cells import Row
from semtasks.data.places import Place
from semtasks.errors import InputError

_FIELDS = {
    "id": "{*}loc",
    "url": "{*}loc",
    "updated": "{*}lastmod",
    "title": "{*}news/{*}title",
    "date": "{*}news/{*}publication_date",
    "source": "{*}news/{*}publication/{*}name",
    "feed.language": "{*}news/{*}publication/{*}language",
}


def rows(xml: bytes, name: str) -> list[Row]:
    """A row for each address that has a headline. The others are pages such as a section's front."""
    from lxml import etree

    root = etree.fromstring(xml, etree.XMLParser(recover=True, resolve_entities=False))
    found: list[Row] = []
    for number, url in enumerate(() if root is None else root.iterfind("{*}url"), 1):
        if url.findtext(_FIELDS["title"]):
            row = {field: url.findtext(path) for field, path in _FIELDS.items()}
            found.append((Place(name, number), row | {"summary": ""}))
    if not found and b"sitemap-news" not in xml:
        raise InputError(f"{name}: a sitemap without headlines, so neither a feed nor a news sitemap")
    return found
