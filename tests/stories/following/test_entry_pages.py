import asyncio
from types import SimpleNamespace

import pytest
from feed_servers import HTML, follow_unasked, item, page, redirect, reply, rss, silent
from held_articles import held

STORIES = {
    "bridge": ("Harbour bridge closed after engineers find cracks", "The harbour bridge is closed, engineers said."),
    "bees": ("Beekeepers report a record honey harvest", "Beekeepers in the valley had their best honey harvest."),
    "ferry": ("Island ferry makes its last crossing", "The island ferry made a last crossing on Sunday."),
    "comet": ("一颗彗星本周在西方天空肉眼可见", "天文台说，这颗彗星本周在西方天空肉眼可见。"),
    "dates": ("موسم قياسي لتصدير التمور هذا العام", "سجل تصدير التمور موسما قياسيا هذا العام."),
}
MORE = "Officials will meet again next week to go through the figures, and a full report is expected in the autumn."
WALL = (
    "Subscribe to unlock this article. Try unlimited access for four weeks, and cancel at any time during your trial."
)


def article(name):
    title, summary = STORIES[name]
    return page(title, f"{summary} {MORE}", f"Residents had expected as much for months. {MORE}")


def entry(server, name, link=None):
    title, summary = STORIES[name]
    return item(title, link or f"{server.url}/{name}", summary, guid=name)


def with_pages(reader):
    return {name for name, entries in held(reader).items() if any(MORE in one.article.text for one in entries)}


@pytest.fixture
def server(site, reader, tmp_path):
    """Its feed is followed with full text, and `server.offer(names)` fills it."""
    server = site()
    for name in STORIES:
        server[f"/{name}"] = article(name)
    server.offer = lambda *names: server.publish("/feed", reply(rss(*(entry(server, name) for name in names))))
    follow_unasked(reader, tmp_path, server.offer(), full_text=True)
    return server


def test_each_new_entrys_page_becomes_a_version_and_is_fetched_once(reader, server):
    server.offer("bridge", "comet", "dates")
    assert reader.poll().pages == 3
    server.offer("bees", "bridge", "comet")
    reader.poll(force=True)
    assert server.paths == ["/feed", "/robots.txt", "/bridge", "/comet", "/dates", "/feed", "/robots.txt", "/bees"]
    assert with_pages(reader) == held(reader).keys() == {"bridge", "comet", "dates", "bees"}
    summary, whole = held(reader)["bridge"]
    assert summary.inputs == STORIES["bridge"]
    assert (whole.article.title, whole.url, whole.is_summary) == (summary.article.title, summary.url, False)


def test_no_page_is_fetched_unless_asked_for_and_then_only_new_ones(reader, server):
    feed = server.offer("bridge")
    reader.follow([feed], drop=True)
    reader.follow([feed])
    reader.poll()
    assert reader.follow([feed], full_text=True)[0].full_text
    assert reader.follow([feed])[0].full_text
    server.offer("bees", "bridge")
    reader.poll(force=True)
    assert [path for path in server.paths if path != "/feed"] == ["/robots.txt", "/bees"]


def test_a_page_that_two_feeds_link_to_is_fetched_once(reader, server, tmp_path):
    server.offer("bridge")
    second = server.publish("/second", reply(rss(entry(server, "bridge", f"{server.url}/bridge?utm_source=b#top"))))
    follow_unasked(reader, tmp_path, second, full_text=True)
    reader.poll()
    assert (server.paths.count("/bridge"), len(held(reader))) == (1, 1)


@pytest.mark.parametrize(
    "route",
    [
        reply(status=403),
        reply(status=500),
        silent,
        reply(b"%PDF-1.7", kind="application/pdf"),
        reply(bytes(9 * 2**20), kind=HTML),
        page("Before you continue", "We and our partners use cookies to measure audiences.", WALL),
        page(STORIES["bridge"][0], STORIES["bridge"][0], WALL, WALL.upper()),
    ],
    ids=["refused", "failed", "slow", "no page", "huge", "consent", "paywall under the article's title"],
)
def test_a_bad_page_leaves_the_entry_as_it_came(reader, server, impatient, caplog, route):
    server["/bridge"] = route
    server.offer("bridge", "bees")
    assert not reader.poll().failed
    assert f"{server.url}/feed: 1 of its entries went without their page" in caplog.text
    server.offer("ferry", "bridge")
    reader.poll(force=True)
    assert [one.inputs for one in held(reader)["bridge"]] == [STORIES["bridge"]]
    assert (with_pages(reader), server.paths.count("/bridge")) == ({"bees", "ferry"}, 1)


def test_one_text_under_many_titles_is_no_article(reader, server):
    names = ["bridge", "bees", "ferry"]
    for name in names:
        server[f"/{name}"] = page(
            STORIES[name][0], "Also today: " + " ".join(STORIES[other][1] for other in names), MORE
        )
    server.offer(*names)
    assert reader.poll().pages == 0


