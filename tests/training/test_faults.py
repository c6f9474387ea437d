import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from helpers import PAIRS, PAIRS_DEV, QUESTIONS, largest_difference, rows_of, save, saved_step, serve

import semtasks
from semtasks import InputError, SemtasksError, TrainOptions
from semtasks.heads.cross import CrossHead
from semtasks.run.folder import RunFolder


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def job(tiny):
    return {"train": PAIRS, "dev": PAIRS_DEV, "model": tiny(), "epochs": 2, "lr": 1e-3, "max_length": 64}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_process_stopped_in_its_second_epoch_resumes_to_the_same_weights(cli, tiny, tmp_path, number):
    command = [
        "train-mc",
        "--train",
        QUESTIONS,
        "--dev",
        QUESTIONS,
        "--model",
        tiny(),
        "--epochs",
        "3",
        "--siamese",
    ]
    command += ["--batch-size", "1", "--lr", "1e-3", "--out"]
    run, often = tmp_path / "run", ["--checkpoint-minutes", "0"] * (number == signal.SIGKILL)
    process = subprocess.Popen(
        [sys.executable, "-m", "semtasks", *command, run, *often], stderr=subprocess.PIPE, text=True
    )
    while saved_step(run) < 32 + 3 * bool(often) and process.poll() is None:
        time.sleep(0.002)
    process.send_signal(signal.SIGSTOP)
    assert "another job" in cli(*command, run, "--resume").err
    process.send_signal(number)
    process.send_signal(signal.SIGCONT)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == (-9 if often else 130)
    assert 32 <= saved_step(run) <= 64
    assert "--resume" in cli("predict", QUESTIONS, "--model", run, "--out", tmp_path / "p.csv").err
    assert "resuming after step" in cli(*command, run, "--resume").err
    assert cli(*command, tmp_path / "unbroken").status == 0
    assert largest_difference(run, tmp_path / "unbroken") == 0
    losses = [[epoch.loss for epoch in RunFolder(path).record().epochs] for path in (run, tmp_path / "unbroken")]
    assert losses[0] == losses[1]
    assert not (run / "checkpoints").exists()


@pytest.mark.parametrize("overwriting", [False, True])
def test_the_folder_as_it_is_before_any_rename_resumes_to_the_same_weights(
    job, runs, tmp_path, monkeypatch, overwriting
):
    """A copy taken then is what kill -9 in the middle of that save would leave."""
    run, copies, counter, rename = tmp_path / "run", [], itertools.count(), Path.replace
    job |= {"head": "bi", "features": True, "batch_size": 14}
    if overwriting:
        shutil.copytree(runs("cross"), run)

    def copy_then_rename(path, target):
        copies.append(shutil.copytree(run, tmp_path / f"copy{next(counter)}"))
        return rename(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copy_then_rename)
        semtasks.train_sim(out=run, overwrite=overwriting, options=TrainOptions(checkpoint_minutes=0), **job)
    assert len(copies) > 12
    for copy in copies[overwriting:]:  # before its first rename, an overwriting job has changed nothing
        semtasks.train_sim(out=copy, resume=True, **job)
        assert largest_difference(copy, run) == 0
        assert contents(copy).keys() == contents(run).keys()


def fail_at_step(monkeypatch, step, fault):
    calls, losses = itertools.count(1), CrossHead.losses
    monkeypatch.setattr(CrossHead, "losses", lambda *a: fault(losses(*a)) if next(calls) >= step else losses(*a))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda loss: loss * torch.nan, "NaN.*lower `lr`"),
        (lambda _: torch.empty(2**60, dtype=torch.uint8), "out of memory.*`accumulate`"),
    ],
)
def test_a_fault_gets_a_remedy_and_keeps_a_good_checkpoint(job, tmp_path, monkeypatch, fault, message):
    with monkeypatch.context() as patch, pytest.raises(SemtasksError, match=message):
        fail_at_step(patch, 6, fault)
        semtasks.train_sim(out=tmp_path / "run", **job)
    assert saved_step(tmp_path / "run") == 4
    for changes, complaint in (
        ({"lr": 0.5}, "lr was 0.001 and is now 0.5"),
        ({"train": save(tmp_path / "less.csv", rows_of(PAIRS)[1:])}, "the train data differs"),
    ):
        with pytest.raises(InputError, match=complaint):
            semtasks.train_sim(out=tmp_path / "run", resume=True, **job | changes)
    resumed = semtasks.train_sim(out=tmp_path / "run", resume=True, **job)
    assert largest_difference(resumed.path, semtasks.train_sim(out=tmp_path / "unbroken", **job).path) == 0


