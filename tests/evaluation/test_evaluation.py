import json
import re
import zipfile
from html.parser import HTMLParser

import numpy as np
import pytest
from helpers import DEV, SHARED, needs_real_data, question, read, save
from scipy import stats

import semtasks
from semtasks import InputError, ReadOptions
from semtasks.evaluation import metrics
from semtasks.evaluation.predictions import Prediction, write_predictions


def scores(path, values, **extra):
    return save(path, [{"pair_id": f"{n}_1", "Overall": value, **extra} for n, value in enumerate(values)])


def labels(path, values):
    return save(path, [{"id": n, "label": value} for n, value in enumerate(values)])


@pytest.mark.parametrize(
    ("right", "n", "expected"), [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (1, 29, (0.0061, 0.1718))]
)
def test_accuracy_has_wilsons_interval(right, n, expected):
    """By the formula (k + z²/2 ± z sqrt(k(n - k)/n + z²/4)) / (n + z²)."""
    assert metrics.accuracy([True] * right + [False] * (n - right)).ci95 == pytest.approx(expected, abs=5e-5)


def test_correlations_agree_with_scipy():
    generator = np.random.default_rng(0)
    gold = generator.integers(1, 5, 50).astype(float)
    predicted = gold + generator.normal(size=50)
    found, expected = metrics.correlation(gold, predicted), stats.pearsonr(gold, predicted)
    assert (found.score, *found.ci95) == pytest.approx((expected.statistic, *expected.confidence_interval()))
    assert found.spearman == pytest.approx(stats.spearmanr(gold, predicted).statistic)
    assert found.mae_ci95 == pytest.approx(tuple(stats.ttest_1samp(abs(gold - predicted), 0).confidence_interval()))


def test_predictions_match_by_id_and_are_scored_as_given(tmp_path, cli):
    gold = scores(tmp_path / "gold.csv", [1, 2, 4], lang1="de", lang2="en")
    rows = [{"pair_id": f"{n}_1", "Overall": value} for n, value in ((2, 8), (0, 2), (1, 4), (0, "2.0"))]
    found = json.loads(cli("evaluate", gold, "--predictions", save(tmp_path / "p.csv", rows), "--json").out)
    assert (found["task"], found["metric"], found["n"], found["ci95"]) == ("sim", "pearson", 3, None)
    assert (found["score"], found["mae"], found["groups"]["de-en"]["n"]) == pytest.approx((1, 7 / 3, 3))
    with pytest.raises(InputError, match="no prediction for 1 of the ids: 1_1"):
        semtasks.evaluate(gold, predictions=save(tmp_path / "p.csv", rows[:2]))
    with pytest.raises(InputError, match="row 6: id '2_1' has a different prediction in row 2"):
        semtasks.evaluate(gold, predictions=save(tmp_path / "p.csv", [*rows, rows[0] | {"Overall": 1}]))


@pytest.mark.parametrize("content", ["id,label\n1,0\n0,0\n", "1,0\r\n0,0\r\n", "id,answer\n0,wet\n1,wet\n"])
def test_anyones_choice_predictions(tmp_path, content):
    gold = save(tmp_path / "gold.jsonl", [question(label=0), question(label=1)])
    (tmp_path / "p.csv").write_text(content)
    assert semtasks.evaluate(gold, predictions=tmp_path / "p.csv").score == 0.5


@pytest.mark.parametrize(("values", "hint"), [([4, 3, 2, 1], "reversed"), ([2, 2, 2, 2], "constant")])
def test_hints(tmp_path, cli, values, hint):
    gold, predicted = scores(tmp_path / "g.csv", [1, 2, 3, 4]), scores(tmp_path / "p.csv", values)
    done = cli("evaluate", gold, "--predictions", predicted, "--json")
    assert hint in done.err
    assert json.loads(done.out)["score"] == (None if hint == "constant" else pytest.approx(-1))


def test_unlabelled_gold_points_to_predict(tmp_path):
    gold = save(tmp_path / "g.jsonl", [question(label=None)])
    with pytest.raises(InputError, match="use predict for unlabelled data"):
        semtasks.evaluate(gold, predictions=labels(tmp_path / "p.csv", [0]))