@pytest.mark.parametrize(
    ("robots", "allowed"),
    [
        (reply("User-agent: *\nDisallow: /b*e$"), {"bees"}),
        (reply("\ufeffUser-agent: semtasks\nDisallow: /\nAllow: /bridge\n\nUser-agent: *\nAllow: /"), {"bridge"}),
        (reply(status=403), {"bridge", "bees"}),
        (reply(status=503), set()),
        (lambda handler: None, set()),
    ],
)
def test_robots_txt(reader, server, robots, allowed):
    server["/robots.txt"] = robots
    server.offer("bridge", "bees")
    reader.poll()
    assert with_pages(reader) == allowed == {path[1:] for path in server.paths} - {"feed", "robots.txt"}
    assert len(held(reader)) == 2


def test_a_redirect_stays_within_the_robots_txt_of_where_it_leads(reader, server, site, all_public):
    other = site(2)
    other["/robots.txt"] = reply("User-agent: *\nDisallow: /bridge")
    for name in ("bridge", "bees"):
        server[f"/{name}"] = redirect(other.publish(f"/{name}", article(name)))
    server.offer("bridge", "bees")
    reader.poll()
    assert (with_pages(reader), other.paths) == ({"bees"}, ["/robots.txt", "/bees"])


def test_a_link_cannot_reach_another_private_host_or_a_file(reader, server, site, tmp_path):
    inner = site(2)
    (tmp_path / "ferry.html").write_text(MORE)
    server["/bees"] = redirect(inner.publish("/bees", article("bees")))
    links = {"bridge": f"http://host2.test:{inner.port}/", "bees": None, "ferry": (tmp_path / "ferry.html").as_uri()}
    server["/feed"] = reply(rss(*(entry(server, name, link) for name, link in links.items())))
    reader.poll()
    assert (inner.asked, with_pages(reader), len(held(reader))) == ([], set(), 3)


def test_only_the_feeds_own_host_is_told_its_secrets(reader, site, all_public, tmp_path):
    own, other = site(), site(2)
    own["/bridge"], other["/bees"] = article("bridge"), article("bees")
    entries = [
        entry(host, name, f"{host.url}/{name}?token=s3cret") for host, name in [(own, "bridge"), (other, "bees")]
    ]
    own["/feed"] = reply(rss(*entries))
    follow_unasked(reader, tmp_path, f"http://ann:pw@{own.host}:{own.port}/feed?token=s3cret", full_text=True)
    assert reader.poll().pages == 2
    assert (own.asked[-1].target, "Authorization" in own.asked[-1].headers) == ("/bridge?token=s3cret", True)
    assert [asked.target for asked in other.asked] == ["/robots.txt", "/bees"]
    assert not any("Authorization" in asked.headers for asked in other.asked)


def test_a_host_that_asks_for_a_pause_gets_it_across_polls(reader, server, later):
    server["/bridge"] = reply(status=429, headers={"Retry-After": "7200"})
    for names in (["bridge", "bees"], ["ferry", "bridge", "bees"]):
        server.offer(*names)
        reader.poll()
        later(1.1)
    assert server.paths == ["/feed", "/robots.txt", "/bridge", "/feed"]
    server.offer("comet", "ferry", "bridge", "bees")
    reader.poll()
    assert with_pages(reader) == {"comet", "ferry", "bees"}


def test_a_crawl_delay_is_kept_and_a_long_one_postpones_the_rest(reader, server, monkeypatch):
    server["/robots.txt"] = reply("User-agent: *\nCrawl-delay: 3600")
    server.offer("bridge", "bees", "ferry")
    assert reader.poll().pages == 1
    server["/robots.txt"] = reply("User-agent: *\nCrawl-delay: 100")
    pauses = []

    async def sleep(seconds):
        pauses.append(round(seconds, -2))

    monkeypatch.setattr("semtasks.stories.following.crawling.asyncio", SimpleNamespace(sleep=sleep, Lock=asyncio.Lock))
    server.offer("ferry", "bees", "bridge", "comet")
    reader.poll(force=True)
    assert (with_pages(reader), pauses) == ({"bridge", "ferry", "bees"}, [0, 100])


def test_a_removed_article_leaves_no_trace_and_does_not_return(reader, server, index):
    server.offer("bridge", "bees")
    reader.poll()
    reader.remove(["bridge"])
    assert b"/bridge" not in index.read_bytes() and b"cracks" not in index.read_bytes()
    server.offer("ferry", "bridge")
    reader.poll(force=True)
    assert (list(held(reader)), server.paths.count("/bridge")) == (["bees", "ferry"], 1)
