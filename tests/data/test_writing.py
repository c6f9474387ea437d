import contextlib
import datetime
import errno
import os
import sqlite3
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
from helpers import save

from semtasks import InputError
from semtasks.data import writing
from semtasks.data.records.articles import read_articles
from semtasks.data.records.reading import DataFile
from semtasks.data.writing import atomic, check_output, write_rows, write_text

STORIES = ("id", "story", "story_size", "title", "lang", "date", "url", "source", "copy_of", "junk")


def refusing(code):
    def refuse(*_, **__):
        raise OSError(code, os.strerror(code))

    return refuse


def test_only_the_main_process_writes(tmp_path, monkeypatch):
    kept = tmp_path / "kept"
    kept.write_text("old")
    monkeypatch.setenv("RANK", "1")
    write_text(kept, "new")
    writing.write(tmp_path / "made", Path.mkdir)
    assert write_rows(tmp_path / "a.csv", ["a"], [{"a": 1}, {"a": 2}]) == 2
    writing.move(kept, tmp_path / "moved")
    writing.remove(kept)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("kept", "old")]


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_network_drive_needs_neither_permissions_nor_locks(tmp_path, monkeypatch, code):
    monkeypatch.setattr(os, "chmod", refusing(errno.EPERM))
    monkeypatch.setattr("fcntl.flock", refusing(code))
    target = tmp_path / "a.txt"
    write_text(target, "first")
    with atomic(target) as slow:
        slow.write_text("slow")
        write_text(target, "quick")  # with no lock to ask, it must not take the slow writer for a dead one
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.txt", "slow")]


def test_a_folder_takes_the_place_of_an_empty_one_as_windows_allows(tmp_path, monkeypatch):
    replace = os.replace
    monkeypatch.setattr(os, "replace", lambda a, b: (refusing(errno.EACCES) if Path(b).is_dir() else replace)(a, b))
    (tmp_path / "out").mkdir()
    with atomic(tmp_path / "out") as folder:
        folder.mkdir()
        (folder / "a").write_text("a")
    assert (tmp_path / "out/a").read_text() == "a"


def test_text_in_a_workbook_stays_text(tmp_path):
    texts = ["=1+1", "{=A1}", "https://example.org", "007", "#N/A", "مرحبا\nŁódź"]
    rows = [{"text": text, "n": n / 2, "none": float("nan")} for n, text in enumerate(texts)]
    assert write_rows(tmp_path / "a.xlsx", ["text", "n", "none"], rows) == len(texts)
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert list(sheet.values) == [("text", "n", "none"), *((row["text"], row["n"], None) for row in rows)]
    assert {(cell.data_type, cell.hyperlink) for cell in sheet["A"]} == {("s", None)}
    with pytest.raises(InputError, match=r"row 2: .* 32,767 characters"):
        write_rows(tmp_path / "b.xlsx", ["text"], [{"text": "a" * 40_000}])
    assert not (tmp_path / "b.xlsx").exists()


def test_what_a_sheet_cannot_hold_as_a_number_is_written_as_text(tmp_path):
    zoned = datetime.datetime(2026, 3, 3, 9, 15, tzinfo=datetime.UTC)
    values = [float("-inf"), 1234567890123456789, zoned, 7, True]
    write_rows(tmp_path / "a.xlsx", ["value"], [{"value": value} for value in values])
    found = [value for (value,) in openpyxl.load_workbook(tmp_path / "a.xlsx").active.values]
    assert found[1:] == ["-inf", "1234567890123456789", "2026-03-03T09:15:00+00:00", 7, True]


@pytest.mark.parametrize("name", ["d.md", "d.txt", "d.parquet", "d.md.gz", "d.xlsx.gz"])
def test_a_table_is_refused_under_an_unknown_suffix(tmp_path, name):
    with pytest.raises(InputError, match=r"tables are written as \.csv"):
        write_rows(tmp_path / name, ["a"], [{"a": 1}])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("header", [("query_id", "rank", "title"), (*STORIES, "my_notes")])
def test_a_table_of_the_users_is_read_and_kept_though_it_looks_like_a_result(tmp_path, header):
    path = save(tmp_path / "mine.csv", [dict.fromkeys(header, "") | {"title": "A flood"}])
    assert [entry.article.title for entry in read_articles(tmp_path)] == ["A flood"]
    with pytest.raises(InputError, match="would destroy the input"):
        check_output(path, [tmp_path])


