"""Pages and web archives."""

import datetime
import gzip
import io
import json
import multiprocessing
import re
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import brotli
import pytest
import urllib3
from bench.pages import mean_f1, write_warc
from helpers import ARTICLES, needs_real_data, save
from warcio.warcwriter import WARCWriter

import semtasks
from semtasks import InputError
from semtasks.data import limits
from semtasks.data.formats import markup, pages
from semtasks.data.records.articles import read_articles
from semtasks.data.records.fetched import read_page
from semtasks.data.samples import SAMPLES

SAVED = SAMPLES / "saved"
PAGE = (SAVED / "lighthouse.html").read_text("utf-8")
GERMAN = (SAVED / "leuchtturm.html").read_text("utf-8")
MENU = '<html><head><title>Home</title></head><body><nav><a href="/a">News</a> <a href="/b">Sport</a></nav></body>'


def fields(entry):
    return entry.article.title, entry.article.text, entry.date, entry.url, entry.source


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


@pytest.mark.parametrize(
    ("label", "codec", "sentence"),
    [
        ("iso-8859-2", "iso-8859-2", "Śledztwo wciąż trwa, a straż pracowała do świtu."),
        ("iso-8859-1", "cp1252", "L’entrepôt a brûlé – deux millions d’€ de dégâts."),
        ("gb2312", "gbk", "朱镕基昨天视察了受灾的村庄，并看望了村民。"),
        ("windows-1256", "cp1256", "اندلع حريق في مستودع للأثاث مساء الاثنين."),
        ("iso-2022-jp", "iso-2022-jp", "月曜日の夜、家具の倉庫で火災が発生した。"),
    ],
)
def test_a_declared_encoding_is_followed(tmp_path, label, codec, sentence):
    page = f"<html><head>{{}}<title>News</title></head><body><article><p>{sentence}</p></article></body></html>"
    (tmp_path / "a.html").write_bytes(page.format(f'<meta charset="{label}">').encode(codec))
    feed = f'<?xml version="1.0" encoding="{label}"?><rss><item><description>{sentence}</description></item></rss>'
    (tmp_path / "b.xml").write_bytes(feed.encode(codec))
    write_warc(tmp_path / "c.warc", [page.format("").encode(codec)], {"Content-Type": f"text/html; charset={label}"})
    assert [entry.article.text for entry in read_articles(tmp_path)] == [sentence] * 3


def test_a_wrong_declaration_is_reported_and_can_be_overruled(tmp_path, capsys):
    (tmp_path / "a.html").write_text(GERMAN.replace("utf-8", "iso-8859-1"), "utf-8")
    read_articles(tmp_path)
    assert "declares the wrong encoding" in capsys.readouterr().err
    (entry,) = read_articles(tmp_path, semtasks.ReadOptions(encoding="utf-8"))
    assert entry.article == read_articles(SAVED / "leuchtturm.html")[0].article


@pytest.mark.parametrize("day", [datetime.date.today() + datetime.timedelta(days=1), datetime.date(1989, 11, 9)])
def test_a_page_has_the_times_that_it_states(day):
    stated = {"datePublished": f"{day}T00:30:00+13:00", "dateModified": f"{day}T02:00:00+13:00"}
    page = re.sub("<meta [^>]*published_time[^>]*>", "", PAGE)
    page = page.replace("</head>", f'<script type="application/ld+json">{json.dumps(stated)}</script></head>')
    page = page.replace("</body>", '<aside><time datetime="2024-01-05">5 January 2024</time></aside></body>')
    (entry,) = read_articles([{"text": page}])
    assert [entry.date, entry.updated] == list(stated.values())


@pytest.mark.parametrize("suffix", ["_files", "-Dateien", "_fichiers", ".files", "_pliki"])
def test_the_folder_that_a_browser_saves_beside_a_page_is_passed_over(tmp_path, suffix):
    for name in ("my-page.html", f"my-page{suffix}/advert.html", "my-page_archive/old.html"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(PAGE, "utf-8")
    assert [entry.id for entry in read_articles(tmp_path)] == ["my-page", "old"]


def test_a_fetched_page_reads_as_its_file_does_in_any_thread(capsys):
    address, content = "https://www.post.example/1", GERMAN.encode("cp1252")
    with ThreadPoolExecutor(4) as threads:
        (entry,) = set(threads.map(lambda _: read_page(content, address, "text/html; charset=latin1"), range(8)))
    assert fields(entry) == (*fields(read_articles(SAVED / "leuchtturm.html")[0])[:3], address, "post.example")
    for content, kind, cause in [(MENU, "", "hold no article"), (PAGE, "application/pdf", "not a web page")]:
        with pytest.raises(InputError, match=cause):
            read_page(content.encode(), address, kind)
    assert not entry.is_summary and not capsys.readouterr().err


def test_an_archive_as_a_browser_writes_it(tmp_path, capsys):
    zstd = urllib3.response.zstd
    page, chunks = (
        PAGE.encode(),
        b"%x\r\n%s\r\n0\r\n\r\n" % (len(gzip.compress(PAGE.encode())), gzip.compress(PAGE.encode())),
    )
    write_warc(tmp_path / "a.warc", [brotli.compress(page)], {"Content-Encoding": "br"})
    write_warc(tmp_path / "b.warc", [zstd.compress(page)], {"Content-Encoding": "zstd"})
    write_warc(tmp_path / "c.warc", [page], {"Content-Encoding": "br"})
    write_warc(tmp_path / "d.warc", [chunks], {"Transfer-Encoding": "Chunked", "Content-Encoding": "gzip"})
    with (tmp_path / "e.warc").open("wb") as file:
        writer = WARCWriter(file, gzip=False)
        for address in ("https://a.example/1", "urn:pageinfo:https://a.example/1"):
            headers = {"warc_content_type": "text/html", "warc_headers_dict": {"WARC-Truncated": "length"}}
            writer.write_record(writer.create_warc_record(address, "resource", io.BytesIO(page), len(page), **headers))
    (wanted,) = read_articles(SAVED / "lighthouse.html")
    assert [entry.article for entry in read_articles(tmp_path)] == [wanted.article] * 5
    assert "1 page(s) were cut short by the crawler: rows 1 of e.warc" in capsys.readouterr().err


def test_a_daemonic_process_reads_pages_without_workers(tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "_BEFORE_WORKERS", 2)
    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert len(read_articles(write_warc(tmp_path / "a.warc", [PAGE.encode()] * 3))) == 3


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
        "read_articles(sys.argv[1]); print(*{'trafilatura', 'lxml', 'bs4', 'pandas', 'chardet', 'feedparser',"
        " 'warcio', 'dateparser', 'loky'}"
        " & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", script, ARTICLES], text=True).strip()


@needs_real_data
def test_real_pages():
    assert mean_f1(lambda path: read_articles(path)[0].article.text) >= 0.92
