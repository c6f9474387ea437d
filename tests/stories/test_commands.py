"""The commands on collections, and that no failure or second job costs an index anything."""

import csv
import io
import json
import os
import re
import resource
import shutil
import signal
import sqlite3
import threading
from contextlib import closing
from pathlib import PureWindowsPath
from urllib.parse import urlsplit

import pytest
from forked import Command, two_ranks
from helpers import ARTICLES, DAYS, rows_of, save

import semtasks
from semtasks import Collection, InputError, SemtasksError
from semtasks.stories.keeping import deriving
from semtasks.stories.store.database import Database, uri_of

ROWS = rows_of(ARTICLES)


@pytest.fixture(scope="module")
def stored(small, tmp_path_factory):
    return semtasks.embed(ARTICLES, out=tmp_path_factory.mktemp("index") / "index", model=small)


@pytest.fixture
def index(stored, tmp_path):
    return shutil.copy(stored, tmp_path / "news.index")


def stories_of(articles, out, **options):
    return {row["id"]: row["story"] for row in rows_of(semtasks.group(articles, out=out, **options).path)}


def test_an_index_gives_what_its_articles_give_and_a_threshold_stores_nothing(small, index, tmp_path):
    out, before = tmp_path / "out.csv", index.read_bytes()
    wanted = stories_of(index, out)
    assert list(wanted) == [row["id"] for row in ROWS] and stories_of(index, out, threshold=2.5) == wanted
    assert stories_of(save(tmp_path / "back.csv", ROWS[::-1]), out, model=small) == wanted
    assert len(set(stories_of(index, out, threshold=4).values())) == 1 and index.read_bytes() == before
    found = semtasks.search(index, query=ROWS[:2], model=small)
    assert found.equals(semtasks.search(ARTICLES, query=ROWS[:2], model=small))
    assert found[found["rank"] == 1].id.tolist() == ["a01", "a02"] and found.story.astype(str).equals(
        found.id.map(wanted)
    )


def test_copies_share_a_story_unless_far_apart_and_empty_articles_stand_alone(small, tmp_path):
    rows = [
        ROWS[0],
        ROWS[0] | {"id": "late", "date": "2026-01-01"},
        {"id": "e1", "text": " "},
        {"id": "e2", "text": None},
    ]
    out = tmp_path / "out.csv"
    found = semtasks.group(rows, out=out, model=small, threshold=1)
    assert (found.articles, found.stories, found.single, found.copies, found.empty, found.junk) == (4, 3, 2, 1, 2, 0)
    assert semtasks.group(rows, out=out, model=small, within=30).stories == 4
    assert semtasks.group(rows[2:], out=out, model=small, report=tmp_path / "r.html").stories == 2
    assert semtasks.search(rows[2:], text="A flood", model=small).empty


def test_the_day_by_day_commands(index, tmp_path, cli):
    assert "Added: 12" in cli("embed", DAYS[0], "--out", index).err
    listed = json.loads(cli("stories", index, "--json").out)
    assert sum(story["size"] for story in listed) >= len(ROWS) + 11 and {"first_source", "reports"} <= set(listed[0])
    new = json.loads(cli("stories", index, "--new", "--json", "--report", tmp_path / "r.html").out)
    assert cli("stories", index, "--report", tmp_path / "r.html").out == ""
    assert new == [story for story in listed if story["status"] != "unchanged"] and (tmp_path / "r.html").is_file()
    assert cli("stories", index, "--since", "2026-06-01", "--json").out.strip() == "[]"
    assert cli("stories", index, "--out", tmp_path / "s.xlsx").status == 0 and (tmp_path / "s.xlsx").is_file()
    assert cli("correct", index, "--together", "a01", "a02").status == 0
    assert cli("correct", index, "--forget", "a01", "a02").out == "No article moved.\n"
    assert re.match(r"Moved a0[12] from story \d+ to story \d+: ", cli("correct", index, "--apart", "a01", "a02").out)
    for flag in ("--alone", "--junk", "--not-junk"):
        assert cli("correct", index, flag, "a05").status == 0
    assert cli("correct", index, "--list").out == "correction,first,second\napart,a01,a02\nalone,a05,\nnot junk,a05,\n"
    assert f"Articles: {len(ROWS) + 12}" in cli("regroup", index, "--threshold", 2).out
    assert "no. A correction says so." in cli("why", index, "a01", "a02").out
    assert "with --forget" in cli("correct", index, "--together", "a02", "a01").err
    assert "Removed 3 " in cli("remove", index, "--id", "a01", "a02", "--id", "a03").out
    assert "3 article(s) that were removed; --restore" in cli("embed", ARTICLES, "--out", index).err
    assert "Added: 3," in cli("embed", ARTICLES, "--out", index, "--restore").err
    header, *rows = csv.reader(io.StringIO(cli("search", index, "--text", "A flood", "--top", 99).out))
    assert header == ["query_id", "rank", "id", "Overall", "cosine", "title", "story", "date", "source", "url"]
    assert len(rows) == (~Collection(index).articles().junk).sum()


