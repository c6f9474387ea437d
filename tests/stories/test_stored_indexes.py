"""Indexes as each release stored them."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from helpers import ARTICLES, ROOT, rows_of

import semtasks
from semtasks import Collection

FIRST = ROOT / "tests/stored/index-1-news-1"


def query(index, sql):
    with closing(sqlite3.connect(index)) as database:
        return database.execute(sql).fetchall()


@pytest.mark.parametrize("folder", sorted(FIRST.parent.glob("index-*")), ids=lambda folder: folder.name)
def test_a_stored_index_opens_whole_and_groups_as_it_did_without_being_written(folder, tmp_path):
    index = shutil.copy(folder / "index", tmp_path / "index")
    found, stored = rows_of(semtasks.group(index, out=tmp_path / "s.csv").path), rows_of(folder / "stories.csv")
    assert [{name: row[name] for name in stored[0]} for row in found] == stored
    assert Collection(index).articles().text.tolist() == [row["text"] for row in rows_of(folder / "articles.jsonl")]
    assert index.read_bytes() == (folder / "index").read_bytes()


def test_the_first_change_migrates_format_1_with_its_vectors_and_other_readers_follow(tmp_path):
    index = shutil.copy(FIRST / "index", tmp_path / "index")
    reader, vectors = Collection(index), query(index, "SELECT * FROM vectors ORDER BY key")
    before = reader.articles()
    with pytest.raises(semtasks.InputError):
        Collection(index).remove(["nobody"])
    assert query(index, "PRAGMA user_version") == [(1,)]
    Collection(index).correct(together=before.id[before.story == 1][:2].tolist())
    assert query(index, "PRAGMA user_version") == [(2,)] and reader.articles().equals(before)
    assert query(index, "SELECT * FROM vectors ORDER BY key") == vectors
    Collection(index).remove(["a01"])
    assert len(reader) == len(before) - 1


@pytest.mark.pretrained
def test_news_1_gives_the_scores_and_vectors_that_it_gave(tmp_path, embedded):
    index, model = shutil.copy(FIRST / "index", tmp_path), semtasks.load("news-1", precision="fp32")
    stored, articles = rows_of(FIRST / "found.csv"), {row["id"]: row for row in rows_of(FIRST / "articles.jsonl")}
    sides = [{"1": articles[row["query_id"]], "2": articles[row["id"]]} for row in stored]
    pairs = [{name + n: side[name] for n, side in two.items() for name in ("title", "text", "lang")} for two in sides]
    assert model.predict(pairs).Overall.tolist() == pytest.approx([float(row["Overall"]) for row in stored], abs=1e-3)
    found = semtasks.search(index, query=FIRST / "articles.jsonl", model=model).set_index(["query_id", "id"]).cosine
    assert found.to_dict() == pytest.approx({(r["query_id"], r["id"]): float(r["cosine"]) for r in stored}, abs=1e-3)
    embedded.clear()
    semtasks.embed(ARTICLES, out=index, model=model)
    assert not {f"{row['title']}\n{row['text']}" for row in articles.values()} & set(embedded)
    assert semtasks.evaluate(ARTICLES, predictions=semtasks.group(index, out=tmp_path / "s.csv").path).score > 0.9
