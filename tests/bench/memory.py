"""`make memory`: the peak resident memory of `semtasks predict` on 5,000 and on 50,000 distinct rows.

The model is tiny, so that its weights hide no growth.
"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from semtasks.data.reading import DataFile
from semtasks.data.samples import SAMPLES
from semtasks.data.writing import write_rows


def rows(task, count):
    words = [word for record in DataFile(SAMPLES / "questions_train.jsonl") for word in record.article.split()]
    generator = random.Random(0)
    for _ in range(count):
        first, second = (" ".join(generator.choices(words, k=150)) for _ in range(2))
        question = {"article": f"{first} {second}", "question": "A @placeholder.", "options": ["bridge", "town"]}
        yield question if task == "questions" else {"text1": first, "text2": second}


def python(*arguments):
    """Runs in a child, and returns its peak memory in MiB. This process stays small, since children start from it."""
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {arguments}")
    return usage.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10)


def peak(folder, task, suffix, count):
    path = folder / f"{task}-{count}.{suffix}"
    written = path.with_suffix(".csv") if suffix == "parquet" else path
    write_rows(written, list(next(rows(task, 1))), rows(task, count))
    if suffix == "parquet":
        python("-c", "import pandas, sys; pandas.read_csv(sys.argv[1]).to_parquet(sys.argv[2])", written, path)
    return python(
        "-m", "semtasks", "predict", path, "--model", folder / "model", "--max-length", 32, "--out", folder / "p.csv"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        script = "from semtasks.experiments.stand_ins import *; import sys; tiny_model(Path(sys.argv[1]), 'bert')"
        python("-c", script, Path(scratch, "model"))
        print("| File | 5,000 rows, MiB | 50,000 rows, MiB | Ratio |\n| --- | --- | --- | --- |")
        for task, suffix in (("questions", "jsonl"), ("pairs", "csv"), ("pairs", "parquet")):
            small, large = (peak(Path(scratch), task, suffix, count) for count in (5_000, 50_000))
            print(f"| {task}.{suffix} | {small:.0f} | {large:.0f} | {large / small:.2f} |", flush=True)
