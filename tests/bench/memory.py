"""`make memory`: the peak resident memory of `predict` and of training, on 5,000 and on 50,000 distinct rows.

The model is tiny, so that its weights hide no growth. Training ends after its third step, when all rows are in memory.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from semtasks.data.records.reading import DataFile
from semtasks.data.samples import SAMPLES
from semtasks.data.writing import write_rows

OPTIONS = ["bridge", "town", "river", "school", "storm"]
THREE_STEPS = """
import os, sys, semtasks
from torch.optim.optimizer import register_optimizer_step_post_hook
steps = iter(range(2))
register_optimizer_step_post_hook(lambda *_: next(steps, None) is None and os._exit(0))
getattr(semtasks, sys.argv[1])(train=sys.argv[2], model=sys.argv[3], out=sys.argv[4], overwrite=True)
"""


def rows(task, count):
    words = [word for record in DataFile(SAMPLES / "questions_train.jsonl") for word in record.article.split()]
    generator = random.Random(0)
    for _ in range(count):
        first, second = (" ".join(generator.choices(words, k=150)) for _ in range(2))
        question = {"article": f"{first} {second}", "question": "A @placeholder.", "options": OPTIONS, "label": 0}
        yield question if task == "questions" else {"text1": first, "text2": second, "Overall": 2}


def python(*arguments):
    """Runs in a child, and returns its peak memory in MiB. This process stays small, since children start from it."""
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {arguments}")
    return usage.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10)


def data(folder, task, suffix, count):
    path = folder / f"{task}-{count}.{suffix}"
    written = path.with_suffix(".csv") if suffix == "parquet" else path
    if not written.exists():
        write_rows(written, list(next(rows(task, 1))), rows(task, count))
    if suffix == "parquet":
        python("-c", "import pandas, sys; pandas.read_csv(sys.argv[1]).to_parquet(sys.argv[2])", written, path)
    return path


def predict(folder, task, path):
    return python(
        "-m", "semtasks", "predict", path, "--model", folder / "model", "--max-length", 32, "--out", folder / "p.csv"
    )


def train(folder, task, path):
    return python(
        "-c", THREE_STEPS, "train_mc" if task == "questions" else "train_sim", path, folder / "model", folder / "run"
    )


FILES = [("questions", "jsonl"), ("pairs", "csv"), ("pairs", "parquet")]
WORK = {"predict": (predict, FILES), "train": (train, FILES[:2])}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=WORK, default=list(WORK))
    with tempfile.TemporaryDirectory() as scratch:
        script = "from semtasks.experiments.stand_ins import *; import sys; tiny_model(Path(sys.argv[1]), 'bert')"
        only, folder = parser.parse_args().only, Path(scratch)
        python("-c", script, folder / "model")
        print("| Work | File | 5,000 rows, MiB | 50,000 rows, MiB | Growth, over the file's |\n" + "| --- " * 5 + "|")
        for name in only:
            measure, files = WORK[name]
            for task, suffix in files:
                paths = [data(folder, task, suffix, count) for count in (5_000, 50_000)]
                small, large = (measure(folder, task, path) for path in paths)
                growth = (large - small) * 2**20 / (paths[1].stat().st_size - paths[0].stat().st_size)
                print(f"| {name} | {task}.{suffix} | {small:.0f} | {large:.0f} | {growth:.2f} |", flush=True)
