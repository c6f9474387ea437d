"""The ready model: how it is named and stored, on a tiny one; and what the real one does."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import PAIRS, PAIRS_DEV, ROOT, predicted_numbers

import semtasks
from semtasks.data.records import Article
from semtasks.heads.alignment import Alignment
from semtasks.run import ready
from semtasks.run.folder import RunFolder
from tests.ready.build import pack


@pytest.fixture(scope="module")
def whole(tiny, tmp_path_factory):
    flags = {"recipe": ROOT / "tests/ready/news.toml", "model": tiny("modernbert"), "max_length": 64, "lr": 1e-2}
    run = semtasks.train_sim(train=PAIRS, dev=PAIRS_DEV, out=tmp_path_factory.mktemp("ready") / "whole", **flags).path
    base = ready.Base(checkpoint=tiny("modernbert"), revision="main")
    pack(RunFolder(run), base, RunFolder(run.with_name("news-1")), rank=32)  # which is all of it, at this width
    return run


@pytest.fixture
def tiny_news(whole, tmp_path, monkeypatch):
    monkeypatch.setattr(ready, "FOLDER", whole.parent)
    monkeypatch.chdir(tmp_path)


def scores(**model):
    return predicted_numbers(semtasks.predict(PAIRS_DEV, out="p.csv", **model))


def test_the_changes_alone_give_the_whole_runs_scores_under_each_name(tiny_news, whole):
    expected = predicted_numbers(whole / "dev_predictions.csv")
    for named in ({}, {"model": "news"}, {"model": "news-1"}, {"model": "news-2"}):
        assert scores(**named) == pytest.approx(expected, abs=5e-3)
    assert not (whole.with_name("news-1") / "model/model.safetensors").exists()


def test_a_users_run_called_news_wins_when_it_is_named_and_a_data_folder_does_not(tiny_news, runs):
    ours = scores()
    Path("news").mkdir()
    assert scores(model="news") == pytest.approx(ours)
    shutil.copytree(runs("bi"), "news", dirs_exist_ok=True)
    assert scores(model="news") == pytest.approx(predicted_numbers("news/dev_predictions.csv"), abs=1e-4)
    assert scores() == pytest.approx(ours)


def test_training_continues_from_it_into_a_whole_run(tiny_news):
    run = semtasks.train_sim(model="news", train=PAIRS, dev=PAIRS_DEV, out="mine", lr=1e-9, head_lr=1e-9).path
    settings = RunFolder(run).record().settings.model_dump()
    assert (settings["model"], settings["rarity"]) == ("news-1", "article")
    assert scores(model=run) == pytest.approx(scores(), abs=1e-3)
    assert (run / "model/model.safetensors").is_file()


def test_two_languages_keep_as_much_as_the_worse_of_them():
    alignment = Alignment.parse("Turkish:0.9 scripts:0.8")
    tr, de, ru = map(
        alignment.script_or_language,
        (Article("Sel", language="tr"), Article("Flut", language="de"), Article("Паводок")),
    )
    assert [alignment.between(*two) for two in ((tr, tr), (de, tr), (tr, ru), (ru, ru), (de, "en"))] == [
        1,
        0.9,
        0.8,
        1,
        1,
    ]


def test_the_shipped_model_is_small_whole_and_pinned():
    for name in set(ready.NAMES.values()):
        run = RunFolder(ready.folder(name))
        run.verify(run.finished_record())
        assert sum(path.stat().st_size for path in run.path.rglob("*")) < 5_000_000
        assert len(json.loads((run.model / "base.json").read_text())["revision"]) == 40
