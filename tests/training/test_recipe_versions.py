"""A released recipe keeps its values under its numbered name, and a run that began with them resumes with them."""

import re
import shutil
import signal

import pytest
from forked import Command
from helpers import PAIRS, largest_difference, saved_step

from semtasks.heads import recipes
from semtasks.heads.recipes import load_recipe

ONE_EPOCH = {"features": True, "batch_size": 8, "warmup": 0.1, "epochs": 1}
CLOZE = ONE_EPOCH | {"head": "cloze", "model": "roberta-large", "frequency_weight": 1.4}
BI = ONE_EPOCH | {"head": "bi", "centre": True, "first_fit": 600, "overall_weight": 0.75, "max_length": 320}
BI |= {"dropout": 0.0, "lr": 5e-5, "head_lr": 2e-3}
RELEASED = {
    ("mc", "fast-1"): CLOZE | {"first_fit": 200, "max_length": 128, "train_length": 64, "train_layers": 3, "lr": 5e-5},
    ("mc", "best-1"): CLOZE
    | {"first_fit": 400, "max_length": 256, "train_length": 128, "train_layers": 6, "lr": 4e-5, "answer_prior": True},
    ("sim", "fast-1"): BI | {"model": "granite-multilingual"},
    ("sim", "best-1"): BI | {"model": "granite-r2"},
}


@pytest.mark.parametrize(("task", "name"), RELEASED)
def test_a_numbered_recipe_has_the_values_that_were_released(task, name):
    assert load_recipe(task, name) == RELEASED[task, name]


@pytest.mark.parametrize("from_a_file", [False, True])
def test_a_run_resumes_with_its_values_after_its_recipe_changes(cli, tiny, tmp_path, monkeypatch, from_a_file):
    installed = shutil.copytree(recipes.RECIPES, tmp_path / "recipes")
    fast = installed / "sim-fast.toml"
    shutil.copy(fast, installed / "sim-fast-1.toml")
    monkeypatch.setattr(recipes, "RECIPES", installed)
    (tmp_path / "mine.toml").write_text('base = "fast"\nseed = 3')
    recipe = tmp_path / "mine.toml" if from_a_file else "fast"
    command = ["train-sim", "--train", PAIRS, "--model", tiny(), "--max-length", 48, "--recipe", recipe, "--out"]
    assert cli(*command, tmp_path / "unbroken").status == 0
    Command([*command, tmp_path / "run"], tmp_path / "log", stop_after_two).wait()
    assert saved_step(tmp_path / "run") == 2

    fast.write_text(re.sub("(?m)^lr = .*", "lr = 1e-2", fast.read_text()))
    refusal = cli(*command, tmp_path / "run", "--resume", "--epochs", 2).err
    assert "epochs was 1 and is now 2" in refusal and "lr was" not in refusal
    assert cli(*command, tmp_path / "run", "--resume").status == cli(*command, tmp_path / "new", "--resume").status == 0
    assert largest_difference(tmp_path / "run", tmp_path / "unbroken") == 0
    assert largest_difference(tmp_path / "new", tmp_path / "unbroken") > 1e-4


def stop_after_two(step):
    if step == 2:
        signal.raise_signal(signal.SIGTERM)
