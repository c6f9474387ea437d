"""The report, as Chromium shows it."""

import json
import os
import shutil
import socket
import subprocess

import pandas as pd
import pytest

from semtasks.stories.views.report import write_report

ARTICLE = {"story": 1, "title": "", "lang": "", "date": "", "url": "", "source": "", "copy_of": "", "text": ""}
ARTICLE |= {"junk": False, "new": False}
# Chromium takes DevTools commands on descriptor 3 and answers on 4. It is kept from looking up any host.
START = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&0', "sh", "--headless", "--remote-debugging-pipe", "--disable-gpu"]
START += ["--no-first-run", "--disable-background-networking", "--disable-component-update", "--no-proxy-server"]
START += ["--host-resolver-rules=MAP * ~NOTFOUND"]


class Tab:
    def __init__(self, pipe):
        self.pipe, self.unread, self.events, self.session = pipe, b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Runtime"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setTimezoneOverride", timezoneId="America/New_York")
        self.call("Emulation.setDeviceMetricsOverride", width=360, height=740, deviceScaleFactor=1, mobile=True)

    def receive(self):
        while b"\0" not in self.unread:
            self.unread += self.pipe.recv(1 << 16) or pytest.fail("Chromium stopped")
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        assert self.events[-1].get("method") != "Runtime.exceptionThrown", message
        return self.events[-1]

    def call(self, method, **params):
        self.pipe.sendall(json.dumps({"id": 1, "method": method, "params": params, **self.session}).encode() + b"\0")
        while "id" not in (answer := self.receive()):
            pass
        return answer["result"]

    def open(self, path):
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not any(event.get("method") == "Page.loadEventFired" for event in self.events):
            self.receive()

    def run(self, script):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def read(self, selector, value="textContent"):
        return self.run(f"[...document.querySelectorAll({selector!r})].map((found) => found.{value})")

    def click(self, selector):
        assert self.read(selector, "click()")
        self.settle()

    def settle(self):
        self.run("new Promise(requestAnimationFrame).then(() => new Promise(setTimeout))")

    def press(self, *keys):
        """The text of what has the focus afterwards."""
        for key in keys:
            code, text = {"Tab": (9, ""), "Enter": (13, "\r")}[key]
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, windowsVirtualKeyCode=code, text=text)
            self.settle()
        return self.run("document.activeElement.textContent")

    def search(self, text):
        self.run("document.querySelector('#filter').select()")
        self.call("Input.insertText", text=text)
        self.run("new Promise((done) => setTimeout(done, 130))")
        return self.read(".headline")


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    ours, theirs = socket.socketpair()
    ours.settimeout(120)
    flags = [f"--user-data-dir={tmp_path_factory.mktemp('chromium')}", *["--no-sandbox"] * (os.geteuid() == 0)]
    with subprocess.Popen(START + flags, stdin=theirs), ours:  # it ends when its pipe closes
        theirs.close()
        yield Tab(ours)


def tables(rows):
    """The report's two tables, from articles whose stories each begin with their earliest."""
    articles = pd.DataFrame(
        [{**ARTICLE, "id": f"a{at}", **row} for at, row in enumerate(rows)], columns=["id", *ARTICLE]
    )
    real = articles[~articles["junk"].astype(bool)]
    stories = real.assign(report=real["copy_of"] == "").groupby("story", as_index=False).agg(
        headline=("title", "first"), size=("id", "size"), reports=("report", "sum"), added=("new", "sum"),
        first=("date", "first"), latest=("date", "last"), first_source=("source", "first"),
    )  # fmt: skip
    stories["status"] = "grew"
    stories.loc[stories["added"] == 0, "status"] = "unchanged"
    stories.loc[stories["added"] == stories["size"], "status"] = "new"
    return articles, stories


@pytest.fixture
def report(tab, tmp_path):
    def show(articles, stories, name="news.index", note=""):
        write_report(tmp_path / "report.html", name, articles, stories, note)
        tab.open(tmp_path / "report.html")
        return tab

    return show


