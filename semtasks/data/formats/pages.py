"""Web pages: the article in each, without the furniture around it. Nothing that a page links to is fetched."""

import math
import re
import signal
import warnings
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack
from dataclasses import dataclass
from html import unescape
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from semtasks import console
from semtasks.data import limits
from semtasks.data.cells import Row
from semtasks.data.formats import decoding
from semtasks.data.records import Place
from semtasks.errors import SemtasksError
from semtasks.host import undisturbed

if TYPE_CHECKING:
    from lxml.html import HtmlElement

NO_ARTICLE = "hold no article"
_TOO_DEEP = f"are nested deeper than the limit of {limits.MARKUP_NESTING} levels"
_TOO_LARGE = f"are over the limit of {limits.PAGE_SIZE // limits.MIB} MiB or {limits.PAGE_TAGS:,} tags"
_DOCUMENT = re.compile(r"<(!doctype\s+html|html|head|body)[\s>]", re.IGNORECASE)
_MARKUP = re.compile(
    r"</(p|div|a|li|span|b|i|em|strong|font|h[1-6]|td|figure)>|<br\s*/?>|<img [^<>]*src=[\"']", re.IGNORECASE
)
_ENTITY = re.compile(r"&#?\w{2,8};")
_STATED_TIME = re.compile(r'(?:published_time"\s+content=|datePublished"\s*(?::|content=)\s*)"([^"]{11,40})"')
_AROUND = "//text()[ancestor::a or ancestor::nav or ancestor::footer or ancestor::title or ancestor::h1]"
_BEFORE_WORKERS = 48  # starting them takes as long as reading this many
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Page:
    content: bytes | str
    stored_size: int
    """The bytes of the input that it stands for."""
    charset: str | None = None
    url: str = ""


class Extract(NamedTuple):
    text: str = ""
    title: str = ""
    date: str = ""
    url: str = ""
    source: str = ""
    fault: str = ""
    """Completes "3 page(s) ..."."""


def is_page(text: str) -> bool:
    return bool(re.match(r"[\s\ufeff]*<", text) and _DOCUMENT.search(text))


def has_markup(text: str) -> bool:
    return "<" in text and bool(_MARKUP.search(text))


def cleaned(text: str) -> str:
    """A cell's text, which may be plain or a piece of HTML. Raises ValueError beyond the limits."""
    return without_markup(text) if has_markup(text) else _ENTITY.sub(lambda entity: unescape(entity[0]), text)


def rows(path: Path, charset: str | None) -> Iterator[Row]:
    with decoding.open_bytes(path) as file:
        yield Place(str(path)), {"text": Page(file.read(limits.PAGE_SIZE + 1), path.stat().st_size, charset)}


def without_markup(markup: str) -> str:
    """All the text of a piece of HTML, a line for each paragraph. Raises ValueError beyond the limits."""
    from lxml.html import defs

    tree = _tree(f"<html><body>{markup}</body></html>")
    for element in list(tree.iter("script", "style")):
        element.drop_tree()
    for element in tree.iter(*defs.block_tags, "br", "figure", "figcaption", "section"):
        element.text, element.tail = f"\u2029{element.text or ''}", f"\u2029{element.tail or ''}"
    return "\n".join(filter(None, (" ".join(line.split()) for line in tree.text_content().split("\u2029"))))


def _tree(html: str) -> "HtmlElement":
    from lxml import etree
    from lxml.html import HTMLParser

    if html.count("<") > limits.PAGE_TAGS:
        raise ValueError(_TOO_LARGE)
    # lxml parses control characters, but then refuses to move text that holds them.
    content = re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", " ", html).encode(errors="replace")
    tree = etree.fromstring(content, HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True))
    if tree is None:
        raise ValueError(NO_ARTICLE)
    if tree.xpath(f"boolean({'/*' * (limits.MARKUP_NESTING + 1)})"):
        raise ValueError(_TOO_DEEP)
    return tree


def extract(page: Page) -> Extract:
    with undisturbed():
        warnings.filterwarnings("ignore", "SOCKS support")  # for downloading, which is never asked of it
        import trafilatura

    if len(page.content) > limits.PAGE_SIZE:
        return Extract(fault=_TOO_LARGE)
    html = page.content if isinstance(page.content, str) else decoding.decoded(page.content, page.charset)
    if "\0" in html[:1024] or "<" not in html:
        return Extract(fault="are empty or not HTML")
    try:
        tree = _tree(html)
    except ValueError as fault:
        return Extract(fault=str(fault))
    # An extensive search takes any year in a footer for the day of publication.
    dates = {"extensive_search": False, "original_date": True, "outputformat": "%Y-%m-%dT%H:%M:%S%z"}
    try:
        article = trafilatura.extract(tree, favor_precision=True, include_comments=False) or ""
        about = trafilatura.extract_metadata(tree, page.url or None, dates)
    except Exception:  # one page that trips the library must not end the reading of a million
        return Extract(fault="are broken")
    title, date = about.title or "", about.date or ""
    text = f"{article}\n".removeprefix(f"{title}\n").strip()
    # Where it finds no article, the library falls back on whatever text there is.
    words, around = Counter(text.split()), Counter(" ".join(tree.xpath(_AROUND)).split())
    if 10 * (words - around).total() <= words.total():
        return Extract(fault=NO_ARTICLE)
    # The library finds the right day, but often leaves out the time that the page states with it.
    date = next((stated for stated in _STATED_TIME.findall(html) if date and stated.startswith(date[:10])), date)
    return Extract(text, title, date, about.url or "", about.sitename or "")


def extracted(items: Iterable[tuple[_Item, Page | None]], size: int) -> Iterator[tuple[_Item, Extract | None]]:
    """Each item with its page's article, in order, on all cores. `size` is the input's, in bytes.

    Only a few pages a core are held at a time.
    """
    waiting: deque[tuple[_Item, Page | None, Future[Extract] | None]] = deque()
    meter, workers, ahead, count = None, None, 0, 0

    def finished() -> tuple[_Item, Extract | None]:
        item, page, future = waiting.popleft()
        if not (page and meter):
            return item, None
        try:
            found = future.result() if future else extract(page)
        except BrokenExecutor:
            raise SemtasksError("a process that was reading pages died, perhaps for lack of memory") from None
        meter.advance(page.stored_size / 1e6)
        return item, found

    with ExitStack() as stack:
        for item, page in items:
            if page:
                meter = meter or stack.enter_context(console.Meter("Reading pages", math.ceil(size / 1e6), "MB"))
                if (count := count + 1) == _BEFORE_WORKERS:
                    workers, ahead = _start_workers(stack)
            waiting.append((item, page, workers.submit(extract, page) if workers and page else None))
            if len(waiting) > ahead:
                yield finished()
        while waiting:
            yield finished()


def _start_workers(stack: ExitStack) -> tuple[Executor | None, int]:
    """The workers, if there is more than one core, and how many pages keep them busy."""
    # Unlike multiprocessing, it neither forks a process that has threads nor runs the caller's script again.
    import loky

    if (cores := loky.cpu_count()) < 2:
        return None, 0
    # Ctrl-C is for this process to handle. If it is killed, the workers leave once they have been idle for a while.
    ignoring = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    return stack.enter_context(loky.ProcessPoolExecutor(cores, timeout=30, **ignoring)), 4 * cores
