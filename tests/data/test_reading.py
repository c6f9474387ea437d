import csv
import gzip
import io
import json
import time

import pandas as pd
import pytest
from helpers import PAIRS, QUESTIONS, SHARED, needs_real_data, question, read, rows_of, save
from hypothesis import given
from hypothesis import strategies as st

import semtasks
from semtasks import InputError, ReadOptions
from semtasks.data import cells, limits
from semtasks.data.records import Article, Pair, Question, Scale
from semtasks.data.records.gold import read_gold
from semtasks.data.records.reading import DataFile
from semtasks.data.writing import write_rows

TEXT = st.text(st.sampled_from("ab Zé中ع\"',;\t|\n=@-[{1"), min_size=1, max_size=12).map(str.strip).filter(bool)


def test_a_plain_file_gives_these_records(tmp_path):
    path = tmp_path / "pairs.csv"
    path.write_text("pair_id,lang1,lang2,title1,text1,text2,Overall\n007,de,en,T,a,b,2.5\n")
    assert read(path) == [Pair("007", Article("a", "T", "de"), Article("b", "", "en"), 2.5)]
    assert read(save(tmp_path / "q.jsonl", [question()])) == [
        Question("0", "It rained.", "A @placeholder day.", ("wet", "dry"), 0)
    ]


@given(
    st.lists(st.tuples(TEXT, TEXT, st.integers(4, 16)), min_size=1, max_size=4),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([["pair_id", "text1", "text2", "Overall"], [" Pair ID", "SENTENCE 1", "Sentence_2 ", "score"]]),
    st.sets(st.sampled_from(["title", "blank", "index", "comma", "gzip"])),
)
def test_any_way_of_saving_a_table_reads_the_same(tmp_path_factory, rows, separator, encoding, ends, header, quirks):
    grid = [header] + [
        [
            f"0{n}",
            cells.escape(a),
            cells.escape(b),
            str(score / 4).replace(".", "," if "comma" in quirks else "."),
        ]
        for n, (a, b, score) in enumerate(rows)
    ]
    if "index" in quirks:
        grid = [[n or "", *row] for n, row in enumerate(grid)]
    if "blank" in quirks:
        grid = [line for row in grid for line in (row, [], [""] * len(row))]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(
        [["Scores, March"]] * ("title" in quirks) + grid
    )
    content = text.getvalue().replace("\n", ends).encode(encoding)
    path = tmp_path_factory.mktemp("p") / "pairs.txt"
    path.write_bytes(gzip.compress(content) if "gzip" in quirks else content)
    assert read(path) == [Pair(f"0{n}", Article(a), Article(b), score / 4) for n, (a, b, score) in enumerate(rows)]


@given(st.lists(TEXT, min_size=4, max_size=4), st.sampled_from([".csv", ".tsv", ".jsonl", ".json", ".csv.gz"]))
def test_what_is_written_reads_back(tmp_path_factory, texts, suffix):
    row = {"id": texts[0], "article": texts[1], "question": texts[2], "options": [texts[3], "x"]}
    path = tmp_path_factory.mktemp("w") / f"out{suffix}"
    write_rows(path, list(row), [row])
    assert read(path) == [Question(*texts[:3], (texts[3], "x"))]


@given(st.text(st.sampled_from("'=+-@\t a1"), max_size=5))
def test_escaping_is_undone_exactly_and_leaves_no_formula(text):
    assert cells.unescape(cells.escape(text)) == text
    assert not cells.escape(text).lstrip(" ").startswith(("=", "+", "-", "@"))


