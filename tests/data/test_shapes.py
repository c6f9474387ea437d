"""Random questions and pairs, written as data sets and their tools write them, read back as the same records."""

import csv
import json
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import read, save
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from semtasks import InputError, ReadOptions
from semtasks.data.formats.memory import MemoryTable
from semtasks.data.records.gold import read_gold
from semtasks.data.records.reading import DataFile
from semtasks.data.writing import write_rows

few = settings(max_examples=4, phases=[Phase.generate])
WORD = st.sampled_from(["oak", "Elm's", '"fir"', "né", "中文", "a,b", "x;y", "[z]", "c\\d", "{e}", "7", "long" * 9])
TEXT = st.lists(WORD, min_size=1, max_size=5).map(lambda words: "w " + " ".join(words))
ITEM = st.tuples(TEXT, st.lists(TEXT, min_size=2, max_size=5, unique=True), st.integers(0, 1))
PASSAGES = st.lists(
    st.tuples(st.lists(TEXT, min_size=1, max_size=3), st.lists(ITEM, min_size=1, max_size=3)), min_size=1, max_size=3
)
LETTERS = "ABCDE"


def each(write):
    """A shape with a record for each question."""
    return lambda n, lines, items: [write(n, "\n".join(lines), *item) for item in items]


def keyed(options, keys):
    return [{"label": key, "text": option} for key, option in zip(keys, options, strict=False)]


SHAPES = {
    "an id for each passage": each(
        lambda n, a, q, o, right: {
            "example_id": f"p{n}",
            "article": a,
            "answer": LETTERS[right],
            "question": q,
            "options": o,
        }
    ),
    "keys beside texts": each(
        lambda n, a, q, o, right: {
            "context": a,
            "question": q,
            "choices": {"text": o, "label": list((LETTERS, "12345")[n % 2][: len(o)])},
            "answerKey": (LETTERS, "12345")[n % 2][right],
        }
    ),
    "a stem with keyed choices": each(
        lambda n, a, q, o, right: {
            "answerKey": "EDCBA"[right],
            "passage": a,
            "question": {"stem": q, "choices": keyed(o, "EDCBA")},
        }
    ),
    "options in the question": each(
        lambda n, a, q, o, right: {
            "article": a,
            "AnswerKey": (LETTERS, "12345")[n % 2][right],
            "question": q
            + "".join(f" ({key}) {text}" for key, text in zip((LETTERS, "12345")[n % 2], o, strict=False)),
        }
    ),
    "turns": lambda n, lines, items: [
        {"id": n, "dialogue": lines, "question": q, "choice": o, "answer": o[right]} for q, o, right in items
    ],
    "lists side by side": lambda n, lines, items: [
        {
            "answers": [LETTERS[right] for _, _, right in items],
            "options": [o for _, o, _ in items],
            "questions": [q for q, _, _ in items],
            "article": "\n".join(lines),
            "id": f"p{n}",
        }
    ],
    "a list of problems": lambda n, lines, items: [
        {
            "article": "\n".join(lines),
            "problems": [{"question": q, "answer": LETTERS[r], "options": o} for q, o, r in items],
        }
    ],
}


def sources(folder, records):
    """Hugging Face `datasets` goes through Arrow, and then through pandas for CSV and JSON."""
    table = pa.Table.from_pylist(records)
    frame = table.to_pandas()
    pq.write_table(table, folder / "a.parquet")
    frame.to_csv(folder / "a.csv", index=False)
    frame.to_json(folder / "a.jsonl", orient="records", lines=True)
    pd.DataFrame(records).to_csv(folder / "a.tsv", sep="\t")
    (folder / "a.json").write_text(json.dumps(records, indent=2))
    (folder / "wrapped.json").write_text(json.dumps({"version": 2, "data": records}))
    found = [*sorted(folder.iterdir()), MemoryTable(records), MemoryTable(frame), folder / "files"]
    (folder / "files/part").mkdir(parents=True)
    for number, record in enumerate(records, 8):
        (folder / f"files/part/{number}.txt").write_text(json.dumps(record, indent=number % 2 or None))
    return found


