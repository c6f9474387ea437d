"""Two real CPU processes."""

import socket
import subprocess
import sys

import pytest
from forked import two_ranks
from helpers import PAIRS, PAIRS_DEV, QUESTIONS, QUESTIONS_DEV, largest_difference, rows_of, save

from semtasks.run.folder import RunFolder


def torchrun():
    rendezvous = ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"]
    return ["torch.distributed.run", "--nproc-per-node", "2", *rendezvous]


def accelerate():
    """--multi_gpu only says how the processes start; they use the CPU."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = ["--main_process_ip", "127.0.0.1", "--main_process_port", str(free.getsockname()[1])]
    return ["accelerate.commands.launch", "--multi_gpu", "--num_processes", "2", *address]


def in_two_processes(launch, *arguments):
    launcher = [sys.executable, "-m", *launch(), "-m", "semtasks"]
    done = subprocess.run(
        [*launcher, *map(str, arguments), "--device", "cpu"], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize(
    ("launch", "command", "train", "dev", "extra"),
    [
        (torchrun, "train-mc", QUESTIONS, QUESTIONS_DEV, ["--siamese"]),
        (accelerate, "train-mc", QUESTIONS, QUESTIONS_DEV, ["--recipe", "fast"]),
        (torchrun, "train-sim", PAIRS, PAIRS_DEV, ["--recipe", "fast"]),
    ],
)
def test_two_processes_match_one_on_the_same_global_batch(cli, tiny, tmp_path, launch, command, train, dev, extra):
    seven = save(tmp_path / f"seven{dev.suffix}", rows_of(dev)[:7])
    # Batches of 5, 5, 5 and 1: uneven shares, and a step with nothing for the second process.
    arguments = [
        command,
        "--train",
        train,
        "--dev",
        seven,
        "--model",
        tiny(),
        "--limit",
        16,
        "--batch-size",
        5,
        *extra,
    ]
    arguments += ["--epochs", 2, "--lr", 1e-3, "--set", "dropout=0", "--set", "adam_epsilon=1e-4", "--out"]
    one, two = tmp_path / "one", tmp_path / "two"
    assert cli(*arguments, one, "--device", "cpu").status == 0
    done = in_two_processes(launch, *arguments, two)
    assert (done.stdout.count("kept"), done.stderr.count("Epoch 1:")) == (1, 1)
    assert largest_difference(one, two) < 1e-4
    alone, together = (
        [value for e in RunFolder(run).record().epochs for value in (e.loss, e.dev)] for run in (one, two)
    )
    assert together == pytest.approx(alone, abs=1e-3)
    ended = two_ranks(["predict", seven, "--model", two, "--out", tmp_path / "p.csv", "--device", "cpu"], tmp_path)
    assert [status for status, _ in ended] == [0, 0]
    assert len(rows_of(tmp_path / "p.csv")) == 7
    assert rows_of(tmp_path / "p.csv") == rows_of(two / "dev_predictions.csv")
