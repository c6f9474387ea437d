"""Where a file can be read in two ways, the reader says which it took, or refuses."""

import json
import re
import subprocess
import sys
import tracemalloc

import pytest
from helpers import PAIRS, question, read, save

import semtasks
from semtasks import InputError, ReadOptions
from semtasks.data.formats.memory import MemoryTable
from semtasks.data.records import Scale
from semtasks.data.records.gold import fingerprint, read_gold
from semtasks.data.records.languages import same_language
from semtasks.data.records.reading import DataFile
from semtasks.data.writing import write_text
from semtasks.training.choices import choose
from semtasks.training.corpus import Sources, read_corpus


def labelled(rows, scale=None, **options):
    return DataFile(MemoryTable(rows), ReadOptions(**options)).labelled(scale)


def pair(**changes):
    return {"text1": "a", "text2": "b", "Overall": 1} | changes


def written(tmp_path, content, name="a.csv"):
    (tmp_path / name).write_text(content, encoding="utf-8")
    return tmp_path / name


@pytest.mark.parametrize(
    ("names", "complaint"),
    [
        ("option_0 option_2 option_3", "without option_1"),
        ("option_0 option_1 optoin_2", "without option_2.*optoin_2"),
        ("opton_0 option_1 option_2", "without option_0.*opton_0"),
        ("option_0 option_1 choice_2", "without option_2.*choice_2"),
        ("option2 option3", "without option_0"),
        ("choice_a choice_b choice_d", "without choice_c"),
        ("A C D", "without B"),
        ("B C D", "without A"),
    ],
)
def test_a_missing_option_column_is_named(names, complaint):
    with pytest.raises(InputError, match=f"row 1: .*{complaint}"):
        labelled([{"question": "q"} | {name: name for name in names.split()}])


def test_option_columns_that_are_sound():
    assert labelled([{"question": "q", "B": "b", "A": "a", "x": 1, "n": 2}])[0].options == ("a", "b")
    row = {"question": "q", "option_0": "a", "optoin_1": "b", "option_2": "c"}
    assert labelled([row], columns={"option_1": "optoin_1"})[0].options == ("a", "b", "c")
    with pytest.raises(InputError, match="row 2: the options start at option_1"):
        labelled([{"question": "q"} | {f"option_{n}": "x" for n in range(first, 3)} for first in (0, 1)])


def test_an_empty_option_in_a_list_keeps_its_place(tmp_path):
    path = save(tmp_path / "q.jsonl", [question(options=["a", "", "c"], label="C")])
    assert (read(path)[0].options, read(path)[0].label) == (("a", "", "c"), 2)
    assert "an empty option: rows 1" in semtasks.data_check(path).warnings[0]
    with pytest.raises(InputError, match="option 1"):
        labelled([question(options=["a", None, "c"])])


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"text1": "a", "text2": "b", "label": 2, "relatedness_score": 3}, "relatedness_score, not from label"),
        ({"text1": "a", "text2": "b", "label": 2, "human_score": 3}, "label, not from human_score"),
        (question(article=""), "every row has an empty article"),
        (question(context="c"), "article, not from context"),
        (question(option_0="x", option_1="y"), "options, not from option_0"),
        ({"artcle": "a", "question": "q", "options": ["x", "y"]}, "article.*artcle"),
        (pair(pair_id="2,5E+18"), "spreadsheet damaged"),
        (pair(pair_id=2.5e18), "spreadsheet damaged"),
        (pair(lang="fr-ca"), "one language and its region"),
    ],
)
def test_the_reading_taken_is_named_once(tmp_path, cli, row, words):
    path = save(tmp_path / "a.jsonl", [row])
    assert len([line for line in cli("data", "check", path).err.splitlines() if re.search(words, line)]) == 1
    assert any(re.search(words, warning) for warning in semtasks.data_check(path).warnings)


def test_a_clean_file_draws_no_warning(tmp_path):
    quiz = save(tmp_path / "q.jsonl", [{"question": "A _ day.", "options": ["wet", "dry"], "label": 0}])
    assert semtasks.data_check(quiz).warnings == semtasks.data_check(PAIRS).warnings == []


def test_a_key_in_two_spellings_must_agree():
    assert labelled([pair(overall=1)])[0].label == 1
    for row in (pair(overall=3), pair(Text_1="c"), question(Label=1)):
        with pytest.raises(InputError, match=r"row 1.*twice"):
            labelled([row])


