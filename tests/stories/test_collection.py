"""A collection over time: additions, lasting stories, corrections and removals."""

import random
import re

import pandas as pd
import pytest
from helpers import ARTICLES, DAYS, rows_of, save

from semtasks import Collection, InputError
from semtasks.stories.index import Index

ROWS = [{name: row[name] for name in ("id", "title", "text", "lang", "date")} for row in rows_of(ARTICLES)]
QUAKE = "A tremor of {} struck {} at {}, the survey said. Nobody is known to be hurt, and trains are running as usual."
QUAKE += " The region lies on a fault, where seismologists record dozens of aftershocks, tsunamis and landslides."


def story_of(collection):
    return collection.articles().set_index("id").story.to_dict()


def test_files_frames_and_dicts_are_the_same_and_adding_again_changes_nothing(small, tmp_path, embedded):
    collection = Collection(tmp_path / "new/index", model=small)
    assert collection.articles().empty and collection.stories().empty and collection.search("A flood").empty
    assert collection.add(ROWS).added == len(collection) == len(ROWS)
    articles, stories, count = collection.articles(), collection.stories(new=True), len(embedded)
    assert articles.text.tolist() == [row["text"] for row in ROWS]
    for same in (pd.DataFrame(ROWS), save(tmp_path / "a.csv", ROWS), ROWS[::-1]):
        added = collection.add(same)
        assert (added.added, added.updated, added.unchanged) == (0, 0, len(ROWS))
    assert collection.articles().equals(articles) and collection.stories(new=True).equals(stories)
    assert len(embedded) == count and collection.add([]).added == 0


def test_an_edit_updates_but_an_id_used_again_loses_nothing(small):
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
    assert before.items() <= story_of(collection).items() and found.date.iloc[-1] == "2026-01-01"


@pytest.mark.parametrize(
    ("change", "is_edit"),
    [
        ({"text": ROWS[0]["text"].replace("300", "450")}, True),
        ({"title": "A better headline", "text": f"{ROWS[0]['text']} {ROWS[1]['text']}", "date": "2026-01-01"}, True),
        ({"text": ROWS[2]["text"], "title": ROWS[2]["title"]}, False),
        ({"text": "[Removed]", "title": "[Removed]"}, False),
        ({"text": "Subscribe to read on."}, False),
        (
            {name: re.sub("Porto|Douro|Gaia", lambda word: word[0][::-1], ROWS[0][name]) for name in ("title", "text")},
            False,
        ),
        ({"source": "Another outlet"}, False),
    ],
)
def test_what_counts_as_an_edit(small, change, is_edit):
    collection, row = Collection(model=small), ROWS[0] | {"source": "Lamp"}
    collection.add([row])
    assert (collection.add([row | change]).updated, len(collection)) == (is_edit, 2 - is_edit)


def test_short_texts_under_one_id_are_all_kept_and_a_rewritten_copy_is_no_copy(small):
    collection, texts = (
        Collection(model=small),
        ["Arsenal beat Chelsea 2-1", "Chelsea beat Arsenal 2-1", "Story 1", "Story 2"],
    )
    for text in texts:
        collection.add(pd.DataFrame({"id": [0], "text": [text]}).set_index("id"))
    assert collection.articles().text.tolist() == texts and collection.articles().id[0] == "0"
    copy = ROWS[0] | {"id": "copy", "url": "https://a.example/1"}
    collection.add([ROWS[0], copy])
    assert collection.add([copy | {"text": copy["text"].replace("Ribeira", "Miragaia").replace("300", "9")}]).updated
    assert not collection.articles().copy_of.any()


def test_articles_without_ids_get_the_same_ones_from_any_file_and_order(small, tmp_path):
    rows = [{"text": row["text"]} for row in ROWS[:5]] + [{"text": ROWS[0]["text"], "source": "Lamp"}] * 2
    one, other = Collection(model=small), Collection(model=small)
    one.add(rows)
    other.add([save(tmp_path / "a.jsonl", rows[:1:-1]), save(tmp_path / "b.jsonl", rows[:3])])
    assert set(one.articles().id) == set(other.articles().id) and len(one) == len(other) == 7


def test_copies_name_the_earliest_by_the_clock_and_cost_no_second_vector(small, embedded):
    collection, text = Collection(model=small), ROWS[0]["text"]
    collection.add(
        [{"id": "late", "text": text, "date": "2026-03-03T23:30:00-05:00", "url": "https://www.a.example/1"}]
    )
    count = len(embedded)
    collection.add([{"id": "early", "text": text, "date": "2026-03-04T08:00:00+09:00", "source": "Lamp"}])
    assert len(embedded) == count
    collection.add(
        [{"id": "retitled", "title": "Another title", "text": f"{text} By Lamp staff.", "date": "2026-03-05"}]
    )
    assert collection.articles().copy_of.tolist() == ["early", "", "early"]
    (story,) = collection.stories().to_dict("records")
    assert (story["size"], story["reports"], story["sources"], story["status"]) == (3, 1, ["Lamp", "a.example"], "grew")
    assert (story["first"], story["first_source"], story["latest"]) == (
        "2026-03-04T08:00:00+09:00",
        "Lamp",
        "2026-03-05",
    )
    collection.remove(["late", "early"])
    collection.add([{"id": "again", "text": text, "date": "2026-03-06"}])
    assert collection.articles()[["story", "copy_of"]].to_numpy().tolist() == [[1, ""], [1, "retitled"]]


