"""A resumed run goes on from its stored settings, whatever has become of its recipe."""

import json
import re
import shutil
import signal

import pytest
from forked import Command
from helpers import PAIRS, largest_difference, read, saved_step

import semtasks
from semtasks.data.records.gold import fingerprint
from semtasks.data.records.splitting import hold_out
from semtasks.heads import recipes
from semtasks.run.folder import RunFolder


def stop_after_two(step):
    if step == 2:
        signal.raise_signal(signal.SIGTERM)


def rewrite_records(run, change):
    for path in (run / "run.json", run / "checkpoints" / "run.json"):
        path.write_text(json.dumps(change(json.loads(path.read_text()))))


@pytest.mark.parametrize("from_a_file", [False, True])
def test_a_run_resumes_with_its_values_after_its_recipe_changes(cli, tiny, tmp_path, monkeypatch, from_a_file):
    installed = shutil.copytree(recipes.RECIPES, tmp_path / "recipes")
    monkeypatch.setattr(recipes, "RECIPES", installed)
    (tmp_path / "mine.toml").write_text('base = "fast"\nseed = 3')
    (tmp_path / "edited.toml").write_text('base = "fast"\nseed = 4')
    recipe, run = tmp_path / "mine.toml" if from_a_file else "fast", tmp_path / "run"
    command = ["train-sim", "--train", PAIRS, "--model", tiny(), "--max-length", 48, "--recipe", recipe, "--out"]
    assert cli(*command, tmp_path / "unbroken").status == 0
    Command([*command, run], tmp_path / "log", stop_after_two).wait()
    assert saved_step(run) == 2

    fast = installed / "sim-fast.toml"
    fast.write_text(re.sub("(?m)^lr = .*", "lr = 1e-2", fast.read_text()))
    for flags, change in (
        (["--epochs", 2], "epochs was 1 and is now 2"),
        (["--recipe", "best"], "recipe was 'fast' and is now 'best'"),
        (["--recipe", tmp_path / "edited.toml"], "and is now 4"),
    ):
        refusal = cli(*command, run, "--resume", *flags).err
        assert change in refusal and "lr was" not in refusal
    if not from_a_file:  # as a run whose recipe is gone, and whose record does not name it
        rewrite_records(run, lambda record: {name: value for name, value in record.items() if name != "recipe"})
        command[command.index("fast")] = "fast-1"
    assert cli(*command, run, "--resume").status == 0
    assert largest_difference(run, tmp_path / "unbroken") == 0


def test_limit_counts_the_rows_trained_on_and_an_older_run_keeps_its_split(tiny, tmp_path):
    job = {"train": PAIRS, "model": tiny(), "limit": 20, "epochs": 1, "max_length": 16, "out": tmp_path}
    folder = RunFolder(semtasks.train_sim(**job).path)
    record = json.loads(folder.record_file.read_text())
    assert record["data"]["train"]["rows"] == 20

    del record["limit_first"]
    for role, rows in zip(("train", "dev"), hold_out(read(PAIRS)[:20], 42), strict=True):
        record["data"][role] |= {"rows": len(rows), "sha256": fingerprint(rows)}
    folder.record_file.write_text(json.dumps(record | {"status": "unfinished"}))
    semtasks.train_sim(resume=True, **job)
    assert sum(used.rows for used in folder.finished_record().data.values()) == 20