MORNING = [
    *[{"story": 1, "title": "Old strike", "source": "Post", "date": "2025-06-01"}] * 5,
    {"story": 2, "title": "Flood", "source": "Wire", "date": "2025-06-03T06:00:00+10:00", "id": "wire"},
    {"story": 2, "title": "Wet feet", "source": "Post", "date": "2025-06-02T22:00:00+00:00", "copy_of": "wire"},
    {"story": 2, "title": "Crue à Porto", "source": "Le Phare", "date": "2025-06-02T23:00:00+02:00", "lang": "fr"},
    {"story": 2, "title": "Water falls", "source": "Post", "date": "2025-06-04T09:30:00", "new": True},
    {"story": 3, "title": "Lone lynx", "source": "Post", "date": "2025-06-05", "new": True},
    *[{"story": 4, "title": "Blackout", "source": "Wire", "text": "Blackout\n\nLifts  stopped.", "new": True}] * 2,
    {"story": 5, "title": "Are you a robot?", "source": "Wall", "junk": True},
]


def test_what_is_new_or_grew_comes_first(report):
    page = report(*tables(MORNING))
    assert page.read("section", "id") == ["changed", "outlets", "stories", "junk"]
    assert page.read("#changed .headline") == ["Blackout", "Flood", "Lone lynx"]
    assert page.read(".story > summary .badge") == ["New", "Grew by 1", "New"]
    assert page.read("#count")[0] == (
        "4 stories with 12 articles · the last addition began 2 and grew 1 · 1 story of one article · "
        "1 copy · 1 page of junk set apart · times in America/New_York"
    )
    assert page.read(".line") == ["Lifts stopped."] * 2
    assert page.read("#junk .title") == ["Are you a robot?"]
    page.run("order.value = 'latest'; order.dispatchEvent(new Event('change'))")
    assert page.read("#changed .headline") == ["Lone lynx", "Flood", "Blackout"]


def test_without_an_index_nothing_is_called_new(report):
    articles, stories = tables(MORNING)
    page = report(articles, stories.assign(status="unchanged"), "files")
    assert page.read(".headline") == ["Old strike", "Flood", "Blackout", "Lone lynx"]
    page.click(".story:not([open]) > summary")
    shown = page.read("body", "innerText")[0].lower()
    assert "water falls" in shown and not any(word in shown for word in ("new ", "grew", "addition"))


def test_a_story_folds_its_copies_and_keeps_the_order_of_time(report):
    page, flood = report(*tables(MORNING)), "#changed .story:nth-child(2)"
    assert "3 reports and 1 copy" in page.read(flood)[0] and "First in Wire" in page.read(flood)[0]
    assert "French" in page.read(flood)[0] and "also in Post, Le Phare" in page.read(flood)[0]
    page.click(f"{flood} > summary")
    assert page.read(f"{flood} .title") == ["Water falls", "Flood", "Crue à Porto"]
    # New York is four hours behind UTC in June. A time without a zone stays as it is, and so does a day.
    assert page.read(f"{flood} time") == ["2025-06-04 09:30", "2025-06-02 16:00", "2025-06-02 17:00"]
    assert "Story #1 · 2025-06-01" in page.read("#stories")[0]
    page.click(".copies > summary")
    assert page.read(f"{flood} article:nth-child(2) .copies .title") == ["Wet feet"]


def test_a_copy_is_shown_when_its_original_is_in_another_story(report):
    page = report(*tables([{"story": 2}, {"title": "Reprint", "copy_of": "a0"}, {"title": "Next", "copy_of": "a1"}]))
    assert page.read(".title") == ["Reprint", "Next"] and "copy of a0" in page.read("article")[0]


def test_the_filter_and_the_outlets(report):
    page = report(*tables(MORNING))
    assert page.read(".outlets button") == [
        "Post8 articles · 1 copy · first on 1",
        "Wire3 articles · first on 2",
        "Le Phare1 article",
    ]
    for text in ("CRUE A", "french wire", "#2", "2025-06-04", '"wet feet"'):
        assert page.search(text) == ["Flood"], text
    assert page.read(".copies .match .title") == ["Wet feet"]
    assert page.search("lifts") == ["Blackout"]
    assert page.search('"feet wet"') == [] and page.read("#count") == ["No story was found"]
    page.search(" ")
    page.click(".outlets button:last-child")
    assert page.read(".headline") == ["Flood"] and page.read(".match .title") == ["Crue à Porto"]


def test_an_outlet_is_chosen_by_its_whole_name(report):
    outlets = ['The "Post"', 'The "Post" Weekly']
    page = report(*tables([{"story": at, "title": name, "source": name} for at, name in enumerate(outlets)]))
    page.click(".outlets button:first-child")
    assert page.read(".headline") == outlets[:1]
    page.press("Enter")
    assert page.read(".headline") == outlets


