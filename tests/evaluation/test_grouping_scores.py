"""`evaluate` on articles with their stories."""

import json

import pytest
from helpers import save


def files(folder, gold, found, **columns):
    """Each letter is an article's story. `columns` are the gold file's others."""
    rows = [
        {"id": n, "title": f"Title {n}", "story": story} | {name: cells[n] for name, cells in columns.items()}
        for n, story in enumerate(gold)
    ]
    predicted = [{"id": n, "story": story} for n, story in enumerate(found)]
    return save(folder / "gold.csv", rows), "--predictions", save(folder / "found.csv", predicted)


def test_the_pairs_and_leaving_every_article_alone(tmp_path, cli):
    arguments = files(tmp_path, "aaab", "xxyy", lang=["en", "en-GB", "fr", "de"])
    score = json.loads(cli("evaluate", *arguments, "--json").out)
    assert score["alone"] == pytest.approx(2 / 3)  # a precision of 1 and a recall of (3 * 1/3 + 1) / 4
    assert score["pairs"]["within_languages"] == {"precision": 1, "recall": 1, "gold": 1, "found": 1, "right": 1}
    assert score["pairs"]["across_languages"] == {"precision": 0, "recall": 0, "gold": 2, "found": 1, "right": 0}
    assert "across languages 2 1 0 0.0000 0.0000" in " ".join(cli("evaluate", *arguments).out.split())


def test_a_language_that_the_gold_lacks_comes_from_the_predictions(tmp_path, cli):
    gold, flag, found = files(tmp_path, "aaa", "xxx", lang=["zh", "", ""])
    save(found, [{"id": n, "story": 1, "lang": lang} for n, lang in enumerate(["ar", "ar", ""])])
    pairs = json.loads(cli("evaluate", gold, flag, found, "--json").out)["pairs"]
    assert [part["gold"] for part in pairs.values()] == [3, 0, 1]


def test_each_feed_is_a_collection_of_its_own(tmp_path, cli):
    """Both files number the stories of each feed from 1."""
    done = cli("evaluate", *files(tmp_path, "112112", "112123", Feed="pppqqq"), "--json")
    score = json.loads(done.out)
    assert (score["precision"], score["recall"]) == pytest.approx((1, 5 / 6))
    assert {feed: part["score"] for feed, part in score["groups"].items()} == pytest.approx({"p": 1, "q": 0.8})
    assert "2 story label(s) are in several feeds" in done.err


def test_unlabelled_rows_do_not_shift_the_feeds(tmp_path, cli):
    arguments = files(tmp_path, ["", "a", "a", "b"], "xxxx", feed="pqqr")
    score = json.loads(cli("evaluate", *arguments, "--json", "--skip-unlabelled").out)
    assert {feed: part["n"] for feed, part in score["groups"].items()} == {"q": 2, "r": 1}


def test_a_column_called_feed_may_be_the_story(tmp_path, cli):
    arguments = files(tmp_path, "aaaa", "xxxx", feed="ppqq")
    assert json.loads(cli("evaluate", *arguments, "--json", "--column", "story=feed").out)["precision"] == 0.5


def test_one_file_can_hold_both_groupings(tmp_path, cli):
    gold, flag, _ = files(tmp_path, "aabb", "x", mine="xxxx")
    assert (
        json.loads(cli("evaluate", gold, flag, gold, "--json", "--column", "prediction=mine").out)["precision"] == 0.5
    )


def test_the_report_does_not_replace_an_input(tmp_path, cli):
    arguments = files(tmp_path, "aa", "xy")
    assert "would destroy the input" in cli("evaluate", *arguments, "--report", arguments[-1]).err