def test_no_output_replaces_an_input_or_an_index(small, index, tmp_path):
    folder = tmp_path / "news"
    folder.mkdir()
    inputs = [save(folder / "a.csv", ROWS[:3]), save(folder / "b.csv", ROWS[3:6]), index]
    before = [path.read_bytes() for path in inputs]
    for out in inputs[1:]:
        with pytest.raises(InputError, match="would destroy"):
            semtasks.group(folder, out=out, model=small)
        with pytest.raises(InputError, match="would destroy"):
            semtasks.search(folder, text="a", out=out, model=small)
    for _ in range(2):
        semtasks.embed(folder, out=folder / "index", model=small)
        assert semtasks.group(folder, out=folder / "stories.csv", report=folder / "r.html", model=small).articles == 6
    assert [path.read_bytes() for path in inputs] == before


def test_two_jobs_on_one_new_index_lose_nothing(small, tmp_path):
    jobs = [
        Command(["embed", day, "--out", tmp_path / "index", "--model", small.folder], tmp_path / f"{day.stem}.log")
        for day in DAYS[:2]
    ]
    assert [job.wait()[0] for job in jobs] == [0, 0]
    assert set(Collection(tmp_path / "index").articles().id) == {row["id"] for day in DAYS[:2] for row in rows_of(day)}


def test_a_killed_addition_shows_to_no_reader_and_keeps_its_vectors(small, index, embedded):
    before, (paused, pause) = Collection(index).articles(), os.pipe()
    if not (child := os.fork()):
        real = deriving.settle
        deriving.settle = lambda *arguments: (real(*arguments), os.write(pause, b"."), signal.pause())
        try:
            Collection(index, model=small).add(DAYS)
        finally:
            os._exit(1)
    os.close(pause)
    try:
        assert os.read(paused, 1) and Collection(index).articles().equals(before)
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    collection = Collection(index, model=small)
    assert collection.articles().equals(before) and collection.add(DAYS).added == 36 and not embedded


