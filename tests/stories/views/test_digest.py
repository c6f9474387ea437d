import email
import email.policy
import json
import random
from collections import Counter
from xml.etree import ElementTree

import feedparser
import lxml.html
import pytest
from markdown_it import MarkdownIt
from story_texts import BEAVERS, CRANE, ROWS, story_of

from semtasks import Collection, InputError
from semtasks.stories.store.subscriptions import Subscriptions

HOSTILE = "<b>[x](javascript:alert(1))</b> *a* `b` &amp; =?utf-8?q?=0ABcc:_x?=\r\nBcc: x@y.example\x1b\u202e ![i](http://a.example/i)"
SHOWN = "<b>[x](javascript:alert(1))</b> *a* `b` &amp; =?utf-8?q?=0ABcc:_x?= Bcc: x@y.example ![i](http://a.example/i)"


@pytest.fixture
def news(small, tmp_path):
    """Only copies and corrections make stories here."""
    collection = Collection(tmp_path / "index", model=small)
    collection.regroup(threshold=1)
    return collection


def reprints(text, outlets, day=1, **more):
    return [
        {"text": text, "source": outlet, "url": f"https://{outlet}.example/{len(text)}/{day}/{n}", **more}
        | {"date": f"2026-03-{day:02}T{8 + n:02}:00:00+00:00"}
        for n, outlet in enumerate(outlets)
    ]


def new_ids(digest):
    return [article["id"] for story in digest.stories for article in story["articles"] if article["new"]]


def test_it_holds_all_additions_since_the_last_one_ranked_by_the_outlets_that_newly_report(news):
    news.add(reprints(CRANE, "abcd"))
    assert news.digest().summary == "1 story has new articles."
    news.add(reprints(CRANE, "aaa", day=2))
    news.add(reprints(BEAVERS, "xy", day=2))
    news.add([ROWS[0]])
    peeked, digest = news.digest(peek=True, top=0), news.digest(top=2)
    assert [story["new_sources"] for story in peeked.stories] == [["x", "y"], ["a"], []]
    assert [item.growth for item in digest.items] == [
        "New, with 2 articles from 2 outlets.",
        "Grew from 4 to 7 articles from 4 outlets.",
    ]
    assert digest.summary == "3 stories have new articles. These are the top 2, with 1 left out."
    news.add([ROWS[0]])
    assert news.digest().summary == "Nothing is new since the last digest."


@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_missed_or_sent_twice_while_stories_merge(news, seed):
    rng, rows, sent = random.Random(seed), list(ROWS), {"": Counter(), "flood": Counter()}
    rng.shuffle(rows)
    news.watch("flood", match="Douro")
    for start in range(0, len(rows), 3):
        news.add(rows[start : start + 3])
        news.correct(together=rng.sample(sorted(story_of(news)), 2))
        if start == 12:
            news.regroup()
        for watch, ids in sent.items():
            if rng.random() < 0.5 or start + 3 >= len(rows):
                ids.update(new_ids(news.digest(watch, top=0)))
    matching = news.stories(match="Douro", articles=True).articles.sum()
    assert sent[""] == Counter(row["id"] for row in ROWS)
    assert sent["flood"] == Counter(article["id"] for article in matching)


