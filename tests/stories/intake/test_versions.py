"""Which entries are one article, and which of its versions it shows."""

import itertools
import json
import re

import pandas as pd
import pytest
from helpers import save
from story_texts import BEAVERS, CRANE, CRANE_IN_ARABIC, CRANE_IN_CHINESE, ROWS, story_of

from semtasks import Collection

LINK = "https://lamp.example/news/crane"
FIRST = {"id": "a", "title": "Crane falls on a shop in Valdmere", "text": CRANE, "date": "2026-03-06T12:00:00+00:00"}
QUAKE = "A tremor of {} struck {} at {}, the survey said. Nobody is known to be hurt, and trains are running as usual."
QUAKE += " The region lies on a fault, where seismologists record dozens of aftershocks, tsunamis and landslides."


def added_in_turn(model, *rows):
    collection = Collection(model=model)
    for row in rows:
        collection.add([row])
    return collection


@pytest.mark.parametrize("text", [CRANE, CRANE_IN_CHINESE, CRANE_IN_ARABIC])
@pytest.mark.parametrize("ending", ["", "…", " Read more", "… The post on a crane appeared first on The Lamp."])
def test_a_cut_is_kept_and_the_whole_text_is_shown_in_either_order(small, text, ending):
    whole = {"url": LINK, "text": text, "date": "2026-03-06"}
    cut = whole | {"text": text[: len(text) // 3].strip() + ending, "date": "2026-03-07"}
    for rows in ((whole, cut), (cut, whole)):
        collection = added_in_turn(small, *rows)
        (article,) = collection.articles().itertuples()
        assert (article.text, article.date, article.updated) == (text, "2026-03-06", "2026-03-07")
        assert collection.versions(article.id).text.tolist() == [text, cut["text"]]


def test_the_latest_text_is_shown_with_the_first_publication_whichever_comes_last(small):
    later = FIRST | {"text": CRANE.replace("injuring 14", "killing two"), "date": "2026-03-06T10:00:00-05:00"}
    for rows in ((FIRST, later), (later, FIRST)):
        (article,) = added_in_turn(small, *rows).articles().itertuples()
        assert (article.text, article.date, article.updated) == (later["text"], FIRST["date"], later["date"])


def test_an_undated_version_does_not_upset_the_order_of_the_dated(small):
    late, undated, early = (
        FIRST | {"text": CRANE.replace("14", number), "date": date}
        for number, date in (("16", "2026-03-06T15:00:00+00:00"), ("15", ""), ("12", "2026-03-06T08:00:00+00:00"))
    )
    texts = added_in_turn(small, late, undated, early).versions("a").text.tolist()
    assert texts == [row["text"] for row in (early, late, undated)]


def test_a_retraction_is_no_cut_and_a_rejected_version_gives_no_title(small):
    named = FIRST | {"url": LINK, "text": f"{CRANE} The suspect is John Doe."}
    retracted = named | {"text": CRANE, "date": "2026-03-06T13:00:00+00:00"}
    robot_check = retracted | {"title": "Just a moment...", "text": "Checking your browser."}
    (article,) = added_in_turn(small, named, retracted, robot_check).articles().itertuples()
    assert (article.title, article.text) == (FIRST["title"], CRANE)


@pytest.mark.parametrize("link", ["https://lamp.example/", "https://lamp.example/news"])
def test_entries_that_all_have_one_link_stay_apart_by_their_ids_and_times(small, link):
    titles = [f"Korrin and Haldane {news}" for news in ("meet in Valdmere", "debate in Valdmere", "trade insults")]
    rows = [{"id": f"g{n}", "title": title, "date": f"2026-03-06T1{n}:00:00"} for n, title in enumerate(titles)]
    assert len(added_in_turn(small, *(row | {"url": link} for row in rows))) == 3


def test_a_newer_text_that_is_shorter_is_shown_if_it_is_no_cut(small):
    withdrawn = FIRST | {"text": "No crane fell. We regret the mistake.", "date": "2026-03-06T13:00:00+00:00"}
    assert added_in_turn(small, FIRST, withdrawn).articles().text.tolist() == [withdrawn["text"]]


def test_a_feeds_summary_never_hides_the_page(small, tmp_path):
    feed = tmp_path / "feed.xml"
    feed.write_text(
        f"<rss version='2.0'><channel><item><guid>7</guid><title>{FIRST['title']}</title><link>{LINK}?utm_source=rss"
        "</link><description>Shoppers were hurt.</description><pubDate>Sat, 07 Mar 2026 08:00:00 GMT</pubDate></item>"
        "</channel></rss>"
    )
    collection = added_in_turn(small, FIRST | {"url": LINK})
    assert collection.add(feed).updated == 1
    assert collection.articles()[["id", "text", "url"]].to_numpy().tolist() == [["a", CRANE, LINK]]
    assert len(collection.versions("7")) == 2


@pytest.mark.parametrize(
    ("change", "is_version"),
    [
        ({"id": "new guid"}, True),
        ({"id": "b", "url": "http://www.lamp.example/news/crane/?utm_campaign=x#top"}, True),
        ({"id": "b", "title": "Valdmere crane had passed its inspection"}, True),
        ({"id": "b", "title": "", "text": ""}, True),
        ({"url": f"{LINK}-hurts-shoppers", "title": "Crane hurts shoppers"}, True),
        ({"id": "b", "title": "Beavers return to the Ome", "text": BEAVERS}, False),
        ({"title": "Beavers return to the Ome", "text": BEAVERS, "date": "2026-03-09"}, False),
        ({"id": "b", **{name: FIRST[name].replace("Valdmere", "Brisco") for name in ("title", "text")}}, False),
        ({"id": "b", "url": f"{LINK}?page=2"}, False),
        ({"title": "Crane topples on a shop in Valdmere", "date": "2026-03-07T13:00:00+00:00"}, True),
        ({"id": "b", "text": BEAVERS, "date": "2026-03-07"}, False),
    ],
)
def test_an_article_is_known_by_its_link_unless_that_tells_another_story(small, change, is_version):
    row = FIRST | {"url": LINK}
    for rows in ((row, row | change), (row | change, row)):
        assert len(added_in_turn(small, *rows)) == 2 - is_version


@pytest.mark.parametrize(
    ("change", "is_version"),
    [
        ({"text": ROWS[0]["text"].replace("300", "450")}, True),
        ({"title": "A better headline", "text": f"{ROWS[0]['text']} {ROWS[1]['text']}", "date": "2026-01-01"}, True),
        ({"text": "Subscribe to read on."}, True),
        ({"text": ROWS[2]["text"], "title": ROWS[2]["title"]}, False),
        ({"text": "[Removed]", "title": "[Removed]"}, False),
        (
            {key: re.sub("Porto|Douro|Gaia", lambda word: word[0][::-1], ROWS[0][key]) for key in ("title", "text")},
            False,
        ),
        ({"source": "Another outlet"}, False),
    ],
)
def test_without_a_link_an_id_needs_a_likely_edit(small, change, is_version):
    collection, row = Collection(model=small), ROWS[0] | {"source": "Lamp"}
    collection.add([row])
    assert (collection.add([row | change]).updated, len(collection)) == (is_version, 2 - is_version)
    assert len(collection.articles().text[0]) >= len(row["text"])


def test_an_id_that_only_counts_rows_names_another_article_each_day(small):
    collection = Collection(model=small)
    first = [{"id": 0, "text": QUAKE.format(5.1, "Verrin", "13:26")}, ROWS[0] | {"id": 1}]
    second = [{"id": 0, "text": QUAKE.format(5.1, "Darzan", "13:26")}, ROWS[-1] | {"id": 1}]
    collection.add(first)
    before = story_of(collection)
    assert collection.add(second).renamed == 2 and collection.add(second).unchanged == 2
    edited = second[1] | {"text": f"{ROWS[-1]['text']} Updated at noon.", "date": "2026-01-01"}
    assert (collection.add([edited]).updated, collection.add(first).unchanged) == (1, 2)
    found = collection.articles()
    assert found.text.tolist() == [row["text"] for row in (*first, second[0], edited)] and found.id.is_unique
    assert before.items() <= story_of(collection).items()
    assert collection.add(found).unchanged == 4


def test_short_texts_under_one_id_are_each_an_article(small):
    collection = Collection(model=small)
    texts = ["Arsenal beat Chelsea 2-1", "Chelsea beat Arsenal 2-1", "Story 1", "Story 2"]
    for text in texts:
        collection.add(pd.DataFrame({"id": [0], "text": [text]}).set_index("id"))
    assert collection.articles().text.tolist() == texts and collection.articles().id[0] == "0"


def test_a_live_blog_is_one_article_in_every_order_though_its_ends_share_nothing(small):
    lines = [f"{sentence}." for sentence in f"{CRANE} {BEAVERS}".removesuffix(".").split(". ")]
    parts = lines[:4], lines[1:6], lines[4:]
    states = [{"id": str(n), "url": LINK, "text": "\n".join(part)} for n, part in enumerate(parts)]
    assert len(added_in_turn(small, states[0], states[2])) == 2
    for order in itertools.permutations(states):
        collection = added_in_turn(small, *order)
        assert len(collection) == len(collection.stories()) == 1
        for state in states:
            assert set(collection.versions(state["id"]).text) == {state["text"] for state in states}


def test_an_empty_page_joins_no_two_articles(small):
    rows = [{"url": LINK, "text": text} for text in (CRANE, "", BEAVERS)]
    for order in itertools.permutations(rows):
        found = added_in_turn(small, *order).articles()
        assert sorted(found.text) == [CRANE, BEAVERS] and not found.junk.any()


def test_articles_without_ids_get_the_same_ones_from_any_file_and_order(small, tmp_path):
    rows = [{"text": row["text"]} for row in ROWS[:5]] + [{"text": ROWS[0]["text"], "source": "Lamp"}] * 2
    one, other = Collection(model=small), Collection(model=small)
    one.add(rows)
    other.add([save(tmp_path / "a.jsonl", rows[:1:-1]), save(tmp_path / "b.jsonl", rows[:3])])
    assert set(one.articles().id) == set(other.articles().id) and len(one) == len(other) == 7


def test_a_growing_folder_can_be_added_every_day(small, tmp_path):
    collection = Collection(model=small)
    for day, text in enumerate((CRANE, BEAVERS, CRANE_IN_ARABIC)):
        (tmp_path / f"news/{day}").mkdir(parents=True)
        (tmp_path / f"news/{day}/1.txt").write_text(text, "utf-8")
        assert collection.add(tmp_path / "news").added == 1


def test_the_versions_command(small, tmp_path, cli):
    with Collection(tmp_path / "index", model=small) as collection:
        collection.add([FIRST, FIRST | {"text": f"{CRANE} \x1b[2J", "date": "2026-03-06T14:00:00+00:00"}])
    shown = cli("versions", tmp_path / "index", "a").out
    assert "Version 2 of 2: 2026-03-06T14:00:00+00:00" in shown and "\x1b" not in shown
    assert json.loads(cli("versions", tmp_path / "index", "a", "--json").out)[0]["text"] == CRANE
    assert "has the id 'b'" in cli("versions", tmp_path / "index", "b").err
