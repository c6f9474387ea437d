"""The report, as Chromium shows it."""

import numpy as np
import pandas as pd
import pypdfium2
import pytest
from browser import chromium

from semtasks.stories.views.report import write_report

ARTICLE = {"story": 1, "title": "", "lang": "", "date": "", "url": "", "source": "", "copy_of": "", "text": ""}
ARTICLE |= {"junk": False, "new": False}


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("chromium")) as tab:
        yield tab


def search(page, text):
    page.run("document.querySelector('#filter').select()")
    page.call("Input.insertText", text=text)
    page.run("new Promise((done) => setTimeout(done, 130))")  # after the page's own, shorter wait
    return page.read(".headline")


def choose(page, menu, value):
    page.read(f"#{menu}", f"value = {value!r}")
    page.read(f"#{menu}", "dispatchEvent(new Event('change'))")
    return page.read(".headline")


def lone(titles):
    return tables([{"story": at, "title": title} for at, title in enumerate(titles, 1)])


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
    stories["merged"] = [[1000 + story] for story in stories["story"]]
    stories["status"] = "grew"
    stories.loc[stories["added"] == 0, "status"] = "unchanged"
    stories.loc[stories["added"] == stories["size"], "status"] = "new"
    return articles, stories


@pytest.fixture
def report(tab, tmp_path):
    def show(articles, stories, name="news.index", note="", address=""):
        write_report(tmp_path / "report.html", name, articles, stories, note)
        tab.open(tmp_path / "report.html", address)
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
        "1 copy · 1 page of junk set apart · times in America/New_York unless marked “no zone”"
    )
    assert page.read(".line") == ["Lifts stopped."] * 2
    assert page.read("#junk .title") == ["Are you a robot?"]
    choose(page, "order", "latest")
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
    assert page.read(f"{flood} time") == ["2025-06-04 09:30 (no zone)", "2025-06-02 16:00", "2025-06-02 17:00"]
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
    for text in ("CRUE A", "#2", "2025-06-04", '"wet feet"'):
        assert search(page, text) == ["Flood"], text
    assert page.read(".copies .match .title") == ["Wet feet"]
    assert search(page, "lifts") == ["Blackout"]
    assert search(page, '"feet wet"') == [] and page.read("#count") == ["No story was found"]
    search(page, " ")
    page.click(".outlets button:last-child")
    assert page.read(".headline") == ["Flood"] and page.read(".match .title") == ["Crue à Porto"]


TITLES = [
    "War in the north",
    "Award for a warm software",
    "Iran’s reply to the post-war plan",
    "Srirangam fête: l'Iran invité",
    "STRASSE in Łódź, İzmir and Đà Nẵng",
    "Galaxy™ sales in the nor\u00adth",
    "西班牙洪水造成95人死亡",
    "中美，国会",
    "Samsung発表、バス事故",
    "パスワード流出",
    "삼성전자가 반도체 감산",
    "사과 가격",
    "تصعيد بين إسرائيل وإيران في الحَرْب",
    "طيران جديد وحربة",
    "น้ำท่วมในสเปน",
    "काम बंद",
    "कम बारिश",
    "Всё о ΟΔΟΣ",
    'צה"ל: ירי בישראל',
]
# Each query, and the places in TITLES of what it finds.
QUERIES = {
    "war": [0, 2],
    "war*": [0, 1, 2],
    "IRAN": [2, 3],
    "iran's": [2],
    "Iranʼs": [2],
    "l’iran fete": [3],
    '"the north"': [0, 5],
    "“post war”": [2],
    '"north the"': [],
    '"the nor"*': [0, 5],
    '"the north': [0, 5],
    "straße lodz izmir da nang": [4],
    "galaxy": [5],
    "洪水": [6],
    "95": [6],
    "9": [],
    "美国": [],
    "samsung": [8],
    "バス": [8],
    "ﾊﾟｽ": [9],
    "삼성": [10],
    "반도체": [10],
    "사": [11],
    "ايران": [12],
    "حرب": [12],
    "สเปน": [14],
    "कम": [16],
    "все οδός": [17],
    'צה"ל ישראל': [18],
    "war AND iran": [2],
    "war NOT iran": [0],
    "洪水 OR 삼성": [6, 10],
    "galaxy OR war iran": [2, 5],
    "(galaxy OR war) north": [0, 5],
    "north NOT (war OR iran)": [5],
    "war or iran": [],
    "(war OR": [0, 2],
    "war) NOT": [0, 2],
    "NOT war": [1, *range(3, len(TITLES))],
    ".* [": list(range(len(TITLES))),
}