def test_a_job_that_fails_at_once_leaves_nothing_and_spares_the_old_run(job, runs, tmp_path):
    old = shutil.copytree(runs("cross"), tmp_path / "old")
    for out in (tmp_path / "new", old):
        with pytest.raises(SemtasksError, match="NaN"):
            semtasks.train_sim(out=out, overwrite=True, **job | {"lr": 1e30})
    assert not (tmp_path / "new").exists()
    assert contents(old) == contents(runs("cross"))


def test_a_full_disk_leaves_old_files_whole(job, runs, tmp_path, monkeypatch):
    old, out = shutil.copytree(runs("cross"), tmp_path / "old"), tmp_path / "out" / "p.csv"
    semtasks.predict(PAIRS, model=old, out=out)
    before = contents(out.parent)

    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(CrossHead, "save", full)
    with pytest.raises(SemtasksError, match="No space left"):
        semtasks.train_sim(out=old, overwrite=True, **job)
    assert RunFolder(old).latest_checkpoint.is_file()
    assert largest_difference(old, runs("cross")) == 0
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(SemtasksError, match="No space left"):
        semtasks.predict(PAIRS_DEV, model=old, out=out)
    assert contents(out.parent) == before


def test_a_run_is_trained_on_a_drive_without_permissions_or_locks(job, tmp_path, monkeypatch):
    def refusing(code):
        def refuse(*_, **__):
            raise OSError(code, os.strerror(code))

        return refuse

    monkeypatch.setattr(os, "chmod", refusing(errno.EPERM))
    monkeypatch.setattr("fcntl.flock", refusing(errno.ENOLCK))
    run = semtasks.train_sim(out=tmp_path / "run", **job)
    assert semtasks.evaluate(PAIRS_DEV, model=run.path).score == run.score


def test_out_never_destroys_anything(job, runs, tmp_path):
    run, data = shutil.copytree(runs("cross"), tmp_path / "run"), shutil.copy(PAIRS, tmp_path / "pairs.csv")
    (tmp_path / "link.csv").symlink_to(data)
    before = contents(tmp_path)
    for call, complaint in (
        (lambda: semtasks.train_sim(out=run, **job), "already holds a run"),
        (lambda: semtasks.train_sim(out=tmp_path, overwrite=True, **job), "not a semtasks run"),
        (lambda: semtasks.train_sim(out=data, overwrite=True, **job), "not a writable folder"),
        (lambda: semtasks.train_sim(out=run, overwrite=True, **job | {"model": run}), "destroy the input"),
        (lambda: semtasks.predict(data, model=run, out=tmp_path / "link.csv"), "destroy the input"),
        (lambda: semtasks.predict(data, model=run, out=run / "run.json"), "destroy the input"),
        (lambda: semtasks.predict(data, model=run, out=tmp_path), "is a folder"),
        (lambda: semtasks.evaluate(data, model=run, report=data), "destroy the input"),
    ):
        with pytest.raises(InputError, match=complaint):
            call()
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("offline", "status", "message"), [("0", 2, "unknown model"), ("1", 1, "no network")])
def test_models_that_cannot_be_had(tmp_path, offline, status, message):
    command = [
        sys.executable,
        "-m",
        "semtasks",
        "predict",
        PAIRS,
        "--model",
        "no/such-model",
        "--out",
        tmp_path / "p.csv",
    ]
    with serve(lambda *_: (404, b"", {"X-Error-Code": "RepoNotFound"})) as url:
        environment = os.environ | {"HF_ENDPOINT": url, "HF_HUB_OFFLINE": offline}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (status, 1)
    assert message in done.stderr
