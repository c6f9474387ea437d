"""Services' replies, scrapers' dumps, and text files."""

import json

import pandas
import pytest
from helpers import SHARED, needs_real_data, save

from semtasks import InputError, ReadOptions, data_check
from semtasks.data.records.articles import read_articles

TITLE, TEXT, URL, TIME = "A flood", "The river rose.", "https://courier.example/1", "2026-03-03T09:15:00Z"
MAIL_TIME, HTML = "Tue, 03 Mar 2026 09:15:00 GMT", f"<p>{TEXT}</p>"
NEWSAPI = {"source": {"id": None, "name": "Courier"}, "title": TITLE, "description": "Short.", "url": URL}
NEWSAPI |= {"publishedAt": TIME, "content": f"{TEXT} [+120 chars]"}
GUARDIAN = {"id": "a", "webTitle": TITLE, "webUrl": URL, "webPublicationDate": TIME, "tags": [{"webTitle": "Floods"}]}
COMMON = {"title": TITLE, "url": URL}
SHAPES = {
    "NewsAPI": ({"status": "ok", "page": 1, "articles": [NEWSAPI]}, TEXT, "Courier"),
    "Guardian": ({"response": {"results": [GUARDIAN | {"fields": {"body": HTML, "bodyText": TEXT}}]}}, TEXT, None),
    "Guardian's trail": ({"response": {"results": [GUARDIAN | {"fields": {"trailText": TEXT}}]}}, TEXT, None),
    "Guardian's bare item": (GUARDIAN, "", None),
    "GDELT": ({"articles": [COMMON | {"seendate": "20260303T091500Z", "domain": "c.example"}]}, "", "c.example"),
    "feedparser": (
        {
            "feed": {"title": "Feed", "links": [{"href": URL, "title": "Home"}]},
            "entries": [
                {"title": TITLE, "link": URL, "published": MAIL_TIME, "source": {"href": URL, "title": "Courier"}}
                | {"summary": "Short.", "content": [{"type": "text/plain", "value": "The"}, {"value": HTML}]}
            ],
        },
        TEXT,
        "Courier",
    ),
    "GNews": (
        [COMMON | {"description": TEXT, "published date": MAIL_TIME, "publisher": {"href": URL, "title": "Courier"}}],
        TEXT,
        "Courier",
    ),
    "Media Cloud": ([COMMON | {"media_name": "Courier", "publish_date": TIME, "text": TEXT}], TEXT, "Courier"),
    "news-please": (
        {URL: COMMON | {"text": None, "maintext": TEXT, "description": "Short.", "date_publish": TIME, "authors": []}},
        TEXT,
        None,
    ),
    "a search engine": (
        {"hits": {"hits": [{"_source": COMMON | {"body": [TEXT], "date": {"$date": TIME}, "source": "Courier"}}]}},
        TEXT,
        "Courier",
    ),
    "a feed reader": (
        {
            "title": "Starred",
            "updated": 1772600000,
            "items": [
                {"title": TITLE, "published": 1772529300, "alternate": [{"href": URL, "type": "text/html"}]}
                | {"summary": {"direction": "ltr", "content": HTML}, "origin": {"streamId": "7", "title": "Courier"}}
            ],
        },
        TEXT,
        "Courier",
    ),
    "Meltwater": (
        [{"Date": TIME, "Headline": TITLE, "URL": URL, "Opening Text": TEXT, "Hit Sentence": "rose"}],
        TEXT,
        None,
    ),
    "related articles": (COMMON | {"date": TIME, "articles": [{"title": "Another"}]}, "", None),
}


def written(path, content):
    path.write_text(content, "utf-8")
    return path


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("indent", [None, 1])
def test_a_reply_gives_its_articles(tmp_path, capsys, name, indent):
    reply, text, source = SHAPES[name]
    path = written(tmp_path / "a.json", json.dumps(reply, indent=indent))
    (entry,) = read_articles(path)
    assert (entry.article.title, entry.article.text, entry.url) == (TITLE, text, URL)
    assert (entry.date, entry.source) == ("2026-03-03T09:15:00+00:00", source or "courier.example")
    assert data_check(path).n == 1 and not capsys.readouterr().err


