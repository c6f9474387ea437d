"""Web pages: the article in each, without the furniture around it. Nothing that a page links to is fetched."""

import functools
import math
import multiprocessing
import re
import signal
import warnings
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from semtasks import console
from semtasks.data import limits, links
from semtasks.data.cells import Row
from semtasks.data.formats import decoding, markup
from semtasks.data.places import Place
from semtasks.errors import SemtasksError
from semtasks.host import undisturbed

if TYPE_CHECKING:
    from lxml.html import HtmlElement

_DOCUMENT = re.compile(r"<(!doctype\s+html|html|head|body)[\s>]", re.IGNORECASE)
_SAVED_FROM = re.compile(r"<!-- saved from url=\(\d+\)(\S+)")
_AROUND = "//text()[ancestor::a or ancestor::nav or ancestor::footer or ancestor::title or ancestor::h1]"
# Programs write 0001 or 1970 for no date. A year of 25.. is Buddhist.
_STATED_DAY = re.compile(r"(19[89]|2[015]\d)\d-\d\d-\d\d")
_BEFORE_WORKERS = 48  # starting them takes as long as reading this many
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Page:
    content: bytes | str
    stored_size: int
    """The bytes of the input that it stands for."""
    content_type: str = ""
    url: str = ""
    encoding: str | None = None
    """As the user gave it."""


class Extract(NamedTuple):
    text: str = ""
    title: str = ""
    date: str = ""
    updated: str = ""
    url: str = ""
    source: str = ""
    fault: str = ""
    """Completes "3 page(s) ..."."""


def is_page(text: str) -> bool:
    return bool(re.match(r"[\s\ufeff]*<", text) and _DOCUMENT.search(text))


def is_html(content_type: str) -> bool:
    """By a reply's header. One without the header may be."""
    return content_type.partition(";")[0].strip().lower() in ("", "text/html", "application/xhtml+xml")


def rows(path: Path, encoding: str | None) -> Iterator[Row]:
    with decoding.open_bytes(path) as file:
        yield Place(str(path)), {"text": Page(file.read(limits.PAGE_SIZE + 1), path.stat().st_size, encoding=encoding)}


@functools.cache
def _trafilatura() -> ModuleType:
    with undisturbed():
        warnings.filterwarnings("ignore", "SOCKS support")  # for downloading, which is never asked of it
        import trafilatura
    return trafilatura


def extract(page: Page) -> Extract:
    trafilatura, html = _trafilatura(), page.content
    if len(html) > limits.PAGE_SIZE:
        return Extract(fault=markup.TOO_LARGE)
    if isinstance(html, bytes):
        html = decoding.markup_text(html, page.content_type, page.encoding)
    if "\0" in html[:1024] or "<" not in html:
        return Extract(fault="are empty or not HTML")
    try:
        tree = markup.parse(html)
    except ValueError as fault:
        return Extract(fault=str(fault))
    try:
        article = trafilatura.extract(tree, favor_precision=True, include_comments=False) or ""
        about = trafilatura.extract_metadata(tree, page.url or None, _date_search())
    except Exception:  # one page that trips the library must not end the reading of a million
        return Extract(fault="are broken")
    title = about.title or ""
    text = f"{article}\n".removeprefix(f"{title}\n").strip()
    # Where it finds no article, the library falls back on whatever text there is.
    words, around = Counter(text.split()), Counter(" ".join(tree.xpath(_AROUND)).split())
    if 10 * (words - around).total() <= words.total():
        return Extract(fault=markup.NO_ARTICLE)
    saved = _SAVED_FROM.search(html[:4096])
    url = next(filter(links.is_web_link, (about.url or "", saved[1] if saved else "")), "")
    published, modified = _stated(tree, "published", about.date or ""), _stated(tree, "modified", "")
    return Extract(text, title, published, modified, url, about.sitename or "")


def _stated(tree: "HtmlElement", event: str, guess: str) -> str:
    """When the page says that it was published or modified, in Open Graph's or schema.org's terms, or else `guess`."""
    key = f"date{event.title()}"
    open_graph = f"//meta[@property='article:{event}_time' or @name='article:{event}_time']/@content"
    schema = f"//*[@itemprop='{key}']/@content | //*[@itemprop='{key}']/@datetime | //script/text()"
    times: list[str] = []
    for found in tree.xpath(f"{open_graph} | {schema}"):
        times += [str(found)] if found.is_attribute else re.findall(rf'"{key}"\s*:\s*"([^"]*)"', found)
    times = [time for time in times if _STATED_DAY.match(time)]
    days = {time[:10] for time in times}
    if len(days) > 1:  # some are those of other articles, or of another zone
        days &= {time[:10] for time in tree.xpath(open_graph)} or {guess[:10]}
    on_day = [time for time in times if time[:10] in days]
    return max(on_day, key=lambda time: ":" in time, default=guess)


def _date_search() -> dict[str, object]:
    """How the library looks for a date that is not stated. It passes over any outside the bounds, and guesses on."""
    return {
        "extensive_search": False,  # that takes any year in a footer for the day of publication
        "original_date": True,
        "outputformat": "%Y-%m-%dT%H:%M:%S%z",
        "min_date": "1971-01-01",
        "max_date": f"{datetime.now(UTC) + timedelta(days=2):%Y-%m-%d}",  # past the end of today in any zone
    }


def extracted(items: Iterable[tuple[_Item, Page | None]], size: int) -> Iterator[tuple[_Item, Extract | None]]:
    """Each item with its page's article, in order, on all cores. `size` is the input's, in bytes.

    Only a few pages a core are held at a time.
    """
    waiting: deque[tuple[_Item, Page | None, Future[Extract] | None]] = deque()
    meter, workers, ahead, count = None, None, 0, 0

    def finished() -> tuple[_Item, Extract | None]:
        item, page, future = waiting.popleft()
        if not page:
            return item, None
        try:
            found = future.result() if future else extract(page)
        except BrokenExecutor:
            raise SemtasksError("a process that was reading pages died, perhaps for lack of memory") from None
        if meter:
            meter.advance(page.stored_size / 1e6)
        return item, found

    with ExitStack() as stack:
        for item, page in items:
            if page:
                count += 1
                if count == 2:  # one page alone shows no progress, so that threads can each read one
                    meter = stack.enter_context(console.Meter("Reading pages", math.ceil(size / 1e6), "MB"))
                if count == _BEFORE_WORKERS:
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

    cores = loky.cpu_count()
    if cores < 2 or multiprocessing.current_process().daemon:  # such as a pool's worker, which may start no others
        return None, 0
    # Ctrl-C is for this process to handle. If it is killed, the workers leave once they have been idle for a while.
    ignoring = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    return stack.enter_context(loky.ProcessPoolExecutor(cores, timeout=30, **ignoring)), 4 * cores
