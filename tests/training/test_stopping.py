"""However a job is asked to stop, and whichever of its processes hears it, no step is lost and nothing hangs."""

import os
import signal
import sys
from functools import partial

import pytest
from forked import Command, nothing, two_ranks
from helpers import PAIRS, PAIRS_DEV, largest_difference, saved_step

from semtasks import SemtasksError
from semtasks.run.folder import RunFolder
from semtasks.training.writing import claimed


@pytest.fixture
def command(tiny):
    files = ["--train", PAIRS, "--dev", PAIRS_DEV, "--model", tiny(), "--device", "cpu"]
    return ["train-sim", *files, "--epochs", 2, "--lr", 1e-3, "--max-length", 48, "--keep", "last", "--out"]


def send(at, numbers, step):
    for number in numbers * (step == at):
        signal.raise_signal(number)


def lose_the_log(at, hang_up, step):
    """A pipe whose reader has gone; with `hang_up`, a terminal that has closed."""
    if step == at:
        reading, writing = os.openpty() if hang_up else os.pipe()
        os.close(reading)
        for stream in (sys.stdout, sys.stderr):
            os.dup2(writing, stream.fileno())
        send(at, [signal.SIGHUP] * hang_up, step)


def fail(at, step):
    if step == at:
        raise SemtasksError("this rank alone has failed")


@pytest.mark.parametrize(
    ("after_step", "saved"),
    [
        (partial(send, 6, [signal.SIGTERM] * 2), 6),
        (partial(send, 8, [signal.SIGTERM] * 2), 8),  # the last, before it is scored
        (partial(send, 6, [signal.SIGTERM, signal.SIGINT]), 6),
        (partial(lose_the_log, 3, True), 3),
        (partial(send, 6, [signal.SIGINT] * 2), 4),  # at once, so the last epoch's checkpoint stands
    ],
)
def test_a_stop_leaves_a_checkpoint_that_resumes_exactly(cli, command, tmp_path, after_step, saved):
    status, printed = Command([*command, tmp_path / "run"], tmp_path / "log", after_step).wait()
    assert (status, saved_step(tmp_path / "run"), "Traceback" in printed) == (130, saved, False)
    assert cli(*command, tmp_path / "run", "--resume").status == cli(*command, tmp_path / "unbroken").status == 0
    assert largest_difference(tmp_path / "run", tmp_path / "unbroken") == 0


def test_a_closed_pipe_does_not_stop_training(cli, command, tmp_path):
    assert Command([*command, tmp_path / "run"], tmp_path / "log", partial(lose_the_log, 2, False)).wait()[0] == 0
    assert "already finished" in cli(*command, tmp_path / "run", "--resume").err


@pytest.mark.parametrize("signalled", [0, 1])
def test_a_signal_to_one_rank_stops_both_at_the_same_step(command, tmp_path, signalled):
    hooks = [partial(send, 3, [signal.SIGTERM] * 2) if rank == signalled else nothing for rank in range(2)]
    assert [status for status, _ in two_ranks([*command, tmp_path / "run"], tmp_path, hooks)] == [130, 130]
    assert saved_step(tmp_path / "run") == 3
    for name in ("run", "unbroken"):
        assert [status for status, _ in two_ranks([*command, tmp_path / name, "--resume"], tmp_path)] == [0, 0]
    assert largest_difference(tmp_path / "run", tmp_path / "unbroken") == 0


def test_ranks_without_a_local_rank_train_one_model(cli, command, tmp_path):
    exact = ["--set", "dropout=0", "--set", "adam_epsilon=1e-4"]
    assert [status for status, _ in two_ranks([*command, tmp_path / "two", *exact], tmp_path)] == [0, 0]
    assert cli(*command, tmp_path / "one", *exact).status == 0
    assert largest_difference(tmp_path / "one", tmp_path / "two") < 1e-4


@pytest.mark.parametrize("failing", [0, 1])
def test_a_rank_that_fails_ends_the_other(command, tmp_path, failing):
    hooks = [partial(fail, 2) if rank == failing else nothing for rank in range(2)]
    ended = two_ranks([*command, tmp_path / "run"], tmp_path, hooks)
    assert [status for status, _ in ended] == [1, 1]
    assert "this rank alone" in ended[failing][1]
    assert "another process of this job failed" in ended[1 - failing][1]
    assert not any("Traceback" in printed for _, printed in ended)


def test_a_refusal_that_only_the_first_rank_sees_ends_the_other(command, tmp_path):
    with claimed(RunFolder(tmp_path / "run")):
        first, second = two_ranks([*command, tmp_path / "run"], tmp_path)
    assert (first[0], second[0]) == (2, 1)
    assert "another job is training" in first[1]
