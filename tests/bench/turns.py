"""Contestants that stay alive and take turns, one step or call each, so that a machine's drift slows all alike."""

import importlib
import multiprocessing
import os
import resource
import sys
import time
import traceback
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace

from semtasks.data.records.reading import DataFile


class Enough(Exception):
    pass


class Turn:
    """The contestant's side. The time before its first `end`, which loads and warms up, is not counted."""

    def __init__(self, pipe, cuda, cpu_time):
        self._clock = time.process_time if cpu_time else time.perf_counter
        self._pipe, self._cuda, self._start = pipe, cuda, self._clock()

    def _now(self):
        if self._cuda:
            sys.modules["torch"].cuda.synchronize()
        return self._clock()

    def time(self, work):
        start = self._now()
        work()
        return self._now() - start

    def end(self, **found):
        seconds = self._now() - self._start
        resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        peak = sys.modules["torch"].cuda.max_memory_allocated() if self._cuda else resident
        self._pipe.send(SimpleNamespace(seconds=seconds, peak=peak, **found))
        if not self._pipe.recv():
            raise Enough
        self._start = self._clock()


def read(job):
    return DataFile(job.data).labelled()


def each_step(turn, train, **known):
    from torch.optim.optimizer import register_optimizer_step_post_hook

    register_optimizer_step_post_hook(lambda *_: turn.end(**known))
    train()


def each_call(job, turn, call, **known):
    records = read(job)[: job.rows]
    call(records[:2])
    turn.end()
    while True:
        turn.end(values=call(records), **known)


def _compete(name, job, pipe):
    with Path(os.devnull).open("w") as nowhere:
        for stream in (1, 2):
            os.dup2(nowhere.fileno(), stream)
    try:
        module, function = name.split(".")
        contestant = getattr(importlib.import_module(f"tests.bench.{module}"), function)
        with suppress(Enough):
            contestant(SimpleNamespace(**job), Turn(pipe, job["device"] == "cuda", job.get("cpu_time")))
    except Exception:
        pipe.send(f"{name} failed:\n{traceback.format_exc()}")


def _answer(pipe):
    try:
        answer = pipe.recv()
    except EOFError:
        answer = "a contestant ended early; the system may have killed it for lack of memory"
    if isinstance(answer, str):
        sys.exit(answer)
    return answer


def _dismiss(process, pipe):
    with suppress(OSError):
        pipe.send(False)
    process.join(30)
    process.kill()


def race(entries, rounds):
    """For each (contestant, job), its result in each round. Each has a process, so its peak memory is its own."""
    context, pipes = multiprocessing.get_context("spawn"), []
    results = [[] for _ in entries]
    with ExitStack() as stack:
        for name, job in entries:
            ours, theirs = context.Pipe()
            process = context.Process(target=_compete, args=(name, job, theirs))
            process.start()
            theirs.close()
            stack.callback(_dismiss, process, ours)
            pipes.append(ours)
            _answer(ours)
        for _ in range(rounds):
            for pipe, found in zip(pipes, results, strict=True):
                pipe.send(True)
                found.append(_answer(pipe))
    return results
