import json
import shutil

import numpy as np
import pytest
from helpers import DEV, PAIRS_DEV, QUESTIONS_DEV, predicted_numbers, question, rows_of, save

import semtasks
from semtasks import InputError
from semtasks.model import model as predictor


def numbers(data, model, tmp_path, **options):
    return predicted_numbers(semtasks.predict(data, model=model, out=tmp_path / "p.csv", **options))


def test_choice_rows_follow_the_contract(runs, tmp_path):
    data = save(tmp_path / "q.jsonl", [question(label=None), question(options=["=a", "=b", "=c"], label="ignored")])
    first, second = rows_of(semtasks.predict(data, model=runs("classifier"), out=tmp_path / "p.csv"))
    assert list(first) == ["id", "label", "answer", "p_0", "p_1", "p_2"]
    assert (first["id"], first["p_2"], second["id"]) == ("0", "", "1")
    probabilities = [float(second[f"p_{n}"]) for n in range(3)]
    assert sum(probabilities) == pytest.approx(1)
    assert (int(second["label"]), second["answer"]) == (
        np.argmax(probabilities),
        "'=" + "abc"[np.argmax(probabilities)],
    )


@pytest.mark.parametrize("head", ["cross", "bi"])
def test_only_a_whole_pair_gets_a_score_and_formula_ids_still_match(runs, tmp_path, capsys, head):
    rows = rows_of(PAIRS_DEV)
    rows[1] |= {"text1": "", "title1": "", "pair_id": "=1+1"}
    data = save(tmp_path / "d.jsonl", [*rows, rows[0]])
    found = rows_of(semtasks.predict(data, model=runs(head), out=tmp_path / "p.csv"))
    assert [row["pair_id"] for row in found] == [
        rows[0]["pair_id"],
        "'=1+1",
        *(r["pair_id"] for r in rows[2:] + rows[:1]),
    ]
    assert found.pop(1)["Overall"] == ""
    assert all(1 <= float(row["Overall"]) <= 4 for row in found)
    assert np.isnan(semtasks.load(runs(head)).predict(rows[1:2]).Overall[0])
    assert "1 row(s) have an empty article: rows 2" in capsys.readouterr().err
    assert semtasks.evaluate(data, predictions=tmp_path / "p.csv") == semtasks.evaluate(data, model=runs(head))


@pytest.mark.parametrize("heads", [("classifier", "cloze"), ("cross", "bi")])
def test_an_ensemble_is_the_mean_of_its_members(runs, tiny, tmp_path, heads):
    data, members = DEV[heads[0]], [*map(runs, heads), tiny()]
    expected = np.mean([numbers(data, member, tmp_path) for member in members], axis=0)
    assert numbers(data, members, tmp_path) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("head", DEV)
def test_batching_and_int8_change_little(runs, tmp_path, head):
    expected = numbers(DEV[head], runs(head), tmp_path)
    assert numbers(DEV[head], runs(head), tmp_path, batch_size=1) == pytest.approx(expected, abs=1e-5)
    assert numbers(DEV[head], runs(head), tmp_path, precision="int8") == pytest.approx(expected, abs=0.05)


def test_rows_keep_their_order_across_windows_and_a_full_cache(runs, tmp_path, monkeypatch):
    monkeypatch.setattr(predictor, "_REMEMBERED_ROWS", 3)
    monkeypatch.setattr("semtasks.heads.bi._REMEMBERED_ARTICLES", 3)
    data = save(tmp_path / "many.csv", rows_of(PAIRS_DEV) * 80)
    expected = np.tile(numbers(PAIRS_DEV, runs("bi"), tmp_path), (80, 1))
    assert numbers(data, runs("bi"), tmp_path) == pytest.approx(expected, abs=1e-5)


def test_refusals(runs, tiny, tmp_path):
    newer = shutil.copytree(runs("cross"), tmp_path / "newer")
    (newer / "run.json").write_text(json.dumps({"format_version": 99}))
    headless = shutil.copytree(runs("bi"), tmp_path / "headless")
    (headless / "model" / "head.safetensors").unlink()
    for data, options, complaint in (
        (PAIRS_DEV, {"model": headless}, "damaged: model/head.safetensors is missing"),
        (
            QUESTIONS_DEV,
            {"model": runs("cross")},
            "holds multiple-choice questions, but the run .* article pairs",
        ),
        (PAIRS_DEV, {"model": runs("cross"), "max_length": 600}, "give 514 or less"),
        (PAIRS_DEV, {"model": tiny("roberta"), "max_length": 600}, "give 513 or less"),
        (PAIRS_DEV, {"model": tiny(), "head": "cross"}, "needs training"),
        (PAIRS_DEV, {"model": runs("cross"), "head": "bi"}, "has the cross head"),
        (PAIRS_DEV, {"model": tmp_path / "absent"}, "no such run"),
        (PAIRS_DEV, {"model": newer}, "upgrade semtasks"),
        (QUESTIONS_DEV, {"model": runs("cloze"), "max_length": 8}, r"row \d+: .*`max_length=\d+` or more"),
    ):
        with pytest.raises(InputError, match=complaint):
            semtasks.predict(data, out=tmp_path / "p.csv", **options)
    assert not (tmp_path / "p.csv").exists()
