import json
from xml.etree import ElementTree

import pytest
from feed_servers import HTML, item, opml, page, redirect, reply, rss

FEED = reply(rss(item("The harbour bridge is closed for repairs", "https://courier.example/bridge")))
LIST = """<?xml version="1.0" encoding="{encoding}"?>
<OPML version="1.0"><head><title>Mine</title></head><body>
  <outline text="World"><outline text="Deeper">
    <outline TEXT="{title}" XMLURL="https://a.example/rss?lang=zh&amp;copy=1&reg=2"/>
  </outline></outline>
  <outline title="Second" xmlUrl=" feed://b.example/atom "></outline>
  <outline text="Again" xmlUrl="HTTP://B.example/atom"/>
</body></OPML>"""


def listed(cli, index):
    return json.loads(cli("follow", index, "--json").out)


@pytest.mark.parametrize(
    ("declared", "encoding", "title"),
    [
        ("utf8", "utf-8", "新闻 أخبار"),
        ("utf-8", "utf-8-sig", "新闻 أخبار"),
        ("utf-16", "utf-16", "新闻 أخبار"),
        ("gb2312", "gbk", "新闻"),
        ("windows-1256", "cp1256", "أخبار"),
    ],
)
def test_opml_as_readers_write_it(cli, index, tmp_path, declared, encoding, title):
    (tmp_path / "mine.opml").write_text(LIST.format(encoding=declared, title=title), encoding, newline="\r\n")
    assert cli("follow", index, tmp_path / "mine.opml").status == 0
    feeds = listed(cli, index)
    assert [(feed["url"], feed["title"], feed["status"]) for feed in feeds] == [
        ("https://a.example/rss?lang=zh&copy=1&reg=2", title, "new"),
        ("http://b.example/atom", "Second", "new"),
    ]
    assert feeds[0].keys() >= {"error", "polled", "next"}
    assert feeds[0]["polled"] is None