def test_the_keyboard_keeps_its_place(report):
    rows = [{"story": max(at, 4), "title": f"Item {at}.", "url": "https://news.example/"} for at in range(40)]
    page = report(*tables(rows))
    assert page.press(*["Tab"] * 7) == "Show more (2 left)"  # after the filter, the order, a story and three links
    assert page.press("Enter", "Tab") == "Item 3."
    assert page.press("Tab", "Tab", "Enter", "Tab") == "Item 5."
    page.read(".more", "focus()")
    assert "Story #29" in page.press("Enter")


def test_missing_values_are_shown_as_empty_ones(report):
    articles, stories = tables(MORNING)
    empty = report(articles, stories).read("main", "innerHTML")
    assert report(articles.mask(articles == ""), stories.mask(stories == "")).read("main", "innerHTML") == empty


@pytest.mark.parametrize("each_day", [1, 30])
def test_stray_dates_do_not_flatten_the_timeline(report, each_day):
    days = [f"2025-06-{day:02}" for day in range(1, 11)]
    dates = ["0001-01-01", "1970-01-01", *days * each_day, "2099-12-31", ""]
    page = report(*tables([{"date": date} for date in dates]))
    bars = [title.removesuffix("s") for title in page.read("main > .timeline i", "title")]
    within = [f"From {day}: {each_day} article" for day in days]
    assert bars == ["Much earlier: 2 article", *within, "Much later: 1 article"]
    assert page.read("main > .timeline .axis > *")[1] == "Articles every day · 1 undated"


def test_a_story_of_one_day_spreads_over_hours(report):
    page = report(*tables([{"date": f"2025-06-02T{time}:00Z"} for time in ("12:05", "12:55", "14:00")]))
    assert page.read(".story .timeline i", "title") == [
        "From 2025-06-02 08:00: 2 articles",
        "From 2025-06-02 09:00: 0 articles",
        "From 2025-06-02 10:00: 1 article",
    ]


def test_text_stays_text_and_nothing_is_requested(report):
    markup = "</script><!--<img src=x.png>{{ 7 * 7 }}&amp;'\""
    row = dict.fromkeys(["title", "text", "source", "lang", "url"], markup) | {"text": f"See {markup}"}
    links = ["javascript:void(0)", "data:text/html,hi", "//news.example/a", "HTTPS://news.example/a"]
    page = report(*tables([row | {"id": markup}, *[{"url": link} for link in links]]), markup, markup)
    page.click(".more")
    assert page.read("h1") == [f"Stories in {markup}"] and page.read(".headline, #note") == [markup] * 2
    assert page.read("article")[0].count(markup) == 6 and not page.read("img")
    assert page.read("a", "href") == ["https://news.example/a"]
    requests = [event["params"] for event in page.events if event.get("method") == "Network.requestWillBeSent"]
    assert [request["request"]["url"].rsplit("/")[-1] for request in requests] == ["report.html"]


def test_right_to_left_and_long_words_fit_a_phone(report):
    titles = ["BBC: انقطاع الكهرباء عن المدينة", "שלום is a greeting", "長" * 400]
    long = {"source": "s" * 200, "url": "u" * 300, "text": "t" * 9000, "date": "2025-06-02T10:00:00"}
    page = report(*tables([{"title": title, **long} for title in titles]))
    assert page.read(".title", "dir") == ["rtl", "ltr", "ltr"]
    assert page.read(".title")[2] == "長" * 300 + "…" and page.read(".line")[0] == "t" * 120 + "…"
    assert page.read("html", "scrollWidth") == [360]


def test_a_large_collection_is_drawn_a_part_at_a_time(report):
    page = report(*tables([{"story": max(at, 999), "title": f"Item {at}."} for at in range(3000)]))
    assert page.read(".more") == ["Show more (997 left)", "Show more (1,976 left)"]
    page.click(".more")
    assert len(page.read("article")) == 53 and len(page.read(".story")) == 75
    assert page.search('"item 998."') == ["Item 0."] and page.read(".title")[0] == "Item 998."


def test_an_empty_collection(report):
    assert report(*tables([])).read("#count") == ["No story was found"]


def test_articles_of_stories_that_are_left_out_are_not_in_the_file(tmp_path):
    articles, stories = tables(MORNING)
    write_report(tmp_path / "new.html", "news.index", articles, stories[stories["status"] == "new"])
    page = (tmp_path / "new.html").read_text("utf-8")
    assert "Lone lynx" in page and "Wet feet" not in page
