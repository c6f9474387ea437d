import csv
import io
import json
import re
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from forked import two_ranks
from helpers import ARTICLES, PAIRS, PAIRS_DEV, rows_of, save

import semtasks
from semtasks import InputError
from semtasks.stories import index as indexes
from semtasks.stories.embedder import Embedder

ROWS = rows_of(ARTICLES)


@pytest.fixture(scope="module")
def run(tiny, tmp_path_factory):
    settings = {"recipe": "fast", "model": tiny(), "max_length": 64, "lr": 1e-3, "precision": "fp32"}
    settings |= {"rarity": "article", "alignment": "tr:0.9 scripts:0.8"}
    return semtasks.train_sim(train=PAIRS, dev=PAIRS_DEV, out=tmp_path_factory.mktemp("bi") / "run", **settings).path


@pytest.fixture(scope="module")
def index(run, tmp_path_factory):
    return semtasks.embed(ARTICLES, out=tmp_path_factory.mktemp("index") / "index", model=run)


@pytest.fixture
def embedded(monkeypatch):
    """The size of each window that is embedded."""
    sizes, real = [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda self, some, tick: sizes.append(len(some)) or real(self, some, tick))
    return sizes


def vectors_in(path):
    with indexes.opened(path) as index:
        contents = index.contents()
    return contents.vectors[contents.rows]


def stories_of(articles, out, **options):
    return {row["id"]: row["story"] for row in rows_of(semtasks.group(articles, out=out, **options).path)}


def test_search_gives_the_scores_and_vectors_of_the_model(run, index, tmp_path, cli):
    model, query = semtasks.load(run), save(tmp_path / "q.jsonl", [ROWS[0], {"id": "none", "text": ""}])
    pairs = [
        {f"{k}{n}": side[k] for n, side in enumerate((ROWS[0], row), 1) for k in ("title", "text", "lang")}
        for row in ROWS
    ]
    scores, vectors = model.predict(pairs).Overall.to_numpy(), model.embed(ROWS)
    assert vectors_in(index) == pytest.approx(vectors, abs=1e-5)
    found = semtasks.search(index, query=query, top=12)
    best = [[row["id"] for row in ROWS].index(name) for name in found.id]
    assert scores[best] == pytest.approx(np.sort(scores)[:12], abs=1e-3) and list(found["rank"]) == [*range(1, 13)]
    assert found.Overall.to_numpy() == pytest.approx(scores[best], abs=1e-3)
    assert found.cosine.to_numpy() == pytest.approx(vectors[best] @ vectors[0], abs=1e-3)
    assert found.equals(semtasks.search(ARTICLES, query=query, top=12, model=run))
    printed = list(csv.reader(io.StringIO(cli("search", index, "--text", "A flood", "--top", 99).out)))
    assert printed[0] == ["query_id", "rank", "id", "Overall", "cosine", "title"] and len(printed) == len(ROWS) + 1


def test_the_groups_are_the_same_from_an_index_and_in_any_order(run, index, tmp_path):
    out = tmp_path / "out.csv"
    wanted = stories_of(index, out)
    assert list(wanted) == [row["id"] for row in ROWS] and 1 < len(set(wanted.values())) < len(ROWS)
    assert stories_of(save(tmp_path / "back.csv", ROWS[::-1]), out, model=run) == wanted
    counts = [len(set(stories_of(index, out, threshold=x).values())) for x in (1, 2, 3, 4)]
    assert counts == sorted(counts, reverse=True) and counts[0] > counts[-1]


def test_copies_share_a_story_unless_far_apart_and_empty_articles_stand_alone(run, tmp_path):
    rows = [
        ROWS[0],
        ROWS[0] | {"id": "late", "date": "2026-01-01"},
        {"id": "e1", "text": " "},
        {"id": "e2", "text": None},
    ]
    articles, out = save(tmp_path / "a.jsonl", rows), tmp_path / "out.csv"
    found = semtasks.group(articles, out=out, model=run, threshold=1)
    assert (found.articles, found.stories, found.single, found.copies, found.empty) == (4, 3, 2, 1, 2)
    assert semtasks.group(articles, out=out, model=run, within=30).stories == 4
    assert semtasks.group(save(articles, rows[2:]), out=out, model=run, report=tmp_path / "r.html").stories == 2
    assert semtasks.search(articles, text="A flood", model=run).empty


