"""RSS, Atom, JSON Feed and news sitemaps, on disk and fetched."""

import json
import time
from email.utils import parsedate_to_datetime
from html import escape
from xml.etree import ElementTree

import pytest
from helpers import SHARED, needs_real_data, serve

import semtasks
from semtasks import InputError
from semtasks.data import limits
from semtasks.data.records.articles import read_articles
from semtasks.data.records.dates import instant
from semtasks.data.records.fetched import read_feed
from semtasks.data.samples import SAMPLES

PAGE = (SAMPLES / "saved" / "lighthouse.html").read_text("utf-8")
ADDRESS = "https://me:SECRET@feeds.example/SECRET/rss?key=SECRET"
NAMESPACES = (
    'xmlns:media="http://search.yahoo.com/mrss/" xmlns:dc="http://purl.org/dc/elements/1.1/" '
    'xmlns:content="http://purl.org/rss/1.0/modules/content/" xmlns:sy="http://purl.org/rss/1.0/modules/syndication/" '
    'xmlns:feedburner="http://rssnamespace.org/feedburner/ext/1.0"'
)
TITLE, SITE = "<title>A flood</title>", "<link>https://www.courier.example/news/</link>"
CAPTION = '<media:description type="plain">A heron stands in the shallows below the old mill.</media:description>'
PUBLISHED, UPDATED = "2026-03-03T09:15:00+01:00", "2026-03-03T12:00:00+01:00"
FEEDS = {
    "Atom": f"""<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="ms"><title>Courier</title>
        <link href="https://courier.example/"/><entry>{TITLE}<link href="/1"/>
        <published>{PUBLISHED}</published><updated>{UPDATED}</updated></entry></feed>""",
    "JSON Feed": json.dumps(
        {"version": "https://jsonfeed.org/version/1.1", "title": "Courier", "language": "ms"}
        | {"home_page_url": "https://courier.example/"}
        | {"items": [{"title": "A flood", "url": "/1", "date_published": PUBLISHED, "date_modified": UPDATED}]}
    ),
    "sitemap": f"""<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"
        xmlns:n="http://www.google.com/schemas/sitemap-news/0.9"><url><loc>https://courier.example/</loc></url>
        <url><loc>https://courier.example/1</loc><lastmod>{UPDATED}</lastmod><n:news><n:title>A flood</n:title>
        <n:publication><n:language>ms</n:language></n:publication>
        <n:publication_date>{PUBLISHED}</n:publication_date></n:news></url></urlset>""",
}


def rss(*items, before=""):
    return f'<?xml version="1.0"?>\n{before}<rss version="2.0" {NAMESPACES}><channel>{"".join(items)}</channel></rss>'


def one_entry(item, head=SITE):
    (entry,) = read_feed(rss(head, f"<item>{item}</item>").encode(), ADDRESS).entries
    return entry


def described(html):
    return one_entry(f"{TITLE}<description>{escape(html)}</description>").article.text


def test_three_kinds_of_feed_give_their_fullest_text(tmp_path):
    body, url = (
        "<p>Fish &amp; chips cost <b>more</b>.</p><script>x()</script><p>Oil is dear.</p>",
        "https://a.example/1",
    )
    (tmp_path / "a.rss").write_text(
        rss(
            f"<item><title>Fish &amp; chips</title><link>{url}</link><pubDate>Tue, 03 Mar 2026 23:15:00 -0500</pubDate>"
            f"<description><![CDATA[{body}]]></description></item>"
        )
    )
    (tmp_path / "feed").write_text(
        '<feed xmlns="http://www.w3.org/2005/Atom"><entry><title type="html">Fish &amp;amp; chips</title>'
        f'<link href="{url}"/><updated>2026-03-03T23:15:00-05:00</updated><summary>Short.</summary>'
        f'<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">{body}</div></content></entry></feed>',
        "utf-16",
    )
    item = {"id": url, "url": url, "title": "Fish & chips", "summary": "Short.", "content_html": body}
    item["date_published"] = "2026-03-03T23:15:00-05:00"
    (tmp_path / "c.json").write_text(json.dumps({"title": "Feed", "description": "All our news", "items": [item]}))
    wanted = ("Fish & chips", "Fish & chips cost more.\nOil is dear.", "2026-03-03T23:15:00-05:00", url, "a.example")
    assert [(e.id, *e.inputs, e.date, e.url, e.source) for e in read_articles(tmp_path)] == [(url, *wanted)] * 3


def test_a_broken_feed_gives_what_it_can(tmp_path, capsys):
    items = ["<item><title>Q & A</title></item>", "<item><guid>2</guid></item>", "<item><title>Last</title></item>"]
    (tmp_path / "a.xml").write_text(rss(*items)[:-12])
    assert [entry.article.title for entry in read_articles(tmp_path / "a.xml")] == ["Q & A", "Last"]
    said = capsys.readouterr().err
    assert "line 2: the feed is broken or cut off" in said and "1 item(s) have neither title nor text: rows 2" in said


