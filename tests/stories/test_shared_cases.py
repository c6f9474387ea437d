"""The reference inputs for keeping an index, and four days of real feeds."""

import json

import pytest
from helpers import SHARED, needs_real_data

from semtasks import Collection

pytestmark = [pytest.mark.pretrained, needs_real_data]
CASES = SHARED.parent / "cases"


def listed(name):
    def check(articles, _):
        right = json.loads((CASES / "expected.json").read_text("utf-8"))[f"keeping/{name}"]
        stories = sorted(map(list, articles.groupby("story").groups.values()))
        return articles.title.tolist() == right["titles"] and stories == right["partition_by_row"]

    return check


def counts(articles, stories=None, junk=0, copies=0):
    def check(found, _):
        numbers = len(found), found.story.nunique(), found.junk.sum(), (found.copy_of != "").sum()
        return numbers == (articles, stories or numbers[1], junk, numbers[3] if copies is None else copies)

    return check


RIGHT = {
    "cut_text": lambda articles, _: articles.text.str.len().tolist() == [20_356],
    "same_link": counts(2),
    "live_blog": lambda articles, news: len(articles) == 1 and len(news.versions("live")) == 3,
    "older_version": lambda found, _: (
        [("Two people" in a.text, a.date[11:16]) for a in found.itertuples()] == [(True, "08:00")]
    ),
    "feed_then_page": lambda articles, _: [len(text) > 600 for text in articles.text] == [True],
    "polls": lambda articles, _: articles.title.tolist() == ["Two dead in Dornbach warehouse fire"],
    "readd_folder": lambda articles, _: [len(text) > 600 for text in articles.text] == [True],
    "polls_new_guid": listed("polls_new_guid"),
    "polls_tracking_links": listed("polls_tracking_links"),
    "tracking_links.jsonl": counts(1),
    "day_folders": counts(2),
    "empty_then_real": counts(3, stories=1, copies=None),
    "chinese_junk.jsonl": counts(3, stories=3),
    "japanese_junk.jsonl": counts(3, stories=3),
    "chinese_error_page.jsonl": lambda articles, _: articles.junk.tolist() == [True, False, False, False],
    "recurring_numbers_junk.jsonl": counts(3),
    "negation.jsonl": counts(2),
    "london_paris.jsonl": counts(2, stories=2),
    "same_blurb.jsonl": counts(2, stories=2),
    "retitled_wire.jsonl": counts(3, stories=1, copies=2),
}


@pytest.mark.parametrize("name", RIGHT)
def test_in_turn_and_all_at_once_twice(news, name):
    path = CASES / "keeping" / name
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    for additions in ([*files, path, path], [path, path]):
        collection = Collection(model=news)
        for addition in additions:
            collection.add(addition)
            articles = collection.articles()
        assert RIGHT[name](articles, collection), articles.drop(columns="text").to_string()


def test_the_journal_is_still_first_on_the_tariff_ruling_after_the_last_day(news):
    collection = Collection(model=news)
    for day in sorted(SHARED.glob("polls/2026-*")):
        collection.add(day)
    ruling = collection.stories(match='"Supreme Court" tariffs').sort_values("size").iloc[-1]
    assert (ruling.first_source, ruling["first"][:10]) == ("wsj.com", "2026-02-20") and len(ruling.sources) >= 3