def check(source, expected, folder, **options):
    file = DataFile(source, ReadOptions(**options))
    records = file.labelled()
    assert [(record.inputs, record.label) for record in records] == expected, source
    assert len({record.id for record in records}) == len(records)
    assert [record.id for record in DataFile(source, file.options)] == [record.id for record in records]
    flat = [row for _, row, _ in file.rows()]
    for name in ("flat.csv", "flat.jsonl"):
        write_rows(folder / name, list({key: None for row in flat for key in row}), flat)
        assert read(folder / name, **options) == records


def expected_questions(passages):
    return [(("\n".join(lines), q, *o), right) for lines, items in passages for q, o, right in items]


@pytest.mark.parametrize("shape", SHAPES)
@few
@given(PASSAGES)
def test_questions_in_every_shape_and_format(shape, passages):
    records = [record for n, passage in enumerate(passages) for record in SHAPES[shape](n, *passage)]
    with tempfile.TemporaryDirectory() as name:
        for source in sources(Path(name), records):
            check(source, expected_questions(passages), Path(name))


@few
@given(PASSAGES)
def test_records_that_are_lists_without_names(passages):
    records = [
        [lines, [{"question": q, "choice": o, "answer": o[right]} for q, o, right in items], f"{n}-1"]
        for n, (lines, items) in enumerate(passages)
    ]
    with tempfile.TemporaryDirectory() as name:
        path = Path(name, "talks.json")
        path.write_text(json.dumps(records, indent=1))
        for source in (path, MemoryTable(records)):
            check(source, expected_questions(passages), Path(name))
        assert read(path)[0].id == "0-1#1"


@few
@given(st.lists(ITEM, min_size=1, max_size=4), st.sampled_from(["  _  ", " ____ ", " [MASK] ", " __3__ "]))
def test_an_article_with_gaps_gives_a_question_for_each(items, mark):
    article = " ".join(f"Day {n} was{mark}again." for n in range(len(items)))
    record = {"article": article, "options": [o for _, o, _ in items], "answers": [LETTERS[r] for _, _, r in items]}
    expected = [((article, f"Day {n} was @placeholder again.", *o), r) for n, (_, o, r) in enumerate(items)]
    with tempfile.TemporaryDirectory() as name:
        for source in sources(Path(name), [record]):
            check(source, expected, Path(name))


PAIRS = st.lists(st.tuples(TEXT, TEXT, st.integers(0, 20).map(lambda n: n / 4)), min_size=1, max_size=5)
PAIR_SHAPES = {
    "an id for each source": lambda n, a, b, score: {"id": n % 2, "score": score, "sentence1": a, "sentence2": b},
    "a class beside the score": lambda n, a, b, score: {
        "sentence_A": a,
        "sentence_B": b,
        "label": 2,
        "relatedness_score": score,
    },
    "both in one cell": lambda n, a, b, score: {"PairID": f"p{n}", "Text": a + "\n\t"[n % 2] + b, "Score": score},
}


def expected_pairs(pairs):
    return [(("", a, "", "", b, ""), score) for a, b, score in pairs]


@pytest.mark.parametrize("shape", PAIR_SHAPES)
@few
@given(PAIRS)
def test_pairs_in_every_shape_and_format(shape, pairs):
    with tempfile.TemporaryDirectory() as name:
        for source in sources(Path(name), [PAIR_SHAPES[shape](n, *pair) for n, pair in enumerate(pairs)]):
            check(source, expected_pairs(pairs), Path(name))


@settings(max_examples=25, phases=[Phase.generate])
@given(PAIRS, st.booleans(), st.lists(st.sampled_from(["", '"']), min_size=10, max_size=10), st.integers(1, 5))
def test_tsv_that_never_quotes_with_notes_after_the_last_column(pairs, header, quotes, plain):
    # One cell is unmistakably unquoted; with none, a cell in quotation marks reads as a quoted one.
    pairs = [('"No," I said', "b", 1.0)] + [(quotes[n] + a, b + quotes[n + 5], s) for n, (a, b, s) in enumerate(pairs)]
    lines = [f"news\t{score}\t{a}\t{b}" + "\tsource\tlicence" * (n >= plain) for n, (a, b, score) in enumerate(pairs)]
    with tempfile.TemporaryDirectory() as name:
        path = Path(name, "pairs.csv")
        path.write_text("\n".join(["genre\tscore\tsentence1\tsentence2"] * header + lines), encoding="utf-8")
        columns = {} if header else {"score": "2", "text1": "3", "text2": "4"}
        check(path, expected_pairs(pairs), Path(name), columns=columns)