@needs_real_data
@pytest.mark.parametrize(
    ("name", "expected"), [("mbert", 0.7379), ("albert", 0.5427), ("roberta", 0.4748), ("bert", 0.4623)]
)
def test_the_authors_predictions_give_the_published_figures(name, expected):
    gold = SHARED / "news/official/final_evaluation_data.csv"
    found = semtasks.evaluate(gold, predictions=SHARED / f"news/paper-predictions/{name}.csv")
    assert (round(found.score, 4), found.n, len(found.groups)) == (expected, 4902, 18)


def test_mcnemar_by_hand(tmp_path):
    gold = save(tmp_path / "g.jsonl", [question()] * 40)
    a, b = labels(tmp_path / "a.csv", [0] * 39 + [1]), labels(tmp_path / "b.csv", [1] * 9 + [0] * 31)
    found = semtasks.compare(gold, a, b)
    # Ten disagreements, nine for A: 2 * (1 + 10) / 2^10.
    assert (found.difference, found.mcnemar_p, found.better) == (
        pytest.approx(0.2),
        pytest.approx(22 / 1024),
        "A",
    )
    assert found == semtasks.compare(gold, a, b)
    same = semtasks.compare(gold, a, a)
    assert (same.p, same.mcnemar_p, same.ci95, same.better) == (1, 1, (0, 0), None)


def test_a_difference_of_correlations_has_the_spread_that_fresh_samples_give(tmp_path, cli):
    generator = np.random.default_rng(1)
    gold = generator.uniform(1, 4, (2000, 200))
    a, b = gold + generator.normal(0, 0.5, gold.shape), gold + generator.normal(0, 0.9, gold.shape)
    gaps = stats.pearsonr(gold, a, axis=1).statistic - stats.pearsonr(gold, b, axis=1).statistic
    files = [scores(tmp_path / f"{name}.csv", values[0]) for name, values in (("g", gold), ("a", a), ("b", b))]
    found = json.loads(cli("compare", *files, "--json").out)
    assert found["difference"] == pytest.approx(gaps[0]) == pytest.approx(np.mean(found["ci95"]), abs=0.005)
    assert np.ptp(found["ci95"]) == pytest.approx(np.ptp(np.quantile(gaps, [0.025, 0.975])), rel=0.15)
    assert found["p"] < 0.001


def test_draws_without_a_correlation_favour_neither_system(tmp_path):
    files = [scores(tmp_path / f"{n}.csv", v) for n, v in enumerate(([1, 1, 1, 4], [1, 1, 2, 4], [4, 4, 3, 1]))]
    found = semtasks.compare(*files)
    # A draw lacks the last row, and so has constant gold, with a chance of (3/4)^4.
    assert (found.ci95[0], found.better) == (0, None) and found.p == pytest.approx(0.75**4, abs=0.02)


def test_submissions(tmp_path):
    def members(*files, **options):
        with zipfile.ZipFile(semtasks.submit(files, out=tmp_path / "s.zip", **options)) as archive:
            return {name: archive.read(name).decode() for name in archive.namelist()}

    second, first = labels(tmp_path / "task2.csv", [4, 0]), labels(tmp_path / "task1.csv", [2])
    assert members(second, first) == {"subtask2.csv": "0,4\n1,0\n", "subtask1.csv": "0,2\n"}
    pairs = scores(tmp_path / "p.csv", [0, 0.5])
    assert members(pairs, scale="0:1") == {"predictions.csv": "pair_id,Overall\n0_1,4\n1_1,2.5\n"}
    assert members(pairs, clip=True) == {"predictions.csv": "pair_id,Overall\n0_1,1\n1_1,1\n"}
    for files, options, complaint in (
        ([pairs], {}, "row 2: the score 0 is outside"),
        (
            [pairs],
            {"clip": True, "test": scores(tmp_path / "t.csv", [1, 1, 1])},
            "no prediction for 1 of the ids: 2_1",
        ),
        ([labels(tmp_path / "x.csv", [5])], {}, "from 0 to 4"),
        ([save(tmp_path / "y.csv", [{"id": 1, "label": 0}])], {}, "0 is missing"),
        ([first, pairs], {}, "one file of pairs"),
    ):
        with pytest.raises(InputError, match=complaint):
            members(*files, **options)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(("head", "chart"), [("cloze", "by article length"), ("bi", "by language pair")])