def test_a_reply_that_pandas_saved_reads_the_same(tmp_path):
    pandas.DataFrame([NEWSAPI]).to_csv(tmp_path / "a.csv")
    pandas.json_normalize([NEWSAPI]).to_csv(tmp_path / "b.csv", index=False)
    assert read_articles(tmp_path / "a.csv") == read_articles(tmp_path / "b.csv") == read_articles([NEWSAPI])


def test_a_dotted_name_reaches_a_nested_field():
    reply = {"found": [{"id": 1, "title": TITLE}, {"id": 2, "title": TITLE, "extra": {"parts": [{"prose": TEXT}]}}]}
    found = read_articles([reply], ReadOptions(columns={"text": "extra.parts.prose"}))
    assert [entry.article.text for entry in found] == ["", TEXT]


def test_a_headline_named_as_the_text_is_still_the_title():
    (entry,) = read_articles([{"headline": TITLE}], ReadOptions(columns={"text": "headline"}))
    assert entry.article.title == entry.article.whole == TITLE


def test_each_row_takes_the_first_column_that_is_filled(tmp_path):
    rows = [{"text": "", "maintext": "a", "summary": "c"}, {"text": "b", "maintext": "", "summary": "c"}]
    rows.append({"text": "", "maintext": " ", "summary": "c"})
    assert [entry.article.text for entry in read_articles(save(tmp_path / "a.csv", rows))] == ["a", "b", "c"]


def test_text_that_is_not_markup_is_left_alone():
    texts = ["If a < b and c > d & e", '{"name": "x"}', "Use the <table> tag"]
    assert [entry.article.text for entry in read_articles([{"text": text} for text in texts])] == texts


@pytest.mark.parametrize("written", ["Fish &amp; chips&#8230;", '<img alt="" src="a.jpg"> Fish & chips…'])
def test_a_summary_with_no_paragraphs_loses_its_markup_too(written):
    assert read_articles([{"summary": written}])[0].article.text == "Fish & chips…"


def test_a_title_loses_its_markup_and_entities():
    titles = ["Rock &#8217;n&#8217; roll", "<em>Rock</em> ’n’ roll"]
    assert {entry.article.title for entry in read_articles([{"title": title} for title in titles])} == {"Rock ’n’ roll"}


@pytest.mark.parametrize("placeholder", ["Subscribers may read the whole of this article", "全文仅限付费用户阅读"])
def test_a_placeholder_gives_way_to_the_description(capsys, placeholder):
    descriptions = ["It rained.", "A bank shut.", None]
    rows = [{"title": str(n), "body": placeholder, "description": text} for n, text in enumerate(descriptions)]
    found = read_articles([*rows, {"title": "Free", "body": TEXT, "description": "Short."}])
    assert [entry.article.text for entry in found] == ["It rained.", "A bank shut.", "", TEXT]
    assert "3 row(s) have the placeholder" in capsys.readouterr().err
    assert {entry.article.text for entry in read_articles(rows, ReadOptions(columns={"text": "body"}))} == {placeholder}


def test_a_report_that_many_outlets_print_is_no_placeholder():
    for text, descriptions in ((TEXT * 20, "abc"), (TEXT, "aaa")):
        rows = [{"title": str(n), "text": text, "description": own} for n, own in enumerate(descriptions)]
        assert {entry.article.text for entry in read_articles(rows)} == {text}


@pytest.mark.parametrize(
    "reply",
    [
        '{"status": "error", "message": "Slow down."}',
        '{"title": "Too Many Requests", "status": 429}',
        '{"response": {"status": "error", "message": "Bad key"}}',
        '{"errors": [{"code": 88}], "data": []}',
        '{"message": "Unauthorized"}',
        "Please limit requests to one every 5 seconds.",
    ],
)
def test_a_saved_error_is_named_and_its_folder_is_read(tmp_path, reply):
    written(tmp_path / "a.json", reply)
    written(tmp_path / "b.json", json.dumps({"articles": [NEWSAPI]}))
    found = data_check(tmp_path)
    assert (found.n, found.skipped) == (1, 1) and "a.json" in found.warnings[0]


NEXIS = {
    "numbered": """Download Request: 1-2

          1 of 2 DOCUMENTS

          The Courier

          March 3, 2026 Tuesday
          Late Edition

A flood

BYLINE: By A. Writer

LENGTH: 7 words

The river
rose.

Roads were shut.

LOAD-DATE: March 4, 2026

LANGUAGE: ENGLISH

          Copyright 2026 The Courier

""",
    "labelled": """A flood
The Courier
March 3, 2026 Tuesday
Copyright 2026 The Courier
Length: 7 words
Body

The river rose.
Roads were shut.

Classification
Language: ENGLISH
Load-Date: March 4, 2026

End of Document
""",
}