def test_the_filter_takes_whole_words_in_any_script(report):
    page = report(*lone(TITLES))
    assert {query: [TITLES.index(title) for title in search(page, query)] for query in QUERIES} == QUERIES


def test_outlets_dates_ids_and_links_match_only_as_a_whole(report):
    link = "https://news.example/war_(2025)?iran=1"
    labelled = {"title": "A", "source": "The Times of India", "id": "war-17", "url": link, "story": 12}
    page = report(*tables([labelled | {"date": "2025-06-03T01:00:00+00:00"}, {"title": "India wins 12", "story": 120}]))
    wholes = ["the times of india", '"The Times of India" a', "war-17", link, "#12", "2025-06", "2025-06-02 21:00"]
    for query in [*wholes, "2025-06-02"]:
        assert search(page, query) == ["A"], query
    for query in ("war", "iran", "news.example", "#1", "17", "2025", "2025-06-03"):
        assert search(page, query) == [], query
    assert search(page, "India") == ["India wins 12"] and page.read("#namesakes button") == ["The Times of India"]
    page.click("#namesakes button")
    assert page.read(".headline") == ["A"] and page.read("#filter", "value") == [""]


def test_one_article_must_match_and_the_counts_say_how_many_do(report):
    page = report(*tables(MORNING))
    assert search(page, "flood porto") == []
    assert search(page, "flood OR porto OR lynx") == ["Flood", "Lone lynx"]
    assert page.read("#count")[0].startswith("2 stories with 5 articles, of which 3 match · ")
    assert page.read(".matching") == ["2 matches", "1 match"]


def test_a_language_is_chosen_exactly(report):
    rows = [("it", "Sciopero"), ("en", "Italian strike: is it over?"), ("", "it"), ("ar", "إضراب")]
    page = report(*tables([{"story": at, "lang": lang, "title": title} for at, (lang, title) in enumerate(rows)]))
    assert page.read("#lang option") == ["All languages", "Arabic", "English", "Italian"]
    assert choose(page, "lang", "it") == ["Sciopero"]
    assert search(page, "strike") == []


def test_new_stories_can_be_chosen_alone(report):
    page = report(*tables(MORNING))
    assert choose(page, "status", "new") == ["Blackout", "Lone lynx"] and not page.read("#junk")
    assert choose(page, "status", "changed") == ["Blackout", "Flood", "Lone lynx"]


def test_reload_and_back_keep_the_view(report):
    def view():
        return page.read("#controls > *", "value"), page.read(".headline"), page.read(".story[open]", "id")

    page = report(*tables(MORNING))
    views = [view()]
    choose(page, "order", "latest")
    views.append(view())
    search(page, "ly")
    search(page, "lynx OR à")
    views.append(view())
    page.click("#story-2 > summary")
    assert page.run("location.hash") == "#story=2&filter=lynx+OR+%C3%A0&order=latest"
    page.reload()
    assert view() == (["lynx OR à", "", "all", "latest"], ["Lone lynx", "Flood"], ["story-2"])
    page.go(-1)
    assert view()[:2] == views.pop()[:2] and "story-2" not in view()[2]
    for earlier in reversed(views):
        page.go(-1)
        assert view() == earlier


