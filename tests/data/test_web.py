"""Pages, feeds and web archives."""

import gzip
import io
import json
import subprocess
import sys
import time
import tracemalloc

import pytest
from bench.pages import mean_f1, write_warc
from helpers import ARTICLES, needs_real_data, save, serve
from warcio.warcwriter import WARCWriter

import semtasks
from semtasks import InputError
from semtasks.data import limits
from semtasks.data.formats import markup, pages
from semtasks.data.records.articles import read_articles
from semtasks.data.samples import SAMPLES

SAVED = SAMPLES / "saved"
PAGE = (SAVED / "lighthouse.html").read_text("utf-8")
GERMAN = (SAVED / "leuchtturm.html").read_text("utf-8")
MENU = '<html><head><title>Home</title></head><body><nav><a href="/a">News</a> <a href="/b">Sport</a></nav></body>'


def fields(entry):
    return entry.article.title, entry.article.text, entry.date, entry.url, entry.source


def rss(*items, before=""):
    return f'<?xml version="1.0"?>\n{before}<rss version="2.0"><channel>{"".join(items)}</channel></rss>'


def test_a_page_gives_its_article_without_the_furniture():
    (entry,) = read_articles(SAVED / "lighthouse.html")
    paragraphs = [line[3:-4] for line in PAGE.splitlines() if line.startswith("<p>")]
    assert entry.given_id == "lighthouse" and fields(entry) == (
        "Lighthouse rolled 70 metres back from crumbling cliff",
        "\n".join(paragraphs),
        "2025-05-12T17:20:00+01:00",
        "https://harbourpost.example/lighthouse",
        "harbourpost.example",
    )


def test_a_page_reads_the_same_however_it_was_saved(tmp_path):
    (wanted,) = read_articles(SAVED / "leuchtturm.html")
    for name, content in {
        "a.htm": GERMAN.replace("utf-8", "iso-8859-1").encode("latin-1"),
        "b.html": GERMAN.encode("utf-16"),
        "c.html.gz": gzip.compress(GERMAN.encode()),
        "index.php": b"\xef\xbb\xbf<!-- saved from url -->\r\n" + GERMAN.encode(),
        "cut.html": GERMAN.encode() + "ü".encode()[:1],
        "d.txt": GERMAN.encode(),
    }.items():
        (tmp_path / name).write_bytes(content)
    save(tmp_path / "cells.csv", [{"text": GERMAN}])
    write_warc(tmp_path / "e.warc", [GERMAN.encode("cp1252")], {"Content-Type": "text/html; charset=ISO-8859-1"})
    write_warc(tmp_path / "f.warc.gz", [gzip.compress(GERMAN.encode())], {"Content-Encoding": "gzip"})
    found = [fields(entry)[:3] for entry in read_articles(tmp_path)]
    assert found == [fields(wanted)[:3]] * 9


def test_a_row_wins_over_its_page_and_stays_when_the_page_is_empty(capsys):
    first, second = read_articles([{"text": PAGE, "title": "Mine"}, {"text": MENU, "title": "Kept"}])
    assert (first.article.title, first.day, second.article.whole) == ("Mine", "2025-05-12", "Kept")
    assert "1 page(s) hold no article: rows 2" in capsys.readouterr().err


def test_broken_pages_are_named_and_the_rest_is_read(tmp_path, cli):
    for name, content in {
        "good.html": PAGE,
        "good_files/advert.html": GERMAN,
        "menu.html": MENU,
        "empty.html": "",
        "deep.html": "<html><body>" + "<div>" * 5000 + "Deep down.",
        "huge.html": PAGE + " " * limits.PAGE_SIZE,
        "busy.html": PAGE + "<br>" * limits.PAGE_TAGS,
        "sitemap.xml": '<?xml version="1.0"?><urlset></urlset>',
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content, "utf-8")
    result = cli("data", "check", tmp_path, "--json")
    found = json.loads(result.out)
    assert (found["n"], found["skipped"], found["counts"]["no_article"]) == (1, 6, 1)
    for words in ("no article: menu.html", "HTML: empty.html", "levels: deep.html", "tags: busy.html, huge.html"):
        assert words in result.err
    assert "sitemap.xml: a sitemap without headlines" in result.err and "not be read: sitemap.xml" in result.err
    with pytest.raises(InputError, match=r"deep\.html holds no articles: 1 page\(s\) are nested deeper"):
        read_articles(tmp_path / "deep.html")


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
    assert [(entry.id, *fields(entry)) for entry in read_articles(tmp_path)] == [(url, *wanted)] * 3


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


