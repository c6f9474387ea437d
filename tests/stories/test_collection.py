"""A collection over time: additions, lasting stories, removals and regrouping."""

import re

import pandas as pd
import pytest
from helpers import DAYS, save
from story_texts import BEAVERS, CRANE, ROWS, story_of

from semtasks import Collection, InputError, SemtasksError
from semtasks.stories.grouping.statistics import Statistics
from semtasks.stories.keeping import embedding
from semtasks.stories.store.database import Database
from semtasks.stories.store.index import Index


def test_files_frames_and_dicts_are_the_same_and_adding_again_changes_nothing(small, tmp_path, embedded):
    collection = Collection(tmp_path / "new/index", model=small)
    assert collection.articles().empty and collection.stories().empty and collection.search("A flood").empty
    assert collection.add(ROWS).added == len(collection) == len(ROWS)
    stories, count, stored = collection.stories(new=True), len(embedded), collection.path.read_bytes()
    assert collection.articles().text.tolist() == [row["text"] for row in ROWS]
    for same in (pd.DataFrame(ROWS), save(tmp_path / "a.csv", ROWS), ROWS[::-1]):
        added = collection.add(same)
        assert (added.added, added.updated, added.unchanged) == (0, 0, len(ROWS))
    assert collection.path.read_bytes() == stored and collection.stories(new=True).equals(stories)
    assert len(embedded) == count and collection.add([]).added == 0


def test_copies_name_the_earliest_by_the_clock_and_cost_no_second_vector(small, embedded):
    collection, text = Collection(model=small), ROWS[0]["text"]
    late, early = "2026-03-03T23:30:00-05:00", "2026-03-04T08:00:00+09:00"
    collection.add([{"id": "late", "text": text, "date": late, "url": "https://www.a.example/1"}])
    count = len(embedded)
    collection.add([{"id": "early", "text": text, "date": early, "source": "Lamp"}])
    assert len(embedded) == count
    collection.add([{"id": "retitled", "title": "Flood", "text": f"{text} By Lamp staff.", "date": "2026-03-05"}])
    assert collection.articles().copy_of.tolist() == ["early", "", "early"]
    (story,) = collection.stories().to_dict("records")
    assert (story["size"], story["reports"], story["sources"], story["status"]) == (3, 1, ["Lamp", "a.example"], "grew")
    assert (story["first"], story["first_source"], story["latest"]) == (early, "Lamp", "2026-03-05")
    collection.remove(["late", "early"])
    collection.add([{"id": "again", "text": text, "date": "2026-03-06"}])
    assert collection.articles()[["story", "copy_of"]].to_numpy().tolist() == [[1, ""], [1, "retitled"]]


def test_a_rewritten_copy_is_no_copy_and_keeps_its_story(small):
    collection, copy = Collection(model=small), ROWS[0] | {"id": "copy", "url": "https://a.example/1"}
    collection.add([ROWS[0], copy])
    assert collection.add([copy | {"text": copy["text"].replace("300", "900")}]).updated
    assert collection.articles()[["story", "copy_of"]].to_numpy().tolist() == [[1, ""], [1, ""]]


@pytest.mark.pretrained
def test_stories_keep_their_ids_from_day_to_day_and_say_what_is_new(news):
    collection = Collection(model=news)
    collection.add(DAYS[0])
    for day in DAYS[1:]:
        before = story_of(collection)
        added = collection.add(day)
        assert before.items() <= story_of(collection).items()
    found, new = story_of(collection), collection.stories(new=True).set_index("story")
    assert (new.status[found["mon-01"]], new.status[found["wed-05"]]) == ("grew", "new")
    assert found["mon-06"] not in new.index
    assert (added.new_stories, added.grown_stories) == ((new.status == "new").sum(), (new.status == "grew").sum())
    assert set(collection.stories(since="2025-06-04").story) == set(new.index)
    assert collection.stories()["size"].tolist().count(1) == 7
    assert collection.regroup().moved == 0 and story_of(collection) == found


def test_removed_text_is_gone_from_the_file_and_from_the_counts(small, tmp_path):
    collection = Collection(tmp_path / "index", model=small)
    secrets = [
        {"id": f"s{n}", "title": f"Zanzuvar {n}", "text": "Zanzuvar qorth. " * 40 * n, "date": "2001-01-01"}
        for n in range(1, 30)
    ]
    secrets[5]["url"] = "https://a.example/zanzuvar"
    collection.add([*secrets, {"id": "undated", "text": "Kept, as it has no date."}, *ROWS])
    collection.add([secrets[5] | {"text": f"{secrets[5]['text']} Xylqueth."}])
    with pytest.raises(InputError, match="has the id 'nobody'"):
        collection.remove(["s1", "nobody"])
    removed = collection.remove(["s1"]), collection.remove(before="2001-01-01"), collection.remove(before="2001-01-02")
    assert removed == (1, 0, 28)
    assert not any(re.search(b"anzuvar|qorth|ylqueth", path.read_bytes()) for path in tmp_path.iterdir())
    assert len(collection) == len(ROWS) + 1 and not collection.search("Zanzuvar qorth").id.str.startswith("s").any()
    collection.remove(collection.articles().id)
    with (index := Index.open(tmp_path / "index")).reading():
        empty = Statistics.empty(index.settings.references["unrelated"])
        assert Statistics.from_bytes(index.settings.statistics) == empty


