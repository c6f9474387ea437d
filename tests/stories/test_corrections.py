import pytest
from helpers import DAYS
from story_texts import CRANE, ROWS, story_of

from semtasks import Collection, InputError
from semtasks.stories.grouping.placing import Grouper, Verdict


def one_story(model, rows):
    collection = Collection(model=model)
    collection.regroup(threshold=4)
    collection.add(rows)
    return collection


def test_the_older_id_lives_on_and_the_other_leads_to_it(small):
    collection = one_story(small, ROWS[:2])
    (left,) = collection.correct(apart=("a01", "a02"))
    assert collection.correct(forget=("a02", "a01")) == []
    (back,) = collection.correct(together=("a01", "a02"))
    assert (left.old_story, left.story, back.id, back.old_story, back.story) == (1, 2, left.id, 2, 1)
    assert collection.stories(story=2)[["story", "size", "merged"]].to_numpy().tolist() == [[1, 2, [2]]]
    with pytest.raises(InputError, match="never been a story 99"):
        collection.stories(story=99)


@pytest.mark.pretrained
def test_parting_two_reports_of_one_event_ejects_no_other(news):
    for first, second in (("wed-05", "wed-06"), ("wed-07", "wed-05"), ("wed-06", "wed-07")):
        collection = Collection(model=news)
        collection.add(DAYS[2])
        assert len({story_of(collection)[f"wed-0{n}"] for n in (5, 6, 7, 8)}) == 1
        moved = {move.id for move in collection.correct(apart=(first, second))}
        copies = set(collection.articles().query("copy_of in @moved").id)
        assert moved - copies in ({first}, {second})


@pytest.mark.pretrained
def test_parting_two_events_takes_each_ones_reports_along(news):
    collection = Collection(model=news)
    collection.add(DAYS)
    right = story_of(collection)
    assert collection.correct(together=("mon-01", "wed-05"))
    collection.correct(forget=("mon-01", "wed-05"))
    collection.correct(apart=("mon-01", "wed-05"))
    assert len(set(zip(right.values(), story_of(collection).values(), strict=True))) == len(set(right.values()))
    assert len(set(story_of(collection).values())) == len(set(right.values()))


def test_an_article_that_is_alone_leaves_even_its_copies_and_stays_alone(small):
    copies = [{"id": name, "text": CRANE} for name in "abc"]
    for name in "abc":
        collection = one_story(small, [*copies, ROWS[0]])
        assert [move.id for move in collection.correct(alone=name)] == [name]
        collection.add([{"id": "d", "text": CRANE}, ROWS[1]])
        collection.regroup()
        assert sorted(collection.stories()["size"]) == [1, 5] and name in set(collection.search(CRANE).id)


def test_junk_can_be_overruled_both_ways_and_that_taken_back(small):
    def junk():
        return set(collection.articles().query("junk").id)

    pages = [
        {"id": n, "text": "Herons.", "url": f"https://a.example/{n}", "date": f"2026-01-0{n}"} for n in range(1, 5)
    ]
    collection = one_story(small, [*pages[:3], *ROWS[:2]])
    assert junk() == {"1", "2", "3"}
    assert [move.story for move in collection.correct(not_junk=1)] == [story_of(collection)["a01"]]
    assert [move.id for move in collection.correct(junk="a02")] == ["a02"]
    collection.add([pages[3], ROWS[1] | {"text": f"{ROWS[1]['text']} More."}])
    collection.regroup()
    assert junk() == {"2", "3", "4", "a02"}
    assert collection.corrections().to_numpy().tolist() == [["not junk", "1", ""], ["junk", "a02", ""]]
    collection.correct(forget=1)
    collection.correct(forget="a02")
    assert junk() == {"1", "2", "3", "4"} and collection.corrections().empty


def test_a_contradiction_names_the_earlier_corrections(small):
    collection = Collection(model=small)
    collection.add(ROWS[:5])
    for correction in ({"together": ("a01", "a02")}, {"together": ("a02", "a03")}, {"apart": ("a03", "a04")}):
        collection.correct(**correction)
    collection.correct(alone="a05")
    before = story_of(collection)
    for correction, cause in [
        ({"apart": ("a01", "a03")}, "'a01' and 'a02' are together, and that 'a02' and 'a03' are together"),
        ({"together": ("a04", "a01")}, "'a03' and 'a04' are apart"),
        ({"together": ("a04", "a05")}, "'a05' is alone"),
        ({"junk": "a01"}, "'a01' and 'a02' are together"),
        ({"together": ("a04", "nobody")}, "has the id 'nobody'"),
        ({"apart": ("a04", "a04")}, "two different articles"),
        ({"forget": "a04"}, "no correction of this article"),
    ]:
        with pytest.raises(InputError, match=cause):
            collection.correct(**correction)
    assert story_of(collection) == before and len(collection.corrections()) == 4


@pytest.mark.pretrained
def test_why_gives_the_stricter_score_by_which_two_stored_stories_stay_apart(news, monkeypatch):
    collection = Collection(model=news)
    collection.add(DAYS[0])
    monkeypatch.setattr(Grouper, "judge", lambda self, ones, others: Verdict(0.6, []))
    found = collection.why("mon-04", "mon-10")
    odds = 0.6 / 0.4 / 2
    assert (found.same_story, found.pair_score) == (False, 2.2) and "Afresh it is 2.20" in found.reason
    assert found.score == round(4 - 3 * odds / (1 + odds), 3)
