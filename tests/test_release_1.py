"""What was written against release 1 keeps working. stored/release-1 is its own account of itself."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import largest_difference, predicted_numbers
from interface import describe_interface
from stored import make_release_1

import semtasks

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def stored(tmp_path, monkeypatch):
    folder = shutil.copytree(STORED / "release-1", tmp_path / "runs")
    for name in ("base", "data"):
        shutil.copytree(STORED / "runs-1" / name, folder / name)
    monkeypatch.chdir(folder)


def test_every_function_argument_field_and_flag_is_still_there():
    then, now = json.loads((STORED / "release-1/interface.json").read_text()), describe_interface()
    assert len(then) > 40
    for name, parts in then.items():
        for part, rule in parts.items():
            assert now[name].get(part) in (rule, rule.replace("required", "None")), (name, part)
        assert not [part for part, rule in now[name].items() if "required" in rule and part not in parts], name


@pytest.mark.parametrize("name", make_release_1.JOBS)
def test_a_run_predicts_what_it_did(stored, name):
    found = semtasks.predict(make_release_1.JOBS[name][1]["dev"], model=name, out="p.csv")
    assert predicted_numbers(found) == pytest.approx(predicted_numbers(f"{name}/dev_predictions.csv"), abs=1e-4)


@pytest.mark.parametrize("name", make_release_1.JOBS)
def test_an_unfinished_run_ends_as_it_would_have(stored, name, capsys):
    run = make_release_1.train(name, f"{name}-unfinished", resume=True).path
    assert "resuming after step 1" in capsys.readouterr().err
    assert largest_difference(run, Path(name)) < 1e-3
    found = semtasks.predict(make_release_1.JOBS[name][1]["dev"], model=run, out="p.csv")
    assert predicted_numbers(found) == pytest.approx(predicted_numbers(f"{name}/dev_predictions.csv"), abs=5e-3)


def test_a_run_begun_from_a_model_folder_resumes_without_that_runs_settings(stored):
    """Release 1 took nothing over from the run around such a folder."""
    shutil.copytree(STORED / "runs-1/cloze", "parent")
    shutil.rmtree("parent/model")
    shutil.copytree("base", "parent/model")
    for name in ("run.json", "checkpoints/run.json"):
        record = Path("frozen-unfinished", name)
        record.write_text(record.read_text().replace('"model": "base"', '"model": "parent/model"'))
    arguments = make_release_1.COMMON | make_release_1.JOBS["frozen"][1] | {"model": "parent/model"}
    run = semtasks.train_mc(out="frozen-unfinished", resume=True, **arguments).path
    assert largest_difference(run, Path("frozen")) < 1e-3