@pytest.mark.parametrize("source", [PAIRS, QUESTIONS])
@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "json", "tsv"])
def test_files_from_pandas(tmp_path, source, suffix):
    frame = pd.read_csv(source) if source == PAIRS else pd.read_json(source, lines=True)
    path = tmp_path / f"data.{suffix}"
    {
        "xlsx": lambda: frame.to_excel(path, startrow=2),
        "parquet": lambda: frame.to_parquet(path),
        "json": lambda: frame.to_json(path, orient="records", indent=2),
        "tsv": lambda: frame.to_csv(path, sep="\t"),
    }[suffix]()
    assert read(path) == read(source)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Un séisme a réveillé Nice à l’aube, über 5 €"),
        ("cp1252", "El Duero se desbordó ¿cuándo? mañana"),
        ("cp1250", "Radni chcą ograniczyć smog, normy pyłu zostały przekroczone w środę"),
        ("cp1254", "İzmir yakınlarında çıkan yangın uçağın çalışmasıyla söndürüldü"),
        (
            "cp1251",
            "Вчера в городе открылась новая линия метро, и тысячи жителей пришли посмотреть на станции",
        ),
        ("cp1256", "أعلن علماء الآثار يوم الخميس اكتشاف مقبرة في الأقصر وبداخلها عشرة توابيت ملونة"),
        ("gbk", "上海马拉松今天开始报名，比赛将在两个月后举行，名额将通过抽签分配。"),
    ],
)
def test_windows_code_pages(tmp_path, capsys, encoding, text):
    path = tmp_path / "pairs.csv"
    path.write_bytes(f'text1;text2;Overall\n"{text}";b;1\n'.encode(encoding))
    assert read(path)[0].first.text == text
    assert "encoding" in capsys.readouterr().err


def test_damaged_utf8_is_refused_not_read_as_a_code_page(tmp_path):
    path = tmp_path / "pairs.csv"
    path.write_bytes("text1,text2\nété,über\n".encode() + b"a\xff,b\n")
    with pytest.raises(InputError, match=r"line 3.*not valid utf-8"):
        read(path)


def test_unquoted_tsv_keeps_its_quotation_marks(tmp_path):
    path = tmp_path / "pairs.tsv"
    path.write_text('text1\ttext2\n"No," she said\t"open\n')
    assert read(path)[0].texts == ('"No," she said', '"open')


def test_null_words_stay_words_and_option_counts_mix(tmp_path):
    path = tmp_path / "q.csv"
    path.write_text("article,question,option_0,option_1,option_2,label\na,q,null,NA,None,None\na,q,nan,x,,nan\n")
    assert [(q.options, q.label) for q in read(path)] == [(("null", "NA", "None"), 2), (("nan", "x"), 0)]


@pytest.mark.parametrize("written", ['["wet", "dry"]', "['wet', 'dry']", "['wet' 'dry']"])
def test_an_options_list_in_a_cell(tmp_path, written):
    assert read(save(tmp_path / "q.csv", [question(options=written)]))[0].options == ("wet", "dry")


@pytest.mark.parametrize("labels", [(0, 1), ("0", "1.0"), ("A", "b"), ("wet", "Dry")])
def test_label_styles(tmp_path, labels):
    assert [q.label for q in read(save(tmp_path / "q.jsonl", [question(label=x) for x in labels]))] == [0, 1]


@pytest.mark.parametrize(
    ("rows", "complaint", "style", "expected"),
    [
        ([question(label=1), question(label=2)], "row 2.*labels=.1-based", "1-based", [0, 1]),
        ([question(options=list("abcd"), label=n) for n in (1, 3)], "from 0 or from 1.*labels=", "1-based", [0, 2]),
        ([question(options=["1", "0"], label=1)], "labels=.text", "text", [0]),
        (
            [{"article": "a", "question": "q", "option1": "x", "option2": "y", "label": 1}],
            "1-based",
            "1-based",
            [0],
        ),
    ],
)
def test_ambiguous_labels_name_the_flag_that_settles_them(tmp_path, rows, complaint, style, expected):
    path = save(tmp_path / "q.jsonl", rows)
    with pytest.raises(InputError, match=complaint):
        read(path)
    assert [q.label for q in read(path, labels=style)] == expected


