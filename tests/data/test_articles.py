import datetime
import json

import pandas
import pytest
from helpers import ARTICLES, PAIRS, SHARED, needs_real_data, rows_of, save

from semtasks import InputError, ReadOptions, data_check
from semtasks.data.records.articles import read_articles
from semtasks.data.records.languages import written_in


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


@pytest.mark.parametrize(
    "written",
    [
        *("2024-04-03T23:59:00-08:00", "2024/4/3", "20240403", "2024年4月3日", "03.04.2024", "3 April 2024"),
        *("Wed Apr  3 10:00:00 2024", "Wed, 03 Apr 2024 10:00:00 GMT", 1712138400, 1712138400000, 45385),
        datetime.datetime(2024, 4, 3, 10),
    ],
)
def test_a_date_as_programs_and_people_write_it(tmp_path, written):
    path = tmp_path / "a.jsonl"
    path.write_text(json.dumps({"text": "a", "date": written}, default=str))
    assert read(path)[0].date == "2024-04-03"


def test_a_file_shows_whether_its_days_come_first(tmp_path):
    def dates(*written):
        return [e.date for e in read(save(tmp_path / "a.csv", [{"text": "a", "date": date} for date in written]))]

    assert dates("03/04/2024", "25/04/2024", "", "NaT") == ["2024-04-03", "2024-04-25", "", ""]
    assert dates("03/04/2024", "4/25/24 10:00") == ["2024-03-04", "2024-04-25"]
    for unclear in (["03/04/2024"], ["03/04/2024", "25/04/2024", "04/25/2024"]):
        with pytest.raises(InputError, match=r"row 2: .*its day or its month first"):
            dates(*unclear)
    for partial in ("2024", "April 2024", "Tuesday", "2024-02-30", "soon"):
        with pytest.raises(InputError, match=r"row 2: .*does not name a day"):
            dates(partial)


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
        ([{"id": 1, "summary": "a"}], {}, "row 1: no text among id, summary; name it with --column text=NAME"),
        ([{"id": 1, "text": "a"}, {"text": "b"}], {}, "row 2: id is missing in some rows"),
        ([{"text": ["a"]}], {}, "row 1: text should be text"),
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
    assert "Read: 3 articles\nColumns: text=Body, lang=lang" in cli("data", "check", path).out
    (tmp_path / "folder").mkdir()
    for name in "ab":
        (tmp_path / f"folder/{name}.txt").write_text(f"A title\n\nThe text of {name}, in one line.")
    assert data_check(tmp_path / "folder").n == 2


@pytest.mark.parametrize(("last", "flags"), [("label", {}), ("note", {"max_length": 64})])
def test_data_check_does_not_take_misnamed_pairs_for_a_collection(tmp_path, last, flags):
    (tmp_path / "p.csv").write_text(f"text,other,{last}\nA flood.,A fire.,4\n")
    with pytest.raises(InputError, match=r"neither questions .* nor pairs"):
        data_check(tmp_path / "p.csv", **flags)
