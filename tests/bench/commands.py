"""Whole commands that take turns: one runs for a few seconds while the other is stopped."""

import os
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

from tests.helpers import ROOT

RELEASE_1 = "2d137657e4a2"
_TURN_S = 3


def release_1(folder):
    """Its source, from this clone's history."""
    (folder / RELEASE_1).mkdir(exist_ok=True)
    archive = subprocess.check_output(["git", "archive", RELEASE_1, "semtasks"], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder / RELEASE_1, check=True)
    return folder / RELEASE_1


def race_commands(entries, folder):
    """Each entry is (the folder that holds the package, arguments). Returns each one's running time and peak memory."""
    running, results = {}, []
    try:
        for number, (source, arguments) in enumerate(entries):
            with (folder / f"command-{number}.log").open("w") as log:
                command = [sys.executable, "-m", "semtasks", *map(str, arguments)]
                running[number] = subprocess.Popen(command, cwd=source, stdout=log, stderr=log)
            running[number].send_signal(signal.SIGSTOP)
            results.append(SimpleNamespace(seconds=0.0, peak=0))
        while running:
            for number, process in list(running.items()):
                if usage := _turn(process, results[number], folder / f"command-{number}.log"):
                    results[number].peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
                    del running[number]
    finally:
        for process in running.values():
            process.kill()
    return results


def _turn(process, result, log):
    """The process's use of resources, once it has ended."""
    start, ended = time.perf_counter(), 0
    os.kill(process.pid, signal.SIGCONT)
    while not ended and time.perf_counter() - start < _TURN_S:
        time.sleep(0.05)
        ended, status, usage = os.wait4(process.pid, os.WNOHANG)
    result.seconds += time.perf_counter() - start
    if not ended:
        os.kill(process.pid, signal.SIGSTOP)
        return None
    if status:
        sys.exit(log.read_text())
    return usage