@pytest.mark.parametrize(
    ("content", "cause"),
    [(rss(), "holds no articles"), (rss("<a>" * 100_000), "nested deeper"), (rss(" " * limits.FEED_SIZE), "32 MiB")],
    ids=["empty", "deep", "large"],
)
def test_a_feed_that_is_refused(tmp_path, content, cause):
    (tmp_path / "a.xml").write_text(content)
    start = time.process_time()
    with pytest.raises(InputError, match=cause):
        semtasks.data_check(tmp_path / "a.xml")
    assert time.process_time() - start < 5


def test_nothing_is_fetched_and_no_entity_is_resolved(tmp_path):
    (tmp_path / ".private").write_text("expanded")
    asked = []
    with serve(lambda path, _: asked.append(path) or (200, b"expanded")) as url:
        entities = f'<!ENTITY a "expanded">\n<!ENTITY b SYSTEM "{url}/b">\n<!ENTITY c SYSTEM "{tmp_path}/.private">'
        item = f"<item><title>Title &a; &b; &c;</title><link>{url}/link</link></item>"
        for encoding in ("utf-8", "utf-16"):
            feed = rss(item, before=f'<!DOCTYPE rss SYSTEM "{url}/dtd" [\n{entities}\n]>')
            (tmp_path / f"{encoding}.xml").write_text(feed, encoding)
        (tmp_path / "page.html").write_text(PAGE.replace("https://harbourpost.example", url), "utf-8")
        entries = read_articles(tmp_path)
    assert len(entries) == 3 and not asked and "expanded" not in str(entries)


@pytest.mark.parametrize(
    ("item", "text", "is_summary"),
    [
        (
            f'<description>It rained.</description><media:content medium="image">{CAPTION}</media:content>',
            "It rained.",
            True,
        ),
        (f'<media:content medium="image"/>{CAPTION}<description>It rained.</description>', "It rained.", True),
        (f'<media:content medium="image"/>{CAPTION}', "", True),
        (f'<media:group><media:content type="video/mp4"/>{CAPTION}</media:group>', "A heron st", True),
        ("<description>It rained.</description><content:encoded>It rained.</content:encoded>", "It rained.", True),
        ("<description>Rain.</description><content:encoded>It rained.</content:encoded>", "It rained.", False),
    ],
)
def test_a_caption_is_the_text_only_of_a_recording(item, text, is_summary):
    entry = one_entry(TITLE + item)
    assert (entry.article.text[:10], entry.is_summary) == (text, is_summary)


@pytest.mark.parametrize(
    ("html", "text"),
    [
        *((text, text) for text in ("Prices <target, rates >2%.", "If a<b and c>d", "<속보> 화재", "السعر <٥ ريالات")),
        ("<p>Growth <forecast for months.</p><p>Rates stay", "Growth <forecast for months.\nRates stay"),
        ('<o:p>It rained.</o:p><video controls></video> <a href="https://a.exa', "It rained."),
    ],
)
def test_an_angle_bracket_that_opens_no_tag_is_text(html, text):
    assert described(html) == text


def test_a_description_of_links_only_is_not_the_text():
    link = '<a href="https://forum.example/item?id=7">{}</a>'.format
    labels = f"<p>Article: {link('https://forum.example/item?id=7')}</p><p>Points: 12</p>"
    for html in (
        labels,
        f"{link('A flood in the old town')} <font>The Courier</font>",
        link("评论"),
        "https://forum.example/7",
    ):
        assert described(html) == read_articles([{"title": "A flood", "summary": html}])[0].article.text == ""
    for prose in (
        "It rained.",
        "The old town is under water again",
        "河水上涨老城区再次被洪水淹没",
        "غمرت المياه البلدة.",
    ):
        assert described(f"{prose}<br>{link('Read more on our site ' * 3)}").startswith(prose)


def test_a_description_that_a_whole_feed_shares_is_not_the_text():
    items = [f"<item><title>Title {n}</title><description>Click to read on.</description></item>" for n in range(3)]
    feed = read_feed(rss(*items).encode(), ADDRESS)
    assert [entry.article.whole for entry in feed.entries] == ["Title 0", "Title 1", "Title 2"]
    assert "placeholder 'Click to read on.'" in feed.warnings[0]


