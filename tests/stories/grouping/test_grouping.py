"""What the ready model makes of feeds, with no settings."""

import json

import pandas as pd
import pytest
from helpers import ARTICLES, DAYS, SAMPLES, SHARED, rows_of

import semtasks
from semtasks.evaluation.bcubed import bcubed
from tests.bench import planted

pytestmark = pytest.mark.pretrained
ROWS = rows_of(ARTICLES)
WEEK = [row for day in DAYS for row in rows_of(day)]
PLACES = ["Varnholt", "Quessa", "Dunmorrin", "Ostrava", "Pellicane"]
CASES = {
    **dict.fromkeys(["api_envelope.json", "nested_results.json", "feed_entries.json"], ((0, 3), (1, 5))),
    **dict.fromkeys(["headlines_only.csv", "description_only.json", "relative_dates.jsonl"], ((0, 3), (1, 5))),
    "dates_in_other_languages.jsonl": ((0, 3), (1, 5)),
    "removed_rows.json": ((0, 5), (2, 7)),
    "robot_check.jsonl": ((0, 4), (1, 7)),
    "untitled_with_boilerplate.jsonl": ((5, 8),),
    "earnings_template.jsonl": ((0, 5),),
    "match_template.jsonl": (),
    "tremor_template.jsonl": (),
}


@pytest.fixture
def grouped(news, tmp_path):
    def group(articles, **options):
        out = semtasks.group(articles, out=tmp_path / "out.csv", model=news, **options).path
        return pd.read_csv(out, keep_default_na=False)

    return group


def together(table):
    return tuple(sorted(tuple(rows) for rows in table.groupby("story").groups.values() if len(rows) > 1))


def test_the_samples_fall_into_their_stories_in_any_order_and_letter_case(grouped):
    found = grouped(ROWS)
    assert bcubed([row["story"] for row in ROWS], found.story.tolist()).score > 0.9
    assert grouped(ROWS[::-1]).set_index("id").story.to_dict() == found.set_index("id").story.to_dict()
    shouted = [row | {name: row[name].upper() for name in ("title", "text") if at % 2} for at, row in enumerate(ROWS)]
    assert together(grouped(shouted)) == together(found)
    assert together(grouped(SAMPLES / "saved")) == ((0, 5, 6), (2, 3, 7))


def test_the_threshold_runs_from_copies_alone_to_one_story(grouped):
    counts = [grouped(ROWS, threshold=threshold).story.nunique() for threshold in (1, 1.3, 2.5, 3.9, 4)]
    assert counts == sorted(counts, reverse=True) and (counts[0], counts[-1]) == (len(ROWS), 1)


def test_one_story_or_none(grouped):
    stories = pd.DataFrame(ROWS).groupby("story")
    assert grouped(stories.head(1)).story_size.max() == 1
    assert grouped(stories.head(1)[["title"]]).story_size.max() == 1
    assert grouped(max((rows for _, rows in stories), key=len)).story.nunique() == 1


def test_articles_from_one_template_stay_apart_and_a_free_report_joins_its_own(grouped):
    rows = [
        {
            "title": f"Flood warning for {place}",
            "text": f"The river agency has issued a flood warning for {place}, where the water stood at {3 + at}.{at} "
            f"metres at {7 + 2 * at}:15. About {40 + 130 * at} homes are at risk. Residents should move valuables "
            "upstairs. This notice was made automatically.",
            "date": "2026-01-08",
        }
        for at, place in enumerate(PLACES)
    ]
    free = "Families in Quessa carried furniture upstairs as the river passed 4.1 metres and threatened 170 homes."
    assert together(grouped([*rows, {"title": "Quessa braces as its river rises", "text": free}])) == ((1, 5),)


@pytest.mark.parametrize("gap", [" - ", " "])
def test_a_headline_is_one_story_whichever_outlets_name_follows_it(grouped, gap):
    titles = pd.DataFrame(ROWS).drop_duplicates("story").title.tolist()
    outlets = [f"{place} {kind}" for place in PLACES for kind in ("Herald", "Evening Post", "Radio")]
    found = grouped([{"text": title + gap + outlet} for title in titles for outlet in outlets])
    assert bcubed([title for title in titles for _ in outlets], found.story.tolist()).score == 1


def test_junk_stands_alone_whether_it_is_known_by_meaning_or_by_behaviour(grouped):
    pages = [
        {"title": "Seite nicht gefunden", "text": "Die angeforderte Seite existiert leider nicht mehr."},
        {"title": "Sind Sie ein Mensch?", "text": "Bitte bestätigen Sie, dass Sie kein Roboter sind."},
        *[{"title": "n/a", "text": "n/a"}] * 3,
        *(
            {
                "text": "Purple herons dream of teapots.",
                "url": f"https://a.example/{day}",
                "date": f"2026-01-0{day}",
            }
            for day in (1, 2, 3)
        ),
    ]
    real = {"title": "Hackers knock the tax office's website offline", "text": "Taxpayers saw error pages for hours."}
    tolls = [
        {"text": f"Flood toll rises to {day}", "url": f"https://a.example/toll{day}", "date": f"2026-01-0{day}"}
        for day in (1, 2, 3)
    ]
    found = grouped(
        [
            *pages,
            real,
            *tolls,
            *[{"text": "Mandela dies"}] * 3,
            *({name: row[name] for name in ("title", "text")} for row in ROWS[:3]),
        ]
    )
    assert found.junk.tolist() == [True] * len(pages) + [False] * 10 and found.story_size[found.junk].max() == 1


def test_a_search_finds_its_story_and_calls_no_other_the_same(news):
    collection = semtasks.Collection(model=news)
    collection.add(DAYS)
    found = collection.search(["A power cut in Montevideo", "Recipe for banana bread", WEEK[0]["text"]], top=3)
    blackout, recipe, copy = (rows for _, rows in found.groupby("query_id"))
    assert set(blackout.id) <= {"wed-05", "wed-06", "wed-07", "wed-08"} and blackout.story.nunique() == 1
    assert blackout.Overall.min() < 2.5 and recipe.Overall.min() > 3.3 and copy.id.iloc[0] == WEEK[0]["id"]


def test_why_gives_the_evidence_across_languages(news, cli, tmp_path):
    index = semtasks.embed(DAYS, out=tmp_path / "index", model=news)
    found = json.loads(cli("why", index, "wed-06", "wed-05", "--json").out)
    assert found["same_story"] and found["score"] < 2.5 and "Montevideo" in found["shared"] and found["days"] == 0.03
    texts = {row["id"]: f"{row['title']} {row['text']}" for row in WEEK}
    assert found["sentences"][0] in texts["wed-06"] and found["sentences"][1] in texts["wed-05"]
    fires = semtasks.Collection(index, model=news).why("mon-04", "tue-06")
    assert not fires.same_story and fires.score > 2.5 and {"Dundee", "Swansea"} <= set(fires.differing)
    assert "warehouse" in fires.shared


@pytest.mark.skipif(not SHARED.is_dir(), reason="the shared cases are absent")
@pytest.mark.parametrize("name", CASES)
def test_the_shared_cases(grouped, name):
    assert together(grouped(SHARED.parent / "cases" / name)) == CASES[name]


@pytest.mark.parametrize("shape", ["alone", "one story", "mixed"])
def test_a_thousand_full_articles_may_be_one_story_or_none(news, grouped, tmp_path, shape):
    stories = planted.stories_of(shape, 1000)
    planted.make(tmp_path / "index", stories, news)
    assert bcubed(stories.tolist(), grouped(tmp_path / "index", threshold=2.5).story.tolist()).score > 0.99
