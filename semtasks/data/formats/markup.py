"""The text of a piece of HTML, as a feed's entry or a table's cell holds it."""

import re
from html import unescape
from typing import TYPE_CHECKING

from semtasks.data import limits

if TYPE_CHECKING:
    from lxml.html import HtmlElement

NO_ARTICLE = "hold no article"
TOO_LARGE = f"are over the limit of {limits.PAGE_SIZE // limits.MIB} MiB or {limits.PAGE_TAGS:,} tags"
ONLY_LINKS = "have a description of links only, which was not taken for their text"
_TOO_DEEP = f"are nested deeper than the limit of {limits.MARKUP_NESTING} levels"
_MARKUP = re.compile(
    r"</(p|div|a|li|span|b|i|em|strong|font|h[1-6]|td|figure)>|<br\s*/?>|<img [^<>]*src=[\"']", re.IGNORECASE
)
_ENTITY = re.compile(r"&#?\w{2,8};")
_BRACKET = re.compile(r"<(?![/!?])(?P<name>[A-Za-z][\w:-]*)?(?P<rest>[^<>]*)(?P<end>>?)")
_CLOSING_TAG = re.compile(r"</([\w:-]+)")
_ATTRIBUTE = re.compile(r"\s[\w:-]+\s*=\s*[\"']")
_PARAGRAPH = "\u2029"

_ADDRESS = re.compile(r"https?://\S+")
_FULL_STOP = re.compile(r"\w[.!?…。！？؟।][\"'”’»)]?$")
# In a script without spaces, two letters count as a word.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{1,2}|[^\s\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]+")
_LONGEST_LABEL = 5  # words
_LONGEST_LIST = 10_000  # characters, for an aggregator's five links with long keys


def has_markup(text: str) -> bool:
    return "<" in text and bool(_MARKUP.search(text))


def cleaned(text: str) -> str:
    """A cell's text, which may be plain or a piece of HTML. Raises ValueError beyond the limits."""
    return text_of(text) if has_markup(text) else without_entities(text)


def without_entities(text: str) -> str:
    return _ENTITY.sub(lambda entity: unescape(entity[0]), text) if "&" in text else text


def text_of(html: str) -> str:
    """All the text of a piece of HTML, a line for each paragraph. Raises ValueError beyond the limits."""
    if "<" not in html:
        return " ".join(without_entities(html).split())
    return "\n".join(_lines(_fragment(html)))


def is_only_links(html: str) -> bool:
    """Whether a description holds no sentence, but only links and their labels, as "Comments: 12" is one."""
    if len(html) > _LONGEST_LIST or ("href" not in html and "://" not in html):
        return False
    tree = _fragment(html)
    lines = _lines(tree)
    if any(_FULL_STOP.search(_ADDRESS.sub("", line).strip()) for line in lines):
        return False
    for link in tree.xpath("//a[@href]"):
        link.drop_tree()
    labels = [_ADDRESS.sub("", line) for line in _lines(tree)]
    mostly_links = 2 * sum(map(len, labels)) < sum(map(len, lines))
    return mostly_links and all(len(_WORD.findall(label)) <= _LONGEST_LABEL for label in labels)


def _lines(tree: "HtmlElement") -> list[str]:
    lines = (" ".join(line.split()) for line in tree.text_content().split(_PARAGRAPH))
    return [line for line in lines if line]


def _fragment(html: str) -> "HtmlElement":
    """Without scripts and styles, and with a mark around each paragraph."""
    from lxml.html import defs

    tree = parse(f"<html><body>{_with_text_escaped(html)}</body></html>")
    for element in list(tree.iter("script", "style")):
        element.drop_tree()
    for element in tree.iter(*defs.block_tags, "br", "figure", "figcaption", "section"):
        element.text, element.tail = _PARAGRAPH + (element.text or ""), _PARAGRAPH + (element.tail or "")
    return tree


def _with_text_escaped(html: str) -> str:
    """Feeds often leave a `<` of their text unescaped, and a parser would drop all from there to the next `>`."""
    from lxml.html import defs

    closed = {name.lower() for name in _CLOSING_TAG.findall(html)}

    def opens_tag(bracket: re.Match[str]) -> bool:
        name, rest = (bracket["name"] or "").lower(), bracket["rest"]
        if not name:
            return False
        if _ATTRIBUTE.search(rest):  # even where a cut has taken the tag's end
            return True
        plausible = name in defs.tags and (not rest.strip() or "=" in rest)
        return bool(bracket["end"]) and (name in closed or rest.endswith("/") or plausible)

    return _BRACKET.sub(lambda bracket: bracket[0] if opens_tag(bracket) else f"&lt;{bracket[0][1:]}", html)


def parse(html: str) -> "HtmlElement":
    """Raises ValueError beyond the limits, with a message that completes "3 page(s) ..."."""
    from lxml import etree
    from lxml.html import HTMLParser

    if html.count("<") > limits.PAGE_TAGS:
        raise ValueError(TOO_LARGE)
    # lxml parses control characters, but then refuses to move text that holds them.
    content = re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", " ", html).encode(errors="replace")
    tree = etree.fromstring(content, HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True))
    if tree is None:
        raise ValueError(NO_ARTICLE)
    if tree.xpath(f"boolean({'/*' * (limits.MARKUP_NESTING + 1)})"):
        raise ValueError(_TOO_DEEP)
    return tree