@pytest.mark.parametrize("layout", NEXIS)
def test_an_export_of_nexis_gives_each_article(tmp_path, layout):
    first = NEXIS[layout]
    second = first.removeprefix("Download Request: 1-2").replace("1 of 2", "2 of 2").replace("flood", "storm")
    found = read_articles(written(tmp_path / "a.txt", first + second))
    assert [entry.article.title for entry in found] == ["A flood", "A storm"]
    assert {(entry.article.text, entry.article.language, entry.date, entry.source) for entry in found} == {
        ("The river rose.\nRoads were shut.", "en", "2026-03-03", "The Courier")
    }


def test_a_broken_item_is_counted_and_the_rest_is_read(tmp_path, capsys):
    path = written(tmp_path / "a.json", json.dumps({"articles": [None, {"title": "Cut \ud83d"}, {"url": URL}]}))
    assert [entry.article.title for entry in read_articles(path)] == ["Cut \ufffd"]
    assert "2 item(s) have neither title nor text: rows 1, 3" in capsys.readouterr().err


@pytest.mark.parametrize("reply", ['{"status": "ok", "articles": []}', '{"response": {"results": []}}', "{}", "[]"])
def test_an_empty_reply_says_so_and_stops_nothing_else(tmp_path, capsys, reply):
    path = written(tmp_path / "a.json", reply)
    for call in (read_articles, data_check):
        with pytest.raises(InputError, match=r"a\.json holds no articles$"):
            call(path)
    other = save(tmp_path / "b.csv", [{"text": "b"}])
    assert len(read_articles(tmp_path)) == len(read_articles([path, other])) == 1
    assert capsys.readouterr().err.count("no articles") == 2


@pytest.mark.parametrize("header", ["text", "Headline", "Exported today, at noon\n\ntext"])
def test_one_column_whose_rows_hold_separators(tmp_path, header):
    texts = ["Rain; more rain", "Sun; no wind | Courier", "Fog; then, at noon, sun | Post"]
    path = written(tmp_path / "a.csv", "\n".join([header, *texts, '"Quoted, with\ntwo lines"']))
    assert [entry.article.whole for entry in read_articles(path)] == [*texts, "Quoted, with\ntwo lines"]


@pytest.mark.parametrize(
    ("content", "count"),
    [
        ("The river rose; roads shut.\nA bank, the largest, failed.\nIt snowed.\n", 3),
        ("River rises\nBank fails\nSnow falls", 3),
        ("River rises\nThe river rose.\nRoads were shut.", 1),
        ("The river rose.\n\nRoads were shut.\n\nIt goes on.", 1),
        ("The river rose and the\nroads were shut for the\nwhole day.", 1),
    ],
)
def test_a_text_file_is_one_article_or_one_a_line(tmp_path, cli, content, count):
    path = written(tmp_path / "a.txt", content)
    result = cli("data", "check", path)
    assert f"Read: {count} articles" in result.out and f"--txt {'lines' if count == 1 else 'whole'}" in result.err
    for style, wanted in (("lines", 3), ("whole", 1)):
        result = cli("data", "check", path, "--txt", style)
        assert f"Read: {wanted} articles" in result.out and not result.err
    assert len(read_articles([path, written(tmp_path / "b.txt", "Another")])) == len(read_articles(tmp_path)) == 2


@needs_real_data
@pytest.mark.parametrize(
    "name",
    [
        *("api_envelope.json", "nested_results.json", "feed_entries.json", "headlines_only.csv"),
        *("description_only.json", "dates_in_other_languages.jsonl"),
    ],
)
def test_shapes_from_bug_reports(name):
    entries = read_articles(SHARED.parent / "cases" / name)
    assert [entry.day for entry in entries] == [f"2026-03-0{day}" for day in (3, 3, 4, 4, 4, 5, 5, 6)]
    assert all(entry.article.title and entry.url and "<" not in entry.article.text for entry in entries)
    assert all(entry.article.text for entry in entries) == (name != "headlines_only.csv")
