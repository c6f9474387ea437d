"""The pages of `evaluate`, as Chromium shows them."""

import pytest
from browser import chromium
from helpers import save

import semtasks

CHART = "figure:last-child"
BLUE, PALE, DARK = "rgb(42, 98, 168)", "rgb(185, 205, 232)", "rgb(34, 34, 34)"


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("chromium")) as tab:
        yield tab


@pytest.fixture
def report(tab, tmp_path):
    def show(gold, predicted, **options):
        files = save(tmp_path / "gold.jsonl", gold), save(tmp_path / "predicted.jsonl", predicted)
        semtasks.evaluate(files[0], predictions=files[1], report=tmp_path / "report.html", **options)
        tab.open(tmp_path / "report.html")
        return tab

    return show


def pairs(*rows):
    """Both files' rows, from each pair's language, gold score and prediction."""
    gold = [{"pair_id": f"{n}_1", "lang1": row[0], "lang2": row[0], "Overall": row[1]} for n, row in enumerate(rows)]
    return gold, [{"pair_id": f"{n}_1", "Overall": row[2]} for n, row in enumerate(rows)]


def stories(gold, found, title="Title", lang="en"):
    """Each letter is an article's story."""
    articles = [{"id": n, "title": f"{title} {n}", "lang": lang, "story": story} for n, story in enumerate(gold)]
    return articles, [{"id": n, "story": story} for n, story in enumerate(found)]


def painted(page, how, colour):
    return page.read(f"{CHART} path", f"style.{how}").count(colour)


ENOUGH = [("en", 1, 1.5), ("en", 2, 1.7), ("en", 3, 3.4), ("en", 4, 3.1), ("en", 2, 2.6)]
FEW = [("de", 1, 1.2), ("de", 2, 3), ("de", 4, 3.5)]
CONSTANT = [("zh", 2, 1.1), ("zh", 2, 3)]


def test_the_chart_of_languages_tells_intervals_from_none_and_undefined_from_zero(report):
    page = report(*pairs(*ENOUGH, *FEW, *CONSTANT))
    assert (painted(page, "fill", BLUE), painted(page, "fill", PALE), painted(page, "stroke", DARK)) == (1, 1, 1)
    heights = page.read(f"{CHART} text", "getBoundingClientRect().y")
    height_of = dict(zip(page.read(f"{CHART} text"), heights, strict=True))
    assert height_of["undefined"] == pytest.approx(height_of["zh-zh (2)"], abs=3)
    assert all(words in page.read(f"{CHART} p")[0] for words in ("95% intervals", "Pale bars", "undefined"))


def test_the_chart_of_languages_promises_no_interval_that_it_lacks(report):
    page = report(*pairs(*FEW))
    assert page.read(f"{CHART} p") == ["Pale bars have too few pairs for an interval."]
    assert painted(page, "stroke", DARK) == 0


def test_the_errors_leave_out_what_is_right_and_say_their_order(report):
    page = report(*pairs(("en", 1, 1.0004), ("en", 2, 2.2), ("en", 11 / 3, 3.667), ("en", 4, 1.256)))
    assert page.read("h2")[-1] == "Errors (2)" and "The worst come first." in page.read("h2 + p")[-1]
    assert [line.split(" · ")[:2] for line in page.read("article > p", "innerText")] == [
        ["Gold 4", "predicted 1.26"],
        ["Gold 2", "predicted 2.2"],
    ]


def test_the_worst_merges_and_splits_come_first_with_their_headlines(report):
    page = report(*stories("abcccddeeef", "xxyyyyyzzwv"))
    assert page.read("h2") == ["Scores", "Merges (2)", "Splits (1)"]
    assert page.read("article h3") == ["Found story y", "Found story x", "Gold story e"]
    assert page.read(".wrong") == ["Wrong pairs: 6", "Wrong pairs: 1", "Missed pairs: 2"]
    assert page.read("article:last-child .part > p") == ["Found z (2)", "Found w (1)"]
    assert page.read("article:last-child li > bdi") == ["Title 7", "Title 8", "Title 9"]
    assert page.read(".headline")[1] == f"Leaving every article alone gives {12 / 17:.4f}."  # its recall is 6/11
    assert "within languages 7 12 5 0.4167 0.7143" in " ".join(page.read("table", "innerText")[1].split())
    page = report(*stories("abcccddeeef", "xxyyyyyzzwv"), errors=1)
    assert page.read("article h3") == ["Found story y", "Gold story e"] and "Only 1" in page.read("h2 + p")[0]


def test_a_collapse_is_folded_and_its_text_stays_text(report):
    markup = "<img src=x.png>{{ 7 * 7 }} انقطاع " + "長" * 100
    page = report(*stories([markup] * 5 + list("abcdefghijkl"), [markup] * 17, markup, lang=""))
    assert sorted(page.read("li > bdi")) == sorted(f"{markup} {n}" for n in range(17)) and not page.read("img")
    assert page.read("summary") == ["2 more", "Further stories: 3"]
    assert "17 article(s) have no language" in page.read(".hint")[0]
    assert page.read("html", "scrollWidth") == [360]
