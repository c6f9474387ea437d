"""A released recipe keeps its values under its numbered name."""

import pytest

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