def test_a_report_is_complete_and_self_contained(tmp_path, runs, head, chart):
    found = semtasks.evaluate(DEV[head], model=runs(head), report=tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    for words in (f"{found.score:.4f}", "Learning curve", "Calibration", chart):
        assert words in page.text
    assert "article" in page.tags
    assert all(value.startswith(("#", "data:")) for name, value in page.attributes if name.endswith(("href", "src")))


def listed(path):
    """The ids on a page, under each heading."""
    sections = (section.partition("</h2>") for section in path.read_text("utf-8").split("<h2>")[2:])
    return {heading: re.findall(r"<bdi>([\d_]+)</bdi>, row", rows) for heading, _, rows in sections}


def test_a_report_lists_as_many_errors_as_are_asked_for(tmp_path, cli):
    gold, page = scores(tmp_path / "g.csv", [1] * 30 + [4]), tmp_path / "r.html"
    command = ["evaluate", gold, "--predictions", scores(tmp_path / "p.csv", [1 + n / 10 for n in range(30)] + [4])]
    worst_first = [f"{n}_1" for n in range(29, 0, -1)]
    for flags, count in (([], 20), (["--errors", "all"], 29)):
        cli(*command, "--report", page, *flags)
        assert listed(page) == {"Errors (29)": worst_first[:count]}
        assert ("--errors all" in Page(page).text) == (count < 29)
    for flags in (["--errors", "all"], *(["--report", page, "--errors", bad] for bad in ("0", "-1", "some"))):
        done = cli(*command, *flags)
        assert done.status == 2 and "--errors" in done.err


def test_a_comparisons_report_lists_the_rows_that_only_one_got_right(tmp_path, cli):
    nasty, page = "<script>x</script>", tmp_path / "r.html"
    gold = save(tmp_path / "g.jsonl", [question(options=["wet", "dry", nasty], article=nasty)] * 30)
    a, b = labels(tmp_path / "a.csv", [0] * 26 + [1, 1, 0, 1]), labels(tmp_path / "b.csv", [2] * 26 + [0, 0, 0, 2])
    assert cli("compare", gold, a, b, "--report", page).status == 0
    assert listed(page) == {"Only A is right (26)": list(map(str, range(26))), "Only B is right (2)": ["26", "27"]}
    assert "script" not in Page(page).tags and f"{nasty} · B chosen" in " ".join(Page(page).text.split())
    assert "would destroy the input" in cli("compare", gold, a, b, "--report", b).err

    values = ([1, 2, 3, 4, 1], [1.5, 2, 1, 4, 3], [1.6, 4, 3, 3.6, 4])
    semtasks.compare(*(scores(tmp_path / f"{n}.csv", v) for n, v in enumerate(values)), report=page)
    assert listed(page) == {"Only A is right (2)": ["1_1", "0_1"], "Only B is right (1)": ["2_1"]}


def test_users_text_stays_text_in_a_page_and_a_terminal(tmp_path, cli):
    nasty = '"><script>x</script>$\\frac{[/red]\x1b[2j'
    gold = scores(tmp_path / "g.csv", [1, 2, 4], lang1=nasty, lang2="en", title1=nasty, text1=nasty, text2="中文")
    done = cli(
        "evaluate",
        gold,
        "--predictions",
        scores(tmp_path / "p.csv", [2, 1, 3]),
        "--report",
        tmp_path / "r.html",
    )
    page = Page(tmp_path / "r.html")
    assert "script" not in page.tags
    assert nasty in page.text
    assert "[/red]\\x1b[2j" in done.out


@pytest.mark.parametrize(
    ("gold_name", "name"),
    [("Overall", "prediction"), ("Overall", "Pred_Score"), ("label", "y_pred"), ("gold", "score")],
)
def test_a_gold_column_beside_the_predictions_is_neither_scored_nor_submitted(tmp_path, capsys, gold_name, name):
    truth, values = [1, 2, 4], [2.5, 1.5, 3]
    rows = [{"pair_id": f"{n}_1", gold_name: truth[n], name: values[n]} for n in range(3)]
    path = save(tmp_path / "p.csv", rows)
    found = semtasks.evaluate(scores(tmp_path / "g.csv", truth), predictions=path)
    assert found.score == pytest.approx(stats.pearsonr(truth, values).statistic)
    assert f"read from the column {name}, not from {gold_name}" in capsys.readouterr().err
    with zipfile.ZipFile(semtasks.submit(path, out=tmp_path / "s.zip")) as archive:
        assert archive.read("predictions.csv") == b"pair_id,Overall\n0_1,2.5\n1_1,1.5\n2_1,3\n"


def test_one_file_can_be_both_gold_and_predictions(tmp_path):
    rows = [question(id=n, label=n, prediction=0, mine=1 - n) for n in range(2)]
    path = save(tmp_path / "both.jsonl", rows)
    assert semtasks.evaluate(path, predictions=path).score == 0.5
    assert semtasks.evaluate(path, predictions=path, read=ReadOptions(columns={"prediction": "mine"})).score == 0


def test_predictions_that_may_be_the_gold_or_either_of_two_columns(tmp_path, capsys):
    gold = scores(tmp_path / "g.csv", [1, 2, 4])
    semtasks.evaluate(gold, predictions=scores(tmp_path / "p.csv", [1, 2, 4], bert=2.5))
    said = capsys.readouterr().err
    assert "not from bert" in said and "equals the gold" in said
    with pytest.raises(InputError, match="pred_a, pred_b could each be the prediction"):
        semtasks.evaluate(gold, predictions=scores(tmp_path / "p.csv", [1, 2, 4], pred_a=1, pred_b=2))


def test_predictions_match_rows_that_share_an_id_in_any_order(tmp_path, capsys):
    rows = [question(id="passage", question=f"Why {n}?", label=n % 2) for n in range(4)]
    records = read(save(tmp_path / "g.jsonl", rows))
    write_predictions(tmp_path / "p.csv", "mc", 2, [(q, Prediction(q.label, (0.5, 0.5))) for q in records])
    assert semtasks.evaluate(save(tmp_path / "g.jsonl", rows[::-1]), predictions=tmp_path / "p.csv").score == 1
    assert "p.csv" not in capsys.readouterr().err


def test_too_few_rows_get_no_interval(tmp_path):
    truth, values = [1, 4, 1, 1, 4, 4], [1.2, 2.9, 1, 1, 1, 1.1]
    rows = [{"pair_id": f"{n}_1", "Overall": score, "lang": "de" if n < 2 else "fr"} for n, score in enumerate(truth)]
    found = semtasks.evaluate(save(tmp_path / "g.csv", rows), predictions=scores(tmp_path / "p.csv", values))
    assert [group.mae_ci95 for group in found.groups.values()] == [None, None]
    assert found.mae_ci95[1] < 3
    files = [scores(tmp_path / f"{n}.csv", v) for n, v in enumerate(([1, 2, 4], [1, 2, 3], [3, 2, 1]))]
    assert (semtasks.compare(*files).ci95, semtasks.compare(*files).better) == (None, None)


def test_flags_about_the_gold_files_columns_leave_our_predictions_alone(tmp_path):
    gold = save(tmp_path / "g.jsonl", [question(options=["1", "0"], label=9, answer="A")])
    options = ReadOptions(columns={"label": "answer"})
    write_predictions(
        tmp_path / "p.csv", "mc", 2, [(read(gold, columns=options.columns)[0], Prediction(0, (0.6, 0.4)))]
    )
    assert semtasks.evaluate(gold, predictions=tmp_path / "p.csv", read=options).score == 1
    (tmp_path / "g.tsv").write_text("1\ta\tb\n2\tc\td\n4\te\tf\n")
    (tmp_path / "p.csv").write_text("pair_id,Overall\n0,2\n1,3\n2,5\n")
    options = ReadOptions(columns={"score": "1", "text1": "2", "text2": "3"})
    assert semtasks.evaluate(tmp_path / "g.tsv", predictions=tmp_path / "p.csv", read=options).mae == 1