def test_a_column_option_0_shows_that_labels_count_from_0(tmp_path, capsys):
    row = {"article": "a", "question": "q", "option_0": "x", "option_1": "y", "label": 1}
    assert read(save(tmp_path / "q.csv", [row]))[0].label == 1 and not capsys.readouterr().err


def test_a_folder_of_training_and_test_files_is_refused(tmp_path):
    for name in ("train-1.jsonl", "train-2.jsonl"):
        save(tmp_path / name, [question()])
    assert len(read(tmp_path)) == 2
    for name in ("dev.jsonl", "test.jsonl"):
        save(tmp_path / name, [question()])
    with pytest.raises(InputError, match=r"dev\.jsonl, test\.jsonl, train-1\.jsonl; name the file"):
        read(tmp_path)


def test_nan_as_pandas_writes_it_is_an_empty_cell(tmp_path):
    row = {"text1": "a", "text2": float("nan"), "Overall": "２．５"}
    assert read(save(tmp_path / "p.jsonl", [row])) == [Pair("0", Article("a"), Article(""), 2.5)]


def test_column_mapping_beats_the_usual_names(tmp_path):
    path = save(tmp_path / "p.csv", [{"left": "a", "Right Side": "b", "score": 3, "mine": 2}])
    columns = {"text1": "left", "text2": "right side", "Overall": "mine"}
    assert read(path, columns=columns) == [Pair("0", Article("a"), Article("b"), 2)]
    with pytest.raises(InputError, match="no field 'txet1'"):
        read(path, columns={"txet1": "left"})


def test_text_from_a_folder_or_a_second_file(tmp_path):
    labels = save(tmp_path / "l.csv", [{"pair_id": "101_202", "lang1": "en", "lang2": "de", "Overall": 1}])
    (tmp_path / "01").mkdir()
    (tmp_path / "01" / "101.json").write_text(json.dumps({"title": "T", "text": "a"}))
    assert read(labels, articles=tmp_path) == [Pair("101_202", Article("a", "T", "en"), Article("", "", "de"), 1)]
    texts = save(tmp_path / "t.csv", [{"pair_id": i, "text1": i, "text2": "b"} for i in ("9_9", "101_202")])
    assert read(labels, texts=texts)[0].texts == ("101_202", "b")
    with pytest.raises(InputError, match="`articles=DIR` or `texts=FILE`"):
        read(labels)


def test_repeated_ids(tmp_path):
    path = save(tmp_path / "p.csv", [{"pair_id": "a", "text1": "x", "text2": "y", "Overall": s} for s in (1, 1, 4)])
    with pytest.raises(InputError, match=r"row 4: id 'a' is also in row 2.*`duplicates"):
        read_gold(DataFile(path), Scale())
    for rule, expected in (("first", 1), ("last", 4), ("mean", 2)):
        gold = read_gold(DataFile(path, ReadOptions(duplicates=rule)), Scale())
        assert [pair.label for pair in gold.records] == [expected]
        assert sum(map(len, gold.skipped.values())) == 2


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.csv", b"", "no rows"),
        ("a.csv", b"text1,text2\n", "no rows"),
        ("a.csv", b"foo,bar\n1,2\n", "`columns="),
        ("a.csv", b"text1,text2,Overall\na,b,1\na,b,high\n", "row 3: the score 'high' is not a number"),
        ("a.csv", b"text1,text2,Overall\na,b,inf\n", "row 2.*not a number"),
        ("a.csv", b"text1,text2\na,b\na,b,c\n", "row 3: the header has 2 names but this row has 3 cells"),
        ("a.csv", b'text1,text2\na,"b\nc,d\n', "row 2.*not closed"),
        ("a.csv", b"text1,Text 1,text2\na,b,c\n", "twice"),
        ("a.csv", b"article,question,option_0,option_1,option_2\na,q,x,,z\n", "row 2: option 1"),
        ("a.jsonl", b'{"text1": "a", "text2": "b"}\n{"text1": \n', "row 2: not valid JSON"),
        ("a.jsonl", b'{"text1": "a", "text2": "b"}\n[1]\n', "row 2: expected a JSON object"),
        ("a.jsonl", b'{"text1": "a", "text2": {"x": 1}}\n', "row 1: text2 should be text"),
        ("a.jsonl", b'{"text1": "a", "text2": "\\ud83d"}\n', "surrogate"),
        ("a.jsonl", b'{"text1": "a", "text2": "b", "text2": "c"}\n', "twice"),
        ("a.jsonl", json.dumps(question(label=7)).encode(), "row 1: label '7' is none of the 2 options"),
        ("a.jsonl", json.dumps(question(options=["x"])).encode(), "from 2 to"),
        ("a.jsonl", b'{"a":' * 70 + b"1" + b"}" * 70, "nested deeper"),
        ("a.jsonl", b'{"a":' + b"[" * 100_000, "nested deeper"),
        ("a.csv.gz", gzip.compress(b"text1,text2\n" + b"a,b\n" * 99)[:-9], "damaged"),
        ("a.xlsx", b"PK\x03\x04 and no more", "damaged"),
        ("a.parquet", b"PAR1 and no more", "damaged"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text file"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_bad_files_name_file_row_and_cause(tmp_path, name, content, complaint):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{complaint}"):
        read(tmp_path / name)