def test_minus_one_is_no_label_unless_it_can_be_one():
    assert [q.label for q in labelled([question(label=-1), question(label="-1.0"), question()])] == [None, None, 0]
    assert [q.label for q in labelled([question(options=["-1", "7"], label=x) for x in (-1, 7)])] == [0, 1]
    rows = [pair(Overall=-1), pair(Overall=1)]
    assert [p.label for p in labelled(rows, Scale(0, 5))] == [None, 1]
    assert [p.label for p in labelled(rows, Scale(-1, 1))] == [-1, 1]
    assert labelled([*rows, pair(Overall=-0.5)])[0].label == -1


@pytest.mark.parametrize("rule", ["error", "first"])
def test_an_id_over_other_text_is_no_duplicate_wherever_its_row_stands(rule):
    rows = [pair(id="s", text1=text, Overall=n + 1) for n, text in enumerate("xyz")] + [pair(id="t")]
    found = [
        read_gold(DataFile(MemoryTable(r), ReadOptions(duplicates=rule)), None).records for r in (rows, rows[::-1])
    ]
    assert found[0] == found[1][::-1]
    assert len({p.id for p in found[0]}) == 4 and found[0][3].id == "t"


def test_an_official_id_names_its_pair_whatever_was_crawled():
    rows = [pair(id="1234567_7654321", text1=text, Overall=score) for text, score in (("x", 1), ("y", 2))]
    (merged,) = read_gold(DataFile(MemoryTable(rows), ReadOptions(duplicates="mean")), None).records
    assert (merged.id, merged.label) == ("1234567_7654321", 1.5)


def test_several_training_files_get_ids_of_their_own_and_keep_their_fingerprint(tmp_path):
    files = [save(tmp_path / f"{name}.jsonl", [question(article=f"{name}{n}") for n in range(3)]) for name in "abc"]
    corpus = read_corpus(choose("mc", None, {}).settings, Sources(files[:2], files[2]))
    assert [q.id for q in corpus.train] == [f"{name}.jsonl:{n}" for name in "ab" for n in range(3)]
    assert corpus.used()["train"].sha256 == fingerprint(read(files[0]) + read(files[1]))


@pytest.mark.parametrize(("scale", "reversed_"), [("4:1", True), ("1:4", False)])
def test_checking_and_training_name_the_direction_and_doubt_it(tmp_path, capsys, scale, reversed_):
    texts = [("rye is cut", "rye is mown", 4), ("rye is cut", "bells rang", 1), ("owls hunt late", "owls hunt", 3.5)]
    path = save(tmp_path / "p.csv", [pair(text1=a, text2=b, Overall=s) for a, b, s in [*texts, ("hail", "sun", 1.5)]])
    found = semtasks.data_check(path, scale=scale)
    read_corpus(choose("sim", None, {"scale": scale}).settings, Sources([path], PAIRS))
    for said in (" ".join([*found.lines(), *found.warnings]), capsys.readouterr().err):
        assert f"Scale {scale}: {'lower' if reversed_ else 'higher'} scores mean more alike" in said
        assert ("p.csv: the scale may be reversed" in said) == reversed_


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        *((a, "pl", True) for a in ("pol", "Polish", "PL", "pl.", "ｐｌ", "pol_Latn")),
        *((a, "deu", True) for a in ("german", "de", "ger", "Deutsch")),
        ("pt-BR", "pt", True),
        ("cmn", "zh-tw", True),
        ("pol", "por", False),
        ("est", "es", False),
        ("zzq", "zzq", True),
        ("zzq", "zzr", False),
        ("", "en", False),
    ],
)
def test_languages_by_code_or_name(a, b, same):
    assert same_language(a, b) == same_language(b, a) == same


@pytest.mark.parametrize(
    ("label", "group"),
    {
        "de-en": "de-en",
        "EN_DE": "en-de",
        "de-fr": "de-fr",
        "en-ar": "en-ar",
        "pt-br": "pt-pt",
        "es-ar": "es-es",
        "en-us": "en-en",
        "german": "de-de",
    }.items(),
)
def test_one_column_for_both_languages(label, group):
    assert labelled([pair(lang=label)])[0].languages == group


def test_stray_quotation_marks_join_no_rows(tmp_path, capsys):
    content = 'text1,text2,Overall\n"half,b,1\nc,d,2\na nail of 3",f,3\n'
    assert [p.texts[0] for p in read(written(tmp_path, content.replace(",", "\t")))] == ['"half', "c", 'a nail of 3"']
    assert "line 2: a quotation mark" in capsys.readouterr().err
    with pytest.raises(InputError, match="row 2: a quotation mark joins 3 lines"):
        read(written(tmp_path, content))