def test_a_page_that_turns_out_to_be_junk_leaves_its_story(small):
    collection = Collection(model=small)
    for day in (1, 2, 3):
        page = {"text": "Purple herons dream of teapots.", "url": f"https://a.example/{day}", "date": f"2026-01-0{day}"}
        collection.add([page, ROWS[day]])
    found = collection.articles()
    assert found.junk.tolist() == [True, False] * 3 and set(found.story_size[found.junk]) == {1}
    assert not set(found.story[found.junk]) & set(collection.stories().story)


@pytest.mark.pretrained
def test_stories_keep_their_ids_from_day_to_day_and_say_what_is_new(news):
    collection = Collection(model=news)
    collection.add(DAYS[0])
    for day in DAYS[1:]:
        before = story_of(collection)
        added = collection.add(day)
        assert before.items() <= story_of(collection).items()
    found, new = story_of(collection), collection.stories(new=True).set_index("story")
    assert (new.status[found["mon-01"]], new.status[found["wed-05"]]) == ("grew", "new") and found[
        "mon-06"
    ] not in new.index
    assert (added.new_stories, added.grown_stories) == ((new.status == "new").sum(), (new.status == "grew").sum())
    assert set(collection.stories(since="2025-06-04").story) == set(new.index)
    assert collection.stories()["size"].tolist().count(1) == 7
    at_once = Collection(model=news)
    at_once.add(DAYS)
    assert len(set(zip(found.values(), story_of(at_once).values(), strict=True))) == len(set(found.values()))


def test_the_older_id_lives_on_and_the_other_leads_to_it(small):
    collection = Collection(model=small)
    collection.add(ROWS[:2])
    collection.correct(apart=("a01", "a02"))
    older, newer = sorted(story_of(collection).values())
    collection.correct(forget=("a02", "a01"))
    collection.correct(together=("a01", "a02"))
    assert collection.stories(story=newer)[["story", "size", "merged"]].to_numpy().tolist() == [[older, 2, [newer]]]
    with pytest.raises(InputError, match="never been a story 99"):
        collection.stories(story=99)


@pytest.mark.parametrize("seed", range(3))
def test_corrections_hold_through_any_additions_edits_and_removals(small, seed):
    rng, collection, made = random.Random(seed), Collection(model=small), {}
    rows = [*ROWS, *(row | {"id": f"copy of {row['id']}"} for row in ROWS[:12]), {"id": "empty", "text": ""}]
    rng.shuffle(rows)
    for start in range(0, len(rows), 6):
        collection.add([*rows[start : start + 6], rows[0] | {"text": rows[0]["text"] + " More." * start}])
        for _ in range(4):
            two, kind = tuple(rng.sample(sorted(story_of(collection)), 2)), rng.choice(["together", "apart", "apart"])
            try:
                collection.correct(**{kind: two})
                made[two] = kind
            except InputError as error:
                assert "contradicts" in str(error)
        collection.remove(rng.choice(sorted(set(story_of(collection)) - {rows[0]["id"]})))
        found = story_of(collection)
        for (one, other), kind in made.items():
            assert not {one, other} <= found.keys() or (found[one] == found[other]) == (kind == "together")
    assert collection.stories()["size"].sum() == (~collection.articles().junk).sum()


def test_a_contradiction_names_the_earlier_corrections(small):
    collection = Collection(model=small)
    collection.add(ROWS[:4])
    for correction in ({"together": ("a01", "a02")}, {"together": ("a02", "a03")}, {"apart": ("a03", "a04")}):
        collection.correct(**correction)
    before = story_of(collection)
    with pytest.raises(InputError, match="'a01' and 'a02' are together, and that 'a02' and 'a03' are together"):
        collection.correct(apart=("a01", "a03"))
    with pytest.raises(InputError, match="'a03' and 'a04' are apart"):
        collection.correct(together=("a04", "a01"))
    with pytest.raises(InputError, match="has the id 'nobody'"):
        collection.correct(together=("a04", "nobody"))
    assert story_of(collection) == before


def test_removed_text_is_gone_from_the_file_and_from_the_counts(small, tmp_path):
    collection = Collection(tmp_path / "index", model=small)
    secrets = [
        {"id": f"s{n}", "title": f"Zanzuvar {n}", "text": "Zanzuvar qorth. " * 40 * n, "date": "2001-01-01"}
        for n in range(1, 30)
    ]
    collection.add([*secrets, {"id": "undated", "text": "Kept, as it has no date."}, *ROWS])
    with pytest.raises(InputError, match="has the id 'nobody'"):
        collection.remove(["s1", "nobody"])
    assert (
        collection.remove(["s1"]),
        collection.remove(before="2001-01-01"),
        collection.remove(before="2001-01-02"),
    ) == (1, 0, 28)
    assert not any(re.search(b"Zanzuvar", path.read_bytes()) for path in tmp_path.iterdir())
    assert len(collection) == len(ROWS) + 1 and not collection.search("Zanzuvar qorth").id.str.startswith("s").any()
    collection.remove(collection.articles().id)
    with (index := Index(tmp_path / "index")).reading():
        assert not index.census().holders.any() and index.census().articles == 0
    assert collection.add(ROWS).added == len(ROWS)


def test_it_sees_what_another_has_added_and_says_nothing(small, tmp_path, capsys):
    one, other = (Collection(tmp_path / "index", model=small) for _ in range(2))
    one.add(ROWS[:3])
    assert len(other.search("A flood")) == 3
    one.add([*ROWS[3:5], {"text": "With no language", "date": "yesterday"}])
    assert len(other.search("A flood")) == len(other) == 6 and capsys.readouterr().out == ""
