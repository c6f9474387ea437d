import json

import pandas
import pytest
from helpers import ARTICLES, PAIRS, SHARED, needs_real_data, rows_of, save

from semtasks import InputError, ReadOptions, data_check
from semtasks.data.formats.memory import MemoryTable
from semtasks.data.records.articles import read_articles
from semtasks.data.records.languages import written_in
from semtasks.data.records.reading import DataFile


def read(*paths, **options):
    return read_articles(paths, ReadOptions(**options))


def test_every_kind_of_table_gives_the_same_articles(tmp_path):
    wanted = read(ARTICLES)
    assert (wanted[0].id, wanted[0].date, wanted[0].article.language) == ("a01", "2025-03-11", "en")
    table = pandas.DataFrame(rows_of(ARTICLES)).rename(columns={"text": "Body", "date": "publishedAt", "url": "Link"})
    table.publishedAt = pandas.to_datetime(table.publishedAt)
    table.to_csv(tmp_path / "a.csv", sep=";", encoding="utf-16")
    table.to_csv(tmp_path / "a.txt", sep="\t", index=False)
    table.to_excel(tmp_path / "a.xlsx")
    table.to_parquet(tmp_path / "a.parquet")
    table.to_json(tmp_path / "a.json", orient="records", date_format="iso")
    for path in tmp_path.glob("a.*"):
        assert read(path) == wanted, path


def test_rows_in_memory_read_as_their_file_does():
    rows = rows_of(ARTICLES)
    wanted = read_articles(ARTICLES)
    assert read_articles(rows) == read_articles(iter(rows)) == read_articles(pandas.DataFrame(rows)) == wanted
    assert read_articles([]) == []


def test_an_entry_knows_its_source_and_the_id_that_it_was_given():
    rows = [
        {"id": 7, "text": "a", "source": "The Courier", "url": "https://example.org/a"},
        {"id": 7, "text": "b", "url": "https://WWW.Example.org:8080/b"},
        {"text": "c"},
    ]
    found = [(entry.id, entry.given_id, entry.source) for entry in read_articles(rows, unique_ids=False)]
    assert found == [("7", "7", "The Courier"), ("7", "7", "example.org"), ("2", None, "")]


@pytest.mark.parametrize(
    ("label", "wanted"),
    [*((none, "de") for none in ("", "und", "Unknown", "null", "n/a", "NaN", "-")), ("ua", "uk"), ("JP", "ja")],
)
def test_a_language_is_detected_unless_its_label_names_one(label, wanted):
    text = "Die Brücke bleibt nach dem Hochwasser gesperrt."
    (entry,) = read_articles([{"text": text, "lang": label}])
    (pair,) = DataFile(MemoryTable([{"text1": text, "text2": text, "lang1": label, "lang": label}]))
    assert entry.article.language_code == pair.first.language_code == pair.second.language_code == wanted
    assert bool(entry.article.language) == bool(pair.languages) == (wanted != "de")


def test_a_folder_has_an_article_in_each_file(tmp_path, capsys):
    for name, content in {
        "train-crash.txt": 'A train, "the 9:15", crashed.\r\ntext,title\r\n',
        "x/test.txt": "{Not JSON}",
        "y/test.txt": "",
        "84/184.json": json.dumps({"title": "T", "text": "Text", "meta_lang": "de", "publish_date": None}, indent=1),
        "85/185.json": "",
        "photo.jpg": "",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content.encode())
    assert {entry.id: entry.article.whole for entry in read(tmp_path)} == {
        "184": "T\nText",
        "185": "",
        "train-crash": 'A train, "the 9:15", crashed.\ntext,title',
        "x/test": "{Not JSON}",
        "y/test": "",
    }
    err = capsys.readouterr().err
    assert "2 row(s) have no text" in err and "photo.jpg" in err and "holds the parts" not in err
    assert [(entry.id, entry.article.text) for entry in read(tmp_path / "x/test.txt")] == [("test", "{Not JSON}")]


def test_which_texts_are_summaries():
    rows = [
        {"title": "A", "text": "The article.", "description": "A summary that is longer than the article itself."},
        {"title": "B", "text": ""},
        {"title": "C", "description": "A summary."},
        {"title": "D"},
        {"title": "E", "content": "The opening… [+1200 chars]"},
        {"title": "F", "content": "Paid plans only", "description": "The river rose, and the old town is flooded."},
    ]
    found = read_articles(rows)
    assert [entry.is_summary for entry in found] == [False, False, True, True, True, True]
    assert (found[0].article.text, found[-1].article.text) == (rows[0]["text"], rows[-1]["description"])