def test_stray_quotation_marks_among_rows_with_notes(tmp_path):
    content = 'score\ttext1\ttext2\n1\ta\t"b\n2\tc"\td\n3\te\tf\tnote\n'
    assert [p.texts for p in read(written(tmp_path, content))] == [("a", '"b'), ('c"', "d"), ("e", "f")]


def test_a_tab_inside_a_text_is_not_taken_for_a_note(tmp_path):
    with pytest.raises(InputError, match="row 3: the header has 3 names but this row has 4"):
        read(written(tmp_path, "text1\ttext2\tscore\na\tb\t1\nc\td\te\t2\n"))


@pytest.mark.parametrize(
    ("content", "columns", "complaint"),
    [
        ("x\t1.5\ta\tb\n", {}, "no header.*2 '1.5', 3 'a', 4 'b'.*columns=..text1.: N,"),
        ("x\t1.5\ta\tb\n", {"score": "1", "text1": "2", "text2": "3"}, "column 2 holds the number.*from 1"),
        ("a\tb\t1\n", {"text1": "0", "text2": "1"}, "from 1, not from 0"),
        ("left,right\na,b\n", {"text1": "left", "text2": "Left"}, "one column 'Left' for both"),
        ("text1,text2,stars\na,b,1\n", {}, "columns text1, text2, stars, no row has a label.*Overall.: NAME"),
        ("text1,text2,body,Overall\n,b,a,1\n", {}, "columns text1, text2, body, Overall.*text1.: NAME"),
        ("question,A,B\nq,a,b\n", {"article": "story"}, "no article among question, A, B"),
        ("text1,text2,score\na,b,0.2\nc,d,4.8\n", {}, "scale=.0:5.` if higher means more alike"),
    ],
)
def test_a_refusal_lists_the_columns_and_the_flag(tmp_path, content, columns, complaint):
    with pytest.raises(InputError, match=complaint):
        read_gold(DataFile(written(tmp_path, content), ReadOptions(columns=columns)), Scale(), training=True)


@pytest.mark.parametrize("header", ["0,1,2", "left,right,stars"])
def test_a_header_is_no_row_even_when_columns_go_by_number(tmp_path, header):
    columns = dict(zip(("text1", "text2", "score"), "012" if header[0] == "0" else "123", strict=True))
    assert [p.label for p in read(written(tmp_path, f"{header}\na,b,1\nc,d,2\n"), columns=columns)] == [1, 2]


def test_title_rows_above_a_table_without_a_header(tmp_path, capsys):
    path = written(tmp_path, "Scores, May\nBy us, for all\nDraft\n1\ta\tb\n2\tc\td\tnote\n")
    assert [p.label for p in read(path, columns={"score": "1", "text1": "2", "text2": "3"})] == [1, 2]
    assert "start in row 4" in capsys.readouterr().err


def test_a_first_accent_can_come_late(tmp_path, capsys):
    last = "Le marché couvert a été rénové près de l’église"
    (tmp_path / "p.csv").write_bytes(("text1,text2\n" + f"{'plain ' * 900},b\n" * 100 + f"{last},b\n").encode("cp1252"))
    assert read(tmp_path / "p.csv")[-1].first.text == last
    assert capsys.readouterr().err.count("read as cp1252") == 1


@pytest.mark.parametrize("indent", [None, 1])
def test_a_json_array_streams_and_names_the_line_of_a_fault(tmp_path, indent):
    rows = [question(article=f"{n} " + 'wörd "x" ' * 300) for n in range(1000)]
    path = written(tmp_path, json.dumps(rows, indent=indent), "q.json")
    tracemalloc.start()
    same = [record.article == row["article"].strip() for record, row in zip(DataFile(path), rows, strict=True)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert all(same) and peak < path.stat().st_size / 2
    content = path.read_text().replace('"900 ', "900 ")
    with pytest.raises(InputError, match=f"row {content[: content.index('900 ')].count(chr(10)) + 1}: not valid JSON"):
        read(written(tmp_path, content, "q.json"))


def test_what_a_killed_writer_left_is_removed_but_a_live_ones_file_stays(tmp_path):
    script = (
        "import sys\nfrom semtasks.data.writing import atomic\n"
        "with atomic(sys.argv[1]) as path:\n path.write_text('half'); print(path, flush=True); sys.stdin.read()"
    )
    target = tmp_path / "out.csv"
    with subprocess.Popen(
        [sys.executable, "-c", script, target], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        partial = tmp_path / child.stdout.readline().decode().strip()
        write_text(target, "first")
        assert partial.read_text() == "half"
        child.kill()
    write_text(tmp_path / "out.csv.gz", "another file")
    assert partial.exists()
    write_text(target, "second")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.csv", "out.csv.gz"]
