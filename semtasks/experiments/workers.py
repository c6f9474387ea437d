"""Carrying out jobs: one after another in this process, or one on each GPU in processes of their own."""

import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from semtasks import console
from semtasks.errors import first_line
from semtasks.experiments.jobs import Job, Setup
from semtasks.experiments.tables import Cell

Work = Mapping[Job, Sequence[Path]]
"""Each job, with the data that it must predict."""
_POLL_S = 0.2


def work_of(cells: Sequence[Cell]) -> Work:
    """Warm starts come first."""
    work: dict[Job, list[Path]] = {job.start: [] for cell in cells for job in cell.jobs if job.start}
    for cell in cells:
        for job in cell.jobs:
            work[job] = list(dict.fromkeys([*work.get(job, []), *cell.to_predict]))
    return work


def gpus(device: str) -> list[str]:
    """Those that may each take a job, as CUDA_VISIBLE_DEVICES names them. Under a launcher, all share one job."""
    import torch

    from semtasks.encoders.runtime import choose_device

    if choose_device(device).type != "cuda" or int(os.environ.get("WORLD_SIZE", 1)) > 1:
        return []
    count, visible = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[:count] if visible else [str(index) for index in range(count)]


def carry_out(work: Work, setup: Setup, logs: Path) -> Iterator[tuple[Job, str]]:
    """Yields each job as it ends, with the cause of its failure, if it failed."""
    places = gpus(setup.device)
    if len(places) > 1 and len(work) > 1:
        yield from _side_by_side(work, setup, places, logs)
        return
    for number, (job, data) in enumerate(work.items(), 1):
        console.note(f"\nRun {number} of {len(work)}: {job.label}")
        yield job, _attempt(job, data, setup)


def _attempt(job: Job, data: Sequence[Path], setup: Setup) -> str:
    try:
        job.carry_out(data, setup)
    except Exception as error:  # a night's other runs should not be lost to this one, whatever the cause
        return first_line(error)
    return ""


def _side_by_side(work: Work, setup: Setup, free: list[str], logs: Path) -> Iterator[tuple[Job, str]]:
    import torch

    logs.mkdir(parents=True, exist_ok=True)
    threads = str(max(torch.get_num_threads() // len(free), 1))
    waiting = list(enumerate(work, 1))
    running: dict[Job, tuple[subprocess.Popen[bytes], str, Path]] = {}
    try:
        while waiting or running:
            while waiting and free and waiting[0][1].start not in running:
                (number, job), gpu = waiting.pop(0), free.pop(0)
                log = logs / f"{job.path.name}.log"
                console.note(f"Run {number} of {len(work)}, on GPU {gpu}: {job.label}. Its log is {log}")
                environment = os.environ | {"CUDA_VISIBLE_DEVICES": gpu, "OMP_NUM_THREADS": threads}
                running[job] = _start(pickle.dumps((job, work[job], setup)), environment, log), gpu, log
            time.sleep(_POLL_S)
            for job, (process, gpu, log) in list(running.items()):
                if process.poll() is not None:
                    del running[job]
                    free.append(gpu)
                    yield job, _failure(process.returncode, log)
    finally:
        for process, _, _ in running.values():
            process.terminate()  # each finishes its step and saves
        for process, _, _ in running.values():
            process.wait()


def _start(order: bytes, environment: Mapping[str, str], log: Path) -> subprocess.Popen[bytes]:
    with log.open("ab") as file:
        command = [sys.executable, "-m", __name__]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=file, stderr=file, env=environment)
    assert process.stdin
    with process.stdin:
        process.stdin.write(order)
    return process


def _failure(status: int, log: Path) -> str:
    if status == 1:
        return log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
    return f"its process ended with status {status}; see {log}" if status else ""


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(_attempt(*pickle.load(sys.stdin.buffer)) or None)
