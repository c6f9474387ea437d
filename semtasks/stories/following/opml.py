"""OPML, in which feed readers hand each other their subscriptions."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from semtasks import console
from semtasks.data import limits
from semtasks.data.formats import decoding
from semtasks.errors import InputError

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Outline(NamedTuple):
    url: str
    title: str


def read(path: Path) -> list[Outline]:
    import listparser

    with decoding.open_bytes(path) as file:
        content = file.read(limits.FEED_SIZE + 1)
    if len(content) > limits.FEED_SIZE:
        raise InputError(f"{path}: it is over the limit of {limits.FEED_SIZE // limits.MIB} MiB for a list of feeds")
    text = decoding.markup_text(content)
    root = re.search(r"<opml[\s>]", text, re.IGNORECASE)
    if not root:
        raise InputError(f"{path} is not an OPML file; give one, or the feeds' addresses. `embed` adds a saved feed")
    # listparser reads by the rules of HTML, which guess the encoding anew, so it gets ASCII.
    found = listparser.parse(text[root.start() :].encode("ascii", "xmlcharrefreplace"))
    if not found["feeds"]:
        raise InputError(f"{path} names no feeds: none of its outlines has an xmlUrl")
    if "</opml" not in text.lower():
        console.warn(f"{path} is cut off; its feeds were read as far as they could be")
    if others := len(found["lists"]) + len(found["opportunities"]):
        console.warn(f"{path}: {others:,} outline(s) name a page or another list, and no feed. They were left out")
    return [Outline(feed["url"], feed["title"]) for feed in found["feeds"]]


def as_text(outlines: Iterable[Outline]) -> str:
    root = ElementTree.Element("opml", version="2.0")
    ElementTree.SubElement(ElementTree.SubElement(root, "head"), "title").text = "Feeds that semtasks follows"
    body = ElementTree.SubElement(root, "body")
    for outline in outlines:
        title = _NOT_XML.sub(" ", outline.title)
        ElementTree.SubElement(body, "outline", type="rss", text=title, title=title, xmlUrl=outline.url)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'
