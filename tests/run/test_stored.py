"""What earlier releases wrote still opens. The files in stored/ are never rewritten."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest
from helpers import DEV, largest_difference, predicted_numbers, rows_of, save

import semtasks
from semtasks.augment import cache
from semtasks.heads import HEADS
from semtasks.run import record

STORED = Path(__file__).parent.parent / "stored"


@pytest.fixture(params=range(1, record.FORMAT_VERSION + 1))
def stored_runs(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / f"runs-{request.param}", tmp_path / "runs"))


@pytest.mark.parametrize(("task", "head"), [(HEADS[head][0], head) for head in DEV])
def test_a_stored_run_predicts_what_it_did(stored_runs, task, head):
    shutil.rmtree("base")
    data = "data/questions_dev.jsonl" if task == "mc" else "data/pairs_dev.csv"
    expected = predicted_numbers(f"{head}/dev_predictions.csv")
    assert len(set(expected.flat)) > 5
    assert predicted_numbers(semtasks.predict(data, model=head, out="p.csv", precision="fp32")) == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize(("head", "data"), [("cross", "data/pairs_{}.csv"), ("cloze", "data/questions_{}.jsonl")])
def test_a_stored_run_recognises_its_training_data_and_says_when_it_cannot(stored_runs, capsys, head, data):
    rows = rows_of(Path(data.format("train")))
    renamed = save(Path("renamed.jsonl"), rows)
    score = semtasks.evaluate(renamed, model=head)
    assert (score.trained_on, score.training_score) == (len(rows), True)
    how = {"grid": {"model": [head], "lr": [1e-3, 1e-2]}, "out": "sweep"}
    with pytest.raises(semtasks.InputError, match=r"every row that would score this sweep .* is trained on"):
        semtasks.sweep(train=renamed, folds=2, **how)
    with pytest.raises(semtasks.InputError, match=r"every row that would score this sweep .* is trained on"):
        semtasks.sweep(train=data.format("dev"), dev=renamed, **how)
    assert "unknown whether" not in capsys.readouterr().err

    part = save(Path("part.jsonl"), rows[1:])
    assert semtasks.evaluate(part, model=head).trained_on == 0
    assert capsys.readouterr().err.count("unknown whether") == 1
    semtasks.sweep(train=part, folds=2, dry_run=True, **how)
    assert capsys.readouterr().err.count("unknown whether") == 1


def test_a_stored_checkpoint_resumes_to_the_unbroken_runs_weights(stored_runs, capsys):
    settings = {"model": "base", "epochs": 2, "batch_size": 8, "lr": 1e-2, "max_length": 96, "dropout": 0.0, "tail": 8}
    files = {"train": "data/pairs_train.csv", "dev": "data/pairs_dev.csv"}
    semtasks.train_sim(out="unfinished", resume=True, adam_epsilon=1e-4, **files, **settings)
    assert "resuming after step 1" in capsys.readouterr().err
    assert largest_difference(Path("unfinished"), Path("cross")) < 1e-3


@pytest.fixture
def more_of_format_1(tmp_path, monkeypatch):
    """`frozen` has frozen layers. `pooled` began from a sentence encoder, and left out its Dense module and prompt."""
    monkeypatch.chdir(shutil.copytree(STORED / "release-1", tmp_path / "runs"))
    for name in ("base", "data"):
        shutil.copytree(STORED / "runs-1" / name, name)


@pytest.mark.parametrize(
    ("name", "train", "data", "tolerance"),
    [
        ("pooled", semtasks.train_sim, "data/pairs_{}.csv", 5e-3),
        # Its frozen layers had dropout, and go on without.
        ("frozen", semtasks.train_mc, "data/questions_{}.jsonl", 0.05),
    ],
)
def test_format_1_predicts_and_resumes_from_its_own_settings(more_of_format_1, capsys, name, train, data, tolerance):
    expected, dev = predicted_numbers(f"{name}/dev_predictions.csv"), data.format("dev")
    assert predicted_numbers(semtasks.predict(dev, model=name, out="p.csv")) == pytest.approx(expected, abs=1e-4)
    run = train(train=data.format("train"), dev=dev, out=f"{name}-unfinished", resume=True).path
    assert "resuming after step 1" in capsys.readouterr().err
    assert predicted_numbers(semtasks.predict(dev, model=run, out="p.csv")) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("version", range(1, cache.FORMAT_VERSION + 1))
def test_a_stored_cache_still_answers(tmp_path, version):
    with closing(cache.TranslationCache(shutil.copytree(STORED / f"cache-{version}", tmp_path / "c"))) as stored:
        assert stored.get("google", "en", "zh-CN", "The bridge was closed.") == "桥被关闭了。"