@pytest.mark.parametrize(
    ("item", "url", "source"),
    [
        ("<link>https://archive.is/newest/https://post.example/1</link>", "https://post.example/1", "post.example"),
        ("<link>1.html</link>", "https://www.courier.example/news/1.html", "courier.example"),
        ("<guid>12345</guid>", "", "courier.example"),
        ("<link>https://t.co/abc</link>", "https://t.co/abc", "courier.example"),
        ("<link>https://t.co/a</link><guid>https://post.example/1</guid>", "https://post.example/1", "post.example"),
        (
            "<link>https://rss.example/~r/1</link><feedburner:origLink>https://post.example/1</feedburner:origLink>",
            "https://post.example/1",
            "post.example",
        ),
        ('<link>https://t.co/a</link><source url="https://post.example">Post</source>', "https://t.co/a", "Post"),
    ],
)
def test_an_entry_has_its_own_link_and_outlet(item, url, source):
    entry = one_entry(TITLE + item)
    assert (entry.url, entry.source) == (url, source)


def test_a_feeds_language_holds_unless_the_text_shows_another():
    head = "<language>en-US</language>"
    titles = ["G7 in 2026", "El río se desbordó anoche y la ciudad vieja quedó inundada", "河水上涨，老城被淹"]
    assert [one_entry(f"<title>{title}</title>", head).article.language for title in titles] == ["en", "es", "zh"]


def test_dublin_cores_date_is_that_of_publication():
    entry = one_entry(f"{TITLE}<dc:date>{PUBLISHED}</dc:date>")
    assert (entry.date, entry.updated) == (PUBLISHED, "")


@pytest.mark.parametrize("kind", FEEDS)
def test_a_fetched_feed_reads_as_its_file_does(tmp_path, capsys, kind):
    content = FEEDS[kind].replace("A flood", "Banjir").encode()
    (tmp_path / "feed").write_bytes(content)
    feed = read_feed(content, ADDRESS, "text/html")
    (entry,) = feed.entries
    assert feed.entries == read_articles(tmp_path / "feed", unique_ids=False) and not capsys.readouterr().err
    assert (entry.article.title, entry.article.language, entry.is_summary) == ("Banjir", "ms", True)
    assert (entry.date, entry.updated, entry.url) == (PUBLISHED, UPDATED, "https://courier.example/1")
    assert (feed.title, feed.site) == (("", "") if kind == "sitemap" else ("Courier", "https://courier.example/"))


@pytest.mark.parametrize(
    ("head", "minutes"),
    [
        ("<ttl>90</ttl>", 90),
        ("<ttl>soon</ttl>", None),
        ("<sy:updatePeriod>daily</sy:updatePeriod><sy:updateFrequency>4</sy:updateFrequency>", 360),
    ],
)
def test_a_feed_says_how_often_to_ask(head, minutes):
    feed = read_feed(rss(head).encode(), ADDRESS)
    assert (feed.ttl, feed.entries) == (minutes, [])


@pytest.mark.parametrize("head", ["", f"<link>{ADDRESS}</link>", "<link>https://feeds.example/SECRET/rss</link>"])
def test_the_address_of_a_feed_does_not_leak(head):
    items = [f"<item>{TITLE}<link>{link}</link></item>" for link in ("/1", "2", "#3", "")]
    feed = read_feed(rss(head, *items, "<item/><item>Q & A").encode(), ADDRESS)
    assert feed.entries[0].url == "https://feeds.example/1" and feed.warnings and "SECRET" not in repr(feed)


@pytest.mark.parametrize("content", ["", PAGE, '{"error": "no"}', "{broken", "\0\1", str(SAMPLES / "articles.jsonl")])
def test_what_is_no_feed_is_refused(content):
    with pytest.raises(InputError, match=r"^feeds\.example") as refusal:
        read_feed(content.encode(), ADDRESS, "application/rss+xml")
    assert "SECRET" not in str(refusal.value)


@needs_real_data
def test_real_feeds():
    outlets = {"economist.com", "ft.com", "nytimes.com", "wsj.com"}
    assert {entry.source for entry in read_articles(SHARED / "polls/2026-02-20")} == outlets
    path = SHARED / "polls/others/latimes.xml"
    for entry, item in zip(read_articles(path), ElementTree.parse(path).iter("item"), strict=True):
        assert entry.article.text.split()[:2] == item.findtext("description").replace("<p>", "").split()[:2]
        assert instant(entry.date) == parsedate_to_datetime(item.findtext("pubDate"))


@needs_real_data
def test_inputs_from_bug_reports():
    cases = SHARED.parent / "cases"
    for name, wanted in json.loads((cases / "expected.json").read_text("utf-8")).items():
        if name.startswith("reading/"):
            entries = read_articles(cases / name)
            columns = zip(*((e.day, e.date, e.source, e.url, e.article.title) for e in entries), strict=True)
            found = dict(zip(("dates", "times", "sources", "urls", "titles"), map(list, columns), strict=True))
            assert len(entries) == wanted["rows"] and all(found[key] == wanted[key] for key in found.keys() & wanted), (
                name
            )