def test_embedding_again_embeds_only_what_changed(index, tmp_path, embedded, capsys):
    copy = shutil.copy(index, tmp_path / "index")
    rows = [
        ROWS[0] | {"text": "Changed."},
        ROWS[1] | {"id": "renamed", "date": ""},
        *ROWS[2:],
        {"id": "n", "text": "New."},
    ]
    semtasks.embed(save(tmp_path / "a.jsonl", rows), out=copy)
    assert embedded == [2] and "no longer in the index, since the input lacks them: a02" in capsys.readouterr().err
    assert list(stories_of(copy, tmp_path / "out.csv")) == [row["id"] for row in rows]
    semtasks.embed(ARTICLES, out=copy)
    assert embedded == [2] and np.array_equal(vectors_in(copy), vectors_in(index))


def test_a_stopped_job_resumes(run, tmp_path, embedded, monkeypatch):
    articles, real = save(tmp_path / "a.csv", [{"text": f"river {n}"} for n in range(40)]), indexes.Index.add_vectors

    def stop_at_the_second(*arguments):
        if len(embedded) == 2:
            raise KeyboardInterrupt
        real(*arguments)

    monkeypatch.setattr(indexes.Index, "add_vectors", stop_at_the_second)
    with pytest.raises(KeyboardInterrupt):
        semtasks.embed(articles, out=tmp_path / "index", model=run)
    with pytest.raises(InputError, match="unfinished"):
        semtasks.group(tmp_path / "index", out=tmp_path / "out.csv")
    assert len(vectors_in(semtasks.embed(articles, out=tmp_path / "index"))) == 40 and embedded == [32, 8, 8]


def test_two_processes_make_the_same_index(run, index, tmp_path):
    results = two_ranks(["embed", ARTICLES, "--out", tmp_path / "index", "--model", run], tmp_path)
    assert [status for status, _ in results] == [0, 0], results
    assert vectors_in(tmp_path / "index") == pytest.approx(vectors_in(index), abs=1e-4)


def test_an_index_knows_its_model_wherever_that_moves(run, runs, tmp_path):
    here = shutil.copytree(run, tmp_path / "here")
    index = semtasks.embed(ARTICLES, out=tmp_path / "index", model=here)
    moved = here.rename(tmp_path / "moved")
    assert semtasks.group(index, out=tmp_path / "out.csv").articles == len(ROWS)
    with pytest.raises(InputError, match="which is gone"):
        semtasks.search(index, text="a")
    assert len(semtasks.search(index, text="a", model=moved)) == 10
    shutil.copytree(runs("bi"), here)
    with pytest.raises(InputError, match="has changed since"):
        semtasks.search(index, text="a")
    with pytest.raises(InputError, match="is another"):
        semtasks.embed(ARTICLES, out=index, model=here)


def test_bad_usage_is_refused_with_its_cause(runs, index, tmp_path, cli):
    out, mine = tmp_path / "out.csv", shutil.copy(ARTICLES, tmp_path / "mine.jsonl")
    newer, cut = shutil.copy(index, tmp_path / "newer"), tmp_path / "cut"
    with closing(sqlite3.connect(newer)) as database:
        database.execute("PRAGMA user_version = 2")
    cut.write_bytes(index.read_bytes()[:20_000])
    for arguments, cause in [
        (["group", index, "--out", out, "--threshold", 0.5], "is not from 1"),
        (["group", index, "--out", out, "--within", -1], "0 or more days"),
        (["group", mine, "--out", mine], "would destroy the input"),
        (["group", mine, "--out", out, "--model", runs("cross")], "makes no vector"),
        (["group", mine, "--out", out, "--model", runs("cloze")], "is for multiple-choice questions"),
        (["group", newer, "--out", out], "upgrade semtasks"),
        (["group", cut, "--out", out], "is damaged"),
        (["embed", ARTICLES, "--out", mine], "exists and is not an index"),
        (["search", index], "either --text or --query"),
        (["search", index, "--query", index], "is an index"),
    ]:
        result = cli(*arguments)
        assert result.status == 2 and cause in result.err, result.err
    assert not out.exists()


def test_text_stays_text_in_the_table_and_the_page(run, tmp_path):
    title = '=1+1</script><img src=x onerror="alert(1)"><!--'
    links = ["javascript:alert(1)", "//example.org", "HTTPS://example.org/a"]
    articles = save(tmp_path / "a.jsonl", [{"title": title, "text": "a", "url": link} for link in links])
    semtasks.group(articles, out=tmp_path / "out.csv", report=tmp_path / "r.html", model=run)
    assert rows_of(tmp_path / "out.csv")[0]["title"] == "'" + title
    page = (tmp_path / "r.html").read_text("utf-8")
    assert page.count("</script>") == 2 and "<img" not in page and "<!--" not in page
    (story,) = json.loads(re.search('id="data">(.*?)</script>', page)[1])["stories"]
    assert [(row[1], row[4], row[5]) for row in story] == list(
        zip([title] * 3, links, [False, False, True], strict=True)
    )