@settings(max_examples=25, phases=[Phase.generate])
@given(PAIRS, st.sampled_from(",;\t"))
def test_any_table_without_a_header_by_positions(pairs, separator):
    with tempfile.TemporaryDirectory() as name:
        with Path(name, "p.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=separator).writerows(pairs)
        check(
            Path(name, "p.csv"), expected_pairs(pairs), Path(name), columns={"text1": "1", "text2": "2", "score": "3"}
        )


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("The kiln is  _  .", "The kiln is @placeholder."),
        ("____ fired the kiln.", "@placeholder fired the kiln."),
        ("The kiln is____today.", "The kiln is@placeholdertoday."),
        ("A <mask> kiln, [not] cold.", "A @placeholder kiln, [not] cold."),
        ("窑是_的。", "窑是@placeholder的。"),
        ("What does kiln_heat or __init__ do?", None),
        ("A _ is a @placeholder.", None),
        ("Both _ and _ are hot.", None),
    ],
)
def test_gap_marks(written, expected):
    (found,) = DataFile(MemoryTable([{"question": written, "options": ["hot", "cold"]}]))
    assert found.question == (expected or written)


def test_a_gaps_question_is_its_sentence_and_gives_no_answer_away():
    article = "Dr. Roe kept bees.  _  stung her, so she  _  . Her hive_log was a(n)  _  ."
    record = {"article": article, "options": [["One", "None"], ["ran", "sat"], ["mess", "joy"]], "answers": [0, 0, 1]}
    assert [(q.article, q.question) for q in DataFile(MemoryTable([record]))] == [
        (article, "@placeholder stung her, so she _ ."),
        (article, "_ stung her, so she @placeholder."),
        (article, "Her hive_log was a(n) @placeholder."),
    ]


def test_distractors_are_mixed_with_the_answer():
    rows = [{"sentence": "Ten is [MASK].", "answer": answer, "distractors": ["1", "3"]} for answer in ("0", "2")]
    found = DataFile(MemoryTable(rows)).labelled()
    assert [(q.options, q.label) for q in found] == [(("0", "1", "3"), 0), (("1", "2", "3"), 1)]


@pytest.mark.parametrize(
    ("record", "complaint"),
    [
        ({"questions": ["a", "b"], "options": [["x", "y"]], "answers": ["A"]}, "questions has 2"),
        ({"questions": ["a"], "options": [["x", "y"]], "answers": ["A", "B"]}, "answers has 2"),
        ({"article": "One _ gap.", "options": [["x", "y"]] * 2}, r"2 list\(s\) of options.*1 gap"),
        ({"questions": ["a", "b"], "options": [["x", "y"], ["x"]]}, "row 1, question 2: a question needs from 2"),
        ({"question": "a", "choices": {"text": ["x", "y"], "label": ["A"]}}, "2 texts but 1 keys"),
        ({"question": "a", "choices": keyed("xy", "AB"), "answerKey": "F"}, "'F' is none of the options' keys, A, B"),
        ({"PairID": "p", "Text": "one\ntwo\nthree", "Score": 1}, "pair in one cell.*it has 3"),
    ],
)
def test_a_shape_that_does_not_add_up_is_refused(record, complaint):
    with pytest.raises(InputError, match=complaint):
        DataFile(MemoryTable([record])).labelled()


def test_a_folder_says_what_it_leaves_out_and_where_a_fault_is(tmp_path, capsys):
    record = {"article": "a", "questions": ["q", "r"], "options": [["x", "y"]] * 2, "answers": ["A", ""]}
    for part in ("middle", "high"):
        (tmp_path / part).mkdir()
        save(tmp_path / part / "1.txt", [record])
    save(tmp_path / "middle/2.txt", [{"article": "a", "questions": [], "options": [], "answers": []}])
    (tmp_path / "README.txt").write_text("About")
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    gold = read_gold(DataFile(tmp_path, ReadOptions(skip_unlabelled=True)), None)
    assert [(q.id, q.place.file) for q in gold.records] == [("high/1#1", str(tmp_path)), ("middle/1#1", str(tmp_path))]
    said = capsys.readouterr().err
    for words in ("not read: README.txt\n", "no question", "1 of middle/1.txt (question 2)"):
        assert said.count(words) == 1
