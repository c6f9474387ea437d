import json
import re
import shutil

import numpy as np
import pytest
from helpers import PAIRS, PAIRS_DEV, rows_of

import semtasks

FIRST, SECOND = {"title": "A flood", "text": "The river rose."}, {"title": "Hochwasser", "text": "Der Fluss stieg."}
PAIR = {f"{name}{side}": value for side, article in enumerate((FIRST, SECOND), 1) for name, value in article.items()}


def follow_readme(folder, monkeypatch):
    monkeypatch.chdir(folder)
    found, program = {}, re.search("```python\n(.*?)```", (folder / "README.md").read_text("utf-8"), re.DOTALL)[1]
    exec(program.replace('"A flood"', '" A flood "').replace('"The river rose."', '"\\n The river rose. "'), found)
    return found


@pytest.mark.parametrize(("format", "architecture"), [("sentence-transformers", "roberta"), ("onnx", "modernbert")])
def test_the_bi_head_keeps_its_centre_and_length(tiny, tmp_path, monkeypatch, capsys, format, architecture):
    settings = {"recipe": "fast", "model": tiny(architecture), "max_length": 24, "limit": 8, "lr": 1e-3}
    run = semtasks.train_sim(train=PAIRS, dev=PAIRS_DEV, out=tmp_path / "run", **settings).path
    model, folder = semtasks.load(run), semtasks.export(run, format=format, out=tmp_path / "out")
    assert "the word features" in capsys.readouterr().err
    found = follow_readme(folder, monkeypatch)
    assert found["result"] == pytest.approx(model.embed([FIRST, SECOND]), abs=1e-4)
    long = [row["text1"] * 3 for row in rows_of(PAIRS_DEV)] + ["  A flood.\r\nIt rose. \n", "\u00a0A flood.\t"]
    if format == "onnx":
        vectors = found["session"].run(None, dict(found["tokenizer"](long, truncation=True, padding=True)))[0]
    else:
        vectors = found["SentenceTransformer"](".").encode(long)
    assert vectors == pytest.approx(model.embed(long), abs=1e-4)


@pytest.mark.parametrize("format", ["sentence-transformers", "onnx"])
def test_the_cross_head_scores_on_its_own_scale(tiny, tmp_path, monkeypatch, format):
    settings = {"model": tiny(), "scale": "0:5", "overall_weight": 0.5, "max_length": 12, "epochs": 1, "limit": 8}
    run = semtasks.train_sim(train=PAIRS, dev=PAIRS_DEV, out=tmp_path / "run", **settings).path
    wanted = semtasks.load(run).predict([PAIR]).Overall[0]
    assert 0 < wanted < 5
    found = follow_readme(semtasks.export(run, format=format, out=tmp_path / "out"), monkeypatch)
    assert found["result"].tolist() == pytest.approx([wanted], abs=1e-5)


def test_the_classifier_gives_our_probabilities(runs, tmp_path, monkeypatch):
    found = follow_readme(semtasks.export(runs("classifier"), format="onnx", out=tmp_path / "out"), monkeypatch)
    row = {name: found[name] for name in ("article", "question", "options")}
    ours = semtasks.load(runs("classifier")).predict([row])
    assert found["result"][0, 0] - found["result"][0, 1] == pytest.approx(np.log(ours.p_0[0] / ours.p_1[0]), abs=1e-5)


def test_a_models_terms_pass_to_the_cards_of_its_runs_and_exports(runs, tmp_path):
    parent = shutil.copytree(runs("bi"), tmp_path / "parent")
    record = json.loads((parent / "run.json").read_text())
    record["settings"]["model"] = "granite-r2-311m"
    (parent / "run.json").write_text(json.dumps(record))
    child = semtasks.train_sim(model=parent, train=PAIRS_DEV, out=tmp_path / "child", epochs=1).path
    exported = semtasks.export(child, format="sentence-transformers", out=tmp_path / "out")
    cards = [(folder / "README.md").read_text("utf-8") for folder in (runs("bi"), child, exported)]
    assert ["Gemma Terms of Use" in card for card in cards] == [False, True, True]


def test_what_cannot_be_exported_is_refused(runs, tiny, tmp_path, cli):
    (tmp_path / "full").mkdir()
    (tmp_path / "full" / "mine").touch()
    for run, format, out, cause in [
        (runs("cloze"), "onnx", "out", "the cloze head can't be exported"),
        (runs("classifier"), "sentence-transformers", "out", "give --format onnx"),
        (runs("bi"), "gguf", "out", "is not one of"),
        (runs("bi"), "onnx", "full", "not an empty folder"),
        (tiny(), "onnx", "out", "is not a run"),
    ]:
        result = cli("export", run, "--format", format, "--out", tmp_path / out)
        assert result.status == 2 and cause in result.err
    assert not (tmp_path / "out").exists()