def test_garbled_text_is_noticed_far_into_plain_letters(capsys):
    clean = ["Plain words. " * 100 + "It’s a café.", "Река вышла из берегов, и город затоплен.", "河水上涨，老城被淹。"]
    read_articles([{"text": text} for text in clean + [text.encode().decode("latin-1") for text in clean]])
    assert "3 row(s) have garbled text (decoded wrongly before it was saved): rows 4, 5, 6" in capsys.readouterr().err


@needs_real_data
def test_the_organisers_folder():
    entries = {entry.id: entry for entry in read(SHARED / "as-found/articles")}
    assert len(entries) == 104 and entries["1484527684"].article.title.startswith("Tata Motors")
    assert any(entry.date.startswith("2020-01") for entry in entries.values())


def test_different_articles_never_share_an_id(tmp_path):
    first, second = (save(tmp_path / name, [{"text": name}, {"text": "b"}]) for name in ("a.csv", "b.jsonl"))
    assert [entry.id for entry in read(first, second)] == ["a.csv:0", "a.csv:1", "b.jsonl:0", "b.jsonl:1"]
    ids = [entry.id for entry in read(save(first, [{"id": 1, "text": text} for text in "aba"]))]
    assert ids[0] == ids[2] != ids[1]


def test_bad_files_are_refused_with_the_cause(tmp_path):
    for rows, options, cause in [
        ([{"id": 1, "note": "a"}], {}, "row 1: no text among id, note; name it with `columns="),
        ([{"id": 1, "text": "a"}, {"text": "b"}], {}, "row 2: id is missing in some rows"),
        ([{"title": "A flood", "full": "It rained. The river rose. Roads shut."}], {}, "'full' may hold it"),
        ([{"text": "a"}], {"columns": {"date": "when"}}, "no such column"),
        ([{"text": "a"}], {"columns": {"text1": "text"}}, "there are id, text, title"),
        (rows_of(PAIRS), {}, "this is a pair of articles"),
    ]:
        with pytest.raises(InputError, match=cause):
            read(save(tmp_path / "a.jsonl", rows), **options)


def test_a_script_is_told_despite_latin_names():
    texts = [
        "Amazon 和 Google 曾警告说",
        "東京でオリンピックが開かれた",
        "British Airways отменила рейсы",
        "Łódź",
        "42",
    ]
    assert list(map(written_in, texts)) == ["CJK", "CJK", "CYRILLIC", "LATIN", "LATIN"]


def test_data_check_reports_a_collection(cli, tmp_path):
    rows = [{"Body": "A flood.", "lang": "en"}, {"Body": "", "lang": "de"}, {"Body": "A fire.", "lang": "en"}]
    path = tmp_path / "a.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    found = data_check(path)
    assert (found.task, found.n, found.languages) == ("stories", 3, {"en": 2, "de": 1})
    assert found.warnings == [f"{path}: 1 row(s) have no text: rows 2"]
    assert (
        "Read: 3 articles, 0 skipped\n  text: from Body, as in 'A flood.'\n  lang: from lang"
        in cli("data", "check", path).out
    )
    (tmp_path / "folder").mkdir()
    for name in "ab":
        (tmp_path / f"folder/{name}.txt").write_text(f"A title\n\nThe text of {name}, in one line.")
    assert data_check(tmp_path / "folder").n == 2


def test_data_check_counts_boilerplate(tmp_path):
    rows = list({row["story"]: row for row in rows_of(ARTICLES) if row["lang"] == "en"}.values())
    assert data_check(save(tmp_path / "a.jsonl", rows)).counts["furniture"] == 0
    footer = "Subscribe to our newsletter for the day's headlines."
    rows[1:] = [row | {"text": f"{row['text']}\n{footer}"} for row in rows[1:]]
    found = data_check(save(tmp_path / "a.jsonl", rows))
    assert (found.counts["furniture"], found.example["furniture"]) == (len(rows) - 1, footer)


@pytest.mark.parametrize(("last", "flags"), [("label", {}), ("note", {"max_length": 64})])
def test_data_check_does_not_take_misnamed_pairs_for_a_collection(tmp_path, last, flags):
    (tmp_path / "p.csv").write_text(f"text,other,{last}\nA flood.,A fire.,4\n")
    with pytest.raises(InputError, match=r"neither questions .* nor pairs"):
        data_check(tmp_path / "p.csv", **flags)
