"""The pages that new entries link to, read as fuller versions of those entries."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from semtasks import console
from semtasks.data import links
from semtasks.data.records import Article, Entry
from semtasks.data.records.fetched import read_page
from semtasks.errors import InputError
from semtasks.stories.following import addresses, client, feeds
from semtasks.stories.following.client import Answer, Failure
from semtasks.stories.following.crawling import Crawler, Link, Postponed
from semtasks.stories.intake.removals import is_removed
from semtasks.stories.intake.sameness import Candidate, tells_the_same
from semtasks.stories.store.index import Index
from semtasks.stories.store.subscriptions import PageStatus, Subscription, Subscriptions

_ECHOED = 0.15
"""A page's text has at least this share of its entry's telling words."""
_ANOTHER_TEXT = "it does not tell the entry's story, and may ask for consent or payment"


@dataclass
class _Page:
    link: Link
    feed: Subscription
    entries: list[Entry] = field(default_factory=list)
    """Those that link to it, without secrets."""


@dataclass
class FullTexts:
    """What one poll's pages gave, and what to remember of them."""

    versions: list[Entry] = field(default_factory=list)
    missed: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How many pages each feed, by its shown address, went without for each cause."""
    statuses: dict[str, PageStatus] = field(default_factory=dict)
    resting: dict[str, float] = field(default_factory=dict)

    def miss(self, feed: Subscription, cause: str) -> None:
        self.missed[addresses.shown(feed.state.url), cause] += 1

    def save(self, subscriptions: Subscriptions) -> None:
        subscriptions.mark_pages(self.statuses)
        subscriptions.rest_hosts(self.resting)


def fetch(index: Index, brought: Iterable[tuple[Subscription, Sequence[Entry]]]) -> FullTexts:
    """The pages of those entries that are new."""
    found = FullTexts()
    with index.reading():
        pages = {page.link: page for page in _wanted(index, brought, found)}
        crawler = Crawler(index.subscriptions.resting_hosts())
    versions: dict[Link, Entry] = {}
    with console.Meter("Fetching pages", len(pages), "pages") as meter:
        for link, answer in crawler.answers(pages):
            page = pages[link]
            status = PageStatus.POSTPONED if isinstance(answer, Postponed) else PageStatus.ASKED
            found.statuses |= dict.fromkeys(map(_name_of_page, page.entries), status)
            try:
                versions[link] = _version(page, answer)
            except Failure as failure:
                found.miss(page.feed, str(failure))
            meter.advance()
    walls = _under_several_titles(versions.values())
    for link, page in pages.items():
        if link in versions and versions[link].article.text in walls:
            found.miss(page.feed, _ANOTHER_TEXT)
        elif link in versions:
            found.versions.append(versions[link])
    found.resting = crawler.resting
    return found


def _wanted(index: Index, brought: Iterable[tuple[Subscription, Sequence[Entry]]], found: FullTexts) -> list[_Page]:
    pages: dict[str, _Page] = {}
    for feed, entries in brought:
        trust, base = feeds.trust_of(feed), addresses.parsed(feed.state.url)
        for entry in entries:
            bare = feeds.without_secrets(entry, trust)
            if not entry.url or not _lacks_page(index, bare):
                continue
            try:
                link = Link(client.reached(entry.url, base, trust), trust)
            except Failure as failure:
                found.miss(feed, str(failure))
                continue
            page = pages.setdefault(links.cleaned(str(link.url.with_user(None))), _Page(link, feed))
            page.entries.append(bare)
    return list(pages.values())


def _lacks_page(index: Index, entry: Entry) -> bool:
    if is_removed(index.record, [entry]):
        return False
    if status := index.subscriptions.page_status(_name_of_page(entry)):
        return status is PageStatus.POSTPONED
    return not any(tells_the_same(held, entry) for held in index.record.entries_at(entry.url))


def _name_of_page(entry: Entry) -> str:
    """With the title, since some outlets use one link for one story after another."""
    return f"{links.cleaned(entry.url)}\n{entry.article.title}"


def _version(page: _Page, answer: Answer | Failure) -> Entry:
    """The entry with its page's text. All else stays as the feed gave it, so it is the same article."""
    if isinstance(answer, Failure):
        raise answer
    if not answer.succeeded:
        raise Failure(answer.status_line)
    try:
        read = read_page(answer.body, page.entries[0].url, answer.content_type)
    except InputError:
        raise Failure("it holds no article") from None
    except Exception as error:  # one page that trips a parser must not cost the others their poll
        raise Failure(f"it is too damaged to read ({type(error).__name__})") from None
    text = page.link.trust.bare_text(read.article.text)
    entry = next((entry for entry in page.entries if is_page_of(entry, read)), None)
    if entry is None:
        raise Failure(_ANOTHER_TEXT)
    if len(text) <= len(entry.article.text):
        raise Failure("it has no more text than the entry")
    return replace(entry, article=replace(entry.article, text=text), is_summary=False)


def is_page_of(entry: Entry, page: Entry) -> bool:
    """A paywall keeps the article's title, so the text under the title must take up the entry's words too."""
    body = Article(page.article.text.replace(entry.article.title, ""))
    telling = Candidate(entry).telling
    echoed = telling & Candidate(replace(page, article=body)).words
    return len(echoed) >= _ECHOED * len(telling) and tells_the_same(entry, page)


def _under_several_titles(versions: Iterable[Entry]) -> set[str]:
    """The texts of an outlet's walls. An agency's text also has many titles, but one at each outlet."""
    titles: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for version in versions:
        titles[version.source, version.article.text].add(version.article.title)
    return {text for (_, text), own in titles.items() if len(own) > 2}
