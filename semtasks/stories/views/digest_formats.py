"""A digest as Markdown, HTML, a mail, Atom or JSON. In each, what came from a feed stays text."""

import functools
import getpass
import json
import re
import uuid
from collections.abc import Callable
from email.header import Header
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import format_datetime, formataddr, getaddresses, make_msgid
from pathlib import Path
from urllib.parse import quote as percent_encoded
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import jinja2

from semtasks.data.options import PathName
from semtasks.data.writing import write_text
from semtasks.errors import InputError, listing, quote
from semtasks.stories.views.digest import Digest, Item, Link

# Line breaks, control characters, marks that reverse the text after them, and what XML can't hold.
_NOT_FOR_A_LINE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]+")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>&#|~$]|:(?=//)")
_SUBJECT_LENGTH = 100


def writer(
    out: PathName | Callable[[str], object] | None, to: str | None, sender: str | None
) -> Callable[[Digest], object]:
    """What writes a digest to a file, by its suffix, or hands its Markdown to a function."""
    is_mail = isinstance(out, str | Path) and Path(out).suffix.lower() == ".eml"
    if (to or sender) and not is_mail:
        raise InputError("`to` and `sender` are for a mail, so give `out` a name that ends in .eml")
    if out is None or callable(out):
        return lambda digest: out and out(markdown(digest))
    formats = {".md": markdown, ".html": html, ".eml": lambda digest: mail(digest, to, sender)}
    formats |= {".xml": atom, ".json": as_json}
    if not (written := formats.get(Path(out).suffix.lower())):
        raise InputError(f"{out}: a digest is written as one of {listing(list(formats))}")
    return lambda digest: write_text(out, written(digest))


def _line(text: str) -> str:
    return _NOT_FOR_A_LINE.sub(" ", text).strip()


def _address(url: str) -> str:
    """With nothing in it that could end a link in any of the formats."""
    return percent_encoded(_line(url), safe="%/:?#@!$&'*+,;=~")


def as_json(digest: Digest) -> str:
    return json.dumps(digest.stories, indent=2, ensure_ascii=False) + "\n"


def markdown(digest: Digest) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", _line(text))

    def bullet(link: Link) -> str:
        title = f"[{escaped(link.title)}]({_address(link.url)})" if link.url else f"“{escaped(link.title)}”"
        return f"- {title} {escaped(link.outlet)}".rstrip()

    blocks = [f"# {escaped(digest.title)}", digest.summary]
    for number, item in enumerate(digest.items, 1):
        blocks.append(f"## {number}. {escaped(item.story.headline)}")
        blocks.append(escaped(f"{item.growth} {item.first} {item.silence} Story {item.story.id}."))
        blocks.append("\n".join(map(bullet, item.links)))
    return "\n\n".join(blocks) + "\n"


def _plain_text(digest: Digest) -> str:
    lines = [digest.title, digest.summary]
    for number, item in enumerate(digest.items, 1):
        lines += ["", f"{number}. {item.story.headline}", f"{item.growth} {item.first} {item.silence}"]
        lines += [f"- {link.title} {link.outlet and f'({link.outlet})'} {_address(link.url)}" for link in item.links]
    return "\n".join(map(_line, lines)) + "\n"


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True)
    environment.filters |= {"line": _line, "address": _address}
    return environment.from_string(Path(__file__).with_name("digest.html").read_text("utf-8"))


def _html_part(macro: str, shown: Digest | Item) -> str:
    return str(getattr(_template().module, macro)(shown))


def html(digest: Digest) -> str:
    return _html_part("page", digest)


def mail(digest: Digest, to: str | None, sender: str | None) -> str:
    """For `sendmail -t`. The subject and the bodies are encoded whole, so no text in them can act as anything else."""
    news = digest.items[0].story.headline if digest.items else "nothing new"
    message = MIMEMultipart("alternative")
    recipients = _addresses(to or getpass.getuser(), "`to`")
    message["From"] = _addresses(sender, "`sender`")[0] if sender else recipients[0]
    message["To"] = ", ".join(recipients)
    message["Subject"] = Header(_line(f"{digest.watch or 'Digest'}: {news}")[:_SUBJECT_LENGTH], "utf-8").encode()
    message["Date"] = format_datetime(digest.time)
    message["Message-ID"] = make_msgid(domain="semtasks.invalid")  # the default would name this computer
    message.attach(MIMEText(_plain_text(digest), "plain", "utf-8"))
    message.attach(MIMEText(html(digest), "html", "utf-8"))
    return message.as_string()


def _addresses(given: str, name: str) -> list[str]:
    found = getaddresses([given])
    is_user_name = re.fullmatch(r"[\w.-]+", given, re.ASCII)
    are_addresses = all(re.fullmatch(r"[!-~]+@[!-~]+", address) for _, address in found)
    if not given.isprintable() or not (is_user_name or are_addresses):
        raise InputError(f"{name} {quote(given)} is no mail address, such as desk@example.org")
    return [formataddr(one) for one in found]


def atom(digest: Digest) -> str:
    """An entry's id is its story's, and so is the same in every digest of the index."""

    def add(parent: Element, tag: str, text: str, **attributes: str) -> None:
        SubElement(parent, tag, attributes).text = text

    index = uuid.UUID(digest.index_uuid)
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    add(feed, "generator", "semtasks")
    add(feed, "id", uuid.uuid5(index, f"watch {digest.watch}").urn)
    add(feed, "title", _line(digest.title))
    add(feed, "subtitle", digest.summary)
    add(feed, "updated", digest.time.isoformat())
    add(SubElement(feed, "author"), "name", "semtasks")
    for item in digest.items:
        entry = SubElement(feed, "entry")
        add(entry, "id", uuid.uuid5(index, f"story {item.story.id}").urn)
        add(entry, "title", _line(item.story.headline), type="text")
        add(entry, "updated", digest.time.isoformat())
        if url := next((link.url for link in item.links if link.url), None):
            SubElement(entry, "link", href=_address(url))
        add(entry, "content", _html_part("details", item), type="html")
    indent(feed)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(feed, encoding="unicode")}\n'