@pytest.mark.parametrize("name", ["news.index", "news.json"])
@pytest.mark.parametrize("is_new", [False, True])
def test_reading_a_folder_leaves_the_lock_on_an_index_in_it(tmp_path, capsys, name, is_new):
    index = tmp_path / name
    save(tmp_path / "a.csv", [{"text": "a"}])
    script = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('BEGIN IMMEDIATE')"
    with contextlib.closing(sqlite3.connect(index, isolation_level=None)) as writer:
        if not is_new:
            writer.execute("CREATE TABLE old (a)")
        writer.execute("BEGIN IMMEDIATE")
        writer.execute("CREATE TABLE new (a)")
        assert "a" in [entry.article.text for entry in read_articles(tmp_path)]
        assert "journal" not in capsys.readouterr().err
        check_output(index, [tmp_path], index=True)
        second = subprocess.run([sys.executable, "-c", script, index], capture_output=True, text=True)
    assert "database is locked" in second.stderr


def test_an_output_never_replaces_a_file_of_an_input_folder(tmp_path):
    news, elsewhere = tmp_path / "news", tmp_path / "elsewhere"
    news.mkdir(), elsewhere.mkdir()
    (news / "linked").symlink_to(elsewhere)
    (news / "config.json").write_text('{"text": "An article, though a model has a file of this name."}')
    (news / "a.txt").write_text("One article")
    exported = [{"id": 1, "story": 1, "story_size": 1, "text": "The only copy."}]
    for path in (save(news / "b.csv", [{"text": "b"}]), save(elsewhere / "c.csv", exported), news / "a.txt"):
        with pytest.raises(InputError, match="would destroy the input"):
            check_output(path, [news])


@pytest.mark.parametrize("name", ["stories.csv", "stories.xlsx", "stories.jsonl.gz"])
def test_a_result_among_the_articles_is_not_read_and_may_be_replaced(tmp_path, capsys, name):
    save(tmp_path / "b.csv", [{"title": "A flood", "text": "b"}])
    before = read_articles([tmp_path], None)
    write_rows(tmp_path / name, STORIES, [dict.fromkeys(STORIES, "b")])
    (tmp_path / "report.html").write_text('<!doctype html><meta name="generator" content="semtasks"><p>A flood')
    assert check_output(tmp_path / name, [tmp_path]) and check_output(tmp_path / "report.html", [tmp_path])
    assert read_articles([tmp_path], None) == before
    assert f"written by semtasks and were not read: {name}" in capsys.readouterr().err
    with pytest.raises(InputError, match="would destroy the input"):
        check_output(tmp_path / name, [tmp_path / name])


def test_predictions_among_the_pairs_are_not_read_and_may_be_replaced(tmp_path):
    save(tmp_path / "a.csv", [{"text1": "a", "text2": "b"}])
    predictions = save(tmp_path / "predictions.csv", [{"pair_id": "a#1", "Overall": 2.5}])
    file = DataFile(tmp_path)
    assert len(list(file)) == 1 and check_output(predictions, file.inputs)


def test_a_table_never_replaces_an_index_a_cache_or_a_run(tmp_path):
    sqlite3.connect(tmp_path / "news.index").execute("CREATE TABLE a (b)").connection.close()
    with pytest.raises(InputError, match="an index or a cache"):
        check_output(tmp_path / "news.index", [])
    assert check_output(tmp_path / "news.index", [tmp_path], index=True)
    (tmp_path / "model").mkdir()
    for name in ("run.json", "dev_gold.csv", "trained_rows.json", "model/config.json"):
        (tmp_path / name).write_text("{}")
        with pytest.raises(InputError, match="would damage the run"):
            check_output(tmp_path / name, [])
    assert check_output(save(tmp_path / "mine.csv", [{"a": 1}]), [tmp_path])


def test_linked_subfolders_are_read_once(tmp_path):
    for name in ("news/real/a.txt", "elsewhere/b.txt"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(name)
    for link, target in {"news/linked": "elsewhere", "news/again": "news/real", "news/real/loop": "news"}.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    assert [entry.place.member for entry in read_articles([tmp_path / "news"], None)] == ["linked/b.txt", "real/a.txt"]