def test_a_reader_behind_a_long_write_says_that_it_waits_and_then_goes_on(index, monkeypatch):
    collection, said = Collection(index), threading.Event()
    monkeypatch.setattr("semtasks.console.warn", lambda text: "waiting for another job" in text and said.set())
    with closing(sqlite3.connect(index, check_same_thread=False)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        threading.Thread(target=lambda: (said.wait(60), writer.rollback())).start()
        assert len(collection) == len(ROWS) and said.is_set()


def test_a_writer_waits_for_a_reader_to_finish(index, monkeypatch):
    reader, said = Database(index), threading.Event()
    monkeypatch.setattr("semtasks.console.warn", lambda _: said.set())
    writer = threading.Thread(target=Collection(index).remove, args=["a01"])
    with reader.reading():
        writer.start()
        assert said.wait(60) and reader.value("SELECT count(*) FROM articles") == len(ROWS)
    writer.join()
    assert len(Collection(index)) == len(ROWS) - 1


def test_any_path_can_hold_an_index(index, tmp_path):
    odd = shutil.copy(index, tmp_path / "新闻 100% #1?.index")
    assert len(Collection(odd)) == len(Collection(f"/{odd}")) == len(ROWS)
    assert urlsplit(uri_of(PureWindowsPath(r"\\server\share\news.index"))).netloc == ""


def test_a_full_disk_leaves_the_index_as_it_was(small, index):
    collection, limits = Collection(index, model=small), resource.getrlimit(resource.RLIMIT_FSIZE)
    before, rows = collection.articles(), [{"text": f"river {n} " * 9000} for n in range(20)]
    resource.setrlimit(resource.RLIMIT_FSIZE, (index.stat().st_size + 500_000, limits[1]))
    try:
        with pytest.raises(SemtasksError, match="What it held is unchanged"):
            collection.add(rows)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert collection.articles().equals(before) and collection.add(rows).embedded == 0


def test_two_processes_make_the_same_index(small, index, tmp_path):
    results = two_ranks(["embed", ARTICLES, "--out", tmp_path / "shared", "--model", small.folder], tmp_path)
    assert [status for status, _ in results] == [0, 0], results
    assert Collection(tmp_path / "shared").articles().equals(Collection(index).articles())
    results = two_ranks(["group", ARTICLES, "--out", tmp_path / "s.csv", "--model", small.folder], tmp_path)
    assert [status for status, _ in results] == [0, 0] and len(rows_of(tmp_path / "s.csv")) == len(ROWS), results


def test_an_index_knows_its_model_wherever_that_moves(small, tiny, tmp_path):
    here = shutil.copytree(small.folder, tmp_path / "here")
    index = semtasks.embed(ARTICLES, out=tmp_path / "index", model=here)
    moved = here.rename(tmp_path / "moved")
    assert semtasks.group(index, out=tmp_path / "out.csv").articles == len(ROWS)
    with pytest.raises(InputError, match="which is gone"):
        semtasks.search(index, text="a")
    semtasks.embed(ARTICLES, out=index, model=moved)
    assert len(semtasks.search(index, text="a")) == 10
    shutil.rmtree(moved)
    shutil.copytree(tiny(), moved)
    with pytest.raises(InputError, match="has changed since"):
        semtasks.search(index, text="a")
    with pytest.raises(InputError, match="is another"):
        semtasks.embed(ARTICLES, out=index, model=moved)


def test_bad_usage_is_refused_with_its_cause(runs, index, tmp_path, cli):
    out, mine = tmp_path / "out.csv", shutil.copy(ARTICLES, tmp_path / "mine.jsonl")
    newer = shutil.copy(index, tmp_path / "newer")
    with closing(sqlite3.connect(newer)) as database:
        database.execute("PRAGMA user_version = 4")
    for lost in (100, 1500, 20_000):
        (tmp_path / f"cut{lost}").write_bytes(index.read_bytes()[:-lost])
    for arguments, cause in [
        (["group", index, "--out", out, "--threshold", 0.5], "--threshold 0.5 is not from 1"),
        (["group", index, "--out", out, "--within", -1], "0 or more days"),
        (["group", mine, "--out", mine], "would destroy the input"),
        (["group", mine, "--out", out, "--model", runs("cross")], "makes no vector"),
        (["embed", mine, "--out", out, "--model", runs("cloze")], "is for multiple-choice questions"),
        (["group", newer, "--out", out], "upgrade semtasks"),
        *((["group", tmp_path / f"cut{lost}", "--out", out], "is damaged") for lost in (100, 1500, 20_000)),
        (["embed", ARTICLES, "--out", mine], "exists and is not an index"),
        (["search", index], "either --text or --query"),
        (["search", index, "--query", index], "is an index"),
        (["stories", out], "does not exist"),
        (["stories", index, "--since", "soon"], "--since 'soon'"),
        (["remove", index], "either --id or --before"),
        (["correct", index], "two articles"),
        (["correct", index, "--alone", "a01", "a02"], "one id too many"),
        (["regroup", index, "--threshold", 5], "--threshold 5 is not from 1"),
        (["stories", index, "--match", "(flood"], "opens a bracket"),
        (["stories", index, "--lang", "Elvish tongue"], "--lang 'Elvish tongue' is no language"),
        (["digest", index, "--out", tmp_path / "d.pdf"], "one of .md, .html"),
        (["digest", index, "--watch", "nobody"], "no watch called 'nobody'"),
    ]:
        result = cli(*arguments)
        assert result.status == 2 and cause in result.err, result.err
    assert not out.exists()


def test_text_stays_text_in_the_table_and_the_page(small, tmp_path):
    title = '=1+1</script><img src=x onerror="alert(1)"><!--'
    semtasks.group([{"title": title, "text": "a"}], out=tmp_path / "out.csv", report=tmp_path / "r.html", model=small)
    assert rows_of(tmp_path / "out.csv")[0]["title"] == "'" + title
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "alert(1)" in page and "<img" not in page and "<!--" not in page