def test_a_removal_holds_and_says_so_if_the_file_can_not_be_written_anew(small, tmp_path, monkeypatch, caplog):
    def without_room(_):
        raise SemtasksError("no room") from OSError("database or disk is full")

    collection = Collection(tmp_path / "index", model=small)
    collection.add([*ROWS, {"id": "secret", "text": "Zanzuvar qorth. " * 900}])
    monkeypatch.setattr(Database, "shrink", without_room)
    assert collection.remove("secret") == 1 and "the articles are removed" in caplog.text
    assert not re.search(b"anzuvar|qorth", collection.path.read_bytes())


def test_a_removal_lasts_through_edits_until_it_is_restored_and_frees_the_link(small):
    collection, link = Collection(model=small), "https://lamp.example/news"
    crane = {"id": "a", "title": "Crane falls on a shop", "text": CRANE, "url": link, "date": "2026-03-06T12:00:00"}
    without_names = {"text": ROWS[0]["text"], "date": "2025-03-11"}
    collection.add([crane, without_names])
    assert collection.remove(before="2027-01-01") == 2
    changes = [
        {},
        {"id": "b", "url": f"{link}?utm_source=rss", "text": CRANE[:80], "date": "2026-03-07"},
        {"id": "c", "title": "Shoppers hurt", "date": ""},
        {"id": "d", "title": "Crane falls on a shop | The Lamp", "text": "All about it, in other words.", "date": ""},
        {"title": "UPDATE: Crane falls on a shop", "text": f"Two died. {CRANE}", "date": "2026-03-08"},
        {"title": "Two dead in Valdmere", "text": CRANE.replace("injuring 14", "killing two")},
    ]
    for row in (without_names, *(crane | change for change in changes)):
        assert (collection.add([row]).removed, len(collection)) == (1, 0)
    assert collection.add([{"id": "a", "title": "Beavers are back again", "text": BEAVERS, "url": link}]).added == 1
    assert collection.add([crane | {"id": "e", "text": ROWS[5]["text"], "date": "2026-07-01"}]).added == 1
    assert collection.add([crane], restore=True).added == 1
    assert collection.add([crane | changes[-1]]).updated == 1


def test_regroup_keeps_corrections_and_gives_each_id_to_the_story_with_most_of_it(small):
    collection = Collection(model=small)
    collection.regroup(threshold=1)
    collection.add(ROWS[:6])
    assert len(collection.stories()) == 6
    for other in ("a04", "a05"):
        collection.correct(together=("a03", other))
    collection.correct(alone="a06")
    before = story_of(collection)
    assert collection.regroup().moved == 0 and story_of(collection) == before

    assert collection.regroup(threshold=4).moved == 2
    assert story_of(collection) == dict.fromkeys(before, before["a03"]) | {"a06": before["a06"]}
    assert collection.stories(story=before["a01"]).story.tolist() == [before["a03"]]
    collection.add(ROWS[10:12])
    assert len(collection.stories()) == 2

    collection.regroup(threshold=1)
    after = story_of(collection)
    assert after["a03"] == after["a04"] == after["a05"] == before["a03"] and len(set(after.values())) == 6
    assert after["a01"] > max(before.values())


def test_a_stopped_regroup_leaves_the_index_as_it_was_and_goes_on(small, tiny, tmp_path, embedded, monkeypatch):
    def stop_late(self, encoder, wanted, tick):
        if len(embedded) >= 90:
            raise KeyboardInterrupt
        return real(self, encoder, wanted, tick)

    collection, real = Collection(tmp_path / "index", model=small), embedding.Embedder.vectors
    collection.add([{"text": f"{row['text']} " * 3 + str(n), "title": str(n)} for n in range(8) for row in ROWS])
    before = collection.articles()
    embedded.clear()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(embedding.Embedder, "vectors", stop_late)
        collection.regroup(model=tiny())
    assert Collection(tmp_path / "index", model=small).articles().equals(before)
    done = list(embedded)
    collection.regroup(model=tiny())
    assert len(done) < len(embedded) == len(set(embedded))
    assert len(Collection(tmp_path / "index").search("A flood")) == 10
    with pytest.raises(InputError, match="is another"):
        Collection(tmp_path / "index", model=small)


def test_regroup_unlearns_boilerplate(small):
    def boilerplate():
        with (index := collection._keeper.index).reading():
            return index.readings.boilerplate()

    collection = Collection(model=small)
    english = pd.DataFrame(ROWS).query("lang == 'en'").to_dict("records")
    collection.add([row | {"text": f"{row['text']}\nFollow us on the wireless."} for row in english])
    assert boilerplate()
    collection.remove([row["id"] for row in english[1:]])
    collection.regroup()
    assert not boilerplate()


def test_an_addition_looks_only_at_the_latest_articles_but_copies_and_searches_reach_all(small, monkeypatch):
    monkeypatch.setattr("semtasks.stories.keeping.deriving._JOINABLE", 1)
    collection = Collection(model=small)
    collection.regroup(threshold=4)
    for row in (*ROWS[:2], ROWS[0] | {"id": "copy"}):
        collection.add([row])
    assert story_of(collection) == {"a01": 1, "a02": 2, "copy": 1} and len(collection.search("A flood")) == 3


def test_it_sees_what_another_has_added_and_says_nothing(small, tmp_path, capsys):
    one, other = (Collection(tmp_path / "index", model=small) for _ in range(2))
    one.add(ROWS[:3])
    assert len(other.search("A flood")) == 3
    one.add([*ROWS[3:5], {"text": "With no language", "date": "yesterday"}])
    assert len(other.search("A flood")) == len(other) == 6 and capsys.readouterr().out == ""