def test_opml_names_what_it_leaves_out_and_reads_no_other_file(cli, index, tmp_path):
    (tmp_path / "secret").write_text("private words")
    (tmp_path / "mine.opml").write_text(
        f"""<!DOCTYPE opml [<!ENTITY x SYSTEM "{(tmp_path / "secret").as_uri()}">]><opml><body>
        <outline text="&x;" xmlUrl="https://a.example/rss"/><outline xmlUrl="file:///tmp/feed.xml"/>
        <outline type="include" url="https://a.example/more.opml"/>"""
    )
    done = cli("follow", index, tmp_path / "mine.opml", "--json")
    assert [feed["title"] for feed in json.loads(done.out)] == ["&x;"]
    for warning in ("is cut off", "1 outline(s) name a page or another list", "'file:///tmp/feed.xml' is not a valid"):
        assert warning in done.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.opml"], "missing.opml: no such file"),
        (["example.org/feed?token=s3cret"], "begins with https://"),
        (["ftp://ann:s3cret@example.org/feed"], "not a valid http or https address"),
        (["https://ann:s3cret@example.org:port/"], "not a valid http or https address"),
        (["feed.xml"], "not an OPML file"),
        (["empty.opml"], "names no feeds"),
        (["--drop"], "--drop needs the feeds' addresses"),
        (["--drop", "https://b.example/?token=s3cret"], "is not followed"),
        (["--out", "feeds.csv"], "ends in .opml"),
    ],
)
def test_bad_input(cli, index, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    for name, text in {"feed.xml": rss(), "empty.opml": opml(), "one.opml": opml("https://a.example/rss")}.items():
        (tmp_path / name).write_text(text)
    cli("follow", index, "one.opml")
    done = cli("follow", index, *arguments)
    assert (done.status, cause in done.err, "s3cret" in done.err) == (2, True, False)
    assert len(listed(cli, index)) == 1


def test_a_mistake_makes_no_index(cli, index, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for arguments in ([index], [index, "missing.opml"], ["https://a.example/rss", "https://b.example/rss"]):
        assert cli("follow", *arguments).status == 2
    assert not list(tmp_path.iterdir())


def test_a_typed_feed_gets_its_title_and_is_followed_once(cli, index, site):
    server = site()
    address = server.publish("/feed", reply(rss(title="The Courier"), kind=HTML))
    for _ in range(2):
        assert cli("follow", index, address).status == 0
    assert [(feed["url"], feed["title"], feed["status"]) for feed in listed(cli, index)] == [
        (address, "The Courier", "new")
    ]


def test_a_sites_page_leads_to_its_feed(cli, index, site):
    server = site()
    links = """<base href="/en/"><link rel="alternate" type="application/json" href="/wp-json">
        <link rel="alternate" type="application/rss+xml" href="comments/feed">
        <LINK REL="Alternate" TYPE="application/atom+xml; charset=utf-8" HREF="news.atom?a=1&amp;b=2">"""
    server["/home"] = page("Home", head=links)
    done = cli("follow", index, server.publish("/", redirect("/home")))
    assert f"It also names {server.url}/en/comments/feed" in done.err
    cli("follow", index, server.url)
    assert [feed["url"] for feed in listed(cli, index)] == [f"{server.url}/en/news.atom?a=1&b=2"]


def test_a_page_cannot_name_a_feed_on_another_private_host(reader, site):
    inner = site(2)
    feed = inner.publish("/feed", FEED)
    reader.follow(
        [site().publish("/", page("Home", head=f'<link rel=alternate type="application/rss+xml" href={feed}>'))]
    )
    assert "private address" in reader.poll().failed[0].error
    assert not inner.asked
    assert len(reader.follow([feed])) == 1
    assert not reader.poll().failed


def test_a_page_without_a_feed_is_refused_and_a_feed_that_is_down_is_kept(cli, index, site):
    server = site()
    done = cli("follow", index, server.publish("/", page("Home")), server.publish("/feed", reply(status=500)))
    assert done.status == 2
    assert f"{server.url}/: it is a web page that names no feed" in done.err
    assert [(feed["url"], feed["error"]) for feed in listed(cli, index)] == [
        (f"{server.url}/feed", "HTTP 500 Internal Server Error")
    ]


def test_export_gives_whole_addresses_that_can_be_followed_again(cli, index, tmp_path):
    addresses = ["https://ann:pw@a.example/rss?token=s3cret&lang=ar", "https://b.example/%E6%96%B0"]
    (tmp_path / "in.opml").write_text(opml(*addresses).replace("Feed 1", "&lt;أخبار&gt; &amp; &quot;新闻"), "utf-8")
    done = cli("follow", index, tmp_path / "in.opml", "--out", tmp_path / "out.opml")
    assert "keep it private" in done.err
    outlines = [outline.attrib for outline in ElementTree.parse(tmp_path / "out.opml").iter("outline")]
    assert [outline["xmlUrl"] for outline in outlines] == addresses
    assert outlines[0]["text"] == '<أخبار> & "新闻'
    cli("follow", tmp_path / "copy.index", tmp_path / "out.opml")
    assert [feed["title"] for feed in listed(cli, tmp_path / "copy.index")] == ['<أخبار> & "新闻', "Feed 2"]


def test_a_feed_is_dropped_as_it_was_given_or_as_it_is_shown(cli, index, tmp_path):
    addresses = [
        "https://a.example/?key=1",
        "https://a.example/?key=2",
        "https://ann:pw@b.example/",
        "https://c.example/",
    ]
    (tmp_path / "all.opml").write_text(opml(*addresses))
    cli("follow", index, tmp_path / "all.opml")
    assert "stands for 2 feeds" in cli("follow", index, "--drop", "https://a.example/?key=***").err
    assert cli("follow", index, "--drop", "https://***@b.example/", addresses[0]).status == 0
    assert [feed["url"] for feed in listed(cli, index)] == ["https://a.example/?key=***", "https://c.example/"]
    assert cli("follow", index, "--drop", tmp_path / "all.opml").status == 0
    assert listed(cli, index) == []


def test_the_list_says_which_feeds_fail_or_are_quiet_and_why(cli, index, reader, site, later):
    server = site()
    old = rss(item("The old ferry makes its last crossing", date="Mon, 02 Jun 2025 09:00:00 GMT"), title="Old\x9b2J")
    routes = {"/undated": FEED, "/old": reply(old), "/empty": reply(rss()), "/down": reply(status=503)}
    reader.follow([server.publish(path, route) for path, route in routes.items()])
    reader.poll()
    assert [(feed.status, feed.error or feed.quiet) for feed in reader.follow()] == [
        ("ok", None),
        ("ok", "nothing new since 2025-06-02"),
        ("ok", "it has had no entries"),
        ("failing", "HTTP 503 Service Unavailable"),
    ]
    later(15 * 24)
    reader.poll()
    asked = len(server.asked)
    table = cli("follow", index).out
    assert table.count("quiet") == 3 and "HTTP 503" in table and "\x9b" not in table
    assert len(server.asked) == asked