@pytest.mark.parametrize("address", ["#story=20", "#story=70", "#story=70&filter=other"])
def test_an_address_opens_its_story_in_sight(report, address):
    page, number = report(*lone(f"Item {at}" for at in range(1, 81)), address=address), address[7:9]
    assert page.read(".story[open] .title") == [f"Item {number}"]
    assert 0 <= round(page.read(".story[open]", "getBoundingClientRect().top")[0]) < 600
    assert page.read(".address", "hash") == [f"#story={number}"]


def test_the_address_of_a_story_that_was_merged_opens_the_one_that_it_joined(report):
    page = report(*lone(["Flood", "Fire"]), address="#story=1002")
    assert page.read(".story[open] .title") == ["Fire"]


def test_back_from_a_story_keeps_a_list_as_long_as_it_was_made(report):
    page = report(*lone(f"Item {at}" for at in range(1, 81)))
    page.click(".more")
    page.click("#story-70 > summary")
    page.go(-1)
    assert len(page.read(".story")) == 75 and page.read("#story-70", "open") == [False]


def test_an_address_made_for_another_page(report):
    page = report(*lone(["Flood"]), address="#story=<b>9&order=constructor&lang=xx&status=new&x=%")
    assert page.read("#addressed h2") == ["Story #<b>9"] and "no such story" in page.read("#addressed")[0]
    assert page.read(".headline") == ["Flood"] and page.read("#status", "hidden") == [True]


def test_print_has_every_story_and_the_charts(report):
    rows = [{"story": max(at, 9), "title": f"Item {at}.", "date": f"2025-06-0{1 + at % 3}"} for at in range(70)]
    page = report(*tables(rows))
    sheets = pypdfium2.PdfDocument(page.printed())
    text = " ".join(sheet.get_textpage().get_text_range() for sheet in sheets)
    assert all(row["title"] in text for row in rows) and "Show more" not in text
    # The timeline's bars together are nearly as wide as the sheet.
    is_blue = (np.abs(sheets[0].render(rev_byteorder=True).to_numpy()[..., :3] - [0x2A, 0x62, 0xA8]) < 8).all(-1)
    assert is_blue.mean(1).max() > 0.8
    assert len(page.read(".story")) == 25 and len(page.read("article")) == 3


@pytest.mark.parametrize(
    ("dates", "note", "times"),
    [
        (["2025-06-02T12:00:00+02:00", "2025-06-03"], "times in America/New_York", ["2025-06-02 06:00", "2025-06-03"]),
        # New York's clocks skipped this time.
        (["2025-03-09T02:30:00"], "times as given, with no zone", ["2025-03-09 02:30"]),
        (["2025-06-03"], "1 story of one article", ["2025-06-03"]),
        (
            ["2025-06-02T12:00:00+00:00", "2025-06-02T11:00:00"],
            "times in America/New_York unless marked “no zone”",
            ["2025-06-02 11:00 (no zone)", "2025-06-02 08:00"],
        ),
    ],
)
def test_the_readers_zone_is_named_only_over_converted_times(report, dates, note, times):
    page = report(*tables([{"date": date} for date in dates]))
    assert page.read("#count")[0].split(" · ")[-1] == note and page.read("time") == times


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
    assert page.press("Tab", "Tab", "Tab", "Enter", "Tab") == "Item 5."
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
    assert page.read("article a", "href") == ["https://news.example/a"]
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
    assert search(page, '"item 998."') == ["Item 0."] and page.read(".title")[0] == "Item 998."


def test_an_empty_collection(report):
    assert report(*tables([])).read("#count") == ["No story was found"]


def test_articles_of_stories_that_are_left_out_are_not_in_the_file(tmp_path):
    articles, stories = tables(MORNING)
    write_report(tmp_path / "new.html", "news.index", articles, stories[stories["status"] == "new"])
    page = (tmp_path / "new.html").read_text("utf-8")
    assert "Lone lynx" in page and "Wet feet" not in page
