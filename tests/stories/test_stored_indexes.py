"""Indexes as each release stored them."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from helpers import ARTICLES, ROOT, rows_of

import semtasks
from semtasks import Collection, InputError
from semtasks.stories.store.index import FORMAT_VERSION

pytestmark = pytest.mark.pretrained
STORED = ROOT / "tests/stored"
FIRST, SECOND, THIRD = (STORED / f"index-{name}" for name in ("1-news-1", "2-news-2", "3-stories-1"))


def query(index, sql):
    with closing(sqlite3.connect(index)) as database, database:
        return database.execute(sql).fetchall()


@pytest.mark.parametrize("folder", sorted(STORED.glob("index-*")), ids=lambda folder: folder.name)
def test_a_stored_index_opens_whole_and_takes_its_own_files_as_known(folder, tmp_path):
    index = shutil.copy(folder / "index", tmp_path / "index")
    found, stored = rows_of(semtasks.group(index, out=tmp_path / "s.csv").path), rows_of(folder / "stories.csv")
    assert [{name: row[name] for name in stored[0]} for row in found] == stored
    collection, rows = Collection(index), rows_of(folder / "articles.jsonl")
    assert collection.articles().text.tolist() == [row["text"] for row in rows]
    assert collection.add(rows).unchanged == len(rows) and "a01" in set(collection.search(match="Douro").id)
    assert query(index, "PRAGMA user_version") == [(FORMAT_VERSION,)]


def test_format_3_keeps_its_versions_removals_corrections_feeds_and_marks(tmp_path):
    collection = Collection(shutil.copy(THIRD / "index", tmp_path / "index"), precision="fp32")
    assert len(collection.versions("a01")) == 2 and collection.add([rows_of(ARTICLES)[10]]).removed == 1
    assert collection.corrections().to_numpy().tolist() == [["apart", "a01", "a10"]]
    assert [feed.url for feed in collection.follow()] == ["https://example.org/feed.xml"]
    assert not collection.digest("flood").stories and collection.digest().stories
    found, stored = collection.search(THIRD / "articles.jsonl"), rows_of(THIRD / "found.csv")
    scores = found.set_index(["query_id", "id"]).Overall.to_dict()
    assert scores == pytest.approx({(row["query_id"], row["id"]): float(row["Overall"]) for row in stored}, abs=0.02)


def test_format_2_keeps_its_story_ids_mergers_and_corrections_however_odd(tmp_path):
    index = shutil.copy(SECOND / "index", tmp_path / "index")
    at = dict(query(index, "SELECT id, position FROM articles"))
    query(index, "INSERT INTO stories VALUES (40, NULL), (41, 40), (42, NULL)")
    query(index, "UPDATE articles SET story = 40 WHERE id IN ('a02', 'a10')")
    query(index, "UPDATE articles SET story = 42 WHERE id = 'a03'")
    query(index, f"INSERT INTO corrections VALUES ({at['a02']}, {at['a10']}, 1), ({at['a01']}, {at['a02']}, 0)")
    query(index, "UPDATE articles SET url = 'https://archive.is/https://lamp.example/1', source = 'archive.is'")
    before = dict(query(index, "SELECT id, story FROM articles"))
    collection = Collection(index)
    assert collection.articles().set_index("id").story.to_dict() == before
    assert set(collection.articles().source) == {"lamp.example"}
    assert collection.stories(story=41).story.tolist() == [40]
    assert collection.corrections().to_numpy().tolist() == [["together", "a02", "a10"], ["apart", "a01", "a02"]]
    collection.regroup()
    after = collection.articles().set_index("id").story
    assert after["a02"] == after["a10"] != after["a01"] == after["a03"]


def test_an_old_index_whose_model_is_gone_stays_as_it_is_until_regroup_names_another(small, tmp_path):
    index = shutil.copy(SECOND / "index", tmp_path / "index")
    gone = '{"name": "/no/such/run", "ready": false, "identity": "0", "tokens": 40}'
    query(index, f"UPDATE state SET value = '{gone}' WHERE name = 'encoder'")
    before = index.read_bytes()
    with pytest.raises(InputError, match=r"which is gone.*regroup"):
        Collection(index).stories()
    assert index.read_bytes() == before
    assert Collection(index).regroup(model=small).articles == 10


def test_an_old_index_that_is_read_only_is_read_and_not_changed(tmp_path, monkeypatch):
    index, real = shutil.copy(SECOND / "index", tmp_path / "index"), os.access
    monkeypatch.setattr("os.access", lambda path, mode: mode != os.W_OK and real(path, mode))  # root may write anything
    collection = Collection(index)
    assert len(collection.articles()) == 10
    with pytest.raises(InputError, match="read-only"):
        collection.remove("a01")
    assert index.read_bytes() == (SECOND / "index").read_bytes()


def test_news_1_gives_the_scores_that_it_gave_and_stays_its_indexes_model(tmp_path):
    index, model = shutil.copy(FIRST / "index", tmp_path), semtasks.load("news-1", precision="fp32")
    stored, articles = rows_of(FIRST / "found.csv"), {row["id"]: row for row in rows_of(FIRST / "articles.jsonl")}
    sides = [{"1": articles[row["query_id"]], "2": articles[row["id"]]} for row in stored]
    pairs = [{name + n: side[name] for n, side in two.items() for name in ("title", "text", "lang")} for two in sides]
    assert model.predict(pairs).Overall.tolist() == pytest.approx([float(row["Overall"]) for row in stored], abs=1e-3)
    vectors = dict(zip(articles, model.embed(list(articles.values())), strict=True))
    cosines = [vectors[row["query_id"]] @ vectors[row["id"]] for row in stored]
    assert cosines == pytest.approx([float(row["cosine"]) for row in stored], abs=1e-3)
    semtasks.embed(ARTICLES, out=index, model=model)
    assert semtasks.evaluate(ARTICLES, predictions=semtasks.group(index, out=tmp_path / "s.csv").path).score > 0.9
