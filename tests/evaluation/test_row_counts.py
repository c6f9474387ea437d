"""Rows that a model trained on are left out, and pairs without a prediction are filled in. Both are counted."""

import json
import zipfile

import pytest
from helpers import PAIRS, PAIRS_DEV, QUESTIONS, QUESTIONS_DEV, predicted_numbers, rows_of, save
from scipy import stats

import semtasks
from semtasks import InputError


@pytest.mark.parametrize(("head", "train", "dev"), [("cloze", QUESTIONS, QUESTIONS_DEV), ("bi", PAIRS, PAIRS_DEV)])
def test_evaluate_leaves_out_the_rows_that_were_trained_on(cli, runs, tmp_path, head, train, dev):
    mixed = save(tmp_path / dev.name, rows_of(train)[:5] + rows_of(dev))
    done, clean = cli("evaluate", mixed, "--model", runs(head), "--json"), semtasks.evaluate(dev, model=runs(head))
    found = json.loads(done.out)
    assert (found["n"], found["score"]) == (len(rows_of(dev)), clean.score)
    assert (found["trained_on"], found["training_score"], clean.trained_on) == (5, False, 0)
    assert "5 row(s) that were trained on are left out" in done.err

    found = json.loads(cli("evaluate", train, "--model", runs(head), "--json").out)
    assert (found["n"], found["trained_on"], found["training_score"]) == (len(rows_of(train)),) * 2 + (True,)
    assert all(group["training_score"] and group["trained_on"] == group["n"] for group in found["groups"].values())
    assert "Training score" in cli("evaluate", train, "--model", runs(head), "--report", tmp_path / "r.html").out
    assert "This is a training score" in (tmp_path / "r.html").read_text("utf-8")


def test_evaluate_takes_a_loaded_model(runs):
    assert semtasks.evaluate(PAIRS_DEV, model=semtasks.load(runs("bi"))) == semtasks.evaluate(
        PAIRS_DEV, model=runs("bi")
    )


def test_compare_leaves_out_the_rows_that_either_run_trained_on(cli, runs, tiny, tmp_path):
    def train(name, rows):
        data = save(tmp_path / f"{name}.csv", rows)
        return semtasks.train_sim(model=tiny(), train=data, dev=PAIRS_DEV, out=tmp_path / name, epochs=1, max_length=32)

    dev = rows_of(PAIRS_DEV)
    some, every = train("some", dev[:4]).path, train("every", dev).path
    found = semtasks.compare(PAIRS_DEV, runs("bi"), some)
    assert (found.n, found.trained_on, found.training_score) == (len(dev) - 4, 4, False)
    predicted = predicted_numbers(runs("bi") / "dev_predictions.csv")[4:, 0]
    assert found.a == pytest.approx(stats.pearsonr([float(row["Overall"]) for row in dev[4:]], predicted).statistic)

    # The gold file, as a system, is perfect, so only the training could leave this undecided.
    found = json.loads(cli("compare", PAIRS_DEV, every, PAIRS_DEV, "--json").out)
    assert (found["n"], found["trained_on"], found["training_score"]) == (len(dev), len(dev), True)
    assert found["p"] < 0.05 and found["better"] is None


def test_a_pair_that_lacks_an_article_scores_the_same_by_every_way(tiny, tmp_path):
    rows = rows_of(PAIRS_DEV)
    gold = save(tmp_path / "g.csv", [rows[0] | {"text2": "", "title2": ""}, *rows[1:]])
    semtasks.sweep(train=PAIRS, dev=gold, out=tmp_path / "s", model=tiny(), epochs=1, max_length=32)
    (cell,) = rows_of(tmp_path / "s/tables.csv")
    run = tmp_path / "s" / cell["run"]
    file = semtasks.predict(gold, model=run, out=tmp_path / "p.csv")
    values = [2.5, *(float(row["Overall"]) for row in rows_of(file)[1:])]
    expected = pytest.approx(stats.pearsonr([float(row["Overall"]) for row in rows], values).statistic, abs=1e-4)
    for found in (semtasks.evaluate(gold, model=run), semtasks.evaluate(gold, predictions=file)):
        assert (found.score, found.filled, found.filled_with) == (expected, 1, 2.5)
    compared = semtasks.compare(gold, run, file)
    assert (compared.a, compared.b, compared.filled) == (expected, expected, 1)
    assert (float(cell["ours"]), cell["filled"]) == (expected, "1")


def pairs(path, values, **extra):
    return save(path, [{"pair_id": f"{n}_1", "Overall": value, **extra} for n, value in enumerate(values)])


@pytest.mark.parametrize("name", ["p.csv", "p.jsonl"])
@pytest.mark.parametrize(("scale", "middle"), [("4:1", 2.5), ("0:10", 5)])
def test_an_empty_cell_counts_as_the_middle_of_the_scale(cli, tmp_path, name, scale, middle):
    truth, flags = [1, 2, 4, 3, 1], ["--scale", scale]
    gold, mine = pairs(tmp_path / "g.csv", truth), pairs(tmp_path / name, [None, 2, 4, None, 1])
    done = cli("evaluate", gold, "--predictions", mine, "--json", *flags)
    found, expected = json.loads(done.out), stats.pearsonr(truth, [middle, 2, 4, middle, 1]).statistic
    assert (found["n"], found["filled"], found["filled_with"]) == (5, 2, middle)
    assert found["score"] == pytest.approx(expected)
    assert f"2 pair(s) have no prediction, and count as {middle}" in done.err

    compared = semtasks.compare(gold, gold, mine, scale=scale)
    assert (compared.b, compared.filled, compared.filled_with) == (pytest.approx(expected), 2, middle)

    assert "2 pair(s) have no prediction, and are submitted as 2.5" in (
        cli("submit", mine, "--out", tmp_path / "s.zip", *flags).err
    )
    with zipfile.ZipFile(tmp_path / "s.zip") as archive:
        assert archive.read("predictions.csv").decode().split()[1::3] == ["0_1,2.5", "3_1,2.5"]


@pytest.mark.parametrize(
    ("truth", "texts", "values", "complaint"),
    [
        ([1, 2, 4], {"text1": "a", "text2": "b"}, [1, None, 3], "row 3: the prediction is empty, though .* has both"),
        ([0, 0.5, 1], {}, [0, None, 1], "row 3: the prediction is empty.* declare theirs with `scale`"),
        ([1, 2, 4], {}, [None] * 3, "every prediction is empty"),
    ],
)
def test_an_empty_cell_that_no_constant_can_stand_for(tmp_path, truth, texts, values, complaint):
    with pytest.raises(InputError, match=complaint):
        semtasks.evaluate(pairs(tmp_path / "g.csv", truth, **texts), predictions=pairs(tmp_path / "p.csv", values))