def test_size_limits_refuse_quickly(tmp_path):
    long_row = save(tmp_path / "long.jsonl", [question(article="x" * limits.ROW_SIZE)])
    bomb = tmp_path / "bomb.csv.gz"
    bomb.write_bytes(gzip.compress(b"text1,text2\n") + gzip.compress(b"a,b\n" * 2**22) * 500)
    for path, complaint in ((long_row, "over the limit of 16 MiB"), (bomb, "unpacks to over")):
        start = time.process_time()
        with pytest.raises(InputError, match=complaint):
            read(path)
        assert time.process_time() - start < 15


def test_data_check_reports_what_would_hurt(tmp_path, cli, tiny):
    rows = rows_of(PAIRS)
    rows[0]["text1"] = ""
    rows[1]["text2"] = "été à Paris".encode().decode("latin-1")
    rows[2]["Overall"] = ""
    path = save(tmp_path / "p.csv", [*rows, rows[5], rows[6] | {"pair_id": "again"}])
    done = cli("data", "check", path, "--dev", PAIRS, "--model", tiny(), "--max-length", 16, "--json")
    found = json.loads(done.out)
    assert (found["task"], found["n"], found["skipped"]) == ("sim", 26, 3)
    assert found["skipped_rows"] == {
        "no label": [4],
        "an article is empty": [2],
        "a repeated id, counted once": [29],
    }
    assert found["cut"]["rows"] == sum(found["labels"].values()) == sum(found["languages"].values()) == 26
    for words in (
        "garbled text (decoded wrongly before it was saved): rows 3",
        "duplicate an earlier row",
        "overlap",
    ):
        assert any(words in warning for warning in found["warnings"])


@needs_real_data
def test_files_as_participants_saved_them():
    folder = SHARED / "as-found"
    for name in ("unnamed_index", "lang1_lang2", "mojibake"):
        found = semtasks.data_check(folder / f"pairs_{name}.csv")
        assert found.n == 12
        assert any("garbled" in warning for warning in found.warnings) == (name == "mojibake")
    with pytest.raises(InputError, match=r"9 names \(label twice\) but this row has 8 cells"):
        semtasks.data_check(folder / "questions_header_too_long.csv")
    trial = SHARED / "news/official/semeval-2022_task8_trial-data.csv"
    found = semtasks.data_check(trial, read=ReadOptions(articles=folder / "articles"))
    assert (found.n, found.skipped) == (23, 37)