def test_an_archive_gives_its_pages_in_order_and_counts_the_rest(tmp_path, capsys):
    path, chunks = tmp_path / "a.warc.gz", f"6\r\n<html>\r\n{len(PAGE.encode()):x}\r\n{PAGE}\r\n0\r\n\r\n"
    with path.open("wb") as file:
        writer = WARCWriter(file)
        writer.write_record(writer.create_warcinfo_record("a.warc.gz", {"software": "a test"}))
        for name, kind, content in [
            ("1", "request", "GET /1 HTTP/1.1\r\n\r\n"),
            ("1", "response", f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n{GERMAN}"),
            ("2", "response", f"HTTP/1.1 404 Not Found\r\nContent-Type: text/html\r\n\r\n{PAGE}"),
            ("3", "response", "HTTP/1.1 200 OK\r\nContent-Type: image/png\r\n\r\nPNG"),
            (
                "4",
                "response",
                f"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n{chunks}",
            ),
        ]:
            writer.write_record(
                writer.create_warc_record(f"https://a.example/{name}", kind, io.BytesIO(content.encode()))
            )
    found = [(entry.id, entry.article.title[:10]) for entry in read_articles(path)]
    assert found == [("https://a.example/1", "Leuchtturm"), ("https://a.example/4", "Lighthouse")]
    said = capsys.readouterr().err
    assert "2 record(s) are not replies" in said and "other than 200: rows 4" in said and "not HTML: rows 5" in said
    assert "cut off" not in said


@pytest.mark.parametrize("name", ["a.warc", "a.warc.gz"])
def test_an_archive_cut_anywhere_gives_its_whole_records_and_says_so(tmp_path, capsys, name):
    path = tmp_path / name
    whole = write_warc(path, [PAGE.encode()]).read_bytes()
    second = write_warc(path, [GERMAN.encode()]).read_bytes()
    headers_end = [second.index(b"HTTP/1.1")] if name == "a.warc" else []
    for cut in (*range(3, len(second) - 20, 41), *headers_end):
        path.write_bytes(whole + second[:cut])
        assert [entry.article.title[:10] for entry in read_articles(path)] == ["Lighthouse"], cut
        assert "cut off or damaged after record 1, at byte" in capsys.readouterr().err, cut


def test_workers_give_the_same_articles_and_few_pages_are_held(tmp_path, monkeypatch):
    padding = f"<!-- {'x' * 200_000} -->"
    path = write_warc(tmp_path / "a.warc.gz", [(PAGE.replace("1868", str(n)) + padding).encode() for n in range(100)])
    monkeypatch.setattr(pages, "_BEFORE_WORKERS", 1000)
    alone = read_articles(path)
    monkeypatch.setattr(pages, "_BEFORE_WORKERS", 2)
    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    monkeypatch.setattr(markup, "parse", _once(markup.parse))
    tracemalloc.start()
    together = read_articles(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert together == alone and len(set(alone)) == 100 and peak < 100 * len(padding) / 3


def _once(function):
    """After the first page, this process must leave the work to the others."""
    calls = iter([function])
    return lambda html: next(calls)(html)


def test_the_saved_samples_and_what_data_check_shows(tmp_path, cli):
    semtasks.data_sample(tmp_path)
    result = cli("data", "check", tmp_path / "saved")
    assert not result.err and "Read: 8 articles, 0 skipped" in result.out and "Articles with no date: 0" in result.out
    assert "date: from published or the page, as in '2025-05-12T19:45:00+01:00'" in result.out


def test_a_plain_table_imports_none_of_the_libraries():
    script = (
        "import sys, semtasks.cli.app; from semtasks.data.records.articles import read_articles;"
        "read_articles(sys.argv[1]); print(*{'trafilatura', 'lxml', 'feedparser', 'warcio', 'dateparser', 'loky'}"
        " & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", script, ARTICLES], text=True).strip()


@needs_real_data
def test_real_pages():
    assert mean_f1(lambda path: read_articles(path)[0].article.text) >= 0.92