def test_a_failed_write_leaves_the_mark(news, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError("No space left on device")

    news.add(reprints(CRANE, "ab"))
    with pytest.raises(OSError):
        news.digest(out=fail)
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr("semtasks.stories.views.digest_formats.write_text", fail)
        news.digest(out=tmp_path / "d.md")
    for out, more in ((news.path, {}), (tmp_path / "d.eml", {"to": "a@b.example\nBcc: c"}), (tmp_path / "d.txt", {})):
        with pytest.raises(InputError):
            news.digest(out=out, **more)
    assert len(new_ids(news.digest())) == 2


def test_watches_are_stored_listed_and_dropped_and_each_has_its_own_mark(news, cli):
    news.add([*reprints(CRANE, "ab"), *reprints(BEAVERS, "a")])
    assert cli("watch", news.path, "آخر", "--match", "NOT crane", "--lang", "en").status == 0
    assert cli("watch", news.path, "wide", "--min-sources", 2).status == 0
    assert "NOT crane" in cli("watch", news.path).out
    assert "its new filter" in cli("watch", news.path, "wide").err
    for watch, wanted, unwanted in (("آخر", "Beavers", "crane"), ("wide", "crane", "Beavers")):
        shown = cli("digest", news.path, "--watch", watch).out
        assert wanted in shown and unwanted not in shown
        assert "Nothing is new" in cli("digest", news.path, "--watch", watch).out
    news.add(reprints(BEAVERS, "b", day=2))
    assert [len(new_ids(news.digest(watch))) for watch in ("آخر", "wide", None)] == [1, 2, 4]
    assert cli("watch", news.path, "wide", "--drop").status == 0
    assert [watch["name"] for watch in json.loads(cli("watch", news.path, "--json").out)] == ["آخر"]
    assert "no watch called 'wide'" in cli("watch", news.path, "wide", "--drop").err


@pytest.mark.parametrize(
    ("dates", "first"),
    [
        (["2026-03-01T09:00:00+02:00", "2026-03-01T08:00:00+00:00", "2026-03-02"], "a"),
        (["2026-03-01T08:00:10+00:00", "2026-03-01T09:00:40+01:00", "2026-03-01T08:05:00+00:00"], "ab"),
        (["2026-03-01T08:00:00+00:00", "2026-03-01", "2026-03-02"], "ab"),
        (["2026-01-01", "2026-03-01T08:00:00+00:00", "2026-03-02"], "b"),
        (["1970-01-01", "2026-03-01"], "b"),
        (["2026-03-01", "2952-03-01"], "a"),
        (["2026-01-01", "2026-03-01"], "a"),
        (["2026-01-01", "2026-02-01", "2026-03-01"], "a"),
        (["", ""], ""),
    ],
)
def test_who_was_first_names_ties_and_ignores_a_stray_old_date(news, dates, first):
    news.add([{"text": CRANE, "source": outlet, "date": date} for outlet, date in zip("abc", dates, strict=False)])
    (item,) = news.digest().items
    assert item.row()["first_sources"] == list(first) and ("tie" in item.first) == (len(first) > 1)
    assert news.stories().first_source[0] == first[:1]


def test_a_story_has_a_recent_headline_in_the_readers_language_a_few_links_and_who_is_silent(news, monkeypatch):
    monkeypatch.setattr(Subscriptions, "outlets", lambda _: {"A", "quiet.example"})
    news.add(reprints(CRANE, "aabcde", title="Crane falls"))
    (item,) = news.digest().items
    assert len({link.outlet for link in item.links}) == len(item.links) == 4
    assert item.silence == "Not covered by quiet.example."
    later = {"id": "en", "title": "Builder charged", "text": BEAVERS, "lang": "en", "date": "2026-03-05"}
    news.add([later, later | {"id": "zh", "title": "承建商被起诉", "text": "", "lang": "zh", "date": "2026-03-02"}])
    for name in ("en", "zh"):
        news.correct(together=(name, news.articles().id[0]))
    headlines = [news.digest(peek=True, headline_lang=lang).stories[0]["headline"] for lang in (None, "zh", "fr")]
    assert headlines == ["Builder charged", "承建商被起诉", "Builder charged"]


@pytest.fixture
def written(news, tmp_path):
    links = ["javascript:alert(1)", 'https://a.example/x") <y>', "data:text/html,a"]
    rows = [{"title": HOSTILE, "text": CRANE, "url": link, "source": f"<i>{n}"} for n, link in enumerate(links)]
    news.add([*rows, {"title": "杜罗河泛滥", "url": "https://b.example/新闻"}])
    with news._keeper.writing() as index:  # as if no reader had cleaned it
        index.database.run("UPDATE shown SET title = ? WHERE position <= 3", HOSTILE)
        index.database.run_each(
            "UPDATE shown SET url = ?2, source = '<i>' || ?1 WHERE position = ?1", enumerate(links, 1)
        )

    def write(suffix, **options):
        news.digest(peek=True, out=tmp_path / f"d{suffix}", **options)
        return (tmp_path / f"d{suffix}").read_text("utf-8")

    return write


def check_page(page, links=2):
    page = lxml.html.fromstring(page)
    assert SHOWN in page.text_content() and not page.xpath("//script | //b | //i | //img | //em | //code | //*[@src]")
    addresses = ["https://a.example/x%22%29%20%3Cy%3E", "https://b.example/%E6%96%B0%E9%97%BB"]
    assert page.xpath("//a/@href") == addresses[:links]


def test_text_stays_text_in_markdown_and_html(written):
    check_page(MarkdownIt().render(written(".md")))
    check_page(written(".html"))


def test_the_mail_has_only_its_own_headers(written):
    raw = written(".eml", to="Zoë <desk@example.org>, b@example.org")
    mail = email.message_from_string(raw, policy=email.policy.default)
    assert raw.isascii() and not mail.defects and "\n.\n" not in raw
    assert set(mail) == {"Content-Type", "MIME-Version", "From", "To", "Subject", "Date", "Message-ID"}
    assert [one.addr_spec for one in mail["To"].addresses] == ["desk@example.org", "b@example.org"]
    assert mail["Subject"] == f"Digest: {SHOWN}"[:100] and "杜罗河泛滥" in mail.get_body(["plain"]).get_content()
    check_page(mail.get_body(["html"]).get_content())


def test_atom_has_lasting_ids_and_json_is_the_list_of_stories(written, news, cli):
    raw = written(".xml")
    feed = feedparser.parse(raw)
    assert not feed.bozo and [entry.title for entry in feed.entries] == [SHOWN, "杜罗河泛滥"]
    check_page(ElementTree.fromstring(raw).find(".//{*}content").text, links=1)
    listed = json.loads(cli("stories", news.path, "--json").out)
    assert all(story.items() <= row.items() for story, row in zip(listed, json.loads(written(".json")), strict=True))
    news.digest()
    news.add([{"title": "杜罗河泛滥", "url": "https://c.example/1"}])
    later = feedparser.parse(written(".xml"))
    assert (later.feed.id, [entry.id for entry in later.entries]) == (feed.feed.id, [feed.entries[1].id])
